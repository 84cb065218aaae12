"""Runs squall as a user does, and finds the servers that it starts."""

from __future__ import annotations

import json
import os
import re
import signal
import socket
import subprocess
import textwrap
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil

from servers import PATIENCE_S, SERVER_PROGRAMS, Client, Install, unprivileged, wait_for

__all__ = ["REPOSITORY", "Fleet", "Node", "Process", "Run", "Squall", "free_port", "unprivileged", "wait_for"]

REPOSITORY = Path(__file__).resolve().parents[2]
SANITIZER_REPORT = re.compile(r"^(==\d+==\s*ERROR|WARNING): \w+Sanitizer|^\S+:\d+:\d+: runtime error: ", re.MULTILINE)

Argument = str | int | os.PathLike[str]
Json = dict[str, Any]


def free_port(preferred: int = 0) -> int:
    with socket.socket() as listener:
        try:
            listener.bind(("127.0.0.1", preferred))
        except OSError:
            listener.bind(("127.0.0.1", 0))
        return int(listener.getsockname()[1])


def parse_events(text: str, kind: str | None = None) -> list[dict[str, str]]:
    """The fields of each event line, with its kind as "KIND"."""
    escapes = {"n": "\n", "r": "\r"}
    events = []
    for found, rest in re.findall(r"^([A-Z_]+)((?: \w+=.*)?)$", text, re.MULTILINE):
        if kind in (None, found):
            event = {"KIND": found}
            for name, quoted, bare in re.findall(r' (\w+)=(?:"((?:[^"\\]|\\.)*)"|(\S*))', rest):
                event[name] = bare or re.sub(r"\\(.)", lambda match: escapes.get(match[1], match[1]), quoted)
            events.append(event)
    return events


def action_totals(trials: Sequence[Json]) -> dict[str, Counter[str]]:
    """The "total" and "ok" statements of each action, over a report's trials."""
    totals: dict[str, Counter[str]] = defaultdict(Counter)
    for trial in trials:
        for name, counts in trial["actions"].items():
            totals[name].update(total=counts["total"], ok=counts["ok"])
    return totals


@dataclass(frozen=True)
class Node(Client):
    """A trial's server, with a stock client on its socket."""

    name: str
    process: psutil.Process
    data: Path

    def backends(self) -> list[psutil.Process]:
        """The processes that serve Squall's connections: on MySQL, the server itself."""
        if self.install.flavor == "mysql":
            return [self.process]
        pids = self.sql(
            "SELECT pid FROM pg_stat_activity WHERE backend_type = 'client backend' AND pid <> pg_backend_pid()"
            " ORDER BY query_start DESC NULLS LAST"
        )
        return [child for pid in pids.split() for child in self.process.children() if child.pid == int(pid)]


def _socket_paths(process: psutil.Process) -> list[Path]:
    """psutil sees only the sockets of our own network namespace."""
    try:
        held = {os.readlink(entry) for entry in Path(f"/proc/{process.pid}/fd").iterdir() if entry.is_socket()}
        rows = [line.split(maxsplit=7) for line in Path(f"/proc/{process.pid}/net/unix").read_text().splitlines()]
    except OSError:
        return []
    return [Path(row[7]) for row in rows if len(row) == 8 and f"socket:[{row[6]}]" in held]


def _as_node(process: psutil.Process) -> Node | None:
    parent = process.parent()
    if process.name() not in SERVER_PROGRAMS or parent is None or parent.name() in SERVER_PROGRAMS:
        return None
    paths, program, folder = _socket_paths(process), process.exe(), process.cwd()
    if not (paths and program and folder):  # it is starting or exiting
        return None
    data = Path(folder)
    install = Install(Path(program).parents[1])
    return Node(install, paths[0], "squall", data.parent.name, process, data)


