"""Counts the distinct, confirmed bugs that `squall run all` finds in old releases.

A failure is confirmed if it replays on the old release and not on a later one, or if the stock client shows a crash or
an internal error from its reproducer.
"""

from __future__ import annotations

import argparse
import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY, Argument, Json, Squall
from servers import Install, fresh_server

# Each old release, the later ones that tell its bugs apart, and the number of bugs to reach.
SERIES = {
    "postgres-16.0": (("16.1", "16.2", "16.3", "16.4", "16.6", "16.10", "16.14"), 8),
    "postgres-18.0": (("18.1", "18.2", "18.3", "18.4", "18.6"), 8),
    "mysql-8.0.29": (("8.0.31", "8.0.33", "8.4.2", "9.6.0"), 10),
}
PACKAGES = {"postgres": ("postgresql",), "mysql": ("mysql-server", "mysql-client")}
SEEDS_IN_A_RANGE = 10_000
DAY_S = 86_400


@dataclass(frozen=True)
class Verdict:
    failure: Json
    found_at_s: float  # of trials on one core
    confirmed: bool
    outcome: str  # the release that fixes it, or why none does

    def same_bug(self, other: Verdict) -> bool:
        """Errs toward one bug: two that one release fixes count apart only if their symptoms have little in common."""
        ours, theirs = self.failure, other.failure
        if self.outcome != other.outcome:
            return False
        if ours["kind"] == theirs["kind"] == "wrong-result":
            left, right = set(ours["features"]), set(theirs["features"])
            return 2 * len(left & right) >= min(len(left), len(right))
        if ours["frames"] and theirs["frames"]:
            return bool(set(ours["frames"][:3]) & set(theirs["frames"][:3]))
        return bool(ours["kind"] == theirs["kind"]) or masked(ours["message"]) == masked(theirs["message"])


def masked(message: str) -> str:
    return re.sub(r"\S*\d\S*|\"[^\"]*\"|'[^']*'", "_", message)


def installed(folder: Path, flavor: str, version: str) -> Install:
    prefix = folder / f"{flavor}-{version}"
    if not prefix.exists():
        print(f"installing {prefix}", flush=True)
        packages = [f"{package}=={version}" for package in PACKAGES[flavor]]
        command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        subprocess.run([*command, *packages], check=True, stdout=subprocess.DEVNULL)
    return Install(prefix)


def stock_client_shows(install: Install, failure: Json) -> bool:
    """An error that is merely unexpected proves nothing: the statement may be at fault."""
    plain_fault = failure["kind"] == "crash" or (failure["kind"], failure["check"]) == ("internal-error", "errors")
    if not plain_fault or not (failure["reduction"] or {}).get("stock_client"):
        return False
    with fresh_server(install) as server:
        errors = server.script(failure["repro"]).stderr
        if failure["kind"] == "internal-error":
            return masked(failure["message"]) in masked(errors)
        return "server closed the connection" in errors or "Lost connection" in errors


