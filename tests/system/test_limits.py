"""Past each limit comes a clear refusal, and below it cost follows size; all under a cap on memory and CPU time.

With -s, prints how the cost grows."""
import gzip
import json
import resource
import socket
import subprocess

import pytest

from harness import CATENA, COPIER, OUTPUT, file_input, http_input

pytestmark = pytest.mark.unsanitized

MIB = 1 << 20
CAPS = {resource.RLIMIT_DATA: 1024 * MIB, resource.RLIMIT_CPU: 20}
IN = "define stream In (n long);"
OBJECTS = "define stream In (n object); from In insert into Out;"
EVENT_STRINGS = ["apama.eventString", {"fileTransport": {"read": "in.jsonl"}}]


def cap(process=0):
    for kind, most in CAPS.items():
        resource.prlimit(process, kind, (most, most))


def seconds():
    """Of CPU, in the processes that have ended."""
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def capped(work, *arguments):
    """Returns the exit status, standard error, and the seconds of CPU."""
    before = seconds()
    done = subprocess.run([CATENA, *arguments], cwd=work.path, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                          stderr=subprocess.PIPE, text=True, timeout=300, preexec_fn=cap)
    return done.returncode, done.stderr, seconds() - before


def repeat(template, count, separator=""):
    return separator.join(template.replace("@", str(i)).replace("^", str(i + 1)) for i in range(count))


def nest(opening, core, closing, depth):
    return opening * depth + core + closing * depth


def query(expression):
    return f"{IN} from In select {expression} as x insert into Out;"


def wide(count):
    return f"define stream In ({repeat('a@ long', count, ',')});"


def check(name, text):
    def job(work):
        work.configure(COPIER)
        work.write(name, text)
        return capped(work, "check", *{name, *work.FILES})
    return job


def app(text):
    def job(work):
        work.write("app.siddhi", text)
        return capped(work, "replay", "app.siddhi")
    return job


def feed(text, siddhi=OBJECTS, chain=file_input()):
    def job(work):
        work.configure(siddhi, source=chain, out=OUTPUT if " Out;" in siddhi else None)
        work.write("in.jsonl", text)
        return capped(work, "run", *work.FILES, "--no-state")
    return job


REFUSED_FILES = {
    "a long file": (lambda: app(" " * (16 * MIB + 1)), "limit of 16 MiB"),
    "brackets": (lambda: app(query(nest("(", "n", ")", MIB))), "deeper than 200"),
    "calls": (lambda: app(query(nest("f(", "n", ")", 100_000))), "deeper than 200"),
    "operators": (lambda: app(query("n" + "+n" * 100_000)), "over 1000 operations"),
    "annotations": (lambda: app(nest("@a(", "'x'", ")", 100_000) + IN), "deeper than 200"),
    "nested patterns": (lambda: app(f"{IN} from {'every ' * 100_000} In insert into Out;"), "deeper than 200"),
    "elements": (lambda: app(f"{IN} from {repeat('e@=In', 50_000, '->')} select e0.n insert into Out;"), "200"),
    "steps": (lambda: app(f"{IN} from In{'[n > 0]' * 50_000} insert into Out;"), "200 steps"),
    "attributes": (lambda: app(wide(100_000)), "4096 attributes"),
    "queries": (lambda: app(IN + "from In insert into Out;" * 50_000), "5000 queries"),
    "definitions": (lambda: app(repeat("define stream S@ (n long);", 100_000)), "10000 definitions"),
    "deep YAML": (lambda: check("more.yaml", "a: " + nest("[", "", "]", 100_000)), "deeper than 100"),
    "aliases": (lambda: check("more.yaml", "a0: &a0 x\n" + repeat("a^: &a^ [*a@, *a@]\n", 60)), "limit of 64 MiB"),
    "anchors": (lambda: check("more.yaml", "a: " + repeat("&a@ [", 90) + "x," * 200_000 + "]" * 90), "of 64 MiB"),
    "properties": (lambda: check("a.properties", "p0=x\n" + repeat("p^=${p@}${p@}\n", 60)), "limit of 64 MiB"),
}


@pytest.mark.parametrize("name", REFUSED_FILES)
def test_a_file_past_a_limit_is_refused(work, name):
    make, message = REFUSED_FILES[name]
    status, errors, _ = make()(work)
    assert status == 2 and message in errors, errors[:500]


def packed_chain():
    chain = file_input(wholeFiles=True)
    return [*chain[:-1], "compressionCodec", chain[-1]]


REFUSED_MESSAGES = {
    "a long line": (lambda: feed("x" * 100 * MIB + "\n"), "16 MiB"),
    "deep JSON": (lambda: feed('{"n":' + nest("[", "", "]", MIB) + "}"), "200"),
    "a deep event string": (lambda: feed(f"In({nest('[', '', ']', MIB)})", chain=EVENT_STRINGS), "200 levels"),
    "keys in keys": (lambda: feed(f"In({nest('{', '1', ':1}', 100)})", chain=EVENT_STRINGS), "4 levels of keys"),
    "packed": (lambda: feed(gzip.compress(bytes(MIB)) * 4096, chain=packed_chain()), "once decompressed"),
}


