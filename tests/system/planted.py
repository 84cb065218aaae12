"""PostgreSQL builds that have the extension in planted.c, and so have bugs that the tests know."""

from __future__ import annotations

import functools
import shutil
import subprocess
from pathlib import Path

from servers import Install


def pg_config(install: Install, option: str) -> Path:
    return Path(subprocess.check_output([install.tool("pg_config"), option], text=True).strip())


def patched_build(stock: Install, folder: Path, *flags: str) -> Install:
    """A copy of `stock` below `folder`. The server finds its other folders relative to its own program."""

    def moved(path: Path) -> Path:
        copy = folder / path.relative_to("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        return copy

    ask = functools.partial(pg_config, stock)
    shutil.copytree(ask("--bindir"), moved(ask("--bindir")))
    moved(ask("--sharedir")).symlink_to(ask("--sharedir"))
    libraries = moved(ask("--pkglibdir"))
    libraries.mkdir(exist_ok=True)
    for library in ask("--pkglibdir").iterdir():
        (libraries / library.name).symlink_to(library)
    source = Path(__file__).with_suffix(".c")
    options = ["-shared", "-fPIC", "-g", f"-I{ask('--includedir-server')}", *flags]
    subprocess.run(["cc", *options, "-o", libraries / "planted.so", source], check=True)
    return Install(moved(stock.path))


def function(name: str) -> str:
    return f"CREATE FUNCTION {name}() RETURNS int AS 'planted' LANGUAGE c"
