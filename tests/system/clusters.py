"""Several `catena run --cluster` on one real broker, and the topics that they read and write."""
import json
import re
import socket
import struct
import subprocess
import uuid

from harness import wait_until

KEYED = {"mapperCodec": {"*": {"towardsTransport": {"copyFrom": [{"metadata.kafka.key": "payload.key"}]}}}}
# Short, so that a dead node is soon given up.
IMPATIENT = {"consumerConfig": {"session.timeout.ms": 3000}, "producerConfig": {"transaction.timeout.ms": 3000}}


class Cluster:
    """Its apps name their topics as ${T}-something."""

    def __init__(self, work, broker, app, shards=4, host={}, settings={}, **sections):
        self.work, self.broker, self.name, self.shards = work, broker, uuid.uuid4().hex[:12], shards
        document = {
            "dynamicChainManagers": {"kafka": {"transport": "kafkaTransport",
                                               "managerConfig": {"bootstrap.servers": broker.address, **IMPATIENT}}},
            "dynamicChains": {"records": [{"apama.eventMap": host}, KEYED, "jsonCodec", "kafkaTransport"]},
            "correlator": {"clusterShards": shards, **settings}}
        for name, section in sections.items():
            document[name] = {**document.get(name, {}), **section}
        work.write("chains.yaml", json.dumps(document))
        work.write("app.siddhi", app)
        self.flags = ["--cluster", self.name, f"-DT={self.name}"]
        self.readers = {}

    def kcat(self, *arguments, **options):
        return subprocess.run(["kcat", "-q", "-b", self.broker.address, *arguments], text=True, capture_output=True,
                              timeout=120, **options)

    def create(self, *topics):
        for topic in topics:
            wait_until(lambda: "partition 2, leader 1" in self.kcat("-L", "-t", f"{self.name}-{topic}").stdout)

    def send(self, events, topic="in"):
        lines = "".join(f"{event['key']}|{json.dumps(event)}\n" for event in events)
        self.kcat("-P", "-t", f"{self.name}-{topic}", "-K|", "-X", "enable.idempotence=true", input=lines, check=True)

    def follow(self, topic):
        """Returns the file to which a read_committed consumer writes the topic."""
        if topic not in self.readers:
            self.create(topic)
            self.readers[topic] = self.work.path / f"{topic}.jsonl"
            with self.readers[topic].open("w") as file:
                self.work.helpers.append(subprocess.Popen(
                    ["kcat", "-C", "-E", "-q", "-u", "-b", self.broker.address, "-t", f"{self.name}-{topic}", "-X",
                     "isolation.level=read_committed"], stdout=file, stderr=subprocess.DEVNULL))
        return self.readers[topic]

    def count(self, topic="out"):
        return self.follow(topic).read_bytes().count(b"\n")

    def await_count(self, count, topic="out", seconds=120):
        wait_until(lambda: self.count(topic) >= count, seconds, pause=0.1)

    def received(self, count, topic="out"):
        self.await_count(count, topic)
        return self.work.lines(f"{topic}.jsonl")

    def everything(self, topic="out"):
        """All that is committed, for when no node runs."""
        done = self.kcat("-C", "-e", "-t", f"{self.name}-{topic}", "-X", "fetch.wait.max.ms=10", check=True)
        return [json.loads(line) for line in done.stdout.splitlines()]

    def delete(self, kind, name):
        """Has the broker delete a group or a topic, which kcat cannot ask for."""
        api, version, ending = {"group": (42, 0, b""), "topic": (20, 1, struct.pack(">i", 60_000))}[kind]
        request = struct.pack(">hhihih", api, version, 0, 0, 1, len(name)) + name.encode() + ending
        with socket.create_connection(("127.0.0.1", self.broker.port), timeout=60) as connection:
            connection.sendall(struct.pack(">i", len(request)) + request)
            answer = connection.makefile("rb")
            assert answer.read(int.from_bytes(answer.read(4), "big")).endswith(name.encode() + b"\0\0")

    def launch(self, *flags, **options):
        return self.work.launch(*self.flags, *flags, **options)

    def join(self, *flags, **options):
        node = self.launch(*flags, **options)
        node.await_log("this node owns")
        return node

    def await_sharing(self, *nodes):
        wait_until(lambda: all(map(shards_of, nodes)) and
                   sorted(sum(map(shards_of, nodes), [])) == list(range(self.shards)), pause=0.05)

    def catena(self, *command, **options):
        return self.work.catena(*command, *self.work.FILES, *self.flags, **options)


def shards_of(node):
    assert node.is_running(), node.log
    lists = re.findall(r"this node owns .*(\[.*\])", node.log)
    return json.loads(lists[-1]) if lists else []


def by_key(events):
    keyed = {}
    for event in events:
        keyed.setdefault(event["key"], []).append(event)
    return keyed


def replayed(work, events, name):
    """What a single process makes of the events, by stream."""
    lines = "".join(json.dumps({"time": event["ts"], "stream": event.get("stream", "In"),
                                "data": {k: v for k, v in event.items() if k != "stream"}}) + "\n" for event in events)
    outputs = {}
    for line in work.catena("replay", "app.siddhi", f"-DT={name}", stdin=lines).stdout.splitlines():
        output = json.loads(line)
        outputs.setdefault(output["stream"], []).append(output["data"])
    return outputs
