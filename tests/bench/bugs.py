"""Counts the distinct, confirmed bugs that `squall run all` finds in old releases, and how well they reduce.

A failure is confirmed if it replays on the old release and not on a later one, or if the stock client shows a crash or
an internal error from its reproducer. With --out, a run that was interrupted goes on where it stopped.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import shutil
import statistics
import subprocess
import tempfile
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from harness import REPOSITORY, Argument, Json, Squall
from repro import masked, stock_client_shows
from servers import Install

# Each old release, the later ones that tell its bugs apart, and the number of bugs to reach.
SERIES = {
    "postgres-16.0": (("16.1", "16.2", "16.3", "16.4", "16.14"), 8),
    "postgres-18.0": (("18.1", "18.2", "18.3", "18.4", "18.6"), 8),
    "mysql-8.0.29": (("8.0.30", "8.0.33", "8.4.2", "9.6.0"), 10),
}
PACKAGES = {"postgres": ("postgresql",), "mysql": ("mysql-server", "mysql-client")}
SEEDS_IN_A_RANGE = 10_000
DAY_S = 86_400
FEW_STATEMENTS, FEW_SETTINGS = 15, 3
LONG_CASE = 100  # statements; it is replayed on the newest release alone
MOST_REPLAYS = 12


@dataclass(frozen=True)
class Verdict:
    failure: Json
    found_at_s: float  # of trials on one core
    outcome: str  # the release that fixes it, or why none does
    stock_client_shows: bool

    @property
    def confirmed(self) -> bool:
        """An error that is merely unexpected proves nothing: the statement may be at fault."""
        plain_fault = self.failure["kind"] == "crash" or self.failure["check"] == "errors"
        return self.outcome.startswith("fixed") or (plain_fault and self.stock_client_shows)

    @property
    def is_short(self) -> bool:
        reduction = self.failure["reduction"]
        return self.stock_client_shows and reduction["statements"] <= FEW_STATEMENTS and reduction["settings"] <= FEW_SETTINGS

    def same_bug(self, other: Verdict) -> bool:
        """Errs toward one bug: two that one release fixes count apart only if their symptoms have little in common."""
        ours, theirs = self.failure, other.failure
        if self.outcome != other.outcome:
            return False
        if ours["kind"] == theirs["kind"] == "wrong-result":
            left, right = set(ours["features"]), set(theirs["features"])
            return 2 * len(left & right) > len(left | right) or left <= right or right <= left
        if ours["frames"] and theirs["frames"]:
            return bool(set(ours["frames"][:3]) & set(theirs["frames"][:3]))
        return bool(ours["kind"] == theirs["kind"] != "internal-error") or masked(ours["message"]) == masked(theirs["message"])

    def line(self, word: str) -> str:
        reduction = self.failure["reduction"]
        size = "not reduced"
        if reduction:
            client = "stock" if self.stock_client_shows else "NOT SHOWN" if reduction["stock_client"] else "replay"
            size = f"{reduction['statements']}+{reduction['settings']} {reduction['wall_s']:.0f}s {client}"
        return f"  {word:<11} {self.found_at_s:3.0f} s  {self.failure['id']}  {self.outcome:<15} {size:<20} {self.failure['title']}"


def installed(folder: Path, flavor: str, version: str) -> Install:
    prefix = folder / f"{flavor}-{version}"
    if not prefix.exists():
        print(f"installing {prefix}", flush=True)
        packages = [f"{package}=={version}" for package in PACKAGES[flavor]]
        command = ["micromamba", "create", "--quiet", "--yes", "--prefix", str(prefix), "--channel", "conda-forge"]
        subprocess.run([*command, *packages], check=True, stdout=subprocess.DEVNULL)
    return Install(prefix)


def replays_needed(failure: Json) -> int:
    """Enough that a release with the bug passes for clean about once in 50."""
    runs, shown = failure["replay"]["runs"], failure["replay"]["shown"]
    if shown == runs and failure["reduction"]["stock_client"] and failure["kind"] != "crash":
        return 1
    return min(math.ceil(math.log(0.02) / math.log(1 - shown / (runs + 1))), MOST_REPLAYS)


@dataclass(frozen=True)
class Hunt:
    """One range of seeds, with a slot for each core."""

    squall: Squall
    releases: dict[str, Install]  # the old one first
    out: Path

    @property
    def old(self) -> Install:
        return next(iter(self.releases.values()))

    def sweep(self, first_seed: int, core_seconds: int) -> str:
        """Returns the CPU seconds that it got, which fall short on a busy machine."""
        done = self.out / "swept"
        if not done.exists():
            shutil.rmtree(self.out, ignore_errors=True)
            cores = len(os.sched_getaffinity(0))
            wall_s, before = core_seconds // cores, os.times()
            seeds = f"{first_seed}..{first_seed + SEEDS_IN_A_RANGE - 1}"
            limits: list[Argument] = ["--for", wall_s, "--deadline", wall_s + max(wall_s // 16, 3), "--jobs", cores]
            limits += ["--quota", "1G"]  # crashes leave their cores and data
            self.squall.run("all", "-i", self.old, "--seeds", seeds, *limits, out=self.out, timeout=DAY_S)
            after = os.times()
            done.write_text(f"{after.children_user + after.children_system - before.children_user - before.children_system:.0f}")
        return done.read_text()

    def bisect(self, failure: Json) -> str:
        if not failure["reduction"]:
            return "does not replay"
        versions = list(self.releases)
        if failure["reduction"]["statements"] > LONG_CASE:
            versions = [versions[0], versions[-1]]
        installs = [word for version in versions for word in ("-i", f"{version}={self.releases[version]}")]
        options: list[Argument] = [*installs, "--times", replays_needed(failure)]
        said = self.squall("bisect", self.out / failure["bundle"], *options, expect=(0, 3), timeout=DAY_S).stdout
        fixes = re.findall(r"^The failure is fixed in (\S+)", said, re.MULTILINE)
        if "The failure is already in" not in said:
            return "does not replay"
        return f"fixed in {fixes[-1]}" if fixes and "The failure is still in" not in said else "not fixed"

    def known_fix(self, failure: Json) -> str | None:
        """A crash or an error names its place, so another range's answer for its signature holds."""
        release = self.out.name.rpartition("-")[0]
        if failure["kind"] not in ("crash", "internal-error") or not failure["frames"]:
            return None
        others = self.out.parent.glob(f"{release}-*/verdict-{failure['id']}.json")
        outcomes = (str(json.loads(saved.read_text())[0]) for saved in others)
        return next((outcome for outcome in outcomes if outcome.startswith("fixed")), None)

    def judge(self, failure: Json, cores: int) -> Verdict:
        saved = self.out / f"verdict-{failure['id']}.json"
        if not saved.exists():
            alone = bool(failure["reduction"] and failure["reduction"]["stock_client"])
            outcome = self.known_fix(failure) or self.bisect(failure)
            saved.write_text(json.dumps([outcome, alone and stock_client_shows(self.old, failure)]))
        return Verdict(failure, failure["first_at_s"] * cores, *json.loads(saved.read_text()))

    def verdicts(self, core_seconds: int, budget: str) -> list[Verdict]:
        self.squall("reduce", self.out, "-i", self.old, "--budget", budget, expect=(0, 3), timeout=DAY_S)
        report = self.squall.report(self.out)
        cores = max(round(core_seconds / report["sweep"]["wall_s"]), 1)  # then, which may differ from now
        failures = sorted(report["failures"], key=lambda failure: float(failure["first_at_s"]))
        timely = [each for each in failures if each["state"] == "new" and each["first_at_s"] * cores <= core_seconds]
        return [self.judge(failure, cores) for failure in timely]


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
    rows = [verdict.line("duplicate" if place else "bug") for bug in bugs for place, verdict in enumerate(bug)]
    print(*rows, *(verdict.line("unconfirmed") for verdict in unconfirmed), sep="\n")
    print(
        f"  {len(bugs)} bugs; {len(rows) - len(bugs)} duplicates, with at most {max(map(len, bugs), default=0)} failures"
        f" for a bug; {len(unconfirmed)} unconfirmed, each a false alarm, a rare race or a bug with no fix yet",
        flush=True,
    )
    return len(bugs)


