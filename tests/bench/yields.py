"""Which ways to spend a CPU-minute find the failures that the others do not."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from harness import Json

# Overlays that each change one choice of the generator.
SHAPES: dict[str, Json] = {
    "as it is": {},
    "epochs of 120 actions": {"epoch_actions": 120},
    "epochs of 3,000 actions": {"epoch_actions": 3000},
    "tables of 3 to 12 rows": {"rows": {"min": 3, "max": 12}},
    "tables of 3 to 600 rows": {"rows": {"min": 3, "max": 600}},
}


@dataclass(frozen=True)
class Trial:
    seconds: float
    failures: frozenset[str]


@dataclass(frozen=True)
class Yield:
    seconds: float
    distinct: int
    credit: float

    def __str__(self) -> str:
        return f"{60 * self.credit / self.seconds:.1f} a minute; {self.distinct} failures in {self.seconds:.0f} s"


def trials_by_scenario(report: Json) -> dict[str, list[Trial]]:
    groups = defaultdict(list)
    for trial in report["trials"]:
        shown = frozenset(failure["id"] for failure in report["failures"] if trial["seed"] in failure["seeds"])
        groups[trial["scenario"]].append(Trial(trial["wall_s"], shown))
    return groups


def yields(groups: Mapping[str, Sequence[Trial]]) -> dict[str, Yield]:
    """Each failure is worth 1, shared among the trials that show it. So one that every trial shows decides nothing."""
    sightings = Counter(failure for trials in groups.values() for trial in trials for failure in trial.failures)
    return {
        name: Yield(
            sum(trial.seconds for trial in trials),
            len({failure for trial in trials for failure in trial.failures}),
            sum(1 / sightings[failure] for trial in trials for failure in trial.failures),
        )
        for name, trials in groups.items()
    }
