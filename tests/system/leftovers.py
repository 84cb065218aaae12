"""Tells what a test left behind, whatever else the machine runs."""

from __future__ import annotations

import ctypes
import os
from contextlib import suppress
from pathlib import Path

import psutil

PR_SET_CHILD_SUBREAPER = 36
CLONE_NEWNS, CLONE_NEWIPC = 0x20000, 0x8000000
MS_REC, MS_SLAVE = 0x4000, 0x80000


class Sandbox:
    """Makes this process inherit all orphans below it and, as root, gives it shared memory of its own.

    Without that privilege only processes can be told from other people's, so only they are listed.
    """

    def __init__(self) -> None:
        libc = ctypes.CDLL(None)
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.private = (
            libc.unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0
            and libc.mount(None, b"/", None, MS_REC | MS_SLAVE, None) == 0
            and libc.mount(b"tmpfs", b"/dev/shm", b"tmpfs", 0, None) == 0
        )

    def processes(self) -> set[psutil.Process]:
        living = set()
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error, ChildProcessError):
                if process.status() != psutil.STATUS_ZOMBIE:
                    living.add(process)
                elif process.name() != "squall":  # a Popen may still want its status
                    os.waitpid(process.pid, os.WNOHANG)
        return living

    def contents(self) -> set[psutil.Process | Path | str]:
        found: set[psutil.Process | Path | str] = {*self.processes()}
        if self.private:
            found.update(Path("/dev/shm").iterdir())
            segments = Path("/proc/sysvipc/shm").read_text().splitlines()[1:]
            found.update(f"System V segment {line.split()[1]}" for line in segments)
        return found
