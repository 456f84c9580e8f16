"""The verdict on one problem, and the tables that sum up many."""

import statistics
from collections import Counter

from ..core import Facts, Outcome, Status, Trial
from ..core.text import counted, figures, listing
from .document import Cell, Code, Number, Section, Table, duration, fixed, power, shown, tenths
from .standings import Standings, grouped, tied, wanted_digits

MOST_TERMS = 40
OUTCOMES = {
    Outcome.EQUIVALENT: "an equally good minimum",
    Outcome.BETTER: "a better minimum than the reference",
    Outcome.OTHER_MINIMUM: "reached another local minimum",
}


def status_of(trial: Trial) -> str:
    if trial.silently_wrong:
        return "SILENTLY WRONG"
    return "ok, warned" if trial.warned and trial.status is Status.OK else str(trial.status)


def remark(trial: Trial, most: int = 300) -> str:
    outcome = OUTCOMES.get(Outcome(trial.outcome), "") if trial.outcome else ""
    message = "" if trial.status is Status.MAX_STEPS and trial.steps else trial.message
    why = f"{trial.why} after {trial.steps}" if trial.status is Status.MAX_STEPS and trial.steps else trial.why
    missed = "a coefficient is over 10% off" * (trial.silently_wrong and (trial.digits or 0) >= 3)
    text = "; ".join(dict.fromkeys(filter(None, [missed, why, outcome, message])))
    return text if len(text) <= most else text[: most - 1] + "…"


def verdict(standings: Standings, facts: Facts, digits: float | None, title: str = "") -> Section:
    trials = standings.on[facts.name]
    kind = "parameter" if facts.model else "column"
    read = f"{counted(facts.rows, 'row')}, {counted(facts.cols, kind)}, {facts.dtype}."
    coefficients: list[list[Cell]] = [
        [term, Number(repr(value), value)] for term, value in zip(facts.terms, facts.exact, strict=True)
    ]
    section = Section(
        title or facts.name, [" ".join([read, *[f"The model is `{facts.model}`."] * bool(facts.model), *facts.notes])]
    )
    heading = "best known" if facts.model else "exact" if facts.rank == facts.cols else "exact, of minimum norm"
    section.parts.append(Table(["term", heading], coefficients[:MOST_TERMS], "Coefficients" * (facts.cols > 15)))
    if facts.cols > MOST_TERMS:
        section.parts.append(f"The other {facts.cols - MOST_TERMS} coefficients are in the saved trials and in --json.")
    section.parts += [_conditioning(facts), _methods(standings, facts, trials)]
    if skipped := [f"`{t.method}` ({t.message})" for t in trials if t.status is Status.SKIPPED]:
        section.parts.append(f"Skipped: {', '.join(skipped)}.")
    for why, wrong in grouped((t for t in trials if t.silently_wrong), lambda t: t.why).items():
        section.parts.append(f"Silently wrong: {listing([t.method for t in wrong], 40)}{f' ({why})' if why else ''}.")
    section.parts += [*_recommendation(standings, facts, digits), *facts.advice]
    return section


def _conditioning(facts: Facts) -> str:
    text = f"Condition number {figures(facts.condition)} ({figures(facts.unscaled_condition)} unscaled)"
    text += f", rank {facts.rank} of {facts.cols}" * (facts.rank < facts.cols)
    text += f": the data determine {shown(tenths(facts.data_digits))} digits."
    if facts.judged_by == "fit_digits" and facts.determined:
        cause = "Any minimiser is right" if facts.rank < facts.cols else "The exact answer is zero"
        text += f" {cause}, so the digits below are those of the predictions."
    return text


def _methods(standings: Standings, facts: Facts, trials: list[Trial]) -> Table:
    ran = sorted(
        (t for t in trials if t.status is not Status.SKIPPED), key=lambda t: (t.status != "ok", t.seconds or 1e9)
    )
    columns: dict[str, list[Cell]] = {
        "method": [t.method for t in ran],
        "time": [duration(t.seconds) for t in ran],
        "digits": [tenths(getattr(t, facts.judged_by)) for t in ran],
    }
    if facts.certified:
        columns["certified_digits"] = [tenths(t.certified_digits) for t in ran]
    if facts.model:
        columns["steps"] = [fixed(t.steps, "d") for t in ran]
        columns["evaluations"] = [fixed(t.evaluations, "d") for t in ran]
    if facts.dtype == "float32":
        columns["solved in"] = [t.solved_in for t in ran]
    columns |= {"status": [status_of(t) for t in ran], "note": [remark(t, 110) for t in ran]}
    return Table(list(columns), list(zip(*columns.values(), strict=True)))


def _recommendation(standings: Standings, facts: Facts, digits: float | None) -> list[str | Code]:
    if not facts.determined:
        return ["The data do not determine even one digit of the answer, so no method is blamed or recommended."]
    wanted = wanted_digits(facts, digits)
    goal = f"{shown(tenths(wanted)).removesuffix('.0')} digits"
    if not (best := standings.reaching(facts, digits)):
        return [f"None of these methods reaches {goal}."]
    parts: list[str | Code] = []
    library = standings.reaching(facts, digits, standard=True)
    rankings = {f"Fastest to {goal}": best}
    if library and library[0] is not best[0]:
        rankings["Fastest in the standard libraries"] = library
    for label, (first, *rest) in rankings.items():
        ties = [t.method for t in rest if tied(first, t)]
        tie = f", tied with {listing(ties)}" if ties else ""
        parts += [f"{label}: `{first.method}`, in {shown(duration(first.seconds))}{tie}.", Code(_call(first, facts))]
    if not library and any(t.standard for t in standings.on[facts.name]):
        parts.append(f"No method from a standard library reaches {goal}.")
    if wanted > facts.data_digits:
        parts.append("That is more digits than the data determine: the rest only describe how the data were rounded.")
    return parts


