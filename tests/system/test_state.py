import json
import shutil
import stat
import threading

import pytest

from harness import COUNTER, OUTPUT, ROOT, Client, file_input, http_input, numbered, wait_until

PER_KEY = "define stream In (n long); partition with (n %% %d of In) begin %s end;"
COUNT = "from In select n, count() as count insert into Out;"


def crash_after(work, numbers):
    server = work.serve()
    for n in numbers:
        assert server.post({"n": n})[0] == 202
    server.kill()


def count_on_restart(work, *flags):
    server = work.serve(*flags)
    assert server.post({"n": 0})[0] == 202
    server.stop()
    return work.lines()[-1]["count"]


def test_the_folder_is_private_locked_and_kept_small(work):
    work.configure(http=http_input(), settings={"checkpointIntervalSecs": 0.01, "logLevel": "debug"})
    server = work.serve()
    assert "another process is using it" in work.run(status=1).stderr
    for n in range(2, 8):
        server.post({"n": n})
        server.await_log("a checkpoint of", n)
    server.stop()
    folder = work.path / "catena-state"
    assert all(stat.S_IMODE(path.stat().st_mode) & 0o77 == 0 for path in [folder, *folder.rglob("*")])
    assert sorted(path.name for path in folder.iterdir()) == ["checkpoint", "journal"]
    assert len(list((folder / "journal").iterdir())) == 1


def test_after_sigterm_no_output_is_repeated(work):
    work.configure(http=http_input())
    assert [count_on_restart(work) for _ in range(3)] == work.column("count") == [1, 2, 3]


def test_a_torn_journal_is_cut_off_and_damage_is_reported(work):
    work.configure(http=http_input(), settings={"checkpointIntervalSecs": 1000})
    crash_after(work, [1, 2, 3])
    [segment] = (work.path / "catena-state" / "journal").iterdir()
    whole = segment.read_bytes()

    segment.write_bytes(whole[:30] + b"\xff" + whole[31:])
    assert f"{segment.name} is damaged at byte 0" in work.run(status=1).stderr
    segment.unlink()
    assert "is missing" in work.run(status=1).stderr

    segment.write_bytes(whole[:whole.rindex(b"\xc7rec") + 30])
    assert count_on_restart(work) == 3
    assert "torn record" in work.servers[-1].log

    checkpoint = work.path / "catena-state" / "checkpoint"
    checkpoint.write_bytes(checkpoint.read_bytes()[:-1])
    assert "checkpoint is damaged" in work.run(status=1).stderr
    checkpoint.unlink()
    assert "no checkpoint" in work.run(status=1).stderr


def test_the_journal_is_replayed_under_the_app_that_wrote_it(work):
    query = "define stream In (n long); @info(name='q') from In[n < ${LIMIT}] select count() as count insert into Out;"
    work.configure(query.replace("${LIMIT}", "10"), http_input())
    crash_after(work, [1, 50, 60])
    work.configure(query, http_input())
    assert count_on_restart(work, "-DLIMIT=100") == 2


def test_an_edit_that_would_lose_state_stops_until_it_is_reset(work):
    work.configure(PER_KEY % (2, COUNT), http_input())
    crash_after(work, [2, 4, 5])
    assert work.catena("state", "show", "catena-state").stdout.split("\n")[2].split() == ["Out", "count()", "2", "34"]

    work.write("app.siddhi", PER_KEY % (2, "from In#window.length(2) insert into Pairs;"))
    before = {path: path.read_bytes() for path in (work.path / "catena-state").rglob("*") if path.is_file()}
    plan = work.catena("state", "plan", "catena-state", "app.siddhi").stdout
    assert plan == "start    Pairs: window length\ndrop     Out: count()\n"
    assert all(path.read_bytes() == content for path, content in before.items())

    work.write("app.siddhi", PER_KEY % (3, COUNT))
    assert "conflict Out: count()" in work.catena("state", "plan", "catena-state", "app.siddhi", status=2).stdout
    errors = work.run(status=2).stderr
    assert "app.siddhi:1:" in errors and "partition key was (n % 2)" in errors and "--reset 'Out'" in errors
    assert "did you mean 'Out'?" in work.run("--reset", "Oot", status=2).stderr
    assert count_on_restart(work, "--reset", "Out") == 1

    work.write("app.siddhi", PER_KEY % (2, COUNT))
    assert count_on_restart(work) == 3


def test_renaming_a_chain_or_the_app_keeps_its_state(work):
    work.configure(first=file_input())
    work.write("in.jsonl", numbered([1, 2]))
    work.run("--state", "state")
    work.configure(second=file_input())
    work.write("renamed.siddhi", COUNTER)
    work.append("in.jsonl", numbered([3]))
    work.catena("run", "chains.yaml", "renamed.siddhi", "--state", "state")
    assert work.column("count") == [1, 2, 3]


