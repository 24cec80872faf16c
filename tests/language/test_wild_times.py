"""A mistyped time does not keep a query that repeats by itself busy for days, and it goes on from there."""
import json

import pytest

from test_language import replay

WILD = 10 ** 15
QUERIES = {
    "In select n output snapshot every 1 sec": (1000, WILD + 2000),
    "In#window.length(1) select sum(n) as n output snapshot every 1 sec": (1000, WILD + 2000),
    "every not In[n > 2] for 1 sec select 0 as n": (1000, WILD + 2000),
    "a=In -> every not In[n > 2] for 1 sec select a.n": (1000, WILD + 2000),
    "not In[n > 2] for 1 sec and b=In[n == 2] select b.n": (WILD, WILD),
    "every (not In[n > 2] for 1 sec and b=In[n == 2]) select b.n": (WILD, WILD),
    "every (not In[n > 2] for 1 sec -> not In[n > 2] for 1 sec) select 0 as n": (2000, WILD + 2000),
    "a=In -> not In[n > 2] for 1 day select a.n": (86_400_000, 86_400_000),
}


@pytest.mark.parametrize("query", QUERIES)
def test_first_and_last_outputs(query, tmp_path):
    (tmp_path / "app.siddhi").write_text(f"define stream In (n int); from {query} insert into Out;")
    events = [{"time": time, "stream": "In", "data": {"n": n}} for time, n in ((0, 1), (WILD, 2))]
    lines = replay(tmp_path, [*events, {"time": WILD + 2000}]).stdout.splitlines()
    assert (json.loads(lines[0])["time"], json.loads(lines[-1])["time"]) == QUERIES[query]