@pytest.mark.parametrize("name", REFUSED_MESSAGES)
def test_a_message_past_a_limit_is_a_dead_letter(work, name):
    make, message = REFUSED_MESSAGES[name]
    status, errors, _ = make()(work)
    assert status == 1 and [message in letter["cause"] for letter in work.dead_letters()] == [True], errors[:500]


@pytest.mark.parametrize("rest", ["b=In[n < 0]", "b=In[n < 0] or c=In[n < 0 - 5]", "b=In[n < 0]<1:2> -> c=In[n < 0]"])
def test_an_event_that_would_add_one_match_too_many_is_a_dead_letter(work, rest):
    numbers = [*range(1, 1_000_003), -1, -1, 7, -1, -1]
    siddhi = f"""{IN} from every a=In[n > 0] -> {rest} select a.n insert into Matched;
                 from Matched select count() as count, n insert into Counted;
                 from Counted[count >= 1000000] insert into Out;"""
    assert feed("".join(f'{{"n":{n}}}\n' for n in numbers), siddhi)(work)[0] == 1
    assert [letter["payload"]["n"] for letter in work.dead_letters()] == [1_000_001, 1_000_002]
    assert "1,000,000 matches" in work.dead_letters()[0]["cause"]
    assert work.lines() == [{"count": 1_000_000, "n": 1_000_000}, {"count": 1_000_001, "n": 7}]


def test_an_event_that_would_make_a_count_hold_too_much_is_a_dead_letter(work):
    numbers = [*range(1, 2831), -1, 7, -1]
    siddhi = f"""{IN} from every a=In[n > 0]<1:> -> b=In[n < 0] select a[0].n as first, a[last].n insert into Matched;
                 from Matched[first == 7] select n insert into Out;"""
    assert feed("".join(f'{{"n":{n}}}\n' for n in numbers), siddhi)(work)[0] == 1
    assert [letter["payload"]["n"] for letter in work.dead_letters()] == [2829, 2830]
    assert "4,000,000 events" in work.dead_letters()[0]["cause"]
    assert work.column("n") == [2828, 7]


def status_of(server, request):
    with socket.create_connection(("127.0.0.1", server.port), timeout=60) as connection:
        connection.sendall(request)
        return int(connection.recv(1000).split()[1])


def post(headers="", body=b'{"n": 1}', path="/"):
    return f"POST {path} HTTP/1.1\r\n{headers}Content-Length: {len(body)}\r\n\r\n".encode() + body


def test_requests_and_connections_past_a_limit_are_refused(work):
    work.configure(COPIER, http_input(), manager={"maxConnections": 100})
    server = work.serve("--no-state")
    cap(server.process.pid)
    for request, status in [
            (post(path="/" + "a" * 8192), 414), (post(repeat("h@: x\r\n", 200)), 431),
            (post(f"h: {'x' * 65536}\r\n"), 431), (post(body=bytes(MIB + 1)), 413),
            (b"POST / HTTP/1.1\r\nContent-Length: 1000000000000\r\n\r\n", 413),
            (b"POST / HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n" + b"1\r\nx\r\n" * (MIB + 1), 413),
            (post("Content-Encoding: gzip\r\n", gzip.compress(bytes(MIB)) * 900), 413),
            (post(repeat("h@: x\r\n", 199)), 202)]:
        assert status_of(server, request) == status, request[:80]
    idle = [socket.create_connection(("127.0.0.1", server.port), timeout=60) for _ in range(100)]
    assert status_of(server, post()) == 503
    for connection in idle:
        connection.close()
    server.stop()
    assert work.column("n") == [1]


def requests(request, count):
    def job(work):
        work.configure(COPIER, http_input())
        server = work.serve("--no-state")
        cap(server.process.pid)
        before = seconds()
        assert {status_of(server, request) for _ in range(count)} == {202}
        server.stop()
        return 0, server.log, seconds() - before
    return job


def chains(count):
    return json.dumps({"startChains": {f"c{i}": [*OUTPUT[:2], {"fileTransport": {"write": f"{i}.jsonl"}}]
                                       for i in range(count)}}, indent=1)


def wide_events(count, step=1):
    line = json.dumps({f"a{i}": i for i in range(count)[::step]}) + "\n"
    return feed(line * 300, wide(count) + "from In insert into Out;")