@dataclass(frozen=True)
class Hunt:
    squall: Squall
    old: Install
    later: Sequence[Install]
    core_seconds: int

    def judge(self, failure: Json, bundle: Path, found_at_s: float) -> Verdict:
        # A race must have about ten chances to show before a release counts as clean.
        replay = failure["replay"] or {"runs": 1, "shown": 0}
        times = 3 if replay["shown"] == replay["runs"] else min(10 * replay["runs"] // max(replay["shown"], 1), 30)
        installs = [word for install in (self.old, *self.later) for word in ("-i", str(install))]
        said = self.squall("bisect", bundle, *installs, "--times", times, expect=(0, 3), timeout=DAY_S).stdout
        fixes = re.findall(r"^The failure is fixed in (\S+)", said, re.MULTILINE)
        if "The failure is already in" not in said:
            return Verdict(failure, found_at_s, False, "does not replay")
        if fixes and "The failure is still in" not in said:
            return Verdict(failure, found_at_s, True, f"fixed in {fixes[-1]}")
        return Verdict(failure, found_at_s, stock_client_shows(self.old, failure), "not fixed")

    def verdicts(self, first_seed: int) -> list[Verdict]:
        """Reduction may hold one of the two slots, so only the trials' own time counts."""
        seeds = f"{first_seed}..{first_seed + SEEDS_IN_A_RANGE - 1}"
        sweep: list[Argument] = ["--seeds", seeds, "--for", self.core_seconds, "--jobs", 2, "--reduce", "60s"]
        run = self.squall.run("all", "-i", self.old, *sweep, timeout=DAY_S)
        report = run.report()
        ended_at, spent = {}, 0.0
        for trial in sorted(report["trials"], key=lambda trial: int(trial["id"])):
            spent += trial["wall_s"]
            if spent <= self.core_seconds:
                ended_at[trial["seed"]] = spent
        verdicts = []
        for failure in report["failures"]:
            times = [ended_at[seed] for seed in failure["seeds"] if seed in ended_at]
            if failure["state"] == "new" and times:
                verdicts.append(self.judge(failure, run.bundle(failure), min(times)))
        return sorted(verdicts, key=lambda verdict: verdict.found_at_s)


def print_range(verdicts: Sequence[Verdict]) -> int:
    """Returns the number of distinct, confirmed bugs."""
    bugs: list[list[Verdict]] = []
    for verdict in (verdict for verdict in verdicts if verdict.confirmed):
        twins = next((bug for bug in bugs if bug[0].same_bug(verdict)), None)
        if twins:
            twins.append(verdict)
        else:
            bugs.append([verdict])
    unconfirmed = [verdict for verdict in verdicts if not verdict.confirmed]
    rows = [("duplicate" if place else "bug", verdict) for bug in bugs for place, verdict in enumerate(bug)]
    for word, verdict in rows + [("unconfirmed", verdict) for verdict in unconfirmed]:
        failure = verdict.failure
        print(f"  {word:<11} {verdict.found_at_s:4.0f} s  {failure['id']}  {verdict.outcome:<24} {failure['title']}")
    print(
        f"  {len(bugs)} bugs; {len(rows) - len(bugs)} duplicates, with at most {max(map(len, bugs), default=0)} failures"
        f" for a bug; {len(unconfirmed)} unconfirmed, each a false alarm, a rare race or a bug with no fix yet",
        flush=True,
    )
    return len(bugs)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench-bugs", description=__doc__)
    parser.add_argument("releases", nargs="*", metavar="RELEASE", help=f"{', '.join(SERIES)} (default: all)")
    parser.add_argument("--core-seconds", type=int, default=240, help="the trials' time for each range of seeds")
    parser.add_argument("--ranges", type=int, default=3, help="how many ranges of seeds to take the median of")
    parser.add_argument("--first-seed", type=int, default=1_000_001)
    parser.add_argument("--servers", type=Path, metavar="DIR", help="keeps the releases for the next run")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keeps the output folders, with their reproducers")
    arguments = parser.parse_args()
    if unknown := set(arguments.releases) - set(SERIES):
        parser.error(f"no such release: {', '.join(unknown)}")
    return arguments


def measure(release: str, servers: Path, out: Path, arguments: argparse.Namespace) -> None:
    flavor, version = release.split("-")
    later, target = SERIES[release]
    old, *newer = (installed(servers, flavor, each) for each in (version, *later))
    out.mkdir(parents=True, exist_ok=True)
    squall = Squall(REPOSITORY / "build" / "squall", Path(tempfile.mkdtemp(prefix=f"{release}-", dir=out)), os.environ)
    hunt = Hunt(squall, old, newer, arguments.core_seconds)
    counts = []
    try:
        for number in range(arguments.ranges):
            first_seed = arguments.first_seed + number * SEEDS_IN_A_RANGE
            print(f"\n{release}, seeds from {first_seed}", flush=True)
            counts.append(print_range(hunt.verdicts(first_seed)))
    finally:
        squall.close()
    print(f"\n{release}: a median of {statistics.median(counts):g} bugs in {hunt.core_seconds} core-seconds", end="")
    print(f" (target: {target} in 240)")


def main() -> None:
    arguments = parse_arguments()
    # Two slots on two cores, so that a second of a trial is about a second of a core.
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        os.chmod(scratch, 0o755)  # the servers may run as another user
        servers, out = (Path(folder or scratch).resolve() for folder in (arguments.servers, arguments.out))
        for release in arguments.releases or SERIES:
            measure(release, servers, out, arguments)


if __name__ == "__main__":
    main()
