"""What a cluster does when nothing fails, and what it refuses."""
import json
import random
import sqlite3
import subprocess

import pytest

from clusters import Cluster, by_key, shards_of
from feeds import MqttFeed
from harness import Client, free_port, http_input, wait_until

IN = "@subscribe('kafka:${T}-in') define stream In (key string, n long);\n"
OUT = "@publish('kafka:${T}-out') define stream Out (key string, total long);\n"
SUMS = "@info(name = 'sums') from In select key, sum(n) as total group by key insert into Out;\n"
KEYS = [f"k{i}" for i in range(20)]
TO_FILE = {"file": [{"apama.eventMap": {"subscribeChannels": "Out"}}, "jsonCodec",
                    {"fileTransport": {"write": "out.jsonl"}}]}


def ones(**more):
    return [{"key": key, "n": 1, **more} for key in KEYS]


def totals(events):
    return {event["key"]: event["total"] for event in events}


def summing(work, kafka):
    """A cluster whose one node has summed a 1 for each key."""
    cluster = Cluster(work, kafka, IN + OUT + SUMS)
    cluster.create("in")
    node = cluster.join()
    cluster.send(ones())
    cluster.await_count(len(KEYS))
    return cluster, node


def test_every_way_of_sharing_gives_the_results_of_one_process(work, kafka):
    outputs = {"Sliding": "total long", "Tumbling": "total long", "Grouped": "total long", "Odd": "n long",
               "Told": "n long", "Ranked": "n long", "Stored": "n long"}
    app = "".join(f"@publish('kafka:${{T}}-{name}') define stream {name} (key string, {more});\n"
                  for name, more in outputs.items()) + """
    @app:playback
    @subscribe('kafka:${T}-in') @publish('kafka:${T}-In') define stream In (key string, other string, n long, ts long);
    @subscribe('kafka:${T}-in') define stream News (n long);
    @PrimaryKey('key') define table Last (key string, n long);
    partition with (key of In) begin
      from In#window.time(50) select key, sum(n) as total insert into Sliding;
      from In#window.timeBatch(100, 0) select key, sum(n) as total insert into Tumbling;
    end;
    partition with (other of In) begin
      from News[n % 100 == 0] unidirectional join In#window.length(1) select other as key, News.n insert into Told;
    end;
    from In[n > 10] select other as key, sum(n) as total group by other insert into Grouped;
    from In[n % 2 == 1] select key, n insert into Odd;
    from In#window.lengthBatch(10) select 'all' as key, max(n) as n insert into Ranked;
    from In join Last on In.key == Last.key select In.key, Last.n insert into Stored;
    from In select key, n update or insert into Last on Last.key == key;
    """
    draw = random.Random(1)
    events = [{"key": f"k{draw.randrange(30)}", "other": f"o{draw.randrange(9)}", "n": n,
               "ts": 1000 + 3 * n - draw.choice([0, 0, 0, 20])} for n in range(3000)]
    cluster = Cluster(work, kafka, app, host={"timestampField": "payload.ts"})
    cluster.create("in")
    lines = "".join(f"{json.dumps(event)}\n" for event in events)
    cluster.kcat("-P", "-t", f"{cluster.name}-in", "-p0", input=lines, check=True)

    single = work.launch("--no-state", f"-DT={cluster.name}")
    cluster.await_count(len(events), "In")
    single.stop()
    expected = {name: cluster.everything(name) for name in [*outputs, "In"]}
    nodes = [cluster.launch(), cluster.launch("--threads", "3")]
    for name, alone in expected.items():
        assert alone
        cluster.await_count(2 * len(alone), name)
    for node in nodes:
        node.stop()
    for name, alone in expected.items():
        assert by_key(cluster.everything(name)) == {key: 2 * each for key, each in by_key(alone).items()}, name

    explained = cluster.catena("explain").stdout
    for line in "In by key", "In by other", "News to every shard", "one shard for Ranked", "sees all keys together":
        assert line in explained


