import os
import subprocess
import sys
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parent / folder) for folder in ("system", "brokers")]
pytest.register_assert_rewrite("harness")

from brokers import Kafka, Mosquitto  # noqa: E402
from harness import Workspace  # noqa: E402


def pytest_addoption(parser):
    parser.addoption("--soak", action="store_true", help="run the slow tests too")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--soak"):
        items[:] = [item for item in items if not item.get_closest_marker("soak")]


@pytest.fixture
def work(tmp_path):
    workspace = Workspace(Path(os.path.realpath(tmp_path)))
    yield workspace
    workspace.close()


@pytest.fixture(scope="session")
def shared_kafka(tmp_path_factory):
    broker = Kafka(tmp_path_factory.mktemp("kafka"))
    yield broker
    broker.stop()


@pytest.fixture
def kafka(shared_kafka):
    """It takes seconds to start, so tests share it, each with topics of its own."""
    if not shared_kafka.process:
        shared_kafka.start()
    return shared_kafka


@pytest.fixture
def mosquitto(tmp_path):
    broker = Mosquitto(tmp_path / "mosquitto")
    broker.start()
    yield broker
    broker.stop()


@pytest.fixture(scope="session")
def certificate(tmp_path_factory):
    """The path of a self-signed certificate for 127.0.0.1, with its key."""
    path = str(tmp_path_factory.mktemp("tls") / "loopback.pem")
    subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=loopback", "-addext",
                    "subjectAltName=IP:127.0.0.1", "-keyout", path, "-out", path], check=True, capture_output=True)
    return path
