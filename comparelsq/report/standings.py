"""Questions put to the table of trials: who is accurate, who is fastest, which problems form a series."""

import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import TypeVar

from ..core import Facts, Status, Trial
from ..measure.results import Results

T = TypeVar("T")
K = TypeVar("K", bound=Hashable)
DEFAULT_DIGITS = 10
LEAST_NOISE = 0.05  # of a time: back-to-back samples understate how much it varies between runs


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return dict(groups)


def base_name(trial: Trial) -> str:
    return trial.method.partition(":")[0] if trial.options else trial.method


def wanted_digits(facts: Facts, digits: float | None) -> float:
    return min(DEFAULT_DIGITS, facts.data_digits) if digits is None else digits


def noise(trial: Trial) -> float:
    """How far its time may be off, in seconds."""
    seconds = trial.seconds or 0
    return max(LEAST_NOISE * seconds, 0.2 * seconds if trial.spread is None else trial.spread)


def tied(a: Trial, b: Trial) -> bool:
    return abs((a.seconds or 0) - (b.seconds or 0)) <= max(noise(a), noise(b))


class Standings:
    """The results, with sweeps over an option set apart from the trials that are ranked."""

    def __init__(self, results: Results) -> None:
        self.results, self.facts = results, results.problems
        self.trials = [t for t in results.trials if not t.sweep]
        self.sweeps = [t for t in results.trials if t.sweep]
        self.on = grouped(self.trials, lambda t: t.problem)
        self.cell = {(t.problem, t.method): t for t in self.trials}
        self.problems = [self.facts[name] for name in self.on]
        self.linear = [facts for facts in self.problems if not facts.model]
        self.nonlinear = [facts for facts in self.problems if facts.model]

    def digits(self, trial: Trial) -> float:
        """The digits that verdicts use; 0 where there is no answer."""
        return getattr(trial, self.facts[trial.problem].judged_by) or 0.0

    def reaching(self, facts: Facts, digits: float | None, standard: bool = False) -> list[Trial]:
        """The trials that get there, fastest first; none if the data determine nothing."""
        good = [
            t
            for t in self.on.get(facts.name, [])
            if t.status is Status.OK and t.seconds is not None and not t.silently_wrong and facts.determined
            if self.digits(t) >= wanted_digits(facts, digits) and (t.standard or not standard)
        ]
        return sorted(good, key=lambda t: t.seconds or 0)

    def recommend(self, problems: Sequence[Facts], digits: float | None) -> str | None:
        """The method that gets there on all of them, in the least geometric mean time."""
        asked = [facts for facts in problems if facts.determined]
        by_method = grouped((t for facts in asked for t in self.reaching(facts, digits)), lambda t: t.method)
        costs = {m: sum(math.log(t.seconds or 1) for t in ts) for m, ts in by_method.items() if len(ts) == len(asked)}
        return min(costs, key=costs.__getitem__, default=None)

    def pareto(self, facts: Facts) -> list[Trial]:
        """The successful trials that nothing beats in both time and digits."""
        front: list[Trial] = []
        timed = [t for t in self.on[facts.name] if t.status is Status.OK and t.seconds]
        for trial in sorted(timed, key=lambda t: (t.seconds, -self.digits(t))):
            if not front or self.digits(trial) > self.digits(front[-1]):
                front.append(trial)
        return front

    def tried(self, problems: Iterable[Facts]) -> list[Trial]:
        return [t for facts in problems for t in self.on[facts.name] if t.status is not Status.SKIPPED]

    def series(self, setting: str) -> list[list[Facts]]:
        """The best-measured run of problems that differ only in one setting; each entry holds its seeds."""

        def others(facts: Facts) -> str:
            return repr(
                [facts.generator, [item for item in facts.settings.items() if item[0] not in (setting, "seed")]]
            )

        runs = grouped((facts for facts in self.linear if setting in facts.settings), others).values()
        by_value = [grouped(run, lambda facts: facts.settings[setting]) for run in runs]
        best = max(
            (run for run in by_value if len(run) > 1),
            key=lambda run: len(self.tried(seeds[0] for seeds in run.values())),
            default={},
        )
        return [best[value] for value in sorted(best)]

    def widely_tried(self, problems: Sequence[Facts]) -> list[Facts]:
        """The problems that nearly every method met, on which counts are fair."""
        most = max((len(self.on[facts.name]) for facts in problems), default=0)
        return [facts for facts in problems if len(self.on[facts.name]) >= 0.8 * most]

    def solved(self, trial: Trial) -> bool:
        """Whether it claimed success with 6 digits, or within 2 of what the data determine if that is less."""
        due = min(6, self.facts[trial.problem].data_digits - 2)
        return trial.status is Status.OK and not trial.silently_wrong and self.digits(trial) >= due


def typical_condition(seeds: Sequence[Facts]) -> float:
    return statistics.median(facts.condition for facts in seeds)