def print_reductions(verdicts: Sequence[Verdict]) -> None:
    reduced = [verdict for verdict in verdicts if verdict.failure["reduction"]]
    alone = [verdict for verdict in reduced if verdict.failure["reduction"]["stock_client"]]
    print(
        f"  {sum(verdict.is_short for verdict in alone)} of {len(alone)} failures of one connection show in the stock"
        f" client with at most {FEW_STATEMENTS} statements and {FEW_SETTINGS} settings; {len(reduced) - len(alone)} more"
        f" were left with several connections or with steps, and {len(verdicts) - len(reduced)} did not replay"
    )


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench-bugs", description=__doc__)
    parser.add_argument("releases", nargs="*", metavar="RELEASE", help=f"{', '.join(SERIES)} (default: all)")
    parser.add_argument("--core-seconds", type=int, default=240, help="the trials' time for each range of seeds")
    parser.add_argument("--ranges", type=int, default=3, help="how many ranges of seeds to take the median of")
    parser.add_argument("--first-seed", type=int, default=2_000_001)
    parser.add_argument("--reduce", default="60s", metavar="TIME", help="the budget for each failure")
    parser.add_argument("--servers", type=Path, metavar="DIR", help="keeps the releases for the next run")
    parser.add_argument("--out", type=Path, metavar="DIR", help="keeps the output folders, with their reproducers")
    parser.add_argument("--squall", type=Path, default=REPOSITORY / "build" / "squall", metavar="PROGRAM")
    arguments = parser.parse_args()
    if unknown := set(arguments.releases) - set(SERIES):
        parser.error(f"no such release: {', '.join(unknown)}")
    return arguments


def measure(release: str, squall: Squall, servers: Path, out: Path, arguments: argparse.Namespace) -> None:
    flavor, version = release.split("-")
    later, target = SERIES[release]
    releases = {each: installed(servers, flavor, each) for each in (version, *later)}
    seconds, counts, everything = arguments.core_seconds, [], []
    for first_seed in range(arguments.first_seed, arguments.first_seed + arguments.ranges * SEEDS_IN_A_RANGE, SEEDS_IN_A_RANGE):
        hunt = Hunt(squall, releases, out / f"{release}-{first_seed}")
        print(f"\n{release}, seeds from {first_seed}: {hunt.sweep(first_seed, seconds)} s of CPU", flush=True)
        verdicts = hunt.verdicts(seconds, arguments.reduce)
        counts.append(print_range(verdicts))
        everything += verdicts
    print(f"\n{release}: a median of {statistics.median(counts):g} bugs in {seconds} core-seconds (target: {target} in 240)")
    print_reductions(everything)


def main() -> None:
    arguments = parse_arguments()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch, closing(Squall(arguments.squall.resolve(), Path(scratch), os.environ)) as squall:
        os.chmod(scratch, 0o755)  # the servers may run as another user
        servers, out = (Path(folder or scratch).resolve() for folder in (arguments.servers, arguments.out))
        out.mkdir(parents=True, exist_ok=True)
        for release in arguments.releases or SERIES:
            measure(release, squall, servers, out, arguments)


if __name__ == "__main__":
    main()
