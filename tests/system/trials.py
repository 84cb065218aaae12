"""What the tests of nodes and steps share."""

from __future__ import annotations

import textwrap
from pathlib import Path

from harness import REPOSITORY, Json, Run, Squall

OVERLAYS = REPOSITORY / "examples" / "overlays"
# The servers have bugs of their own, and the workload finds them as these kinds.
KINDS_OF_REAL_BUGS = ("wrong-result", "internal-error")
PLAIN_FEATURES = ("text", "indexes", "savepoints", "ledger", "counters", "lists", "snapshots", "encryption")


def plainly(squall: Squall) -> tuple[str, ...]:
    """Options that leave out the settings and features in which servers crash, lose writes or diverge by their own bugs."""
    features = [line.split()[0] for line in squall("features").stdout.splitlines()[1:]]
    return "--var-fuzz", "off", "--without", ",".join(each for each in features if each not in PLAIN_FEATURES)


def assert_ran_cleanly(run: Run) -> list[Json]:
    """Every trial gave a verdict, and no node or step went wrong. Returns the trials."""
    report = run.report()
    alarms = [each for each in report["failures"] if each["state"] == "new" and each["kind"] not in KINDS_OF_REAL_BUGS]
    assert not alarms, run
    assert {trial["verdict"] for trial in report["trials"]} in ({"pass"}, {"fail"}, {"pass", "fail"}), run
    return list(report["trials"])


def write_script(path: Path, text: str) -> Path:
    path.write_text("#!/bin/sh -e\n" + textwrap.dedent(text))
    path.chmod(0o755)
    return path
