"""Users' text stays text, wherever it is put: it arrives as it was, or is a dead letter, and the rest goes on."""
import csv
import json
import subprocess
import urllib.parse

import pytest
from feeds import KafkaFeed, MqttFeed, WebService
from harness import EVENT_MAP, Client, file_input

TEXTS = ["it's", 'a"b', "back\\slash\\", "'); DROP TABLE T; --", "$1 ? %s :n", "$where", "%41 %", "a&b=c+d#e?f",
         "a,b;c|d", " padded ", "é😀", "{{n}} ${x} @{y} {}", "=1+1", "@SUM(A1)", "-x", ".", "..", "../up", "a/b", "a+",
         "#", "*", "a\tb", "a\nb", "a\rb", "a\r\nX-Forged: 1", "a\0b", "\x1b[2J", "a\x85\x9bb", "\uffff", "x" * 300, "",
         "last"]
STREAM = "define stream In (n int, text string);"


def send(work, app, **chains):
    work.configure(app, source=file_input(), **{"out": None, **chains})
    work.write("in.jsonl", "".join(json.dumps({"n": n, "text": text}) + "\n" for n, text in enumerate(TEXTS)))


def check(work, arrived, must_arrive=("it's", "é😀", "%41 %", "last")):
    """`arrived` has the text of each event by its number."""
    assert arrived == {n: TEXTS[n] for n in arrived}
    assert len(arrived) + len(work.dead_letters()) == len(TEXTS)
    assert set(must_arrive) <= set(arrived.values())


def run(work):
    """Gives the log."""
    server = work.launch()
    assert server.process.wait(60) == (1 if work.dead_letters() else 0), server.log
    return server.log_path.read_bytes().decode()


def text_in_header(headers):
    return headers["X-Text"].encode("latin-1").decode()[1:-1]


def test_sql(work, database):
    send(work, f"""{STREAM} @store({database.store}) define table T (n int, text string);
        from In insert into T;
        from In join T on T.text == In.text select In.n, T.text insert into Out;""",
         out=[{"apama.eventMap": {"subscribeChannels": "Out"}}, "jsonCodec", {"fileTransport": {"write": "out.jsonl"}}])
    run(work)
    found = {line["n"]: line["text"] for line in work.lines()}
    assert len(found) == len(work.lines()) and found == {n: TEXTS[n] for n in found}
    assert set(TEXTS) - set(found.values()) <= ({"a\0b", "x" * 300} if work.dead_letters() else set())


@pytest.mark.parametrize("url, options, text_in", [
    ("/a/{{text}}/z", "", lambda request: urllib.parse.unquote(request["path"][3:-2])),
    ("/?q={{text}}", "", lambda request: dict(urllib.parse.parse_qsl(request["path"][2:], True))["q"]),
    ("/", "headers=\"'X-Text:<{{text}}>'\",", lambda request: text_in_header(request["headers"]))],
    ids=["path", "query", "header"])
def test_requests(work, request, url, options, text_in):
    service = WebService().start()
    request.addfinalizer(service.stop)
    send(work, f"""@sink(type='http', publisher.url='http://127.0.0.1:{service.port}{url}', {options}
                         @map(type='text', @payload('{{{{n}}}}'))) {STREAM}""")
    run(work)
    check(work, {int(each["body"]): text_in(each) for each in service.requests})
    assert not any("X-Forged" in each["headers"] for each in service.requests)


def test_the_headers_of_an_answer(work):
    work.configure(f"""
        @source(type='http-service', receiver.url='http://127.0.0.1:{work.port}/', source.id='s',
                @map(type='json', @attributes(id='trp:messageId', text='$.text')))
        @sink(type='http-service-response', source.id='s', message.id='{{{{id}}}}',
              headers="'X-Text:<{{{{text}}}}>'", @map(type='json'))
        define stream In (id string, text string);""", out=None)
    server, arrived = work.serve(), {}
    for n, text in enumerate(TEXTS):
        connection = Client(work.port).connection
        connection.request("POST", "/", json.dumps({"text": text}))
        response = connection.getresponse()
        assert "X-Forged" not in response.headers and response.status in (200, 500)
        if response.status == 200:
            arrived[n] = text_in_header(response.headers)
    server.stop()
    check(work, arrived)


