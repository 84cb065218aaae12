"""Measures Squall's speed and cost, and prints each figure beside its target."""

from __future__ import annotations

import argparse
import json
import os
import re
import statistics
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from harness import REPOSITORY, Argument, Json, Squall, action_totals
from peers import Load, Peer, Throughput, pgbench, sysbench
from servers import Install, debian_installs
from yields import SHAPES, Trial, trials_by_scenario, yields

WORKERS = 4
# Bugs of current servers in these would end a long trial early.
CRASHING_FEATURES = "foreign_keys,cursors,lateral,row_assignments,statistics,tablespaces"


@dataclass(frozen=True)
class Figure:
    what: str
    value: str
    target: str = ""


@dataclass(frozen=True)
class Bench:
    squall: Squall
    install: Install
    seconds: int
    memory_seconds: int
    seeds: Sequence[int]
    peers: Sequence[Peer]

    def trials(self, scenario: str, *options: Argument) -> list[Json]:
        seeds = ",".join(map(str, self.seeds))
        run = self.squall.run(scenario, "-i", self.install, "--seeds", seeds, "--repeat", 1, *options, timeout=86400)
        return list(run.report()["trials"])

    def timed_trials(self, scenario: str, *options: Argument) -> list[Json]:
        return self.trials(scenario, "--duration", self.seconds, *options)


def per_second(trials: Sequence[Json], count: Callable[[Json], int]) -> float:
    return sum(map(count, trials)) / float(sum(trial["workload_s"] for trial in trials))


def succeeded(trial: Json, *actions: str) -> int:
    """Of these actions, or of all."""
    if not actions:
        return int(trial["statements"]["ok"])
    return sum(trial["actions"].get(action, {}).get("ok", 0) for action in actions)


def server_wide_toggles(trial: Json) -> int:
    """A reload takes two statements."""
    return succeeded(trial, "set_global_variable") + succeeded(trial, "reload_global_variable") // 2


def overhead(bench: Bench) -> Iterator[Figure]:
    bench.trials("replica", "--actions", 50)  # makes the template
    times = [trial["wall_s"] - trial["workload_s"] for trial in bench.trials("replica", "--duration", 1)]
    limit = {"postgres": 0.5, "mysql": 3}[bench.install.flavor]
    value = f"{statistics.median(times):.2f} s ({min(times):.2f} to {max(times):.2f})"
    yield Figure("replica: wall time less workload, median", value, f"<= {limit} s")


def mix(bench: Bench) -> Iterator[Figure]:
    for scenario in ("basic", "replica"):
        trials = bench.timed_trials(scenario)
        server_wide = per_second(trials, server_wide_toggles)
        toggles = server_wide + per_second(trials, lambda trial: succeeded(trial, "set_session_variable"))
        yield Figure(f"{scenario}: toggles accepted", f"{toggles:,.0f}/s", ">= 100/s")
        yield Figure(f"{scenario}: of them global or reload", f"{server_wide:,.1f}/s", ">= 2/s")

        actions = action_totals(trials)
        shares = {name: count["ok"] / count["total"] for name, count in actions.items() if count["total"]}
        total: Counter[str] = sum(actions.values(), Counter())
        worst = min(shares, key=shares.__getitem__)
        yield Figure(f"{scenario}: statements that succeed", f"{total['ok'] / total['total']:.1%}", ">= 97%")
        yield Figure(f"{scenario}: worst action", f"{shares[worst]:.0%} of {actions[worst]['total']} {worst}", ">= 80%")


def mean_rate(runs: Sequence[Throughput]) -> float:
    return statistics.mean(run.statements / run.seconds for run in runs)


def client_us(runs: Sequence[Throughput]) -> float:
    """For each statement; 0 if it is not known."""
    return 1e6 * sum(run.client_cpu_s or 0 for run in runs) / sum(run.statements for run in runs)


def describe(name: str, runs: Sequence[Throughput]) -> Figure:
    rates = [run.statements / run.seconds for run in runs]
    value = f"{mean_rate(runs):,.0f}/s ({min(rates):,.0f} to {max(rates):,.0f})"
    if client_us(runs):
        value += f", {client_us(runs):.1f} µs client CPU each"
    return Figure(f"{name}: successful statements", value)


def stress_runs(bench: Bench, workers: int) -> list[Throughput]:
    trials = bench.timed_trials("stress", "--workers", workers)
    return [Throughput(succeeded(trial), trial["workload_s"], trial["client_cpu_s"]) for trial in trials]


def stress(bench: Bench) -> Iterator[Figure]:
    ours = stress_runs(bench, WORKERS)
    yield describe("stress", ours)

    flavor = bench.install.flavor
    others: list[tuple[str, Callable[[Install, Load], Throughput], str]] = [
        {"postgres": ("pgbench", pgbench, ">= 0.16x"), "mysql": ("sysbench", sysbench, ">= 0.33x")}[flavor]
    ]
    others += [(peer.name, peer, "") for peer in bench.peers if peer.flavor == flavor]
    for name, run, target in others:
        theirs = [run(bench.install, Load(bench.seconds, WORKERS, seed)) for seed in bench.seeds]
        yield describe(name, theirs)
        yield Figure(f"stress against {name}", f"{mean_rate(ours) / mean_rate(theirs):.2f}x", target)
        if run is pgbench:
            yield Figure("client CPU beyond pgbench's", f"{client_us(ours) - client_us(theirs):.1f} µs", "<= 10 µs")


def wide(bench: Bench) -> Iterator[Figure]:
    yield describe("stress, 128 workers", stress_runs(bench, 128))


