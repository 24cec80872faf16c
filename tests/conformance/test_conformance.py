"""Each case gives Siddhi's output in every mode, or uses a feature that does not run yet and is refused by name."""
import json
import re
from argparse import Namespace
from pathlib import Path
from runpy import run_path

import pytest

from harness import CATENA

HERE = Path(__file__).parent
RUNNER = Namespace(**run_path(str(HERE / "run-cases")))
CASES = [json.loads(line) for file in sorted(HERE.glob("*.jsonl")) for line in file.read_text().splitlines()]
NOT_YET = re.compile(r"""define\ (table|window|trigger|aggregation) | \bjoin\b | from\ (every|not|\w=) | \soutput\s
                         | \#window\.(?!(length|time)(Batch)?\()""", re.X)


# Siddhi's unionSet keeps a member that has left a sliding window for the second time. See docs/queries.md.
SIDDHI_IS_WRONG = {"windows-069", "windows-070"}


def corrected(case, folder):
    """The case with the size of its set taken from distinctCount, which other cases check against Siddhi."""
    app = case["app"].replace("sizeOfSet(unionSet(createSet(symbol)))", "distinctCount(symbol)")
    lines = RUNNER.replay(Namespace(catena=CATENA), folder, app, case["input"]).stdout.splitlines()
    sizes = [json.loads(line)["data"]["names"] for line in lines]
    return {**case, "output": [{**line, "data": {**line["data"], "names": size}}
                               for line, size in zip(case["output"], sizes, strict=True)]}


def runs(case):
    return case.get("refused") or not NOT_YET.search(case["app"])


@pytest.mark.parametrize("case", filter(runs, CASES), ids=lambda case: case["name"])
@pytest.mark.parametrize("mode", ["plain", "restart", "edit"])
def test_case(case, mode, tmp_path):
    if case["name"] in SIDDHI_IS_WRONG:
        case = corrected(case, tmp_path)
    RUNNER.run(Namespace(catena=CATENA, mode=mode), case, tmp_path)


def test_the_other_cases_are_refused_by_name(tmp_path):
    for case in CASES:
        if not runs(case):
            done = RUNNER.replay(Namespace(catena=CATENA), tmp_path, case["app"], case["input"])
            assert (done.returncode, done.stdout) == (2, ""), case["name"]
            assert all("is not supported yet" in error for error in re.findall("error: .*", done.stderr)), done.stderr
