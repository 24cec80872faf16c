"""A MongoDB server on loopback: a replica set of one, or a standalone server, which has no transactions."""
import importlib
import signal
import uuid
from pathlib import Path
from typing import Any

from brokers import Broker

MONGOD = Path(__file__).resolve().parents[2] / "build" / "mongodb" / "bin" / "mongod"
# Imported by name because Debian has no types for them.
pymongo, json_util = map(importlib.import_module, ("pymongo", "bson.json_util"))


class Database:
    def __init__(self, server: "MongoDB") -> None:
        self.server, self.name = server, "d" + uuid.uuid4().hex[:12]
        self.uri = f"mongodb://{server.address}/{self.name}"
        self.store = f"type='mongodb', mongodb.uri='{self.uri}'"

    @property
    def client(self) -> Any:
        """PyMongo's view of it."""
        return self.server.client[self.name]

    def run(self, text: str) -> str:
        """Runs a command, such as {"find": "T"}. It and its reply are Extended JSON."""
        return str(json_util.dumps(self.client.command(json_util.loads(text))))


class MongoDB(Broker):
    def __init__(self, folder: Path, is_replica_set: bool = True, arguments: tuple[str, ...] = ()) -> None:
        super().__init__(folder)
        self.is_replica_set = is_replica_set
        self.command = [str(MONGOD), "--dbpath", str(folder), "--bind_ip", "127.0.0.1", "--port", str(self.port),
                        "--nounixsocket", "--wiredTigerCacheSizeGB", "0.25", "--setParameter", "enableTestCommands=1",
                        "--setParameter", "diagnosticDataCollectionEnabled=false", *arguments]
        if is_replica_set:
            self.command += ["--replSet", "tests", "--oplogSize", "64",
                             "--setParameter", "shutdownTimeoutMillisForSignaledShutdown=0"]
        self.client = pymongo.MongoClient(self.address, connect=False, directConnection=True,
                                          uuidRepresentation="standard")

    def is_ready(self) -> bool:
        if not super().is_ready():
            return False
        try:
            state = self.client.admin.command("isMaster")
            if self.is_replica_set and "setName" not in state:
                members = [{"_id": 0, "host": self.address}]
                self.client.admin.command("replSetInitiate", {"_id": "tests", "members": members})
            return bool(state["ismaster"])
        except pymongo.errors.PyMongoError:  # it is still loading its configuration, or the connection was an old one
            return False

    def freeze(self, is_frozen: bool) -> None:
        self.signal(signal.SIGSTOP if is_frozen else signal.SIGCONT)

    def stop(self) -> None:
        self.client.close()
        super().stop()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        self.stop()

    def fresh(self) -> Database:
        return Database(self)