def queries(bench: Bench) -> Iterator[Figure]:
    trials = bench.timed_trials("queries")
    rate = per_second(trials, lambda trial: int(trial["checks"].get("cross-checked queries", 0)))
    yield Figure("queries: cross-checked", f"{rate:,.0f}/s", ">= 1,000/s")


def plan_shapes(log: str) -> set[tuple[str, ...]]:
    """Each logged plan's nodes at their depths, without what they scan."""
    plans = log.split("Query Text: ")[1:]
    return {tuple(re.findall(r"^(\t[ >-]*[A-Z][A-Za-z ]+?)(?: using .*| on .*)?  \(cost=", plan, re.MULTILINE)) for plan in plans}


def plans(bench: Bench) -> Iterator[Figure]:
    if bench.install.flavor != "postgres":
        return
    logging = bench.squall.write("config: {session_preload_libraries: auto_explain, auto_explain.log_min_duration: 0}")
    trials = bench.timed_trials("queries", "--with", logging, "--keep", "all")
    logs = bench.squall.folder.glob("**/trials/*/logs/primary.log*")
    shapes = set().union(*(plan_shapes(log.read_text(errors="replace")) for log in logs))
    seconds = sum(trial["workload_s"] for trial in trials)
    yield Figure(f"queries: distinct plan shapes in {seconds:.0f} s", f"{len(shapes):,}")


def memory(bench: Bench) -> Iterator[Figure]:
    sweep: list[Argument] = ["--seed", bench.seeds[0], "--duration", bench.memory_seconds, "--repeat", 1]
    run = bench.squall.start_run("stress", "-i", bench.install, *sweep, "--without", CRASHING_FEATURES)
    trial = run.node().process.parent()
    sizes = []
    with suppress(psutil.Error):
        while resident := trial.memory_info().rss:
            sizes.append(resident / 1e6)
            time.sleep(0.5)
    run.wait(expect=(0, 1))
    quarters = [max(sizes[len(sizes) * i // 4 : len(sizes) * (i + 1) // 4 + 1]) for i in range(4)]
    value = ", ".join(f"{size:.1f}" for size in quarters) + " MB"
    yield Figure(f"stress: peak resident size in each quarter of {len(sizes) // 2} s", value, "<= 32 MB, flat")


def hunt(bench: Bench, scenario: str, *options: Argument) -> dict[str, list[Trial]]:
    sweep: list[Argument] = ["--seed", bench.seeds[0], "--for", bench.seconds, "--jobs", len(os.sched_getaffinity(0))]
    return trials_by_scenario(bench.squall.run(scenario, "-i", bench.install, *sweep, *options, timeout=86400).report())


def scenarios(bench: Bench) -> Iterator[Figure]:
    for name, found in sorted(yields(hunt(bench, "all")).items()):
        yield Figure(f"{name}: credit for failures", str(found))


def shapes(bench: Bench) -> Iterator[Figure]:
    features = [line.split()[0] for line in bench.squall("features").stdout.splitlines()[1:]]
    every_feature = {"focus": [name for name in features if name not in ("big_tables", "tiny_tables")]}
    groups = {
        name: hunt(bench, "basic", "--with", bench.squall.write(json.dumps({"shape": shape})))["basic"]
        for name, shape in {**SHAPES, "every feature at once": every_feature}.items()
    }
    for name, found in yields(groups).items():
        yield Figure(f"basic, {name}: credit for failures", str(found))


USUAL = {measure.__name__: measure for measure in (overhead, mix, stress, wide, queries, plans, memory)}
MEASURES = {**USUAL, "scenarios": scenarios, "shapes": shapes}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/bench", description=__doc__)
    known = f"{', '.join(USUAL)} (the default is all of these); scenarios and shapes, for a release with many bugs"
    parser.add_argument("measures", nargs="*", metavar="MEASURE", help=known)
    parser.add_argument("-i", "--install", action="append", type=Path, metavar="DIR", help="default: Debian's servers")
    parser.add_argument("--seconds", type=int, default=15, help="the length of each run")
    parser.add_argument("--memory-seconds", type=int, default=60, help="the length of the run whose memory is watched")
    parser.add_argument("--seeds", type=int, default=3, help="how many seeds to average over")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument(
        "--peer",
        action="append",
        default=[],
        type=Peer.parse,
        metavar="FLAVOR:NAME=COMMAND",
        help="a command to run beside `stress`, whose output ends with its count of successful statements. It may use "
        "{seconds}, {workers}, {seed} and {install}, and gets a fresh server if it uses {socket} (and {database})",
    )
    arguments = parser.parse_args()
    if unknown := set(arguments.measures) - set(MEASURES):
        parser.error(f"no such measure: {', '.join(unknown)}")
    return arguments


def main() -> None:
    arguments = parse_arguments()
    installs = [Install(path.resolve()) for path in arguments.install] if arguments.install else debian_installs()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print(f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}; {len(seeds)} seeds of {arguments.seconds} s")
    for install in installs:
        print(f"\n{install.name}")
        for name in arguments.measures or USUAL:
            with tempfile.TemporaryDirectory() as folder:
                squall = Squall(REPOSITORY / "build" / "squall", Path(folder), os.environ)
                bench = Bench(squall, install, arguments.seconds, arguments.memory_seconds, seeds, arguments.peer)
                try:
                    for figure in MEASURES[name](bench):
                        print(f"  {figure.what:<52} {figure.value:<54} {figure.target}".rstrip(), flush=True)
                finally:
                    squall.close()


if __name__ == "__main__":
    main()
