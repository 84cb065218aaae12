"""Server installs, their stock clients, and servers that Squall has no part in."""

from __future__ import annotations

import functools
import os
import re
import signal
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

T = TypeVar("T")

# Generous on purpose: a limit only ends a test that has already failed.
PATIENCE_S = 180.0
NOBODY = 65534
SERVER_PROGRAMS = ("postgres", "mariadbd", "mysqld")


def wait_for(what: str, probe: Callable[[], T | None], timeout: float = PATIENCE_S) -> T:
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        time.sleep(0.05)
    return value


def unprivileged(*command: str | Path) -> list[str | Path]:
    """`command`, run as an ordinary user even if we are root."""
    drop = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    return [*(drop if os.geteuid() == 0 else []), *command]


@contextmanager
def unprivileged_folder(parent: str | None = None) -> Iterator[Path]:
    """A temporary folder that belongs to the user of `unprivileged`, and that anyone can read."""
    with tempfile.TemporaryDirectory(prefix="test-", dir=parent) as name:
        os.chmod(name, 0o755)
        if os.geteuid() == 0:
            os.chown(name, NOBODY, NOBODY)
        yield Path(name)


@dataclass(frozen=True)
class Install:
    """Stands for its folder in a command line."""

    path: Path

    def __fspath__(self) -> str:
        return str(self.path)

    def __str__(self) -> str:
        return str(self.path)

    def tool(self, *names: str) -> Path:
        """The first of these programs that the install has."""
        for name in names:
            for folder in ("bin", "sbin"):
                if (self.path / folder / name).exists():
                    return self.path / folder / name
        raise FileNotFoundError(f"{self.path} has no {' or '.join(names)}")

    @property
    def server(self) -> Path:
        return self.tool(*SERVER_PROGRAMS)

    @property
    def flavor(self) -> str:
        return "postgres" if self.server.name == "postgres" else "mysql"

    @property
    def product(self) -> str:
        """postgres, mysql or mariadb."""
        return "mariadb" if self.server.name == "mariadbd" else self.flavor

    @functools.cached_property
    def version(self) -> tuple[int, ...]:
        banner = subprocess.check_output([self.server, "--version"], text=True)
        return tuple(map(int, re.findall(r"\s(\d+(?:\.\d+)+)", banner)[0].split(".")))

    @property
    def name(self) -> str:
        """Such as postgres-15.20."""
        return f"{self.product}-{'.'.join(map(str, self.version))}"


def debian_installs() -> list[Install]:
    servers = [*sorted(Path("/usr/lib/postgresql").glob("*/bin/postgres")), *Path("/usr").glob("sbin/mariadbd")]
    return [Install(server.parents[1]) for server in servers]


@dataclass(frozen=True)
class Client:
    """psql or mysql, as the superuser on a unix socket."""

    install: Install
    socket: Path
    database: str

    def command(self) -> list[str | Path]:
        if self.install.flavor == "postgres":
            return [self.install.tool("psql"), "-XAtq", "-F\t", *self.libpq_options(), self.database]
        program = self.install.tool("mariadb", "mysql")
        return [program, "--no-defaults", "-NB", "--comments", "-uroot", f"--socket={self.socket}", self.database]

    def libpq_options(self) -> list[str]:
        return ["-h", str(self.socket.parent), "-p", self.socket.suffix[1:], "-U", "postgres"]

    def script(self, text: str, stop_on_error: bool = False) -> subprocess.CompletedProcess[str]:
        if self.install.flavor == "postgres":
            options = ["-vON_ERROR_STOP=1"] if stop_on_error else []
        else:
            options = [] if stop_on_error else ["--force"]
        command = [*self.command(), *options]
        return subprocess.run(command, input=text, capture_output=True, text=True, errors="replace", timeout=PATIENCE_S)

    def sql(self, text: str) -> str:
        """The answer, with a line a row and tabs between columns. Raises on an error."""
        done = self.script(text, stop_on_error=True)
        if done.returncode != 0:
            raise RuntimeError(f"{text}: {done.stderr}")
        return done.stdout.strip()

    def answers(self) -> bool:
        return self.script("SELECT 1", stop_on_error=True).returncode == 0


@dataclass(frozen=True)
class Server(Client):
    process: subprocess.Popen[bytes]
    log: Path


def _postgres_commands(install: Install, folder: Path) -> tuple[Sequence[str | Path], Sequence[str | Path]]:
    data = folder / "data"
    init: list[str | Path] = [install.tool("initdb"), "-D", data, "-Upostgres", "-Atrust", "-EUTF8", "--locale=C", "-N"]
    return init, [install.server, "-D", data, "-k", folder, "-h", ""]


def _mysql_commands(install: Install, folder: Path) -> tuple[Sequence[str | Path], Sequence[str | Path]]:
    common = ["--no-defaults", f"--basedir={install}", f"--datadir={folder}/data"]
    start: list[str | Path] = [install.server, *common, f"--socket={folder}/mysql.sock", "--skip-networking"]
    if install.product == "mariadb":
        return [install.tool("mariadb-install-db"), *common, "--auth-root-authentication-method=normal"], start
    return [install.server, *common, "--initialize-insecure"], [*start, "--mysqlx=OFF"]


@contextmanager
def fresh_server(install: Install, settings: Mapping[str, str] | None = None) -> Iterator[Server]:
    """A new server on tmpfs with stock settings, but for `settings`, and an empty database `test`."""
    settings = settings or {}
    postgres = install.flavor == "postgres"
    with unprivileged_folder("/dev/shm") as folder, open(folder / "server.log", "wb") as log:
        init, start = (_postgres_commands if postgres else _mysql_commands)(install, folder)
        subprocess.run(unprivileged(*init), cwd=folder, stdout=log, stderr=log, check=True)
        options = [f"--{name}={value}" for name, value in settings.items()]
        socket = folder / (f".s.PGSQL.{settings.get('port', 5432)}" if postgres else "mysql.sock")
        with subprocess.Popen(unprivileged(*start, *options), cwd=folder, stdout=log, stderr=log) as process:
            try:
                admin = Client(install, socket, "postgres" if postgres else "mysql")
                wait_for("the server to answer", lambda: process.poll() is not None or admin.answers())
                if process.poll() is not None:
                    raise RuntimeError(f"{install.name} did not start: {Path(log.name).read_text()}")
                admin.sql("DROP DATABASE IF EXISTS test; CREATE DATABASE test")
                yield Server(install, socket, "test", process, Path(log.name))
            finally:
                # The postmaster must live to end its backends and to remove its shared memory.
                process.send_signal(signal.SIGQUIT if postgres else signal.SIGKILL)
