"""Passthrough chains beside the bare client libraries, and what lists and the Batch Accumulator do for HTTP."""
import json
import shutil
import subprocess
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Callable

from brokers import Broker, Kafka, Mosquitto, free_port
from chain_jobs import FILE_INPUT, HTTP_CHAINS, JOB, OUTPUT, TRADES, catena, post, trades
from processes import BUILD, Command, Process, wait_until

MANAGERS = {"kafka": "{transport: kafkaTransport, managerConfig: {bootstrap.servers: '%s'}}",
            "mqtt": "{transport: mqttTransport, managerConfig: {brokerURL: 'tcp://%s'}}"}
BRIDGE = """
dynamicChainManagers: {%(target)s: %(manager)s}
dynamicChains:
  copy: [catena.passthrough: {subscribeChannels: "%(kind)s:%(source)s"},
         %(kind)sTransport: {subscribe: %(source)s, topic: %(target)s}]
"""


def compare(kind: str, broker: Broker, folder: Path, rate_of: Callable[[Command, str], float]) -> None:
    """The best of three runs of each, taken in turns."""
    rates = {"bare library": 0.0, "Catena --no-state": 0.0, "Catena": 0.0}
    broker.start()
    try:
        for turn, name in enumerate(list(rates) * 3):
            target = f"copy{turn}"
            (folder / "job.yaml").write_text(BRIDGE % {"kind": kind, "source": "trades", "target": target,
                                                       "manager": MANAGERS[kind] % broker.address})
            shutil.rmtree(folder / "catena-state", ignore_errors=True)
            command: Command = [BUILD / "catena", "run", "job.yaml", *name.split()[1:]]
            if name == "bare library":
                command = [BUILD / "tests/bare-clients", kind, broker.address, "trades", target]
            rates[name] = max(rates[name], rate_of(command, target))
    finally:
        broker.stop()
    for name, rate in rates.items():
        print(f"{name:18} {rate:9.0f} messages/s {rate / rates['bare library']:5.0%}")


def kafka_job(folder: Path) -> None:
    count = 1_000_000
    broker = Kafka(folder / "broker", settings="log.message.timestamp.type=LogAppendTime")

    def kcat(*arguments: str, text: str = "") -> str:
        return subprocess.run(["kcat", "-q", "-b", broker.address, *arguments], input=text, text=True,
                              capture_output=True).stdout

    def size_of(topic: str) -> int:
        ends = kcat("-Q", *(f"-t{topic}:{partition}:-1" for partition in range(3)))
        return sum(int(line.split()[-1]) for line in ends.splitlines())

    def rate_of(command: Command, target: str) -> float:
        for topic in "trades", target:
            wait_until(lambda: "partition 2, leader 1" in kcat("-L", "-t", topic))
        if size_of("trades") == 0:
            keyed = (f"{i % 997}|{line}\n" for i, line in enumerate(trades(count)))
            kcat("-P", "-t", "trades", "-K|", text="".join(keyed))
        with Process(command, folder):
            wait_until(lambda: size_of(target) >= count, pause=0.5)
        first = kcat("-C", "-t", target, "-p0", "-c1", "-f%T ")
        lasts = kcat("-C", "-t", target, "-o-1", "-c3", "-f%T ")
        return count * 1000 / (max(map(int, lasts.split())) - int(first))

    compare("kafka", broker, folder, rate_of)


def mqtt_job(folder: Path) -> None:
    count = 50_000
    lines = "".join(f"{line}\n" for line in trades(count))

    def rate_of(command: Command, target: str) -> float:
        client = ["-p", str(broker.port), "-h", "127.0.0.1", "-t"]
        with Process(command, folder) as process, (folder / "times.txt").open("w") as times:
            watcher = subprocess.Popen(["mosquitto_sub", *client, target, "-C", str(count), "-F", "%U"], stdout=times)
            wait_until(lambda: "connected to" in process.log.read_text())
            wait_until(lambda: f" 0 {target}\n" in (broker.folder / "log.txt").read_text())
            subprocess.run(["mosquitto_pub", *client, "trades", "-q", "1", "-l"], input=lines, text=True, check=True)
            watcher.wait(120)
        arrivals = (folder / "times.txt").read_text().split()
        broker.stop()  # so that no earlier session costs the broker anything
        broker.start()
        return count / (float(arrivals[-1]) - float(arrivals[0]))

    broker = Mosquitto(folder / "broker", settings="allow_anonymous true\npersistence false\nlog_type subscribe")
    compare("mqtt", broker, folder, rate_of)


class SlowService(BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True
    events = 0

    def do_POST(self) -> None:
        content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        SlowService.events += len(content) if isinstance(content, list) else 1
        time.sleep(0.005)
        self.wfile.write(b"HTTP/1.1 204 No Content\r\nContent-Length: 0\r\n\r\n")


def list_job(folder: Path) -> None:
    service = ThreadingHTTPServer(("127.0.0.1", 0), SlowService)
    threading.Thread(target=service.serve_forever, daemon=True).start()
    rates = []
    for codec, count in ("", 500), ("messageListCodec: {metadataMode: first},", 200_000):
        (folder / "in.jsonl").write_text("\n".join(trades(count)) + "\n")
        chains = f"""startChains: {{{FILE_INPUT % 'false'}, out: [apama.eventMap: {{subscribeChannels: Trades}}, {codec}
                     jsonCodec, httpClient: {{host: 127.0.0.1, port: {service.server_port}}}]}}"""
        SlowService.events = 0
        with Process(catena(folder, chains, TRADES), folder) as process:
            process.cpu_seconds()
            rates.append(count / (time.monotonic() - process.started))
        assert SlowService.events == count
    print(f"to a service that takes 5 ms: {rates[0]:.0f} events/s singly, {rates[1]:.0f} in lists: "
          f"{rates[1] / rates[0]:.0f}x")
    port = free_port()
    for events in 1, 100:
        for name, codec in ("no accumulator", ""), ("Batch Accumulator", " batchAccumulatorCodec,"):
            chains = (HTTP_CHAINS % (port, OUTPUT)).replace("jsonCodec,\n", f"jsonCodec,{codec}\n")
            post(name, catena(folder, chains, JOB), folder, port, events)