def _call(trial: Trial, facts: Facts) -> str:
    if trial.call:
        return trial.call
    if trial.family == "your own":
        return f"{trial.method.replace(':', '.')}(X, y)"
    return f"comparelsq.solve({trial.method!r}, {'problem' if facts.model else 'X, y'}).coef"


def fastest_table(standings: Standings, problems: list[Facts], levels: tuple[float, ...]) -> Table:
    def cell(facts: Facts, digits: float, standard: bool) -> str:
        best = standings.reaching(facts, digits, standard)
        return (
            f"{' = '.join(t.method for t in best if tied(best[0], t))} ({shown(duration(best[0].seconds))})"
            if best
            else "none"
        )

    headers = [f"{d:g} digits{', library' * standard}" for d in levels for standard in (False, True)]
    rows = [
        [f.name, power(f.condition), tenths(f.data_digits), *(cell(f, d, s) for d in levels for s in (False, True))]
        for f in problems
    ]
    return Table(["problem", "condition", "data digits", *headers], rows, "The fastest method on every problem")


def silently_wrong_table(standings: Standings) -> Table | None:
    rows: list[list[Cell]] = []
    for method, trials in grouped(
        standings.tried(f for f in standings.problems if f.determined), lambda t: t.method
    ).items():
        if wrong := [t for t in trials if t.silently_wrong]:
            causes = Counter(t.why.split(" to rank")[0] for t in wrong if t.why)
            where = grouped(wrong, lambda t: standings.facts[t.problem].in_condition_sweep)
            places = [t.problem for t in where.get(False, [])]
            if True in where:
                lowest = min(standings.facts[t.problem].condition for t in where[True])
                places.insert(0, f"randsvd, first at condition {figures(lowest)}")
            count = Number(f"{len(wrong)} of {len(trials)}", len(wrong) / len(trials))
            rows.append([method, count, "; ".join(causes), "; ".join(places)])
    rows.sort(key=lambda row: row[1][1], reverse=True)
    return Table(["method", "silently wrong on", "why", "where"], rows) if rows else None


def seeds_table(standings: Standings) -> Table | None:
    """The spread over problems that differ only in their seed."""

    def unseeded(trial: Trial) -> tuple[str, str]:
        facts = standings.facts[trial.problem]
        return repr([facts.generator, {**facts.settings, "seed": 0}]), trial.method

    rows: list[list[Cell]] = []
    for trials in grouped(standings.tried(f for f in standings.problems if f.seed is not None), unseeded).values():
        if len(trials) > 1:
            digits, times = sorted(map(standings.digits, trials)), sorted(t.seconds for t in trials if t.seconds)
            ends = [tenths(d) for d in (digits[0], statistics.median(digits), digits[-1])]
            span = " to ".join(shown(duration(t)) for t in times[:1] + times[-1:])
            rows.append([trials[0].problem, trials[0].method, fixed(len(trials), "d"), *ends, span])
    return Table(["problem", "method", "seeds", "fewest digits", "median", "most", "time"], rows) if rows else None


def nist_section(standings: Standings) -> Section | None:
    section = Section(
        "NIST's certified values",
        [
            "certified_digits: the digits of the worst coefficient that agree with NIST. The certified values solve "
            "the decimal text; `limit` is what rounding the data to float64 leaves an exact solver. "
            "A star marks a method that did not claim success."
        ],
    )

    def cell(trial: Trial | None) -> Cell:
        if trial is None or trial.certified_digits is None:
            return "-" if trial is None or trial.status is Status.SKIPPED else str(trial.status)
        return Number(shown(tenths(trial.certified_digits)) + "*" * (trial.status != "ok"), trial.certified_digits)

    for problems in (standings.linear, standings.nonlinear):
        sets = [facts for facts in problems if facts.certified]
        if methods := list(dict.fromkeys(t.method for t in standings.tried(sets))):
            grid: list[list[Cell]] = [["limit", *(tenths(f.certified_ceiling) for f in sets)]]
            grid += [[m, *(cell(standings.cell.get((f.name, m))) for f in sets)] for m in methods]
            names = [facts.name for facts in sets]
            if len(sets) > len(methods):  # the longer side runs down the page
                heads, *body = zip(*grid, strict=True)
                section.parts.append(
                    Table(["set", *map(shown, heads)], [[n, *row] for n, row in zip(names, body, strict=True)])
                )
            else:
                section.parts.append(Table(["method", *names], grid))
    return section if len(section.parts) > 1 else None


def trials_table(standings: Standings) -> Table:
    headers = [
        "problem",
        "method",
        "status",
        "time",
        "± IQR",
        "digits",
        "worst",
        "fit",
        "backward error",
        "steps",
        "note",
    ]
    rows = [
        [
            t.problem, t.method, status_of(t), duration(t.seconds), duration(t.spread), tenths(t.digits),
            tenths(t.worst_digits), tenths(t.fit_digits), power(t.backward_error), fixed(t.steps, "d"), remark(t, 90),
        ]
        for t in standings.results.trials
    ]  # fmt: skip
    return Table(headers, rows, f"All {counted(len(rows), 'trial')}" if len(rows) > 60 else "")
