"""What goes into a report, and in what order. A part that the trials cannot support is left out."""

import statistics
from collections import Counter
from typing import Any

from ..core import Facts, Family
from ..core.text import counted, listing
from . import grids, plots
from .claims import claims
from .document import Code, Section, Table
from .standings import DEFAULT_DIGITS, LEAST_NOISE, Standings, grouped, tied
from .verdict import fastest_table, nist_section, seeds_table, silently_wrong_table, trials_table, verdict

FEW_PROBLEMS = 6  # up to this many, each gets its own verdict


def _section(title: str, *parts: Any) -> Section | None:
    return Section(title, list(filter(None, parts))) if any(parts) else None


def outline(standings: Standings, digits: float | None = None) -> list[Section]:
    few = len(standings.problems) <= FEW_PROBLEMS
    showcase = standings.problems if few else _showcase(standings)
    sections = [
        _answer(standings, DEFAULT_DIGITS if digits is None else digits) if len(standings.problems) > 1 else None,
        *(verdict(standings, facts, digits) for facts in standings.problems if few),
        nist_section(standings) if not few else None,
        _section("Accuracy against speed", plots.tradeoff(standings, showcase)),
        _section(
            "Accuracy against condition",
            plots.against_condition(standings),
            grids.digits_grid(standings, standings.linear, "linear"),
        ),
        _section("Spread over seeds", seeds_table(standings)),
        _section(
            "Time and memory", *(plots.against_size(standings, s, m) for m in (False, True) for s in ("rows", "cols"))
        ),
        _section("Convergence", plots.convergence(standings)),
        _section("Nonlinear problems", grids.digits_grid(standings, standings.nonlinear, "nonlinear")),
        _section(
            "Performance profiles",
            plots.profile(standings, standings.linear, "linear"),
            plots.profile(standings, standings.nonlinear, "nonlinear"),
        ),
        None if few else claims(standings),
        _section("Every trial", trials_table(standings)),
        _how(standings),
    ]
    return list(filter(None, sections))


def _showcase(standings: Standings) -> list[Facts]:
    """Four problems across the range of condition."""
    run = [seeds[0] for seeds in standings.series("cond") if seeds[0].data_digits >= 3 and seeds[0].condition > 1.1]
    pool = (
        run
        if len(run) >= 4
        else sorted(standings.widely_tried(standings.linear or standings.nonlinear), key=lambda f: f.condition)
    )
    return [pool[k] for k in sorted({round(k * (len(pool) - 1) / 3) for k in range(4)})] if pool else []


def _answer(standings: Standings, digits: float) -> Section | None:
    wrong = silently_wrong_table(standings)
    definition = (
        "A method is silently wrong when it reports success and warns of nothing, yet has under 3 digits, or misses "
        "a coefficient by 10%, where the data determine more."
    )
    return _section(
        "Which method, when",
        _fastest(standings, standings.linear, "linear", digits),
        _dependable(standings),
        _fastest(standings, standings.nonlinear, "nonlinear", min(digits, 6)),
        grids.fastest_map(standings),
        fastest_table(standings, standings.problems, grids.LEVELS),
        Section("Who is silently wrong", [definition, wrong or "No method was, in these trials."]),
    )


def _fastest(standings: Standings, problems: list[Facts], kind: str, digits: float) -> str | None:
    if not (problems := [facts for facts in problems if facts.data_digits >= digits]):
        return None

    def leaders(standard: bool) -> str:
        rankings = [standings.reaching(facts, digits, standard) for facts in problems]
        wins = Counter(t.method for ranking in rankings for t in ranking if tied(ranking[0], t))
        counts = [f"`{method}` on {count}" for method, count in wins.most_common(4)]
        return ", ".join(counts + [f"none gets there on {rankings.count([])}"] * ([] in rankings))

    return (
        f"For {digits:g} digits, on the {counted(len(problems), f'{kind} problem')} whose data determine that many, "
        f"the fastest (ties included) is {leaders(False)}. Among the standard libraries: {leaders(True)}."
    )


def _dependable(standings: Standings) -> str | None:
    problems = [f for f in standings.widely_tried(standings.linear) if f.determined and f.rank == f.cols]
    if len(problems) < 2:
        return None
    sound = {
        method: trials
        for method, trials in grouped(standings.tried(problems), lambda t: t.method).items()
        if len(trials) == len(problems)
        if all(
            t.status == "ok"
            and t.seconds
            and standings.digits(t) >= min(standings.facts[t.problem].data_digits, 14) - 2
            for t in trials
        )
    }
    lead = f"Within 2 digits of what the data determine (up to 14) on all {len(problems)} full-rank problems"
    if not sound:
        return f"{lead}: no method."
    costs = {method: statistics.geometric_mean(t.seconds or 1 for t in trials) for method, trials in sound.items()}
    ranked = [
        f"`{m}` ({'ours, ' * (sound[m][0].family == Family.OURS)}{costs[m] / min(costs.values()):.1f}×)"
        for m in sorted(costs, key=costs.__getitem__)
    ]
    return f"{lead}, in order of geometric mean time: {', '.join(ranked)}."


def _how(standings: Standings) -> Section:
    results = standings.results
    parts: list[Any] = [
        "Digits are −log10 of ‖D(b − β)‖/‖Dβ‖, where D holds the column norms and β is the exact solution of the "
        "stored floats (for a nonlinear problem, the best known minimum). Where columns are dependent, verdicts use "
        "the digits of the predictions. Libraries run with their defaults; copies and set-up are timed, imports and "
        "warm-up are not."
    ]
    timed = [t for t in results.trials if t.seconds]
    if spreads := sorted(t.spread / t.seconds for t in timed if t.spread is not None and t.seconds):
        timer = "asv" if results.timer == "asv" else "the built-in timer"
        slow = len(timed) - len(spreads)
        once = f"; {counted(slow, 'slow trial')} had a single sample" if slow else ""
        parts.append(
            f"Each time is a median of repeated calls, from {timer}, one method at a time. The interquartile range "
            f"is {statistics.median(spreads):.1%} of the time at the median and {spreads[len(spreads) * 9 // 10]:.1%} "
            f"at the 90th percentile{once}. "
            f"Times closer than that range, or than {LEAST_NOISE:.0%}, are a tie."
        )
    single = standings.tried(facts for facts in standings.problems if facts.dtype == "float32")
    for precision, trials in grouped(single, lambda t: t.solved_in).items():
        if precision not in ("", "float32"):
            names = listing(list(dict.fromkeys(t.method for t in trials)), 40)
            parts.append(f"These solve float32 input in {precision}: {names}.")
    parts.append(Table(["environment", "value"], [[key, str(value)] for key, value in results.environment.items()]))
    again = ["To make it again:", Code(results.command)] if results.command else []
    return Section("How it was measured", parts + again)