def test_timers_fire_once_and_follow_their_keys(work, kafka):
    cluster = Cluster(work, kafka, IN + OUT + """
    define trigger Start at 'start';
    from Start select 'start' as key, 0L as total insert into Out;
    @publish('kafka:${T}-late') define stream Late (key string, n long);
    @publish('kafka:${T}-seen') define stream Seen (key string, n long);
    partition with (key of In) begin
      from In insert into Seen;
      from In#window.delay(3 sec) insert into Late;
    end;""")
    cluster.create("in")
    first = cluster.join()
    cluster.send(ones())
    cluster.await_count(len(KEYS), "seen")
    others = [cluster.launch(), cluster.launch()]
    first.stop()
    cluster.await_count(len(KEYS), "late")
    for node in others:
        node.stop()
    assert sorted(event["key"] for event in cluster.everything("late")) == sorted(KEYS)
    assert cluster.everything() == [{"key": "start", "total": 0}]


def test_http_is_safe_once_acknowledged_at_any_node_and_other_outputs_arrive(work, kafka):
    web = {"web": {"transport": "httpServer", "managerConfig": {"port": "${PORT}"}}}
    cluster = Cluster(work, kafka, "define stream In (key string, n long);" + SUMS, dynamicChainManagers=web,
                      dynamicChains={"http": http_input()}, startChains=TO_FILE)
    document = json.loads((work.path / "chains.yaml").read_text())
    del document["dynamicChains"]["records"]  # Kafka serves the cluster alone
    work.write("chains.yaml", json.dumps(document))
    ports = [free_port(), free_port()]
    nodes = [cluster.join(f"-DPORT={port}") for port in ports]
    for port in ports:
        assert Client(port).post(ones())[0] == 202
    assert Client(ports[0]).post({"key": "k1", "n": "one"})[0] == 400
    nodes[0].kill()
    assert Client(ports[1]).post(ones())[0] == 202
    wait_until(lambda: len({(line["key"], line["total"]) for line in work.lines()}) == 3 * len(KEYS))
    nodes[1].stop()
    assert {line["total"] for line in work.lines()} == {1, 2, 3}
    assert not (work.path / "catena-state").exists()


def test_each_mqtt_message_enters_at_one_node(work, kafka, mosquitto):
    feed, sections = MqttFeed(work, mosquitto), {"dynamicChainManagers": {}, "dynamicChains": {}}
    feed.declare(sections, True)
    cluster = Cluster(work, kafka, f"@subscribe('{feed.channel}') define stream In (key string, n long);" + OUT +
                      "from In select key, n as total insert into Out;", **sections)
    nodes = [cluster.join("--state", folder) for folder in "ab"]
    for node in nodes:
        node.await_log("connected to")
    feed.send(range(500))
    cluster.await_count(500)
    for node in nodes:
        node.stop()
    assert sorted(event["total"] for event in cluster.everything()) == list(range(500))


def test_a_bridge_keeps_the_order_of_each_partition(work, kafka):
    bridge = [{"catena.passthrough": {"subscribeChannels": "kafka:${T}-in"}},
              {"kafkaTransport": {"subscribe": "${T}-in", "topic": "${T}-out"}}]
    cluster = Cluster(work, kafka, "", dynamicChains={"records": bridge})
    events = [{"key": f"k{n % 7}", "n": n} for n in range(5000)]
    cluster.create("in")
    cluster.send(events[:2500])
    cluster.launch(files=["chains.yaml"])
    cluster.await_count(2500)
    cluster.join(files=["chains.yaml"])
    cluster.send(events[2500:])
    assert by_key(cluster.received(5000)) == by_key(events)


def test_state_and_events_may_be_larger_than_a_kafka_message(work, kafka):
    reader = [{"apama.eventMap": {"defaultEventType": "In"}}, "jsonCodec", {"fileTransport": {"read": "in.jsonl"}}]
    cluster = Cluster(work, kafka, """define stream In (key string, text string);
    partition with (key of In) begin
      from In#window.length(3) select key, text, sum(str:length(text)) as total insert into Out;
    end;""", startChains={**TO_FILE, "reader": reader})
    for turn, total in enumerate([3_000_000, 6_000_000, 9_000_000, 9_000_000]):
        work.append("in.jsonl", json.dumps({"key": "a", "text": "abcd"[turn] * 3_000_000}) + "\n")
        node = cluster.join()
        wait_until(lambda: len(work.lines()) > turn, pause=0.1)
        node.stop()
        assert work.column("total")[turn:] == [total]


