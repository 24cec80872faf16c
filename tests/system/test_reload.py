import itertools
import json
import socket
import threading

from harness import COUNTER, OUTPUT, Client, file_input, free_port, http_input, numbered, wait_until

WIDER = COUNTER.replace("select n,", "select n, 'new' as version,")


def test_reloads_under_load_drop_no_event_and_no_connection(work):
    work.configure(http=http_input(), tail=file_input(follow=True))
    work.write("in.jsonl", "")
    server, statuses, done = work.serve(), [], threading.Event()
    client = Client(server.port)
    client.connection.connect()
    connection = client.connection.sock

    def send():
        while not done.is_set():
            statuses.append(client.post({"n": 1})[0])
            work.append("in.jsonl", numbered([1]))

    renamed = {"mapperCodec": {"*": {"towardsHost": {"mapFrom": [{"payload.m": "payload.n"}]}}}}
    other_host = {"apama.eventMap": {"defaultEventType": "Raw"}}
    edits = [
        dict(app=WIDER, http=http_input(), tail=file_input(follow=True)),
        dict(app="define stream Raw (m long); from Raw select m as n insert into In;" + COUNTER,
             http=http_input(renamed, host=other_host), tail=file_input(renamed, host=other_host, follow=True)),
        dict(http=http_input(), renamed=file_input(follow=True), out=[*OUTPUT[:2], "stringCodec", OUTPUT[2]]),
    ]
    sender = threading.Thread(target=send)
    sender.start()
    try:
        for edit in itertools.islice(itertools.cycle(edits), 9):
            wait_until(lambda goal=len(statuses) + 20: len(statuses) > goal)
            work.configure(**edit)
            assert server.reload()
    finally:
        done.set()
        sender.join()
    assert set(statuses) == {202} and client.connection.sock is connection
    wait_until(lambda: len(work.lines()) >= 2 * len(statuses))
    server.stop()
    assert work.column("count") == list(range(1, 2 * len(statuses) + 1))
    assert any("version" in line for line in work.lines()) and work.dead_letters() == []


def test_after_an_invalid_edit_the_old_version_runs_on(work):
    work.configure(http=http_input())
    server = work.serve()
    assert server.post({"n": 1})[0] == 202
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for edit, cause in [
            (dict(app="define stream"), "app.siddhi:1:14: error"),
            (dict(app=COUNTER.replace("n long", "n int")), "'n' was long and is now int"),
            (dict(http=http_input("nosuchCodec")), "no plug-in 'nosuchCodec'"),
            (dict(app=WIDER, manager={"port": taken.getsockname()[1]}), "Address already in use"),
            (dict(app=WIDER, http=http_input("Diary"), extra=file_input()), "cannot open in.jsonl"),
        ]:
            work.configure(**{"http": http_input(), **edit})
            assert not server.reload() and cause in server.log
            assert server.post({"n": 1})[0] == 202
    server.stop()
    assert work.lines() == [{"n": 1, "count": n, "total": n} for n in range(1, 7)]


def test_a_reload_moves_a_port_and_an_output_and_outlives_a_crash(work):
    work.configure(http=http_input())
    server = work.serve()
    server.post({"n": 1})
    work.port = free_port()
    work.configure(WIDER, http_input(), out=None, other=[*OUTPUT[:2], {"fileTransport": {"write": "other.jsonl"}}])
    assert server.reload()
    assert Client(work.port).post({"n": 2})[0] == 202
    server.kill()
    work.serve().stop()
    assert work.column("n") == [1]
    assert work.lines("other.jsonl")[-1] == {"n": 2, "version": "new", "count": 2, "total": 3}


def test_a_reload_goes_through_while_a_changed_output_is_stuck(work):
    app = "define stream In (n long); from In select n, '%s' as pad insert into Out;" % ("x" * 1000)
    piped = [*OUTPUT[:2], {"fileTransport": {"write": "-"}}]
    work.configure(app, http_input(), out=piped)
    server = work.serve()
    assert server.post([{"n": n} for n in range(500)])[0] == 202
    for out in ([*piped[:2], "stringCodec", piped[2]], OUTPUT):
        work.configure(app, http_input(), out=out)
        assert server.reload() and server.post({"n": 500})[0] == 202
    piped_lines = server.stop().splitlines()
    assert {json.loads(line)["n"] for line in piped_lines} | set(work.column("n")) == set(range(501))
