"""With no hints, the built-in scenarios find concurrency and recovery bugs that old releases are known to have."""

import signal

import pytest

from harness import wait_for

pytestmark = pytest.mark.soak


@pytest.mark.parametrize(
    ("name", "scenario", "title"),
    [
        ("postgres-12.3", "isolation", "G2-item: serializable transactions form a cycle"),
        ("postgres-14.1", "isolation", "lacks matching index tuple"),
        ("postgres-16.0", "failover", "could not read block"),
        ("postgres-18.0", "failover", "bad magic number in sequence"),
        ("mysql-8.0.29", "crash", "has other values than were committed, after a restart"),
    ],
)
def test_a_known_bug_is_found(squall, release, name, scenario, title):
    run = squall.start_run(scenario, "-i", release(name), "--seeds", "1..200")

    def found():
        assert run.running, run
        return any(title in log.read_text() for log in run.out.glob("trials/*/events.log"))

    wait_for(title, found, timeout=1800)
    run.signal(signal.SIGTERM)
    run.wait(expect=1)
    # It may be filed under its trial's first corruption, and so under another title.
    assert {each["state"] for each in run.failures()} == {"new"}
