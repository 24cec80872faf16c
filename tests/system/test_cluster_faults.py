"""Exactly once, while nodes and the broker come and go."""
import random
import shutil
import signal

import pytest

from brokers import Kafka, free_port
from clusters import Cluster, by_key, replayed, shards_of
from harness import wait_until
from throttle import ADD_OFFSETS_TO_TRANSACTION, HEARTBEAT, JOIN_GROUP, Throttle

APP = """
@app:playback
@subscribe('kafka:${T}-in') define stream In (key string, n long, v int, ts long);
@publish('kafka:${T}-Windowed') define stream Windowed (key string, n long, total long);
@publish('kafka:${T}-Recent') define stream Recent (key string, n long, count long);
@publish('kafka:${T}-Rises') define stream Rises (key string, low long, high long);
@publish('kafka:${T}-Totals') define stream Totals (key string, n long, total long);

partition with (key of In) begin
  from In#window.length(5) select key, n, sum(v) as total insert into Windowed;
  from In#window.externalTime(ts, 3 sec) select key, n, count() as count insert into Recent;
  from every a=In[v < 10] -> b=In[v > 90] within 10 sec select a.key, a.n as low, b.n as high insert into Rises;
end;
from In select key, n, sum(n) as total group by key insert into Totals;
"""
COPIER = """
@subscribe('kafka:${T}-in') define stream In (key string, n long, text string);
@publish('kafka:${T}-out') define stream Out (key string, n long, length int);
from In select key, n, str:length(text) as length group by key insert into Out;
"""


@pytest.fixture
def throttled(tmp_path):
    """A broker that tells its clients to come through a throttle, and that throttle."""
    port = free_port()
    with Throttle(port) as throttle:
        broker = Kafka(tmp_path / "kafka", port, f"advertised.listeners=PLAINTEXT://127.0.0.1:{throttle.port}")
        broker.start()
        yield broker, throttle
        broker.stop()
        throttle.shutdown()


@pytest.mark.parametrize("count", [50_000, pytest.param(1_000_000, marks=pytest.mark.soak)])
def test_each_output_is_seen_once_whatever_fails(work, kafka, count):
    draw = random.Random(8)
    events = [{"key": f"k{draw.randrange(1000)}", "n": n, "v": draw.randrange(100), "ts": 1000 + n}
              for n in range(count)]
    cluster = Cluster(work, kafka, APP, shards=8, host={"timestampField": "payload.ts"})
    expected = replayed(work, events, cluster.name)
    cluster.create("in", *expected)
    parts = iter([events[start:start + count // 10] for start in range(0, count, count // 10)])

    def in_full_flow():
        """Returns while the nodes are at work on the next tenth."""
        part = next(parts)
        cluster.send(part[:len(part) // 2])
        cluster.await_count(part[0]["n"] + 1, "Totals")
        cluster.send(part[len(part) // 2:])

    def start(folder):
        return cluster.launch("--state", folder)

    a, b = start("a"), start("b")
    cluster.await_sharing(a, b)
    in_full_flow()
    c = start("c")
    in_full_flow()
    cluster.await_sharing(a, b, c)

    in_full_flow()
    a.kill()
    shutil.rmtree(work.path / "a")
    in_full_flow()
    a = start("a")
    cluster.await_sharing(a, b, c)

    in_full_flow()
    b.process.send_signal(signal.SIGSTOP)
    cluster.await_sharing(a, c)
    in_full_flow()
    rebalances = b.log.count("this node owns")
    b.process.send_signal(signal.SIGCONT)
    b.await_log("this node owns", rebalances + 1)

    in_full_flow()
    kafka.stop()
    kafka.start()
    in_full_flow()
    c.stop()
    in_full_flow()
    b.kill()
    in_full_flow()

    for stream, outputs in expected.items():
        cluster.await_count(len(outputs), stream, seconds=300)
    wait_until(lambda: len(shards_of(a)) == 8)
    a.stop()
    for stream, outputs in expected.items():
        assert by_key(cluster.everything(stream)) == by_key(outputs), stream
    assert not list(work.path.glob("*/dead-letters.jsonl"))


def bulky(numbers, size):
    draw = random.Random(numbers[0])
    return [{"key": f"k{n % 50}", "n": n, "text": draw.randbytes(size // 2).hex()} for n in numbers]


@pytest.mark.soak
def test_a_slow_broker_takes_a_transaction_that_outlasts_its_timeout(work, throttled):
    broker, throttle = throttled
    cluster = Cluster(work, broker, COPIER)
    cluster.create("in", "out")
    cluster.send(bulky(range(300), 10_000))
    throttle.bytes_a_second = 300_000
    node = cluster.join()
    cluster.await_count(300)
    node.stop()
    assert "cannot commit" in node.log
    assert sorted(event["n"] for event in cluster.everything()) == list(range(300))


@pytest.mark.soak
def test_a_node_that_stops_during_a_rebalance_repeats_nothing(work, throttled):
    broker, throttle = throttled
    cluster = Cluster(work, broker, COPIER, settings={"shutdownTimeoutSecs": 60})
    cluster.create("in", "out")
    old = cluster.join()
    old.await_log("reading 3 partitions")
    throttle.lets_offsets_pass.clear()
    throttle.requests.clear()
    cluster.send(bulky(range(300), 100))
    wait_until(lambda: throttle.count(ADD_OFFSETS_TO_TRANSACTION))
    new = cluster.launch()
    wait_until(lambda: throttle.count(JOIN_GROUP, b".input") >= 2)  # the first only fetches its id
    throttle.requests.clear()
    wait_until(lambda: throttle.count(HEARTBEAT, b".input") >= 2)  # so the old node has heard
    old.process.terminate()
    new.await_log("in the group")
    throttle.lets_offsets_pass.set()
    old.stop()
    cluster.send(bulky(range(300, 600), 100))
    cluster.await_count(600)
    new.stop()
    assert sorted(event["n"] for event in cluster.everything()) == list(range(600))