def restarted(queries):
    """Starts, takes an event, saves its state, and does it all again from there."""
    def job(work):
        work.write("app.siddhi", IN + queries)
        work.write("events.jsonl", '{"time": 0, "stream": "In", "data": {"n": 400}}\n')
        runs = [capped(work, "replay", "app.siddhi", "events.jsonl", "--state", f"state{len(queries)}") for _ in (1, 2)]
        return max(status for status, _, _ in runs), runs[0][1] + runs[1][1], sum(cost for _, _, cost in runs)
    return job


def totals(source, target, count):
    """In a row, an event passes through n of them."""
    return repeat(f"from {source}[n > 0]#window.length(2) select max(n) - 1 as n insert into {target};\n", count)


def partition(queries):
    return f"partition with (n of In) begin from In insert into #S0; {queries} end;"


# The larger size, the exit status, and the job for a size.
GROWING = {
    "queries side by side": (5000, 0, lambda n: app(IN + repeat("from In[n > @] insert into S@;\n", n))),
    "queries in a row": (5000, 0, lambda n: app(IN.replace("In", "S0") + repeat("from S@ insert into S^;\n", n))),
    "windows": (5000, 0, lambda n: feed(
        "", IN + repeat("from In#window.length(^) select sum(n) as t insert into S@;\n", n))),
    "saved queries side by side": (5000, 0, lambda n: restarted(totals("In", "S@", n))),
    "saved queries in a row": (4990, 0, lambda n: restarted("from In insert into S0;" + totals("S@", "S^", n))),
    "saved inner queries side by side": (4990, 0, lambda n: restarted(partition(totals("#S0", "#S^", n)))),
    "saved inner queries in a row": (4990, 0, lambda n: restarted(partition(totals("#S@", "#S^", n)))),
    "patterns in a row": (2000, 0, lambda n: app(
        IN.replace("In", "S0") + repeat("from every a=S@ -> b=S@ select b.n insert into S^;\n", n))),
    "streams": (10_000, 0, lambda n: app(repeat("define stream S@ (n long);\n", n))),
    "tables": (10_000, 0, lambda n: app(repeat("define table T@ (n long);\n", n))),
    "outputs": (4000, 0, lambda n: app(f"{wide(n)} from In select {repeat('a@ + 1 as b@', n, ',')} insert into Out;")),
    "aggregates": (4000, 0, lambda n: app(
        f"{wide(n)} from In select {repeat('sum(a@) as b@', n, ',')} insert into Out;")),
    "operators": (990, 0, lambda n: app(IN + f"from In[{repeat('n != @', n, ' and ')}] insert into Out;" * 50)),
    "syntax errors": (100_000, 2, lambda n: app("define strem S (n long);\n" * n)),
    "unknown streams": (5000, 2, lambda n: app(repeat("define stream S@ (n long); from T@ insert into U@;\n", n))),
    "unknown attributes": (4000, 2, lambda n: app(
        f"{wide(n)} from In select {repeat('unknown@', n, ',')} insert into Out;")),
    "wide events": (4000, 0, wide_events),
    "wide events, in another order": (4000, 0, lambda n: wide_events(n, -1)),
    "deep JSON": (190, 0, lambda n: feed(('{"n":' + nest("[", "", "]", n) + "}\n") * 20_000)),
    "long JSON lists": (4_000_000, 0, lambda n: feed('{"n":[' + "1," * n + "1]}")),
    "long JSON maps": (500_000, 0, lambda n: feed('{"n":{' + repeat('"k@":1', n, ",") + "}}")),
    "long JSON strings": (2_000_000, 0, lambda n: feed('{"n":"' + "é\\n" * n + '"}')),
    "long event strings": (500_000, 0, lambda n: feed("In({" + repeat('"k@":1', n, ",") + "})", chain=EVENT_STRINGS)),
    "chains in YAML": (5000, 0, lambda n: check("more.yaml", chains(n))),
    "properties": (200_000, 0, lambda n: check("a.properties", "p0=x\n" + repeat("p^=${p@}\n", n))),
    "repeated properties": (200_000, 0, lambda n: check("a.properties", "name=value\n" * n)),
    "headers": (190, 0, lambda n: requests(post(repeat("header-@: some value\r\n", n)), 1000)),
    "query parameters": (1000, 0, lambda n: requests(post(path="/?" + repeat("p@=1", n, "&")), 300)),
    "cookies": (5000, 0, lambda n: requests(post(f"Cookie: {repeat('c@=1', n, '; ')}\r\n"), 100)),
}


@pytest.mark.parametrize("name", GROWING)
def test_ten_times_the_input_costs_about_ten_times_as_much(work, name):
    size, expected, make = GROWING[name]
    costs = []
    for each in size // 10, size:
        status, errors, cost = make(each)(work)
        assert status == expected, errors[:500]
        costs.append(cost)
    print(f"\n{name}: {size // 10} in {costs[0]:.3f} s, {size} in {costs[1]:.3f} s: {costs[1] / costs[0]:.1f}x")
    assert costs[1] < max(40 * costs[0], 0.5)  # room for caches and noise, and well short of a square's 100
