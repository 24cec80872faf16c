"""Half an hour of churn, rude clients and broker restarts. CATENA_SOAK_SECS sets another length; -s shows figures."""
import collections
import contextlib
import itertools
import json
import os
import re
import socket
import statistics
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from admins import Admin
from feeds import KafkaFeed, MqttFeed
from harness import EVENT_MAP, OUTPUT, Client, http_input, wait_until

SECONDS = int(os.environ.get("CATENA_SOAK_SECS", 1800))
APP = """@subscribe('{mqtt_in}', '{kafka_in}') define stream In (key string, n long);
@publish('Out', '{mqtt_out}', '{kafka_out}') define stream Out (n long);
@PrimaryKey('key') define table Recent (key string);
from In select n insert into Out;
@purge(idle.period = '5 sec') partition with (key of In)
begin from In select key, sum(n) as total insert into Totals; end;
from In#window.time(5 sec) select key, max(n) as most group by key insert into Highs;
from every a=In[n % 50 == 0] -> b=In[key == a.key and n < 0] within 2 sec select a.key insert into Pairs;
from In select key update or insert into Recent on Recent.key == key;
from In#window.length(1000) select key delete Recent for expired events on Recent.key == key;
"""
EDIT = "from In#window.length(100) select avg(n) as mean insert into Means;"
# How much the end of the run may exceed its early tenths.
SLACK = {"memory, KiB": 1024, "descriptors": 4, "threads": 1, "checkpoint, KiB": 16, "journal, KiB": 256,
         "files of state": 1, "spool, KiB": 17 * 1024}  # it is freed a segment of 16 MiB at a time


def kibibytes(*paths):
    size = 0
    for path in paths:
        with contextlib.suppress(FileNotFoundError):
            size += path.stat().st_size
    return size // 1024


class Ledger:
    """Makes events whose keys never come back, and remembers what must become of each."""

    def __init__(self):
        self.numbers, self.good, self.bad, self.doubtful = itertools.count(), set(), set(), set()

    def events(self, count, is_doubtful=False):
        """In a run of many, the last is bad."""
        numbers = list(itertools.islice(self.numbers, count))
        events = [{"key": f"k{n // 3}", "n": n} for n in numbers]
        if count > 1:
            self.bad.add(numbers.pop())
            events[-1]["n"] = f"bad-{events[-1]['n']}"
        (self.doubtful if is_doubtful else self.good).update(numbers)
        return events

    def lines(self, count):
        return [json.dumps(event) + "\n" for event in self.events(count)]


