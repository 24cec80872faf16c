"""Real database servers on loopback. Each keeps its data in a folder, so it can be stopped and started again."""
import contextlib
import itertools
import os
import shutil
import signal
import subprocess
import tempfile
import weakref
from dataclasses import dataclass
from pathlib import Path

from brokers import Broker

USER, PASSWORD = "catena", "open-sesame"


def run(command: list[str], text: str = "") -> str:
    done = subprocess.run(command, input=text, capture_output=True, text=True, timeout=300)
    if done.returncode != 0:
        raise RuntimeError(f"{command} failed:\n{done.stdout}{done.stderr}")
    return done.stdout.removesuffix("\n")


@dataclass
class Database:
    name: str
    url: str
    client: list[str]

    @property
    def store(self) -> str:
        """The text inside @store(...)."""
        return f"type='rdbms', jdbc.url='{self.url}', username='{USER}', password='{PASSWORD}'"

    def run(self, text: str) -> str:
        """Returns a line for each row, with tabs between its values and NULL for null."""
        return run(self.client, text)


class Server(Broker):
    numbers = itertools.count()
    stop_signal = signal.SIGTERM

    def database(self, name: str) -> Database:
        raise NotImplementedError

    def administer(self, text: str) -> str:
        raise NotImplementedError

    def fresh(self) -> Database:
        name = f"db{next(self.numbers)}"
        self.administer(f"CREATE DATABASE {name}")
        return self.database(name)

    def is_ready(self) -> bool:
        with contextlib.suppress(RuntimeError):
            return super().is_ready() and self.administer("SELECT 1") == "1"
        return False

    def freeze(self, is_frozen: bool) -> None:
        """Its connections stay open, and nothing answers on them."""
        self.signal(signal.SIGSTOP if is_frozen else signal.SIGCONT)

    def stop(self) -> None:
        self.signal(self.stop_signal)
        super().stop()

    def kill(self) -> None:
        self.signal(signal.SIGKILL)
        super().stop()


class Postgres(Server):
    """`settings` are lines of postgresql.conf."""
    stop_signal = signal.SIGINT  # SIGTERM would wait for its clients

    def __init__(self, folder: Path, port: int = 0, settings: str = "") -> None:
        super().__init__(folder, port)
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: float(path.parent.name))
        self.data, as_owner = folder / "data", []
        home = folder
        if os.geteuid() == 0:
            # It refuses root, and its own user cannot pass through root's temporary folders, so `data` is a link.
            as_owner = ["setpriv", "--reuid=postgres", "--regid=postgres", "--clear-groups"]
            home = Path(tempfile.mkdtemp(prefix="catena-postgres-"))
            weakref.finalize(self, shutil.rmtree, home, ignore_errors=True)
            shutil.chown(home, "postgres")
            self.data.symlink_to(home / "data")
        (home / "password").write_text(PASSWORD)
        run([*as_owner, f"{self.programs}/initdb", "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", "--username",
             USER, "--auth=scram-sha-256", f"--pwfile={home}/password", f"{home}/data"])
        with (self.data / "postgresql.conf").open("a") as file:
            file.write(f"listen_addresses = '127.0.0.1'\nport = {self.port}\nunix_socket_directories = ''\n"
                       f"timezone = 'Asia/Kolkata'\n{settings}\n")
        self.command = [*as_owner, f"{self.programs}/postgres", "-D", f"{home}/data"]

    def database(self, name: str) -> Database:
        return Database(name, f"jdbc:postgresql://{self.address}/{name}", [
            f"{self.programs}/psql", "-XqAt", "-F\t", "-Pnull=NULL", "-vON_ERROR_STOP=1",
            f"postgresql://{USER}:{PASSWORD}@{self.address}/{name}?client_encoding=UTF8"])

    def administer(self, text: str) -> str:
        return self.database("postgres").run(text)

    def freeze(self, is_frozen: bool) -> None:
        assert self.process
        super().freeze(is_frozen)
        for child in Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split():
            with contextlib.suppress(ProcessLookupError):
                os.kill(int(child), signal.SIGSTOP if is_frozen else signal.SIGCONT)

    def kill(self) -> None:
        """Its immediate shutdown: every process ends at once, and the next start recovers as from a crash."""
        self.signal(signal.SIGQUIT)
        Broker.stop(self)


class PostgresByOdbc(Postgres):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        # With Debian's own entry, each process that loads the driver leaves a log in /tmp.
        (folder / "odbcinst.ini").write_text("[PostgreSQL Unicode]\nDriver=psqlodbcw.so\n")
        os.environ["ODBCSYSINI"] = str(folder)

    def database(self, name: str) -> Database:
        database = super().database(name)
        database.url = f"jdbc:odbc:Driver=PostgreSQL Unicode;Server=127.0.0.1;Port={self.port};Database={name}"
        return database


class MariaDb(Server):
    """`settings` are options of the server. Its own defaults are all wrong for Catena."""

    def __init__(self, folder: Path, port: int = 0, settings: tuple[str, ...] = ()) -> None:
        super().__init__(folder, port)
        common = ["--no-defaults", f"--datadir={folder}/data", "--innodb-log-file-size=16M",
                  *(["--user=root"] if os.geteuid() == 0 else [])]
        run(["mariadb-install-db", *common, "--skip-test-db", "--skip-name-resolve"])
        (folder / "start.sql").write_text(f"CREATE USER IF NOT EXISTS {USER} IDENTIFIED BY '{PASSWORD}';\n"
                                          f"GRANT ALL ON *.* TO {USER} WITH GRANT OPTION;\n")
        self.command = ["/usr/sbin/mariadbd", *common, "--bind-address=127.0.0.1", f"--port={self.port}",
                        "--socket=socket", "--skip-name-resolve", f"--init-file={folder}/start.sql", "--sql-mode=",
                        "--default-time-zone=+05:30", *settings]

    def database(self, name: str) -> Database:
        return Database(name, f"jdbc:mariadb://{self.address}/{name}", [
            "mariadb", "--no-defaults", "-NBr", "--default-character-set=utf8mb4", "-h127.0.0.1", f"-P{self.port}",
            f"-u{USER}", f"-p{PASSWORD}", name])

    def administer(self, text: str) -> str:
        return self.database("mysql").run(text)
