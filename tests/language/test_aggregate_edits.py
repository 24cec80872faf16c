"""The type of a number in an aggregate is part of what its state means."""
import json

import pytest

from test_language import replay


def run(folder, window, value):
    query = f"from S{window} select sum({value}) as x insert into Out;"
    (folder / "app.siddhi").write_text("define stream S (v int);" + query)
    return replay(folder, [{"time": 0, "stream": "S", "data": {"v": 3_000_000}}], "--state", "state")


def test_a_total_that_has_wrapped_is_not_taken_for_one_of_longs(tmp_path):
    run(tmp_path, "", "v * 1000")
    done = run(tmp_path, "", "v * 1000L")
    assert done.returncode != 0 and "'1000' was int and is now long" in done.stderr, done.stderr


@pytest.mark.parametrize("window, before, after, total", [
    ("#window.length(5)", "v * 1000", "v * 1000L", 6_000_000_000),
    ("", "v * 2 + v * 2L", "v * 2 + v * 2L", 24_000_000),
    ("", "v * 1L * 1000", "v * 1L * 1000L", 6_000_000_000),
], ids=["rebuilt from its window", "one number in two types", "already widened"])
def test_a_total_goes_on(window, before, after, total, tmp_path):
    run(tmp_path, window, before)
    assert json.loads(run(tmp_path, window, after).stdout)["data"]["x"] == total
