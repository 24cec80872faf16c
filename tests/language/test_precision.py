"""Totals over a sliding window are as good as a double can hold, whatever has passed through the window."""
import json
import random
import shutil
import statistics
from fractions import Fraction
from pathlib import Path

import pytest

from test_language import replay

LENGTH = 5
APP = f"""define stream S (v double);
from S#window.length({LENGTH}) select sum(v) as total, avg(v) as mean, stdDev(v) as spread insert into Out;
"""
OUTLIERS = [[1e9], [1e12], [1e18], [1e100], [3.4e38], [1.7e308], [0.0], [1e-100], [1.1e140, -3.3e90, 7.7e40, 1.3e20]]
ORDINARY = {
    "near 1": lambda dice: dice.uniform(0.9, 1.1),
    "timestamps": lambda dice: 1.7e12 + dice.randrange(10),
    "last digits": lambda dice: 0.1 + dice.randrange(2) * 2 ** -56,
    "constant": lambda dice: 0.1,
    "of all sizes": lambda dice: dice.uniform(-1, 1) * 10.0 ** dice.randrange(-100, 300),
}


def run(folder, values, *flags):
    (folder / "app.siddhi").write_text(APP)
    done = replay(folder, [{"time": 0, "stream": "S", "data": {"v": value}} for value in values], *flags)
    assert done.returncode == 0, done.stderr
    return [list(json.loads(line)["data"].values()) for line in done.stdout.splitlines()]


def exact(values):
    """The results after each value."""
    windows = [[*map(Fraction, values[max(end - LENGTH, 0):end])] for end in range(1, len(values) + 1)]
    return [pytest.approx([float(sum(each)), float(statistics.mean(each)), statistics.pstdev(each)], rel=1e-15, abs=0)
            for each in windows]


@pytest.mark.parametrize("name", ORDINARY)
def test_an_outlier_leaves_no_trace(name, tmp_path):
    dice = random.Random(1)
    values = [value for outliers in OUTLIERS for value in [*outliers, *(ORDINARY[name](dice) for _ in range(12))]]
    whole = run(tmp_path, values)
    assert whole == exact(values)
    parts = [values[start:start + 11] for start in range(0, len(values), 11)]
    assert [row for part in parts for row in run(tmp_path, part, "--state", "state")] == whole


def test_a_deviation_that_was_saved_by_welfords_method_goes_on(tmp_path):
    saved, values = [1000001.0, 1000003.0, 1000008.0], [1000002.5, 1e18, *(1e6 + i for i in range(9))]
    shutil.copytree(Path(__file__).parent / "welford-state", tmp_path / "state")
    assert run(tmp_path, values, "--state", "state") == exact(saved + values)[len(saved):]
