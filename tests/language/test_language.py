"""Runs the cases in this folder's .cases files through `catena replay`: whole, and restarted before every input.

A case is a line `=== name`, the text of an app, and then any of these lines. Values are JSON, in attribute order.

    > 10 Trades "A", 1.5     at 10 ms, an event
    > 20                     the clock moves
    > 20 ? from T select *   an on-demand query
    < 10 Out "A", 3          an output. Each stream's must come in this order
    < 20 rows ["A", 3], ...  the answer to a query
    x cannot cast            a dead letter, with this in its cause
    ! 2:6 has no attribute   the app is refused at this line and column, with this in the message
"""
import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path

import pytest

from harness import CATENA


class Case:
    def __init__(self, text):
        self.name, _, body = text.partition("\n")
        self.app, *marked = re.split(r"^([<>x!]) ", body, flags=re.M)
        self.lines = defaultdict(list)
        for mark, rest in zip(marked[::2], marked[1::2]):
            self.lines[mark].append(rest.strip())

    def step(self, line):
        time, stream, rest = (line.split(" ", 2) + ["", ""])[:3]
        if stream in ("", "?"):
            return {"time": int(time), **({"query": rest} if stream else {})}
        columns = re.search(rf"define (?:stream|window) {stream} ?\((.*?)\)", self.app, re.S)[1]
        names = [column.split()[0] for column in columns.split(",")]
        return {"time": int(time), "stream": stream, "data": dict(zip(names, json.loads(f"[{rest}]"), strict=True))}

    def outputs(self):
        parts = [(line.split(" ", 2) + [""])[:3] for line in self.lines["<"]]
        return [(stream, int(time), json.loads(f"[{rest}]")) for time, stream, rest in parts]


def printed(line):
    if "rows" in line:
        return "rows", line["time"], [list(row.values()) for row in line["rows"]]
    return line["stream"], line["time"], list(line["data"].values())


def comparable(outputs):
    """Sorted by stream, with reals to seven digits and told apart from integers."""
    return json.loads(json.dumps(sorted(outputs, key=lambda output: output[0])),
                      parse_float=lambda text: f"{float(text):.7g} (real)")


CASES = [pytest.param(case, id=f"{file.stem}: {case.name}") for file in sorted(Path(__file__).parent.glob("*.cases"))
         for case in map(Case, re.split(r"^=== ", file.read_text(), flags=re.M)[1:])]


def replay(folder, steps, *flags):
    return subprocess.run([CATENA, "replay", "app.siddhi", *flags], cwd=folder, capture_output=True, encoding="utf-8",
                          input="".join(json.dumps(step) + "\n" for step in steps), timeout=60)


@pytest.mark.parametrize("case", CASES)
def test_case(case, tmp_path):
    (tmp_path / "app.siddhi").write_text(case.app)
    for refusal in case.lines["!"]:
        place, message = refusal.split(" ", 1)
        done = replay(tmp_path, [])
        assert done.returncode == 2 and f"app.siddhi:{place}:" in done.stderr and message in done.stderr, done.stderr
    if case.lines["!"]:
        return
    steps = [case.step(line) for line in case.lines[">"]]
    for parts, state in ([steps], "whole"), ([[step] for step in steps], "restarted"):
        runs = [replay(tmp_path, part, "--state", state) for part in parts]
        assert all(run.returncode == 0 or (run.returncode == 1 and case.lines["x"]) for run in runs), runs[-1].stderr
        got = [printed(json.loads(line)) for run in runs for line in run.stdout.split("\n") if line]
        assert comparable(got) == comparable(case.outputs()), state
        letters = tmp_path / state / "dead-letters.jsonl"
        causes = [json.loads(line)["cause"] for line in letters.open()] if letters.exists() else []
        assert len(causes) == len(case.lines["x"]) and all(map(str.__contains__, causes, case.lines["x"])), causes


def test_a_misspelt_option_is_named(tmp_path):
    (tmp_path / "app.siddhi").write_text("define stream S (n int); @purge(enabled = 'false') "
                                         "define aggregation G from S select count() as n aggregate every sec;")
    done = replay(tmp_path, [])
    assert done.returncode == 0 and "no option 'enabled'" in done.stderr and "'enable'?" in done.stderr, done.stderr
