"""Textbook claims, each with the verdict that the trials give. A claim without trials gets no verdict."""

import statistics
from collections import Counter

from ..core import Cause, Outcome, Status, Trial
from ..core.text import counted, figures
from .document import Figure, Number, Section, Table, shown, tenths
from .plots import NAMES, against_condition, log
from .standings import Standings, grouped, tied, typical_condition
from .style import GREY, Line, digits_axis, draw_lines, log_axis, look, panels, short

Parts = list[str | Table | Figure | None]


def _inverse_solve_pinv(standings: Standings) -> Parts:
    names = ("inv", "solve", "pinv")
    run = [seeds for seeds in standings.series("cond") if all((seeds[0].name, m) in standings.cell for m in names)]
    if not run:
        return []
    digits = [[standings.digits(standings.cell[seeds[0].name, m]) for m in names] for seeds in run]
    agreeing = next((k for k, row in enumerate(digits) if min(row) < 10), len(run))
    reach = figures(typical_condition(run[agreeing - 1]))
    text = "Not here: at no condition tried do all three have 10 digits."
    if agreeing:
        lead = "True here" if agreeing == len(run) else "Only when well conditioned"
        text = f"{lead}: all three have 10 digits up to condition {reach}."
    widest = max(range(len(run)), key=lambda k: max(digits[k]) - min(digits[k]))
    scores = ", ".join(f"`{m}` has {shown(tenths(d))}" for m, d in zip(names, digits[widest], strict=True))
    text += f" They differ most at condition {figures(typical_condition(run[widest]))}, where {scores}."
    return [text, against_condition(standings, "claim-same-answer", names)]


def _likelihood(standings: Standings) -> Parts:
    trials = [t for t in standings.tried(f for f in standings.linear if f.determined) if t.method == "mle"]
    if not trials:
        return []
    matched = [t for t in trials if standings.digits(t) >= 5]
    text = f"`mle` matches the exact solution to 5 digits on {len(matched)} of {counted(len(trials), 'problem')}"
    lead = (
        "True here"
        if len(matched) == len(trials)
        else "True of the maximum, but not of every search for it"
        if matched
        else "Not shown here"
    )
    if missed := [standings.facts[t.problem].unscaled_condition for t in trials if standings.digits(t) < 5]:
        text += f"; it first falls short at an unscaled condition of {figures(min(missed))}"
    pairs = [(t, standings.cell.get((t.problem, "qr"))) for t in matched]
    if ratios := [t.seconds / qr.seconds for t, qr in pairs if qr and qr.seconds and t.seconds]:
        text += f". Where it matches, it takes a median {statistics.median(ratios):.1f} times as long as `qr`"
    return [f"{lead}: {text}.", against_condition(standings, "claim-likelihood", ("mle", "qr"))]


