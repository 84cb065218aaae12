"""The yardsticks that Squall is measured beside, each on a fresh server with its data on tmpfs."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from servers import Install, fresh_server

PGBENCH_STATEMENTS_PER_TRANSACTION = 7


@dataclass(frozen=True)
class Load:
    seconds: int
    workers: int
    seed: int


@dataclass(frozen=True)
class Throughput:
    statements: int  # those that succeeded
    seconds: float
    client_cpu_s: float | None


def run_timed(command: Sequence[str | Path]) -> tuple[str, float]:
    """The command's output, and the CPU time of it and its children."""
    before = os.times()
    output = subprocess.check_output(command, text=True, errors="replace")
    after = os.times()
    return output, after.children_user - before.children_user + after.children_system - before.children_system


def pgbench(install: Install, load: Load) -> Throughput:
    with fresh_server(install) as server:
        command: list[str | Path] = [install.tool("pgbench"), *server.libpq_options(), server.database]
        subprocess.run([*command, "-i", f"-s{load.workers}"], check=True, capture_output=True)
        output, cpu = run_timed([*command, "-n", f"-c{load.workers}", f"-j{load.workers}", f"-T{load.seconds}"])
    transactions = int(re.findall(r"actually processed: (\d+)", output)[0])
    return Throughput(transactions * PGBENCH_STATEMENTS_PER_TRANSACTION, load.seconds, cpu)


def sysbench(install: Install, load: Load) -> Throughput:
    with fresh_server(install) as server:
        command = ["sysbench", "oltp_read_write", "--mysql-user=root", f"--mysql-socket={server.socket}"]
        command += [f"--mysql-db={server.database}", f"--threads={load.workers}", f"--rand-seed={load.seed}"]
        subprocess.run([*command, "prepare"], check=True, capture_output=True)
        output, cpu = run_timed([*command, f"--time={load.seconds}", "run"])
    return Throughput(int(re.findall(r"queries:\s+(\d+)", output)[0]), load.seconds, cpu)


@dataclass(frozen=True)
class Peer:
    """A user's command, whose output ends with the number of its statements that succeeded."""

    flavor: str
    name: str
    command: str

    @staticmethod
    def parse(text: str) -> Peer:
        match = re.fullmatch(r"(postgres|mysql):([^=]+)=(.+)", text, re.DOTALL)
        if not match:
            raise ValueError(text)
        return Peer(*match.groups())

    def __call__(self, install: Install, load: Load) -> Throughput:
        if "{socket}" not in self.command:
            # It starts a server of its own, whose CPU time cannot be told from the client's.
            return Throughput(self._run(load, install=install)[0], load.seconds, None)
        with fresh_server(install) as server:
            statements, cpu = self._run(load, install=install, socket=server.socket, database=server.database)
        return Throughput(statements, load.seconds, cpu)

    def _run(self, load: Load, **places: object) -> tuple[int, float]:
        words = shlex.split(self.command)
        for name, value in {**vars(load), **places}.items():
            words = [word.replace(f"{{{name}}}", str(value)) for word in words]
        output, cpu = run_timed(words)
        return int(output.split()[-1]), cpu
