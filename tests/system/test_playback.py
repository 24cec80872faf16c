"""@app:playback under `catena run`."""
import json

import pytest

from harness import file_input, http_input, wait_until

SUMS = """define stream In (t long, n long);
from In#window.timeBatch(1 sec, 0) select sum(n) as total, currentTimeMillis() as now insert into Out;"""
TIMED = {"apama.eventMap": {"defaultEventType": "In", "timestampField": "payload.t"}}
SIMULATED = {"apama.eventMap": {**TIMED["apama.eventMap"], "allowFutureTimes": True}}
FAR = 40_000_000_000_000


def timed(*times):
    return [{"t": time, "n": time} for time in times]


def totals(work):
    return list(dict.fromkeys(work.column("total")))


def test_time_comes_from_the_events_and_one_with_none_is_refused(work):
    work.configure("@app:playback " + SUMS, source=file_input(host=TIMED))
    work.write("in.jsonl", "".join(json.dumps(each) + "\n" for each in timed(100, 900, None, -5, 1500, 7000)))
    work.run(status=1)
    assert totals(work) == [1000, 1500]
    assert len(work.dead_letters()) == 2


@pytest.mark.parametrize("option, output, letters", [
    ("", "1,1000\n4,2000\n", 1), ("timestamp.allow.future='true',", "1,1000\n", 0)])
def test_a_time_far_in_the_future_moves_it_only_if_allowed(work, option, output, letters):
    work.write("in.csv", f"100,1\n{FAR},2\n1500,4\n2000,8\n")
    work.write("app.siddhi", f"""@app:playback
        @sink(type='file', file.uri='-', @map(type='csv')) define stream Out (total long, now long);
        @source(type='file', file.uri='in.csv', tailing='false', timestamp.field='t', {option} @map(type='csv'))
        {SUMS}""")
    assert work.catena("run", "app.siddhi", status=letters).stdout == output
    assert ["in the future" in letter["cause"] for letter in work.dead_letters()] == [True] * letters


def test_live_ticks_do_not_move_it_and_recovery_repeats_it(work):
    work.configure("@app:playback " + SUMS, http=http_input(host=SIMULATED))
    work.write("live.siddhi", """define stream In (t long, n long);
        @sink(type='file', file.uri='live.jsonl', @map(type='json')) define stream Late (now long);
        from In#window.time(50) select currentTimeMillis() as now insert expired events into Late;""")
    server = work.serve("live.siddhi")
    assert server.post(timed(FAR + 1, FAR + 2))[0] == 202
    wait_until(lambda: len(work.lines("live.jsonl")) == 2)
    server.kill()
    server = work.serve("live.siddhi")
    assert server.post(timed(FAR + 3, FAR + 1000))[0] == 202
    wait_until(lambda: len(work.lines("live.jsonl")) >= 4)
    server.stop()
    assert totals(work) == [3 * FAR + 6]
    assert all(each["event"]["now"] < FAR for each in work.lines("live.jsonl"))


def test_idle_time_moves_it_and_is_journaled(work):
    work.configure("@app:playback(idle.time='20 millisec', increment='400 millisec') " + SUMS,
                   http=http_input(host=TIMED))
    server = work.serve()
    assert server.post(timed(100, 200))[0] == 202
    wait_until(work.lines)
    server.kill()
    work.configure("@app:playback " + SUMS, http=http_input(host=TIMED))
    (work.path / "out.jsonl").unlink()
    server = work.serve()
    assert server.post(timed(5, 10**9))[0] == 202
    server.stop()
    assert totals(work) in ([300, 5], [5])  # it would be 305 if recovery had not closed the first window


def test_sources_name_the_time_and_in_memory_carries_it(work):
    work.write("in.csv", "100,1\n900,2\n1500,4\n2000,8\n")
    work.write("apps/a.siddhi", """@app:playback
        @source(type='file', file.uri='in.csv', tailing='false', timestamp.field='t', @map(type='csv'))
        @sink(type='inMemory', topic='t') define stream In (t long, n long);""")
    work.write("apps/b.siddhi", f"""@app:playback
        @sink(type='file', file.uri='-', @map(type='csv')) define stream Out (total long, now long);
        @source(type='inMemory', topic='t') {SUMS}""")
    done = work.catena("run", "apps")
    assert done.stdout == "3,1000\n4,2000\n" and "warning" not in done.stderr


def test_with_no_timestamp_field_an_event_takes_the_apps_time(work):
    work.configure("@app:playback define stream In (n long);"
                   "from In select currentTimeMillis() as now insert into Out;", source=file_input())
    work.write("in.jsonl", '{"n": 1}\n')
    assert "no input says where they have it" in work.run().stderr
    assert work.column("now") == [0]
