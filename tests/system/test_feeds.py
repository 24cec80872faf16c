"""Kafka, MQTT and HTTP against real servers: every pairing, outages and crashes."""
import json
import random
import re
import signal
import threading
import time
from pathlib import Path

import pytest

from feeds import HttpFeed, KafkaFeed, MqttFeed, WebService, await_arrivals, connect, event, launch
from harness import wait_until

KINDS = ["kafka", "mqtt", "http"]
MENDED = re.compile(r" info .* again")


def add_kafka_settings(work, **settings):
    document = json.loads((work.path / "chains.yaml").read_text())
    document["dynamicChainManagers"].get("cluster", {}).get("managerConfig", {}).update(settings)
    work.write("chains.yaml", json.dumps(document))


@pytest.fixture
def feed(request, work):
    services = []

    def make(kind):
        if kind == "http":
            services.append(WebService().start())
            return HttpFeed(work, services[-1])
        if kind == "kafka":
            return KafkaFeed(work, request.getfixturevalue("kafka"))
        return MqttFeed(work, request.getfixturevalue("mosquitto"))
    yield make
    for service in services:
        service.stop()


@pytest.mark.parametrize("target_kind", KINDS)
@pytest.mark.parametrize("source_kind", KINDS)
def test_a_pairing_carries_everything_once_and_in_order(work, feed, source_kind, target_kind):
    source, target, numbers = feed(source_kind), feed(target_kind), range(100_000)
    connect(work, source, target)
    server = launch(work, source)
    source.send(numbers)
    assert len(await_arrivals(target, numbers)) == len(numbers)
    server.stop()
    assert not work.dead_letters()


@pytest.mark.parametrize("kind", KINDS)
def test_output_waits_through_absence_a_stop_and_a_restart(work, feed, kind):
    source, target, numbers = feed("http"), feed(kind), range(100_000)
    connect(work, source, target, shutdownTimeoutSecs=1)
    target.broker.stop()
    server = launch(work, source)
    source.send(numbers[:30_000])
    server.await_log(" error  ")
    server.stop()
    assert "the next run will deliver it" in server.log

    server = launch(work, source)
    server.await_log(" error  ")
    target.broker.start()
    wait_until(lambda: MENDED.search(server.log))
    assert server.log.count(" error  ") == len(MENDED.findall(server.log)) == 1
    source.send(numbers[30_000:60_000])
    target.broker.stop()
    source.send(numbers[60_000:])
    target.broker.start()
    await_arrivals(target, numbers)
    server.stop()


@pytest.mark.parametrize("kind", ["kafka", "mqtt"])
def test_input_goes_on_after_its_broker_restarts(work, feed, kind):
    source, target, numbers = feed(kind), feed("http"), range(100_000)
    connect(work, source, target)
    source.broker.stop()
    server = work.launch()
    server.await_log(" error  ")
    source.broker.start()
    server.await_log("connected to" if kind == "mqtt" else " again")
    source.send(numbers[:50_000])
    source.broker.stop()
    source.broker.start()
    source.send(numbers[50_000:])
    await_arrivals(target, numbers)
    server.stop()


@pytest.mark.soak
@pytest.mark.parametrize("kind", KINDS)
def test_a_stalled_output_holds_up_no_other_and_fills_no_memory(work, feed, kind):
    source, target, other, numbers = feed("http"), feed(kind), feed("http"), range(122_000)
    connect(work, source, target, "from In insert into Out; from In insert into Other;")
    document = json.loads((work.path / "chains.yaml").read_text())
    document["startChains"]["other"] = [{"apama.eventMap": {"subscribeChannels": "Other"}},
                                        {"messageListCodec": {"metadataMode": "first"}}, "jsonCodec",
                                        other.broker.element()]
    work.write("chains.yaml", json.dumps(document))
    server, sizes = launch(work, source), []
    source.send(numbers[:2000])
    await_arrivals(target, numbers[:2000])
    target.broker.signal(signal.SIGSTOP)
    try:
        for start in range(2000, len(numbers), 2000):
            source.send(numbers[start:start + 2000])
            time.sleep(1)  # the length of the stall is what is tested
            sizes.append(int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1]) * 4096)
        await_arrivals(other, numbers)
    finally:
        target.broker.signal(signal.SIGCONT)
    assert sizes[-1] - sizes[10] < 32 << 20
    await_arrivals(target, numbers)
    server.stop()
    assert server.log.count(" error  ") == len(MENDED.findall(server.log)) == 1, server.log