def test_a_position_follows_its_file_through_edits_and_rollbacks(work):
    work.write("in.jsonl", numbered([1]))
    work.write("b.jsonl", numbered([2]))
    for chains in [dict(a=file_input()), dict(a=file_input(read="b.jsonl")), dict(a=file_input()),
                   dict(b=file_input(read="./in.jsonl")), dict(c=file_input(), b=file_input(read="b.jsonl"))]:
        work.configure(**chains)
        work.run("--state", "state")
    assert work.column("n") == [1, 2]


def test_an_unrelated_app_does_not_inherit_state(work):
    step = '{"time": 0, "stream": "In", "data": {"n": 5}}'
    for name, least in [("a", 0), ("b", 1)]:
        work.write(f"{name}.siddhi", f"define stream In (n long); @info(name='query1') from In[n > {least}] "
                                     "select sum(n) as n insert into Out;")
        assert '"n":5' in work.catena("replay", f"{name}.siddhi", "--state", "state", stdin=step).stdout


def test_a_backup_under_load_holds_all_that_was_acknowledged_before_it(work):
    work.configure(http=http_input(), settings={"checkpointIntervalSecs": 0.005})
    server, sent, done = work.serve(), [], threading.Event()

    def send(client):
        while not done.is_set():
            sent.append(client.post({"n": 1}))

    sender = threading.Thread(target=send, args=[Client(server.port)])
    sender.start()
    bounds = []
    try:
        for copy in range(8):
            least = wait_until(lambda: len(sent) > 20 * copy and len(sent))
            work.catena("state", "backup", "catena-state", f"copies/{copy}")
            bounds.append(range(least, len(sent) + 2))
    finally:
        done.set()
        sender.join()
    server.stop()
    for copy, possible in enumerate(bounds):
        assert count_on_restart(work, "--state", f"copies/{copy}") - 1 in possible
    assert "already exists" in work.catena("state", "backup", "catena-state", "copies/0", status=1).stderr


def test_a_stalled_output_overflows_to_disk_and_the_next_run_delivers_it(work):
    app = "define stream In (n long); from In select n, '%s' as pad insert into Out;" % ("x" * 1000)
    work.configure(app, http_input(), settings={"shutdownTimeoutSecs": 0.1},
                   stalled=[*OUTPUT[:2], {"fileTransport": {"write": "-"}}])
    server = work.serve()
    for first in range(0, 30_000, 1000):
        assert server.post([{"n": n} for n in range(first, first + 1000)])[0] == 202
    wait_until(lambda: (work.path / "out.jsonl").stat().st_size > 30_000_000)  # the other output goes on
    assert list((work.path / "catena-state").glob("overflow-*/*.log"))
    server.process.terminate()
    assert server.process.wait(60) == 0 and "the next run will deliver it" in server.log

    delivered = {json.loads(line)["n"] for line in work.serve().process.stdout.readlines(30_000 * 1018)}
    assert delivered >= set(range(29_000))


@pytest.mark.unsanitized
@pytest.mark.parametrize("chains", [{"source": file_input("Crasher")},
                                    {"source": file_input(), "out": [OUTPUT[0], "Crasher", *OUTPUT[1:]]}])
def test_a_message_that_crashes_a_plug_in_at_every_start_is_found(work, chains):
    work.configure(**chains)
    work.write("in.jsonl", numbered(range(20)))
    for status in (-11, -11, 1):
        work.run("--state", "catena-state", status=status)
    [letter] = work.dead_letters()
    assert "crashed the plug-in" in letter["cause"] and "13" in json.dumps(letter["payload"])
    assert work.column("n") == [n for n in range(20) if n != 13]


@pytest.mark.parametrize("stored", sorted((ROOT / "tests" / "stored").iterdir()), ids=lambda path: path.name)
def test_a_folder_written_by_an_earlier_build_opens_whole(work, stored):
    """Each was killed with state in its checkpoint, more in its journal, and the last lines of its input unread."""
    shutil.copytree(stored, work.path, dirs_exist_ok=True)
    work.run("--state", "state")
    recovered = work.lines()
    (work.path / "out.jsonl").unlink()
    work.run()
    assert len(recovered) > 40
    for line in recovered:
        if "spread" in line:  # a stdDev goes on with the rounding that was saved in it
            line["spread"] = pytest.approx(line["spread"], rel=1e-14)
    for shape in {tuple(line) for line in work.lines()}:  # order is promised within each stream
        want, got = ([line for line in lines if tuple(line) == shape] for lines in (work.lines(), recovered))
        assert len(want) > len(got) > 0 and got == want[-len(got):]