def test_a_shard_that_comes_back_is_not_loaded_again(work, kafka):
    cluster, first = summing(work, kafka)
    second = cluster.launch()
    cluster.await_sharing(first, second)
    assert "owns 2 of 4 shards, and loaded 0" in first.log

    rows = [row.split() for row in cluster.catena("state", "show").stdout.splitlines()[1:]]
    assert [row[1] for row in rows] == ["0-31", "32-63", "64-95", "96-127"]
    for node in first, second:
        assert [int(row[0]) for row in rows if row[2].endswith(f"-{node.process.pid}")] == shards_of(node)
    assert {row[3] for row in rows} == {"0"}


def test_an_edit_rolls_through_and_keeps_the_state(work, kafka):
    cluster, old = summing(work, kafka)
    work.write("app.siddhi", IN.replace("n long", "extra int, n long") + OUT +
               "from In select extra, count() as c group by extra insert into Other;" + SUMS)
    work.write("chains.yaml", (work.path / "chains.yaml").read_text().replace('{"kafka":', '{"renamed":'))
    new = cluster.launch()
    cluster.await_sharing(old, new)
    cluster.send(ones(extra=5))
    assert totals(cluster.received(2 * len(KEYS))) == dict.fromkeys(KEYS, 2)
    old.stop()
    cluster.send(ones(extra=5))
    assert totals(cluster.received(3 * len(KEYS))) == dict.fromkeys(KEYS, 3)
    assert not new.reload() and "only when it starts" in new.log
    assert work.dead_letters() == []


@pytest.mark.parametrize("edit, reason", [
    (SUMS.replace("group by key", "group by key, n"), "its group by was key and is now key, n"),
    (SUMS.replace("insert", "output every 1 events insert"), "on In by key, and this edit would run it on In in one"),
])
def test_an_edit_that_would_corrupt_state_needs_a_reset(work, kafka, edit, reason):
    cluster, node = summing(work, kafka)
    work.write("app.siddhi", IN + OUT + edit)
    refusal = cluster.catena("run", status=2).stderr
    assert reason in refusal and "app.siddhi:3:" in refusal and "--reset 'sums'" in refusal
    node.stop()
    for turn in 1, 2:  # it acts once
        node = cluster.join("--reset", "sums")
        cluster.send(ones())
        assert totals(cluster.received((turn + 1) * len(KEYS))) == dict.fromkeys(KEYS, turn)
        node.stop()


def test_nothing_is_counted_twice_once_kafka_has_forgotten_the_offsets(work, kafka):
    cluster, node = summing(work, kafka)
    node.stop()
    for group in "input", "shuffle":
        cluster.delete("group", f"catena.{cluster.name}.{group}")
    cluster.send(ones(n=10))
    node = cluster.join()
    cluster.await_count(2 * len(KEYS))
    node.stop()
    assert totals(cluster.everything()) == dict.fromkeys(KEYS, 11)


def test_an_input_topic_that_was_made_again_is_read_from_its_start(work, kafka):
    cluster, node = summing(work, kafka)
    node.stop()
    cluster.delete("topic", f"{cluster.name}-in")
    cluster.create("in")
    cluster.send(2 * ones(n=10))
    cluster.join()
    assert totals(cluster.received(3 * len(KEYS))) == dict.fromkeys(KEYS, 21)


def test_a_renamed_app_and_another_number_of_shards_are_refused(work, kafka):
    cluster = Cluster(work, kafka, IN + OUT + SUMS)
    cluster.join().stop()
    work.write("app.siddhi", "@app:name('other')" + IN + OUT + SUMS)
    assert "keep the name, with @app:name('app')" in cluster.catena("run", status=2).stderr
    work.write("chains.yaml", (work.path / "chains.yaml").read_text().replace('Shards": 4', 'Shards": 8'))
    assert "has 4 partitions, and this cluster needs 8" in cluster.catena("run", status=1).stderr


def test_a_topic_that_would_lose_data_is_refused(work, kafka):
    cluster = Cluster(work, kafka, IN + OUT + SUMS, shards=3)
    wait_until(lambda: "leader 1" in cluster.kcat("-L", "-t", f"catena.{cluster.name}.state").stdout)
    assert "has cleanup.policy=delete" in cluster.catena("run", status=1).stderr