@pytest.mark.soak
@pytest.mark.parametrize("kind", ["kafka", "mqtt"])
def test_input_goes_on_after_its_broker_has_stalled(work, feed, kind):
    source, target, numbers = feed(kind), feed("http"), range(100_000)
    connect(work, source, target)
    server = launch(work, source)
    source.send(numbers[:50_000])
    wait_until(target.received)
    source.broker.signal(signal.SIGSTOP)
    time.sleep(60)  # the length of the stall is what is tested
    source.broker.signal(signal.SIGCONT)
    source.send(numbers[50_000:])
    await_arrivals(target, numbers)
    server.stop()
    assert server.log.count(" error  ") == len(MENDED.findall(server.log)) == 1, server.log


@pytest.mark.parametrize("kind", ["kafka", "mqtt"])
def test_kills_lose_no_input(work, feed, kind):
    source, target, numbers, dice = feed(kind), feed("http"), range(60_000), random.Random(4)
    connect(work, source, target, "from In select convert(count(), 'string') as key, n insert into Out;",
            checkpointIntervalSecs=0.05)
    add_kafka_settings(work, consumerConfig={"session.timeout.ms": 2000, "heartbeat.interval.ms": 300})
    server = launch(work, source)
    for start in range(0, len(numbers), 20_000):
        sender = threading.Thread(target=source.send, args=(numbers[start:start + 20_000],))
        sender.start()
        goal = start + dice.randrange(1, 15_000)
        wait_until(lambda: len({each["n"] for each in target.received()}) >= goal, 120)
        server.kill()
        server = work.launch()
        sender.join()
    events = await_arrivals(target, numbers)
    server.stop()
    counts = {int(each["key"]) for each in events}
    assert max(counts) == len(numbers) if kind == "kafka" else max(counts) >= len(numbers)


def test_kafka_input_is_exact_through_stops_and_added_topics_under_load(work, feed):
    source, added, target, numbers = feed("kafka"), feed("kafka"), feed("http"), range(3100)
    connect(work, source, target)
    added.prepare(True)
    added.send(numbers[3000:])
    sender = threading.Thread(target=lambda: [source.send(numbers[n:n + 20]) for n in range(0, 3000, 20)])
    sender.start()
    for goal in 200, 600, 1000:
        server = work.launch()
        server.await_log("reading 3 partitions")
        wait_until(lambda: len(target.received()) >= goal)
        server.stop()
    server = work.launch()
    server.await_log("reading 3 partitions")
    work.write("app.siddhi", (work.path / "app.siddhi").read_text().replace("')", f"', '{added.channel}')", 1))
    assert server.reload()
    sender.join()
    wait_until(lambda: len(target.received()) >= len(numbers))
    server.stop()
    assert sorted(each["n"] for each in target.received()) == list(numbers)


def test_a_bad_record_is_kept_and_can_be_retried(work, feed):
    source, target = feed("kafka"), feed("http")
    connect(work, source, target)
    source.send_lines([f"k0|{event(0)}\n", 'k0|{"key": "k0"}\n', f"k0|{event(1)}\n"])
    server = launch(work, source)
    await_arrivals(target, range(2))
    server.stop()
    assert "'n' is missing" in work.catena("dead-letters", "list").stdout
    text = (work.path / "chains.yaml").read_text()
    work.write("chains.yaml", text.replace('"*": {', '"*": {"towardsHost": {"defaultValue": [{"payload.n": 2}]}, '))
    work.catena("dead-letters", "retry", *work.FILES)
    await_arrivals(target, range(3))
    assert not work.dead_letters()


@pytest.mark.parametrize("kind", ["kafka", "mqtt"])
def test_a_message_too_large_for_the_broker_stops_nothing_and_can_be_retried(work, feed, kind):
    source, target = feed("http"), feed(kind)
    connect(work, source, target, "from In select ifThenElse(n == 2, '%s', key) as key, n insert into Out;"
            % ("x" * 1_500_000))

    def limit_packets(size):
        with (target.broker.folder / "mosquitto.conf").open("a") as settings:
            settings.write(f"max_packet_size {size}\n")
        target.broker.stop()
        target.broker.start()
    if kind == "mqtt":
        limit_packets(100_000)
    server = launch(work, source)
    source.send([0, 2, 1])
    await_arrivals(target, range(2))
    [letter] = wait_until(work.dead_letters)
    assert re.search("too large|over the broker's limit", letter["cause"])

    if kind == "mqtt":
        limit_packets(9_000_000)
    else:
        add_kafka_settings(work, producerConfig={"max.request.size": 9_000_000, "compression.type": "zstd"})
        assert server.reload()
    work.catena("dead-letters", "retry")
    await_arrivals(target, range(3))
    server.stop()
    assert not work.dead_letters()