@pytest.mark.parametrize("by", ["sink", "channel", "whole channel"])
def test_mqtt_topics(work, mosquitto, by):
    feed = MqttFeed(work, mosquitto)
    subscriber = ["mosquitto_sub", *feed.options, "-t", "n/#", "-c", "-i", f"far {by}"]
    subprocess.run([*subscriber, "-E"], check=True)
    send(work, {
        "sink": f"""@sink(type='mqtt', url='tcp://{mosquitto.address}', topic='n/{{{{text}}}}',
                          @map(type='text', @payload('{{{{n}}}}'))) {STREAM}""",
        "channel": "@publish('mqtt:n/{{text}}')" + STREAM,
        "whole channel": STREAM + """@publish('mqtt:{{topic}}') define stream Out (n int, topic string);
                                     from In select n, str:concat('n/', text) as topic insert into Out;"""}[by])
    document = {"dynamicChainManagers": {}, "dynamicChains": {}}
    feed.declare(document, False)
    document["dynamicChains"]["publications"].insert(
        1, {"mapperCodec": {"*": {"towardsTransport": {"mapFrom": [{"payload": "payload.n"}]}}}})
    if by != "sink":
        work.write("chains.yaml", json.dumps({**json.loads((work.path / "chains.yaml").read_text()), **document}))
    assert "the connection was lost" not in run(work)
    count = len(TEXTS) - len(work.dead_letters())
    lines = subprocess.check_output([*subscriber, "-C", str(count), "-F", "%p %t"], text=True, timeout=60)
    check(work, {int(n): text for n, text in (line.split(" n/", 1) for line in lines.splitlines())})
    assert (" n/a/b\n" in lines) == (by == "whole channel")


def test_kafka_topics_and_keys(work, kafka):
    keyed, named = KafkaFeed(work, kafka), KafkaFeed(work, kafka)
    keyed.prepare(False)
    sink = f"type='kafka', bootstrap.servers='{kafka.address}', @map(type='text', @payload('{{{{n}}}}'))"
    send(work, f"""@sink(topic='{keyed.topic}', key='{{{{text}}}}', {sink})
                   @sink(topic='{named.topic}{{{{text}}}}', {sink}) {STREAM}""")
    run(work)
    records = map(json.loads, keyed.kcat("-C", "-e", "-J").stdout.split("\n")[:-1])
    assert {int(each["payload"]): each["key"] for each in records} == dict(enumerate(TEXTS))
    prefix, arrived = named.topic, {}
    for text in "-x", ".", "..", "", "last":
        named.topic = prefix + text
        arrived[int(named.kcat("-C", "-e").stdout)] = text
    check(work, arrived, ["last"])


def test_file_names(work):
    send(work, "@sink(type='file', file.uri='a/b/{{text}}', @map(type='text', @payload('{{n}}')))" + STREAM)
    run(work)
    files = [path for path in (work.path / "a").rglob("*") if path.is_file()]
    assert {path.parent for path in files} == {work.path / "a" / "b"}
    check(work, {int(path.read_text()): path.name for path in files})


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_logs(work, log_format):
    send(work, f"@sink(type='log', prefix='seen', @map(type='text', @payload('<{{{{text}}}}>'))) {STREAM}")
    lines = work.run("--log-format", log_format).stderr.split("\n")[:-1]
    assert len(lines) == len(TEXTS) + 1
    if log_format == "json":
        assert [json.loads(line)["message"].split("seen : ")[1][1:-1] for line in lines[:-1]] == TEXTS
    else:
        assert "".join(lines).replace("\uffff", "").isprintable()


@pytest.mark.parametrize("writer", ["codec", "map"])
def test_csv_cells(work, writer):
    if writer == "codec":
        send(work, STREAM, out=[{"apama.eventMap": {"subscribeChannels": "In"}}, "csvCodec",
                                {"fileTransport": {"write": "out.csv"}}])
    else:
        send(work, f"@sink(type='file', file.uri='out.csv', @map(type='csv', header='true')) {STREAM}")
    run(work)
    expected = ["'" + text if text[:1] in set("=+-@") else text for text in TEXTS]
    with (work.path / "out.csv").open(newline="") as file:
        assert [row["text"] for row in csv.DictReader(file)] == expected
    work.configure(STREAM + "from In insert into Out;",
                   source=[EVENT_MAP, "csvCodec", {"fileTransport": {"read": "out.csv"}}])
    work.run()
    assert work.column("text") == expected
