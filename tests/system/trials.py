"""What the tests of nodes and steps share."""

from __future__ import annotations

import textwrap
from pathlib import Path

from harness import REPOSITORY, Json, Run, parse_events

OVERLAYS = REPOSITORY / "examples" / "overlays"
# The servers have bugs of their own, and the workload finds them as these kinds.
KINDS_OF_REAL_BUGS = ("wrong-result", "internal-error")


def assert_ran_cleanly(run: Run) -> list[Json]:
    """Every trial gave a verdict, and no node or step went wrong. Returns the trials."""
    report = run.report()
    alarms = [each for each in report["failures"] if each["state"] == "new" and each["kind"] not in KINDS_OF_REAL_BUGS]
    assert not alarms, run
    assert {trial["verdict"] for trial in report["trials"]} in ({"pass"}, {"fail"}, {"pass", "fail"}), run
    return list(report["trials"])


def trial_events(run: Run, trial: Json, kind: str) -> list[dict[str, str]]:
    return parse_events((run.trial_folder(trial) / "events.log").read_text(), kind)


def write_script(path: Path, text: str) -> Path:
    path.write_text("#!/bin/sh -e\n" + textwrap.dedent(text))
    path.chmod(0o755)
    return path
