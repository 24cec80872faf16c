"""Starts and measures the programs under test."""
import os
import signal
import socket
import subprocess
import time
from pathlib import Path
from typing import Callable, Optional, Sequence, Union

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
Command = Sequence[Union[str, Path]]


def peer(variable: str, name: str) -> Optional[str]:
    if variable not in os.environ:
        print(f"{name} is not measured: set {variable}.")
    return os.environ.get(variable)


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


def wait_until(condition: Callable[[], bool]) -> None:
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.002)


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    def __init__(self, command: Command, folder: Path) -> None:
        self.log = folder / "log.txt"
        self.started = time.monotonic()
        with self.log.open("w") as log:
            self.child = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *_: object) -> None:
        self.child.kill()
        self.child.wait()

    def cpu_seconds(self, stop: bool = False) -> float:
        """Waits for it to end, and returns its user and system time."""
        if stop:
            self.child.send_signal(signal.SIGTERM)
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = status
        assert status == 0, self.log.read_text()
        return float(usage.ru_utime + usage.ru_stime)