class Process:
    """A squall command, in a session of its own. Its output can be read while it runs."""

    def __init__(self, command: Sequence[str], files: Path, cwd: Path, env: Mapping[str, str]):
        self.command = command
        self._stdout = files.with_suffix(".stdout")
        self._stderr = files.with_suffix(".stderr")
        with open(self._stdout, "wb") as stdout, open(self._stderr, "wb") as stderr:
            self.popen = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr, cwd=cwd, env=env, start_new_session=True
            )

    def __repr__(self) -> str:
        return f"{' '.join(self.command)}\nexit: {self.popen.poll()}\n{self.stdout[-3000:]}\n{self.stderr[-6000:]}"

    @property
    def stdout(self) -> str:
        return self._stdout.read_text(errors="replace")

    @property
    def stderr(self) -> str:
        return self._stderr.read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self.popen.poll() is None

    @property
    def returncode(self) -> int:
        return self.popen.wait(PATIENCE_S)

    def wait(self, expect: int | Sequence[int] | None = None, timeout: float = PATIENCE_S) -> int:
        """The exit status, which must be `expect` or one of `expect`."""
        status = self.popen.wait(timeout)
        assert expect is None or status in ([expect] if isinstance(expect, int) else expect), self
        return status

    def signal(self, number: int) -> None:
        self.popen.send_signal(number)

    def signal_group(self, number: int) -> None:
        """As a terminal sends Ctrl-C."""
        os.killpg(self.popen.pid, number)

    def events(self, kind: str | None = None) -> list[dict[str, str]]:
        return parse_events(self.stdout, kind)

    def wait_for_event(self, kind: str, **fields: str) -> dict[str, str]:
        def probe() -> dict[str, str] | None:
            running = self.running
            event = next((each for each in self.events(kind) if fields.items() <= each.items()), None)
            assert event or running, self
            return event

        return wait_for(f"{kind} {fields}", probe)

    def descendants(self) -> list[psutil.Process]:
        assert self.running, self
        return psutil.Process(self.popen.pid).children(recursive=True)

    def listening_ports(self) -> list[int]:
        sockets = psutil.Process(self.popen.pid).connections("tcp")
        return [each.laddr.port for each in sockets if each.status == psutil.CONN_LISTEN]

    def nodes(self) -> list[Node]:
        """The servers that listen below this process now."""
        nodes = []
        for process in self.descendants():
            with suppress(psutil.Error):
                nodes.append(_as_node(process))
        return [node for node in nodes if node]

    def node(self, name: str = "primary") -> Node:
        """Waits for a node of this name to answer."""
        return wait_for(name, lambda: next((n for n in self.nodes() if n.name == name and n.answers()), None))


class Run(Process):
    """`squall run`, and its output folder."""

    out: Path
    squall: Squall

    def report(self, *options: Argument) -> Json:
        return self.squall.report(self.out, *options)

    def failures(self, kind: str | None = None) -> list[Json]:
        return [failure for failure in self.report()["failures"] if kind in (None, failure["kind"])]

    def bundle(self, failure: Json) -> Path:
        return self.out / str(failure["bundle"])

    def trial_folder(self, trial: Json | None = None) -> Path:
        return self.out / "trials" / str((trial or self.report()["trials"][0])["id"])