class Soak:
    """Each activity is a generator that does a step and yields the seconds to its next."""

    def __init__(self, work, kafka, mosquitto):
        self.work, self.ledger, self.done, self.samples = work, Ledger(), collections.Counter(), []
        self.kafka_in, self.kafka_out = KafkaFeed(work, kafka), KafkaFeed(work, kafka)
        self.mqtt_in, self.mqtt_out = MqttFeed(work, mosquitto), MqttFeed(work, mosquitto)
        document = {
            "dynamicChainManagers": {"web": {"transport": "httpServer", "managerConfig": {"port": work.port}}},
            "startChains": {"out": OUTPUT}, "dynamicChains": {
                "http": http_input(),
                "reader": [EVENT_MAP, "jsonCodec", {"fileTransport": {"read": "@{path}", "follow": True}}],
                "writer": ["apama.eventMap", "jsonCodec", {"fileTransport": {"write": "@{path}"}}]}}
        feeds = {name: getattr(self, name) for name in ("kafka_in", "kafka_out", "mqtt_in", "mqtt_out")}
        for name, feed in feeds.items():
            feed.declare(document, name.endswith("in"))
            feed.prepare(name.endswith("in"))
        document["dynamicChains"]["records"] = ["apama.eventMap", "jsonCodec", "kafkaTransport"]
        self.app = APP.format(**{name: feed.channel for name, feed in feeds.items()})
        work.write("chains.yaml", json.dumps(document))
        work.write("app.siddhi", self.app)
        self.server = work.serve("--admin", "0")
        self.server.await_log("connected to")
        self.admin = Admin(self.server)

    def steady_client(self):
        client = Client(self.work.port)
        while True:
            assert client.post(self.ledger.events(100))[0] == 202
            yield 0.2

    def connect(self):
        """Gives a connection, a request for it, and the number of its event."""
        [event] = self.ledger.events(1, is_doubtful=True)
        body = json.dumps(event)
        return (socket.create_connection(("127.0.0.1", self.work.port), timeout=60),
                f"POST / HTTP/1.1\r\nHost: soak\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode(), event["n"])

    def slow_client(self):
        while True:
            connection, request, n = self.connect()
            with connection:
                for start in range(0, len(request), 4):
                    yield 0.1
                    connection.sendall(request[start:start + 4])
                assert connection.recv(4096).startswith(b"HTTP/1.1 202")
            self.ledger.doubtful.remove(n)
            self.ledger.good.add(n)
            self.done["slow requests"] += 1

    def vanishing_clients(self):
        """Each resets its connection: in the head, in the body or before the answer, at once or after a silence."""
        silent = collections.deque()
        for length, lingers in itertools.cycle(itertools.product([0, 20, -5, None], [False, True])):
            connection, request, _ = self.connect()
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            connection.sendall(request[:length])
            silent.append(connection) if lingers else connection.close()
            if len(silent) > 20:
                silent.popleft().close()
            self.done["vanished clients"] += 1
            yield 0.1

    def churn(self):
        for turn in itertools.count():
            paths = {kind: self.work.path / f"{kind}-{turn}" for kind in ("reader", "writer")}
            lines = self.ledger.lines(10)
            paths["reader"].write_text("".join(lines))
            for kind in "writer", "reader":
                chain = {"id": paths[kind].name, "definition": kind, "substitutions": {"path": str(paths[kind])},
                         "channels": ["Out"] * (kind == "writer")}
                assert self.admin.call("POST", "/chains", json.dumps(chain))[0] == 201
            last = {"n": json.loads(lines[-2])["n"]}
            wait_until(lambda: last in self.work.lines(paths["writer"].name), pause=0.1)
            for path in paths.values():
                assert self.admin.call("DELETE", f"/chains?id={path.name}")[0] == 200
                path.unlink()
                self.done["chains"] += 1
            if turn % 3 == 0:
                self.work.write("app.siddhi", self.app + EDIT * (turn % 2))
                assert self.admin.call("POST", "/reload")[0] == 200
                self.done["reloads"] += 1
            yield 2

    def broker(self, feed, name):
        while True:
            for _ in range(max(SECONDS // 12, 40)):
                feed.send_lines(f"|{line}" if name == "Kafka" else line for line in self.ledger.lines(100))
                yield 1
            feed.broker.stop()
            try:
                yield 3
            finally:
                feed.broker.start()
            self.done[f"restarts of {name}"] += 1

    def watch(self):
        process, state = Path(f"/proc/{self.server.process.pid}"), self.work.path / "catena-state"
        while True:
            self.samples.append({
                # Without the pages of its code, which the kernel drops when it likes.
                "memory, KiB": int(re.search(r"RssAnon:\s*(\d+)", (process / "status").read_text())[1]),
                "descriptors": len(os.listdir(process / "fd")), "threads": len(os.listdir(process / "task")),
                "checkpoint, KiB": kibibytes(state / "checkpoint"), "journal, KiB": kibibytes(*state.glob("journal/*")),
                "spool, KiB": kibibytes(*state.glob("spool-*/*")),
                "files of state": len(list(state.rglob("*")))})
            self.work.append("samples.jsonl", json.dumps(self.samples[-1]) + "\n")
            yield 1

    def run(self):
        over = threading.Event()

        def drive(activity):
            try:
                while not over.wait(next(activity)):
                    pass
            finally:
                over.set()
                activity.close()
        activities = [self.steady_client(), self.vanishing_clients(), self.churn(), self.watch(), self.slow_client(),
                      self.broker(self.kafka_in, "Kafka"), self.broker(self.mqtt_in, "Mosquitto")]
        with ThreadPoolExecutor(len(activities)) as pool:
            results = pool.map(drive, activities)
            try:
                over.wait(SECONDS)
            finally:
                over.set()
            list(results)

    def levels(self, name):
        """One for each tenth of the run. Memory rises with each outage, so for that it is what it falls back to."""
        level = min if name == "memory, KiB" else statistics.median_low
        step = len(self.samples) // 10
        return [level(each[name] for each in self.samples[tenth * step:][:step]) for tenth in range(10)]


@pytest.mark.soak
@pytest.mark.unsanitized
def test_nothing_grows_and_nothing_is_lost(work, kafka, mosquitto):
    soak = Soak(work, kafka, mosquitto)
    started, ledger = time.monotonic(), soak.ledger
    soak.run()
    print(f"\nIn {time.monotonic() - started:.0f} s: {dict(soak.done)}")
    for name in SLACK:
        print(name, soak.levels(name))

    def arrived(received):
        numbers = [each["n"] for each in received()]
        return ledger.good <= set(numbers) and numbers
    brokers = [wait_until(lambda: arrived(feed.received), 120, pause=1) for feed in (soak.kafka_out, soak.mqtt_out)]
    soak.server.stop()
    out, letters = work.column("n"), work.dead_letters()
    print(f"good {len(ledger.good)}, bad {len(ledger.bad)}, unanswered {len(ledger.doubtful)}, of which entered "
          f"{len(ledger.doubtful & set(out))}; file {len(out)}, Kafka {len(brokers[0])}, MQTT {len(brokers[1])}, "
          f"dead letters {len(letters)}")
    assert ledger.good <= set(out) <= ledger.good | ledger.doubtful
    assert len(out) == len(set(out)) and set(out) == set(brokers[0]) == set(brokers[1])
    assert sorted(int(re.search(r"bad-(\d+)", json.dumps(letter))[1]) for letter in letters) == sorted(ledger.bad)
    for name, allowed in SLACK.items():
        levels = soak.levels(name)
        assert min(levels[-2:]) <= max(levels[1:4]) + allowed, name
    assert max(soak.levels("spool, KiB")) <= SLACK["spool, KiB"]
