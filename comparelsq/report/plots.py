"""Figures with axes: accuracy, time and memory against speed, condition, size and steps."""

import math
import statistics
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..core import Facts, Status, Trial, unit_roundoff
from ..core.text import figures
from .document import Figure
from .standings import Standings, grouped, typical_condition
from .style import GREY, LABEL_SIZE, Line, digits_axis, draw_lines, label_points, log_axis, look, panels

NAMES = 1.1  # inches for the names beside a panel
CROSSES = "A cross is a trial that did not claim success."


def log(value: float | None) -> float:
    return math.log10(min(max(value or 0, 1e-300), 1e300))


def size_of(facts: Facts) -> str:
    return f"{facts.rows:,} × {facts.cols:,}"


def _by_family(lines: list[Line], trials: list[Trial]) -> dict[str, list[Line]]:
    """Small multiples, once there are too many lines for one panel."""
    families = {t.method: t.family for t in trials}
    return grouped(lines, lambda line: families[line.method] if len(lines) > 8 else "")


def tradeoff(standings: Standings, problems: Sequence[Facts], name: str = "accuracy-speed") -> Figure | None:
    if not (problems := [facts for facts in problems if any(t.seconds for t in standings.on[facts.name])]):
        return None
    crowded = max(len(standings.on[facts.name]) for facts in problems) > 10
    titles = [facts.name for facts in problems]
    layout = (2, 3.1) if crowded or len(problems) % 3 else (3, 2.3)
    figure, axes = panels(titles, "time", "correct digits", *layout, below=0.85)
    for ax, facts in zip(axes, problems, strict=True):
        timed = [t for t in standings.on[facts.name] if t.seconds]
        log_axis(ax.xaxis, [log(t.seconds) for t in timed], "time", 0.55 if crowded else 0.3)
        digits_axis(ax, -3.2 if crowded else -1.8, 19.2 if crowded else 17.8)
        ax.axhline(facts.data_digits, color=GREY, linestyle=":", linewidth=0.9)
        if front := standings.pareto(facts):
            x, y = [log(t.seconds) for t in front], [standings.digits(t) for t in front]
            ax.step([*x, ax.get_xlim()[1]], [*y, y[-1]], where="post", color="#c9d7e4", linewidth=3, zorder=1)
        for t in timed:
            style = look(t.method)
            if t.status is not Status.OK:
                style.update(marker="x", markersize=5)
            ax.plot(log(t.seconds), standings.digits(t), **style)
        label_points(ax, [(log(t.seconds), standings.digits(t), t.method + "!" * t.silently_wrong) for t in timed])
        if lost := [f"{t.method} ({t.status})" for t in standings.tried([facts]) if not t.seconds]:
            note = textwrap.fill(f"No answer: {', '.join(lost)}", 160 // layout[0] - 8, max_lines=3, placeholder=" …")
            ax.text(0, -0.42 / layout[1], note, size=LABEL_SIZE - 0.5, color=GREY, va="top", transform=ax.transAxes)
    caption = (
        "Accuracy against speed. The pale staircase is the Pareto front, and the dotted line is what the data "
        f"determine. {CROSSES} ! marks one that was silently wrong."
    )
    return Figure(name, caption, figure)


def against_condition(standings: Standings, name: str = "digits-condition", only: Sequence[str] = ()) -> Figure | None:
    run = standings.series("cond")
    subject = f"on {size_of(run[0][0])} problems" if run else "on each problem, in order of condition"
    if not run:
        comparable = [f for f in standings.linear if f.dtype == standings.linear[0].dtype and f.determined]
        run = [[facts] for facts in sorted(comparable, key=lambda f: f.condition)]
    trials = [t for seeds in run for t in standings.tried(seeds) if not only or t.method in only]
    if len(run) < 2 or not trials:
        return None
    lines, bars = [], {}
    for method, own in grouped(trials, lambda t: t.method).items():
        points = [(seeds, ts) for seeds in run if (ts := [t for t in own if standings.facts[t.problem] in seeds])]
        x = [log(typical_condition(seeds)) for seeds, _ in points]
        digits = [[standings.digits(t) for t in ts] for _, ts in points]
        failed = [any(t.status is not Status.OK for t in ts) for _, ts in points]
        lines.append(Line(method, x, list(map(statistics.median, digits)), failed))
        bars[method] = [(at, min(d), max(d)) for at, d in zip(x, digits, strict=True) if len(d) > 1]
    families = _by_family(lines, trials)
    figure, axes = panels(
        list(families), "condition number κ", "correct digits", 3, 1.9 if len(families) > 1 else 2.6, NAMES
    )
    for ax, members in zip(axes, families.values(), strict=True):
        log_axis(ax.xaxis, [x for line in lines for x in line.x], margin=0.5)
        digits_axis(ax)
        _theory(ax, -math.log10(unit_roundoff(run[0][0].dtype)))
        for line in members:
            if bars[line.method]:
                ax.vlines(*zip(*bars[line.method], strict=True), color=look(line.method)["color"])
        draw_lines(ax, members)
    caption = f"Digits against the condition number, {subject}. The dashed lines are errors of κu and κ²u. {CROSSES}"
    return Figure(name, caption + " Bars span several seeds." * any(bars.values()), figure)


def _theory(ax: Axes, precision: float) -> None:
    low, high = ax.get_xlim()
    for exponent, name in (1, "κu"), (2, "κ²u"):
        ax.plot([0, precision / exponent], [precision, 0], "--", color="#999999", linewidth=0.8, scalex=False)
        if low < (at := min(0.8 * precision / exponent, 0.9 * high + 0.1 * low)):
            ax.text(at, precision - exponent * at - 0.3, name, color=GREY, size=LABEL_SIZE, ha="right", va="top")


def against_size(standings: Standings, setting: str, memory: bool) -> Figure | None:
    problems = [seeds[0] for seeds in standings.series(setting)]
    column, what, across = (
        "peak_bytes" if memory else "seconds",
        "memory" if memory else "time",
        setting.replace("cols", "columns"),
    )
    trials = [t for t in standings.tried(problems) if getattr(t, column) is not None]
    if len({t.problem for t in trials}) < 2:
        return None
    floor = 1e4 if memory else 0
    lines = [
        Line(
            method,
            [log(getattr(standings.facts[t.problem], setting)) for t in own],
            [log(max(getattr(t, column), floor)) for t in own],
            [t.status is not Status.OK for t in own],
        )
        for method, own in grouped(trials, lambda t: t.method).items()
    ]
    families = _by_family(lines, trials)
    figure, axes = panels(list(families), across, f"peak extra {what}" if memory else what, 3, 1.7, NAMES)
    for ax, members in zip(axes, families.values(), strict=True):
        log_axis(ax.xaxis, [x for line in lines for x in line.x])
        log_axis(ax.yaxis, [y for line in lines for y in line.y], "bytes" if memory else "time")
        if memory:
            sizes = [log(f.rows * f.cols * np.dtype(f.dtype).itemsize) for f in problems]
            ax.plot(
                [log(getattr(f, setting)) for f in problems], sizes, "--", color="#999999", scalex=False, scaley=False
            )
        draw_lines(ax, members)
    held = f"{problems[0].cols:,} columns" if setting == "rows" else f"{problems[0].rows:,} rows"
    caption = f"{what.capitalize()} against {across}, at {held} and condition {figures(problems[0].condition)}."
    extra = " The dashed line is the size of X; values under 0.01 MB are drawn at 0.01 MB." if memory else ""
    return Figure(f"{what}-{across}", f"{caption}{extra} {CROSSES}", figure)


def convergence(standings: Standings) -> Figure | None:
    budgeted = [t for t in standings.results.trials if set(t.options) == {"max_steps"} and t.steps]
    by_problem = grouped(budgeted, lambda t: t.problem)
    if not (by_problem := {name: ts for name, ts in by_problem.items() if len(ts) > len({t.base_name for t in ts})}):
        return None
    figure, axes = panels(list(by_problem), "steps taken", "correct digits", 3, 2.1, NAMES)
    for ax, trials in zip(axes, by_problem.values(), strict=True):
        log_axis(ax.xaxis, [log(t.steps) for t in trials])
        digits_axis(ax)
        series = grouped(sorted(trials, key=lambda t: t.steps or 0), lambda t: t.base_name)
        draw_lines(
            ax, [Line(m, [log(t.steps) for t in ts], list(map(standings.digits, ts))) for m, ts in series.items()]
        )
    return Figure("convergence", "Convergence: each point is the same method, tried with a larger step budget.", figure)


def profile(standings: Standings, problems: Sequence[Facts], kind: str) -> Figure | None:
    problems = [facts for facts in standings.widely_tried(problems) if facts.data_digits >= 3]
    trials = standings.tried(problems)
    solved = [t for t in trials if standings.solved(t) and t.seconds]
    if len(problems) < 4 or not solved:
        return None
    best = {name: min(log(t.seconds) for t in ts) for name, ts in grouped(solved, lambda t: t.problem).items()}
    ratios = {
        m: sorted(log(t.seconds) - best[t.problem] for t in ts) for m, ts in grouped(solved, lambda t: t.method).items()
    }
    end, lines = max(map(max, ratios.values())) + 0.2, []
    for method in grouped(trials, lambda t: t.method):
        own = ratios.get(method, [])
        lines.append(Line(method, [0, *own, end], [100 * k / len(problems) for k in (*range(len(own) + 1), len(own))]))
    families = _by_family(lines, trials)
    figure, axes = panels(
        list(families), "time ÷ the fastest", "% of problems solved", 3, 1.7 if len(families) > 1 else 2.6, NAMES
    )
    for ax, members in zip(axes, families.values(), strict=True):
        log_axis(ax.xaxis, [0, end], margin=0.05)
        ax.set_ylim(-4, 104)
        draw_lines(ax, members, steps=True)
    caption = (
        f"Performance profile over {len(problems)} {kind} problems. Solved means success with 6 digits, or within 2 "
        "of what the data determine if that is less; a skipped problem is not solved."
    )
    return Figure(f"profile-{kind}", caption, figure)