def _crossover(standings: Standings) -> Parts:
    levels, by_problem = (3, 6, 10), grouped(standings.sweeps, lambda t: t.problem)
    problems = [
        standings.facts[name] for name, ts in by_problem.items() if {"gd", "solve"} <= {t.base_name for t in ts}
    ]
    if not problems:
        return []

    def quickest(name: str, descent: bool, digits: float) -> Trial | None:
        good = [
            t
            for t in by_problem[name]
            if (t.base_name == "gd") == descent and t.seconds and standings.digits(t) >= digits
        ]
        return min(good, key=lambda t: t.seconds or 0, default=None)

    by_condition = grouped(sorted(problems, key=lambda f: f.cols), lambda f: f.settings["cond"])
    titles = [f"condition {condition:g}" for condition in by_condition]
    figure, axes = panels(titles, "columns", "time of gd ÷ normal equations", 3, 2.1, 0.85)
    rows, wins, drawn = [], 0, []
    for ax, (condition, run) in zip(axes, by_condition.items(), strict=True):
        row: list[str | Number] = [Number(f"{condition:g}", condition)]
        for digits, dashes in zip(levels, ("-", "--", ":"), strict=True):
            pairs = [(f, quickest(f.name, True, digits), quickest(f.name, False, digits)) for f in run]
            points = [(f.cols, log(a.seconds) - log(b.seconds), tied(a, b)) for f, a, b in pairs if a and b]
            ahead = [cols for cols, ratio, tie in points if ratio < 0 and not tie]
            row.append(
                f"ahead at {', '.join(f'{cols:,}' for cols in ahead)} columns"
                if ahead
                else f"not up to {run[-1].cols:,} columns"
            )
            wins += bool(ahead)
            drawn += [ratio for _, ratio, _ in points]
            ax.plot(
                [log(p[0]) for p in points],
                [p[1] for p in points],
                linestyle=dashes,
                label=f"{digits} digits",
                **look("gd"),
            )
        ax.axhline(0, color=GREY)
        ax.legend(
            loc="center left",
            bbox_to_anchor=(1, 0.5),
            frameon=False,
            fontsize=7,
            handlelength=2.6,
            markerscale=0,
            borderaxespad=0,
            borderpad=0,
        )
        log_axis(ax.xaxis, [log(f.cols) for f in run])
        rows.append(row)
    for ax in axes:
        log_axis(ax.yaxis, [0, *drawn])
    cases = len(rows) * len(levels)
    lead = "Not here" if not wins else "True here" if wins == cases else "Only in part"
    text = (
        f"{lead}: at {problems[0].rows:,} rows and up to {max(f.cols for f in problems):,} columns, gradient descent "
        f"overtakes the faster of `solve` and `cholesky` in {wins} of {cases} pairs of condition and digits."
    )
    caption = "Below the line, gradient descent is cheaper. A missing point is one where it never reached those digits."
    return [
        text,
        Table(["condition", *(f"{d} digits" for d in levels)], rows),
        Figure("claim-crossover", caption, figure),
    ]


def _newton_steps(standings: Standings) -> Parts:
    pairs = [[standings.cell.get((facts.name, m)) for m in ("gd", "newton")] for facts in standings.problems]
    both = [
        (a, b)
        for a, b in pairs
        if a and b and a.steps and b.steps and a.seconds and b.seconds and standings.solved(a) and standings.solved(b)
    ]
    if not both:
        return []

    def step_time(trial: Trial) -> float:
        return (trial.seconds or 0) / (trial.steps or 1)

    fewer = sum((b.steps or 0) < (a.steps or 0) for a, b in both)
    dearer = sum(step_time(b) > step_time(a) for a, b in both)
    faster = sum((b.seconds or 0) < (a.seconds or 0) for a, b in both)
    lead = (
        "True here"
        if min(fewer, dearer) == len(both)
        else "Mostly"
        if 2 * min(fewer, dearer) > len(both)
        else "Not as a rule"
    )
    text = (
        f"{lead}: of the {counted(len(both), 'problem')} that both solve, Newton takes fewer steps on {fewer}, dearer "
        f"ones on {dearer}, and less time in all on {faster}. Set-up, such as estimating L, is spread over the steps."
    )
    figure, [ax] = panels([""], "steps", "time a step", 1, 2.6, NAMES)
    log_axis(ax.xaxis, [log(t.steps) for pair in both for t in pair])
    log_axis(ax.yaxis, [log(step_time(t)) for pair in both for t in pair], "time")
    for pair in both:
        ax.plot([log(t.steps) for t in pair], [log(step_time(t)) for t in pair], color="#cccccc", zorder=1)
    for side in zip(*both, strict=True):
        ax.plot(
            [log(t.steps) for t in side],
            [log(step_time(t)) for t in side],
            linestyle="",
            label=side[0].method,
            **look(side[0].method),
        )
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return [text, Figure("claim-newton", "Each grey line joins the two methods on one problem.", figure)]


