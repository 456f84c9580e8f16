"""What goes into a report, and in what order. A part that the trials cannot support is left out."""

import statistics
from collections import Counter
from typing import Any

from ..core import Facts, Family, Status, Trial
from ..core.text import counted, listing, quoted
from ..reference.errors import MOST_ASKED, SLACK
from . import grids, plots
from .claims import claims
from .document import Code, Section, Table
from .recommendation import terms_of_comparison
from .standings import CLEARLY_SLOWER, DEFAULT_DIGITS, LEAST_NOISE, Standings, blurred, grouped, is_promised, tied
from .summary import errors_section, fastest_table, nist_section, seeds_table, silently_wrong_table, trials_table
from .verdict import verdict

SPARSE_DIGITS = 6
FEW_PROBLEMS = 6  # up to this many, each gets its own verdict


def _section(title: str, *parts: Any) -> Section | None:
    return Section(title, list(filter(None, parts))) if any(parts) else None


def outline(standings: Standings, digits: float | None = None) -> list[Section]:
    few = len(standings.problems) <= FEW_PROBLEMS
    showcase = standings.problems if few else _showcase(standings)
    sections = [
        _answer(standings, DEFAULT_DIGITS if digits is None else digits) if len(standings.problems) > 1 else None,
        *(verdict(standings, facts, digits) for facts in standings.problems if few),
        *(verdict(standings, facts, digits) for facts in standings.problems if facts.failure and not few),
        nist_section(standings) if not few else None,
        _section("Accuracy against speed", plots.tradeoff(standings, showcase)),
        _section(
            "Accuracy against condition",
            plots.against_condition(standings),
            grids.digits_grid(standings, standings.linear, "linear"),
        ),
        None if few else errors_section(standings),
        _section("Spread over seeds", seeds_table(standings)),
        _section(
            "Time and memory", *(plots.against_size(standings, s, m) for m in (False, True) for s in ("rows", "cols"))
        ),
        _section("Convergence", plots.convergence(standings)),
        _featured(standings, standings.ridge, "Ridge", "ridge"),
        _featured(standings, standings.bounded, "Bounds", "bounded"),
        _sparse(standings),
        _nonlinear(standings),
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


def _featured(standings: Standings, problems: list[Facts], title: str, kind: str) -> Section | None:
    grid = grids.digits_grid(standings, problems, kind)
    return _section(title, grid and _fastest(standings, problems, kind, DEFAULT_DIGITS), grid)


def _sparse(standings: Standings) -> Section | None:
    grid = grids.digits_grid(standings, standings.sparse, "sparse")
    fastest = grid and _fastest(standings, standings.sparse, "sparse", SPARSE_DIGITS)
    return _section("Sparse problems", fastest, grid, plots.work_and_precision(standings))


def _nonlinear(standings: Standings) -> Section | None:
    grid = grids.digits_grid(standings, standings.nonlinear, "nonlinear")
    return _section("Nonlinear problems", grid and terms_of_comparison(standings.tried(standings.nonlinear)), grid)


def _showcase(standings: Standings) -> list[Facts]:
    """Four problems across the range of condition."""
    run = [seeds[0] for seeds in standings.series("cond") if seeds[0].stable_digits >= 3 and seeds[0].condition > 1.1]
    pool = (
        run
        if len(run) >= 4
        else sorted(
            standings.widely_tried(
                standings.linear or standings.nonlinear or standings.ridge + standings.bounded + standings.sparse
            ),
            key=lambda f: f.condition,
        )
    )
    return [pool[k] for k in sorted({round(k * (len(pool) - 1) / 3) for k in range(4)})] if pool else []


def _answer(standings: Standings, digits: float) -> Section | None:
    wrong = silently_wrong_table(standings)
    definition = (
        "A method is silently wrong when it reports success and warns of nothing, yet has under 3 digits, or misses "
        "a coefficient by 10% or a standard error by 1%, where more survives rounding the data."
    )
    return _section(
        "Which method, when",
        _fastest(standings, standings.linear, "linear", digits),
        _dependable(standings),
        _fastest(standings, standings.nonlinear, "nonlinear", min(digits, 6)),
        terms_of_comparison(standings.tried(standings.nonlinear)),
        grids.fastest_map(standings),
        fastest_table(standings, standings.problems, grids.LEVELS),
        Section("Who is silently wrong", [definition, wrong or "None of the trials that gave an answer was."]),
    )


def _fastest(standings: Standings, problems: list[Facts], kind: str, digits: float) -> str | None:
    if not (problems := [facts for facts in problems if facts.stable_digits >= digits]):
        return None

    def leaders(standard: bool) -> str:
        rankings = [standings.reaching(facts, digits, standard) for facts in problems]
        wins = Counter(t.method for ranking in rankings for t in ranking if tied(ranking[0], t))
        counts = [f"{quoted(method)} on {count}" for method, count in wins.most_common(4)]
        if unmet := [facts for facts, ranking in zip(problems, rankings, strict=True) if not ranking]:
            counts.append(f"none of those run on {len(unmet)}{_cut_off(standings, unmet, standard)}")
        return ", ".join(counts)

    return (
        f"For {digits:g} digits, on the {counted(len(problems), f'{kind} problem')} where a stable method keeps that "
        f"many, the fastest safe method (ties included) is {leaders(False)}. "
        f"Among the standard libraries: {leaders(True)}."
    )


def _cut_off(standings: Standings, problems: list[Facts], standard: bool = False) -> str:
    names = list(dict.fromkeys(t.method for facts in problems for t in standings.cut_off(facts, standard)))
    return f" (--timeout cut off {listing(names)})" if names else ""


def _dependable(standings: Standings) -> str | None:
    problems = [f for f in standings.widely_tried(standings.linear) if f.determined and f.judged_rank == f.cols]
    if len(problems) < 2:
        return None

    def is_sound(trial: Trial) -> bool:
        due = min(standings.facts[trial.problem].stable_digits, MOST_ASKED) - SLACK
        return trial.status is Status.OK and standings.digits(trial) >= due and is_promised(trial, due)

    by_method = grouped(standings.tried(problems), lambda t: t.method)
    sound = {m: ts for m, ts in by_method.items() if len(ts) == len(problems) and all(map(is_sound, ts))}
    lead = f"Within 2 digits of what a stable method promises (up to 14) on all {len(problems)} full-rank problems"
    if not sound:
        return f"{lead}: none of the methods run{_cut_off(standings, problems)}."
    costs = {method: statistics.geometric_mean(t.seconds or 1 for t in trials) for method, trials in sound.items()}
    ranked = []
    for method in sorted(costs, key=costs.__getitem__):
        ours = "ours, " if sound[method][0].family == Family.OURS else ""
        ranked.append(f"{quoted(method)} ({ours}{costs[method] / min(costs.values()):.1f}×)")
    return f"{lead}, in order of geometric mean time: {', '.join(ranked)}."


def _how(standings: Standings) -> Section:
    results = standings.results
    parts: list[Any] = [
        "Digits are −log10 of ‖D(b − β)‖/‖Dβ‖, where D holds the column norms and β is the exact solution of the "
        "stored floats (for a nonlinear problem, the best known minimum). Where columns are dependent, verdicts use "
        "the digits of the predictions. Libraries run with their defaults; copies and set-up are timed, imports and "
        "warm-up are not. A method wins only if its theory also promises the digits that it reached."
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
            f"Times closer than that range, or than {LEAST_NOISE:.0%}, are a tie, unless one is over "
            f"{CLEARLY_SLOWER} times the other."
        )
    rankings = [standings.reaching(facts, None) for facts in standings.problems]
    if busy := sum(any(blurred(ranking[0], t) for t in ranking) for ranking in rankings):
        parts.append(f"The machine was busy: on {counted(busy, 'problem')}, noise hides which method is the fastest.")
    single = standings.tried(facts for facts in standings.problems if facts.dtype == "float32")
    for precision, trials in grouped(single, lambda t: t.solved_in).items():
        if precision not in ("", "float32"):
            names = listing(list(dict.fromkeys(t.method for t in trials)), 40)
            parts.append(f"These solve float32 input in {precision}: {names}.")
    parts.append(Table(["environment", "value"], [[key, str(value)] for key, value in results.environment.items()]))
    again = ["To make it again:", Code(results.command)] if results.command else []
    return Section("How it was measured", parts + again)
