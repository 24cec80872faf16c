"""Acknowledged means safe: through kill -9 at any moment, and through a disk that fails at any call."""
import collections
import itertools
import random
import signal
import threading
import time
from http.client import HTTPException

import pytest

from harness import BUILD, Client, file_input, http_input, numbered, wait_until

PROBE = 10 ** 9

# Each event's `times` is how often the state has counted it. `number` is its place among all events.
APP = """
define stream In (n long);
partition with (n of In) begin from In select n, count() as times insert into Seen; end;
from Seen select n, times, count() as number insert into Out;
from In#window.time(150) select n, count() as held, eventTimestamp() as at insert all events into Sliding;
from In#window.timeBatch(40) select count() as size, UUID() as id, currentTimeMillis() as at insert into Batches;
"""
EXTRA_QUERY = "from In#window.length(5) select max(n) as n insert into Unused;"


def output(stream):
    return [{"apama.eventMap": {"subscribeChannels": stream}}, "jsonCodec", {"fileTransport": {"write": stream}}]


def distinct(lines, key):
    """The lines without their repeats, each of which must equal the first."""
    first = {}
    for line in lines:
        assert first.setdefault(key(line), line) == line
    return list(first.values())


def check_counted_once(work, acknowledged, refused=()):
    """Returns how many events the state holds, going by a last event that is posted here."""
    server = work.serve()
    assert server.post({"n": PROBE})[0] == 202
    wait_until(lambda: {PROBE, *acknowledged} <= set(work.column("n")))
    server.stop()
    lines = distinct(work.lines(), lambda line: line["number"])
    assert sorted(line["number"] for line in lines) == list(range(1, len(lines) + 1))
    counts = collections.Counter(line["n"] for line in lines)
    assert set(counts.values()) == {1} == {line["times"] for line in lines}
    assert not set(refused) & set(counts)
    return len(lines)


@pytest.mark.parametrize("kills", [12, pytest.param(200, marks=pytest.mark.soak)])
def test_kill_9_at_random_moments(work, kills):
    dice, acknowledged, done = random.Random(kills), [], threading.Event()

    def configure(app):
        work.configure(app, http_input(), settings={"checkpointIntervalSecs": 0.02}, tail=file_input(follow=True),
                       sliding=output("Sliding"), batches=output("Batches"))

    def post(numbers):
        while not done.is_set():
            try:
                client = Client(work.port)
                while not done.is_set():
                    some = [next(numbers) for _ in range(3)]
                    assert client.post([{"n": n} for n in some])[0] == 202
                    acknowledged.extend(some)
            except (OSError, HTTPException):
                done.wait(0.002)

    def append(numbers):
        while not done.wait(0.002):
            some = [next(numbers) for _ in range(5)]
            work.append("in.jsonl", numbered(some))
            acknowledged.extend(some)

    feeders = [threading.Thread(target=feed, args=[itertools.count(first, 3)])
               for first, feed in enumerate([post, post, append])]
    for feeder in feeders:
        feeder.start()
    try:
        for _ in range(kills):
            configure(dice.choice([APP, APP, APP.replace("partition", EXTRA_QUERY + "partition")]))
            server = work.launch()
            if dice.random() < 0.7:  # otherwise it dies while starting or recovering
                server.await_log("listening on")
                time.sleep(dice.random() * 0.2)
            time.sleep(dice.random() * 0.02)
            assert server.is_running(), server.log
            server.kill()
    finally:
        done.set()
        for feeder in feeders:
            feeder.join()
    total = check_counted_once(work, acknowledged)
    assert total > len(acknowledged) > 20 * kills

    server = work.serve()
    wait_until(lambda: work.lines("Sliding")[-1]["held"] == 0)
    wait_until(lambda: sum(line["size"] for line in distinct(work.lines("Batches"), lambda x: x["at"])) >= total)
    server.stop()
    assert sum(line["size"] for line in distinct(work.lines("Batches"), lambda line: line["at"])) == total
    assert len(distinct(work.lines("Sliding"), lambda line: (line["n"], line["at"]))) > total
    assert len(distinct(work.lines(), lambda line: line["n"])) == total
    assert work.dead_letters() == []


@pytest.mark.unsanitized
@pytest.mark.parametrize("how", ["once", "kill", "lasting"])
def test_failing_each_write_sync_and_rename_in_turn(work, how):
    flag = work.path / "fault"
    for nth in itertools.count(1):
        folder = work.path / "catena-state"
        if folder.exists():
            folder.rename(work.path / f"state-{nth}")
            (work.path / "out.jsonl").unlink()
        work.configure(APP, http_input(), settings={"checkpointIntervalSecs": 1000}, tail=file_input(follow=True))
        work.write("in.jsonl", numbered([100]))
        server = work.launch(env={"LD_PRELOAD": str(BUILD / "tests" / "libfailing-disk.so"), "FAIL_IN": str(folder),
                                  "FAIL_AT": str(nth), "FAIL_HOW": how, "FAIL_FLAG": str(flag)})
        statuses, has_fired = suffer(server, flag, how)
        check_counted_once(work, [100, *(n for n, status in statuses.items() if status == 202)],
                           [n for n, status in statuses.items() if status == 503])
        assert statuses.get(2) != 202 or any(letter["payload"] == "bad" for letter in work.dead_letters())
        if not has_fired:
            assert nth > 20 and list(statuses.values()) == [202] * 4
            return


def suffer(server, flag, how):
    """Takes a server through posts, a dead letter and a checkpoint, and kills it. Mends a lasting fault once it has
    been reported."""
    statuses, fired, done = {}, threading.Event(), threading.Event()

    def mend():
        wait_until(lambda: done.is_set() or flag.exists() and "error" in server.log)
        if how == "lasting" and flag.exists():
            fired.set()
            flag.unlink()

    mender = threading.Thread(target=mend)
    mender.start()
    try:
        wait_until(lambda: "listening on" in server.log or not server.is_running())
        for n in range(1, 5):
            statuses[n] = server.post([{"n": n}, "bad"] if n == 2 else {"n": n})[0]
            if n == 2:
                server.process.send_signal(signal.SIGHUP)
                wait_until(lambda: "reloaded" in server.log or not server.is_running())
    except (OSError, HTTPException):
        pass
    finally:
        server.kill()
        done.set()
        mender.join()
    has_fired = fired.is_set() or flag.exists()
    flag.unlink(missing_ok=True)
    return statuses, has_fired


@pytest.mark.unsanitized
def test_a_full_disk_stops_acknowledgements_says_so_and_mends(work):
    flag = work.path / "fault"
    work.configure(APP, http_input())
    server = work.serve(env={"LD_PRELOAD": str(BUILD / "tests" / "libfailing-disk.so"), "FAIL_AT": "0",
                             "FAIL_IN": str(work.path / "catena-state"), "FAIL_HOW": "lasting", "FAIL_FLAG": str(flag)})
    assert server.post({"n": 1})[0] == 202
    flag.touch()
    assert [server.post({"n": n})[0] for n in (2, 3)] == [503, 503]
    assert "No space left on device" in server.log
    flag.unlink()
    server.await_log("the state is being saved again")
    assert server.post({"n": 4})[0] == 202
    server.kill()
    assert check_counted_once(work, [1, 4], refused=[2, 3]) == 3