def _learning_rate(standings: Standings) -> Parts:
    rated = [t for t in standings.results.trials if t.base_name == "gd" and "rate" in t.options]
    trials = max(grouped(rated, lambda t: t.problem).values(), key=len, default=[])
    if len(trials) < 2:
        return []
    trials.sort(key=lambda t: t.options["rate"])
    facts, diverged = standings.facts[trials[0].problem], [t.cause is Cause.DIVERGED for t in trials]
    rates = [t.options["rate"] for t in trials]
    text = f"Not at these rates: none up to {rates[-1]:g} diverges on `{facts.name}`."
    if any(diverged):
        first = diverged.index(True)
        safe = f"does not diverge up to a rate of {rates[first - 1]:g}, and " if first else ""
        text = f"True here: on `{facts.name}`, gradient descent {safe}diverges at {rates[first]:g}."
    figure, [ax] = panels([""], "learning rate", "correct digits", 1, 2.2, NAMES)
    ax.set_xlim(0, 1.05 * rates[-1])
    digits_axis(ax)
    if facts.generator == "randsvd":  # its largest singular value is 1
        text += " Theory puts the edge at 2/L, and L is 1."
        ax.axvline(2, color=GREY, linestyle="--", linewidth=0.8)
    draw_lines(ax, [Line("gd", rates, list(map(standings.digits, trials)), diverged)])
    return [text, Figure("claim-rate", "Digits when the step budget is spent. A cross is divergence.", figure)]


def _starts(standings: Standings) -> Parts:
    def unstarted(trial: Trial) -> tuple[str, str, int, str]:
        facts = standings.facts[trial.problem]  # one model on one set of data has one least RSS, from any start
        return trial.method, facts.model, facts.rows, f"{facts.rss:.6g}"

    def arrived(trial: Trial) -> bool:
        return trial.status is Status.OK and trial.outcome in (Outcome.BEST, Outcome.EQUIVALENT, Outcome.BETTER)

    pairs = [ts for ts in grouped(standings.tried(standings.nonlinear), unstarted).values() if len(ts) == 2]
    if not pairs:
        return []
    differing = [ts for ts in pairs if arrived(ts[0]) != arrived(ts[1])]
    elsewhere = sum(t.outcome == Outcome.OTHER_MINIMUM for ts in differing for t in ts)
    text = (
        f"{'True here' if differing else 'Not here'}: in {len(differing)} of {counted(len(pairs), 'pair')} "
        "of method and model, one start reaches the best known minimum and the other does not. "
        f"In {elsewhere} it ends in another local minimum."
    )
    by_method = grouped(pairs, lambda ts: ts[0].method)
    figure, [ax] = panels([""], "models", "", 1, 0.24 * len(by_method) + 0.3, 1.5)
    ax.set_position(ax.get_position().shrunk(0.88, 1).translated(0.08, 0))
    counts = [Counter(sum(map(arrived, ts)) for ts in own) for own in by_method.values()]
    for reached, name, colour in (
        (2, "from both starts", "#08519c"),
        (1, "from one", "#9ecae1"),
        (0, "from neither", "#e4e4e4"),
    ):
        before = [sum(n for k, n in count.items() if k > reached) for count in counts]
        ax.barh(range(len(counts)), [count[reached] for count in counts], left=before, color=colour, label=name)
    ax.set_yticks(range(len(counts)), [short(method, 18) for method in by_method])
    ax.locator_params("x", integer=True)
    ax.invert_yaxis()
    ax.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    return [text, Figure("claim-starts", "On how many models each method reaches the best known minimum.", figure)]


CLAIMS = {
    "Inverse, solve and pinv give the same answer": _inverse_solve_pinv,
    "Maximum likelihood equals least squares": _likelihood,
    "With many parameters, gradient descent is cheaper than the normal equations": _crossover,
    "Newton needs fewer but dearer steps than gradient descent": _newton_steps,
    "Too large a learning rate diverges": _learning_rate,
    "Nonlinear fits depend on their start": _starts,
}


def claims(standings: Standings) -> Section | None:
    sections = [Section(title, list(filter(None, test(standings)))) for title, test in CLAIMS.items()]
    tested = Section("Textbook claims", [section for section in sections if section.parts])
    if tested.parts and (untested := [section.title for section in sections if not section.parts]):
        tested.parts.insert(0, f"These trials do not test: {'; '.join(untested)}.")
    return tested if tested.parts else None
