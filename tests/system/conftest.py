"""The fixtures of the system tests. docs/testing.md lists them, and the variables that they read."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path

import psutil
import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service

pytest.register_assert_rewrite("harness")

from harness import REPOSITORY, Fleet, Squall
from leftovers import Sandbox
from network import Network
from servers import Install, debian_installs, unprivileged_folder, wait_for


def listed_installs(variable: str) -> list[Install]:
    return [Install(Path(folder).resolve()) for folder in os.environ.get(variable, "").split(":") if folder]


INSTALLS = debian_installs() + listed_installs("SQUALL_TEST_INSTALLS")


def find_install(wanted: str, among: list[Install]) -> Install:
    for install in among:
        if f"{install.name}.".startswith((f"{wanted}.", f"{wanted}-")):
            return install
    pytest.skip(f"needs {wanted}")


@pytest.fixture(scope="session")
def release() -> Callable[[str], Install]:
    """Finds an install by a name such as postgres-16.0 or mysql-8.4, or skips the test."""
    return lambda wanted: find_install(wanted, INSTALLS + listed_installs("SQUALL_TEST_RELEASES"))


@pytest.fixture(scope="session")
def postgres() -> Install:
    return find_install("postgres", INSTALLS)


@pytest.fixture(scope="session")
def mariadb() -> Install:
    return find_install("mariadb", INSTALLS)


@pytest.fixture(scope="session")
def mysql() -> Install:
    """MySQL itself if it is at hand, else MariaDB."""
    return find_install("mysql" if any(each.product == "mysql" for each in INSTALLS) else "mariadb", INSTALLS)


@pytest.fixture(scope="session", params=["postgres", "mysql"])
def install(request: pytest.FixtureRequest) -> Install:
    """Runs the test once per flavor."""
    found: Install = request.getfixturevalue(getattr(request, "param"))
    return found


@pytest.fixture(scope="session", params=INSTALLS, ids=lambda each: str(each.name))
def every_install(request: pytest.FixtureRequest) -> Install:
    found: Install = getattr(request, "param")
    return found


@pytest.fixture(scope="session", autouse=True)
def sandbox() -> Sandbox:
    return Sandbox()


@pytest.fixture(autouse=True)
def nothing_left(sandbox: Sandbox) -> Iterator[Callable[[], None]]:
    """Fails a test that leaves a process, shared memory or a scratch folder. Call it to check sooner."""
    before = sandbox.contents()

    def check() -> None:
        with suppress(TimeoutError):
            wait_for("the clean-up", lambda: sandbox.contents() <= before, timeout=60)
        assert not sandbox.contents() - before

    yield check
    try:
        check()
    finally:
        for process in sandbox.processes().difference(before):
            with suppress(psutil.Error):
                process.kill()


@pytest.fixture(scope="session")
def environment() -> Iterator[dict[str, str]]:
    """With a cache of the tests' own, so that each install is initialized and probed once."""
    with unprivileged_folder() as cache:
        yield {**os.environ, "XDG_CACHE_HOME": str(cache)}


@pytest.fixture
def squall(tmp_path: Path, environment: dict[str, str], nothing_left: object) -> Iterator[Squall]:
    program = Path(os.environ.get("SQUALL_TEST_PROGRAM", REPOSITORY / "build" / "squall")).resolve()
    squall = Squall(program, tmp_path, environment)
    yield squall
    squall.close()


@pytest.fixture
def fleet(squall: Squall) -> Fleet:
    return Fleet(squall)


@pytest.fixture
def network(sandbox: Sandbox) -> Iterator[Network]:
    if not sandbox.private:
        pytest.skip("needs the privilege to make namespaces")
    network = Network()
    yield network
    network.close()


@pytest.fixture
def browser(tmp_path: Path, nothing_left: object) -> Iterator[webdriver.Chrome]:
    """Chromium. It resolves no name, so it reaches only files and loopback."""
    options = webdriver.ChromeOptions()
    options.arguments.extend(["--headless", f"--user-data-dir={tmp_path}/browser", "--disable-background-networking"])
    options.arguments.extend(["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"])
    if os.geteuid() == 0:
        options.arguments.append("--no-sandbox")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options) as driver:
        yield driver


@pytest.fixture
def public_dir() -> Iterator[Path]:
    """A folder that servers can read and write. They cannot enter `tmp_path` when the tests run as root."""
    with unprivileged_folder() as folder:
        yield folder