@pytest.mark.parametrize("app, sections, cause", [
    (IN + "@store(type='rdbms', jdbc.url='jdbc:sqlite:t.db') define table T (key string, n long);"
     "from In insert into T;", {}, "cannot write to a database exactly once"),
    (IN, {"dynamicChains": {"records": ["apama.eventMap", "jsonCodec", {"kafkaTransport": {"partitions": 0}}]}},
     "every node of a cluster would read this partition"),
    (2 * "@source(type='kafka', bootstrap.servers='127.0.0.1:1', topic.list='t', @map(type='json'))" +
     "define stream In (n long);", {}, "the newer of them needs a group.id"),
    ("""@source(type='http-service', source.id='s', receiver.url='http://localhost:1/',
             @map(type='json', @attributes(n='n', id='trp:messageId')))
     define stream In (n long, id string);
     @sink(type='http-service-response', source.id='s', message.id='{{id}}', @map(type='json'))
     define stream Out (id string);""", {}, "cannot answer a request"),
])
def test_check_names_what_a_cluster_cannot_run(work, kafka, app, sections, cause):
    assert cause in Cluster(work, kafka, app, **sections).catena("check", status=2).stderr


def test_a_cluster_needs_kafka(work):
    work.configure(http=http_input())
    assert "a cluster needs Kafka" in work.run("--cluster", "c", status=2).stderr


def test_look_ups_are_not_repeated_by_a_new_owner_and_no_secret_reaches_kafka(work, kafka):
    with sqlite3.connect(work.path / "t.db") as database:
        database.executescript("create table T (key text, worth bigint); insert into T values ('k1', 5)")
    cluster = Cluster(work, kafka, """
    @source(type='kafka', bootstrap.servers='${SERVERS}', topic.list='${T}-in', @map(type='json'),
            optional.configuration='sasl.password:${SECRET}')
    define stream In (key string, n long);  -- it was hunter2
    @store(type='rdbms', jdbc.url='jdbc:sqlite:t.db', password='hunter2') define table T (key string, worth long);
    """ + OUT + """from In join T on In.key == T.key select In.key, worth insert into Worth;
    from Worth select key, sum(worth) as total insert into Out;""")
    cluster.create("in")
    for turn, total in enumerate([5, 15, 35]):
        node = cluster.join(f"-DSERVERS={kafka.address}", "-DSECRET=hunter2")
        cluster.send(ones())
        assert cluster.received(turn + 1)[-1]["total"] == total
        node.stop()
        with sqlite3.connect(work.path / "t.db") as database:
            database.execute("update T set worth = 2 * worth")
    for topic in "apps", "state":
        kept = subprocess.run(["kcat", "-Ceq", "-b", kafka.address, "-t", f"catena.{cluster.name}.{topic}"],
                              capture_output=True).stdout
        assert b"define table T" in kept and b"hunter2" not in kept


def test_what_kafka_refuses_becomes_a_dead_letter_alone(work, kafka):
    cluster = Cluster(work, kafka, """@subscribe('kafka:${T}-in') define stream In (key string, to string, size int);
    @publish('kafka:{{to}}') define stream Out (key string, to string, text string);
    from In select key, to, str:repeat('x', size) as text insert into Out;""",
                      settings={"deadLetterChannel": "kafka:${T}-dead"},
                      dynamicChains={"records": ["apama.eventMap", "jsonCodec", "kafkaTransport"]})
    work.write("chains.yaml", (work.path / "chains.yaml").read_text().replace(
        '"transaction.timeout.ms"', '"max.request.size": 3000000, "transaction.timeout.ms"'))
    cluster.create("in")
    good = {"key": "a", "to": f"{cluster.name}-out", "size": 1}
    cluster.send([good, {**good, "size": 2_000_000}, {**good, "to": "no such name"}, {**good, "size": "?"}, good])
    node = cluster.join()
    assert [event["text"] for event in cluster.received(2)] == ["x", "x"]
    cluster.await_count(2, "dead")
    node.stop()
    causes = sorted(letter["cause"] for letter in work.dead_letters())
    assert "cannot be the name of a topic" in causes[0] and "too large" in causes[1]
    assert len(cluster.everything()) == 2