class Squall:
    """The program, in a test's own folder. A `prefix` such as `unprivileged()` goes before it."""

    def __init__(self, program: Path, folder: Path, env: Mapping[str, str]):
        self.program = program
        self.folder = folder
        self.cwd = folder
        self.env = dict(env)
        self.processes: list[Process] = []

    def _launch(self, kind: type[Process], arguments: Sequence[Argument], prefix: Sequence[Argument]) -> Process:
        command = [str(word) for word in (*prefix, self.program, *arguments)]
        self.processes.append(kind(command, self.folder / f"{len(self.processes)}", self.cwd, self.env))
        return self.processes[-1]

    def start(self, *arguments: Argument, prefix: Sequence[Argument] = ()) -> Process:
        return self._launch(Process, arguments, prefix)

    def __call__(
        self, *arguments: Argument, expect: int | Sequence[int] | None = 0, timeout: float = PATIENCE_S
    ) -> Process:
        process = self.start(*arguments)
        process.wait(expect, timeout)
        return process

    def start_run(self, *arguments: Argument, out: Path | None = None, prefix: Sequence[Argument] = ()) -> Run:
        """Unless the arguments say otherwise: a new output folder, one job, and no reduction."""
        out = out or self.cwd / f"out-{len(self.processes)}"
        defaults = [word for pair in (("--jobs", "1"), ("--reduce", "0")) if pair[0] not in arguments for word in pair]
        run = self._launch(Run, ["run", *arguments, *defaults, "--out", out], prefix)
        assert isinstance(run, Run)
        run.out, run.squall = out, self
        return run

    def run(
        self,
        *arguments: Argument,
        out: Path | None = None,
        expect: int | Sequence[int] | None = (0, 1),
        timeout: float = PATIENCE_S,
    ) -> Run:
        """By default a new failure is allowed, since the servers have bugs of their own."""
        run = self.start_run(*arguments, out=out)
        run.wait(expect, timeout)
        return run

    def report(self, *arguments: Argument) -> Json:
        return dict(json.loads(self("report", *arguments, "--format", "json", expect=(0, 1, 3)).stdout))

    def write(self, text: str, name: str = "scenario.yaml") -> Path:
        """Saves `text` without its indentation."""
        path = self.cwd / name
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        return path

    def close(self) -> None:
        """Ends what still runs, newest first, and fails on any sanitizer's report."""
        for process in reversed(self.processes):
            process.signal(signal.SIGCONT)
            process.signal(signal.SIGTERM)
            with suppress(subprocess.TimeoutExpired):
                process.popen.wait(30)
            process.signal(signal.SIGKILL)
            process.wait()
        for process in self.processes:
            assert not SANITIZER_REPORT.search(process.stderr), process.stderr


class Fleet:
    """A coordinator on TCP, and its agents."""

    def __init__(self, squall: Squall, *options: Argument, host: str = "127.0.0.1", prefix: Sequence[Argument] = ()):
        self.squall = squall
        self.url = f"tcp://{host}:{free_port()}"
        self.folder = squall.cwd / f"coordinator-{len(squall.processes)}"
        self._arguments: Sequence[Argument] = ("coordinator", "--dir", self.folder, "--listen", self.url, *options)
        self._prefix = prefix
        self.operator_key = self.grant("operator", "operator")
        self.start_coordinator()

    def start_coordinator(self) -> None:
        self.coordinator = self.squall.start(*self._arguments, prefix=self._prefix)

    def grant(self, role: str, name: str) -> Path:
        """The key file of `name`, made at the first call."""
        path = self.folder.with_name(f"{self.folder.name}-{name}.key")
        if not path.exists():
            path.touch(0o600)
            path.write_text(self.squall("grant", "--dir", self.folder, "--role", role, name).stdout)
        return path

    def agent_folder(self, name: str) -> Path:
        return self.folder.with_name(f"{self.folder.name}-{name}")

    def agent(self, name: str, *options: Argument, prefix: Sequence[Argument] = ()) -> Process:
        """Starts an agent, with one slot unless `options` say otherwise. They must include its `-i`."""
        slots = [] if "--slots" in options else ["--slots", "1"]
        link: Sequence[Argument] = ("--connect", self.url, "--key", self.grant("agent", name))
        return self.squall.start("agent", *link, "--dir", self.agent_folder(name), *slots, *options, prefix=prefix)

    def start(self, *arguments: Argument, key: Path | None = None) -> Process:
        """Starts an operator's command, such as submit or watch."""
        link: Sequence[Argument] = ("--connect", self.url, "--key", key or self.operator_key)
        return self.squall.start(*arguments, *link, prefix=self._prefix)

    def __call__(
        self,
        *arguments: Argument,
        key: Path | None = None,
        expect: int | Sequence[int] | None = 0,
        timeout: float = PATIENCE_S,
    ) -> Process:
        process = self.start(*arguments, key=key)
        process.wait(expect, timeout)
        return process

    def report(self, *options: Argument) -> Json:
        return self.squall.report(self.folder, *options)
