"""Figures with axes: accuracy, time and memory against speed, condition, size and steps."""

import math
import statistics
import textwrap
from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from ..core import Facts, Status, Trial, unit_roundoff
from ..core.text import figures, inert
from .document import Figure, duration
from .labels import Label, label_points
from .lines import Line, by_family, line_panels
from .panels import digits_y, lay_out, log_x, log_y, panels
from .standings import Standings, grouped, typical_condition
from .style import CROSS, GREY, GUIDE, LABEL_SIZE, NOTE_SIZE, look

CROSSES = "A cross is a trial that did not claim success."
FRONT_COLOUR = "#c9d7e4"
CROWD = 10  # more points than this need a larger panel, with wider margins for their names
NOTE_CHARACTERS = 130  # what fits across a page, with room for the axes
WORST_CONDITION = 1e100  # beyond it, a log axis's outer ticks may overflow
MEGABYTE = 1e6
LEAST_BYTES = 1e4  # a log axis has no place for 0
PROFILE_DIGITS = 3  # a problem on which a stable method keeps fewer tells methods apart only by luck
PROFILE_PROBLEMS = 4  # fewer make no distribution
PROFILE_RUN_OUT = 1.6  # the factor by which lines run on past the last step


def size_of(facts: Facts) -> str:
    return f"{facts.rows:,} × {facts.cols:,}"


def tradeoff(standings: Standings, problems: Sequence[Facts]) -> Figure | None:
    problems = [f for f in problems if not f.failure and any(t.seconds for t in standings.on[f.name])]
    if not problems:
        return None
    crowded = max(len(standings.on[facts.name]) for facts in problems) > CROWD
    across, row_height = (2, 3.9) if crowded or len(problems) % 3 else (3, 3.1)
    time_margin, digits_margin = (3.5, 3.2) if crowded else (2, 1.8)
    figure, axes = panels([facts.name for facts in problems], "time", "correct digits", across, row_height)
    labels = []
    for ax, facts in zip(axes, problems, strict=True):
        log_x(ax, [t.seconds for t in standings.on[facts.name] if t.seconds], duration, time_margin)
        digits_y(ax, digits_margin)
        ax.axhline(facts.surviving_digits, color=GREY, linestyle=":", linewidth=0.9)
        _front(ax, standings, facts)
        _unanswered(ax, standings.tried([facts]), NOTE_CHARACTERS // across)
        labels.append([_point(ax, t, t.seconds, standings.digits(t)) for t in standings.on[facts.name] if t.seconds])
    lay_out(figure)
    for ax, own, facts in zip(axes, labels, problems, strict=True):
        label_points(ax, own, rule=facts.surviving_digits)
    caption = (
        "Accuracy against speed. The pale staircase is the Pareto front; where a method has an error bound, it counts "
        "only the digits that the bound promises, since more are luck. The dotted line is what survives rounding the "
        f"data. {CROSSES} ! marks one that was silently wrong."
    )
    return Figure("accuracy-speed", caption, figure)


def _point(ax: Axes, trial: Trial, seconds: float, digits: float) -> Label:
    style = look(trial) if trial.status is Status.OK else look(trial) | CROSS
    ax.plot(seconds, digits, **style)
    return Label(seconds, digits, f"{trial.method}!" if trial.silently_wrong else trial.method, style["color"])


def _front(ax: Axes, standings: Standings, facts: Facts) -> None:
    """The staircase, and a thin stem from each corner up to the trial that makes it."""
    if not (front := standings.pareto(facts)):
        return
    times = [t.seconds or 0 for t in front]
    safe = [standings.safe_digits(t) for t in front]
    ax.step([*times, ax.get_xlim()[1]], [*safe, safe[-1]], where="post", color=FRONT_COLOUR, linewidth=3, zorder=1)
    ax.vlines(times, safe, [standings.digits(t) for t in front], color=FRONT_COLOUR, linewidth=1, zorder=1)


def _unanswered(ax: Axes, trials: list[Trial], characters: int) -> None:
    if lost := [f"{inert(t.method)} ({t.status})" for t in trials if not t.seconds]:
        note = textwrap.fill(f"No answer: {', '.join(lost)}", characters, max_lines=3, placeholder=" …")
        below_the_axis = ("axes fraction", ax.xaxis.label)
        ax.annotate(note, (0, -0.3), xycoords=below_the_axis, size=NOTE_SIZE, color=GREY, va="top")


def against_condition(standings: Standings, name: str = "digits-condition", only: Sequence[str] = ()) -> Figure | None:
    series = standings.series("cond")
    comparable = [f for f in standings.linear if f.dtype == standings.linear[0].dtype and f.determined]
    run = series or [[facts] for facts in sorted(comparable, key=lambda f: f.condition)]
    run = [seeds for seeds in run if typical_condition(seeds) <= WORST_CONDITION]
    trials = [t for seeds in run for t in standings.tried(seeds) if not only or t.method in only]
    if len(run) < 2 or not trials:
        return None
    lines, bars = [], {}
    for method, own in grouped(trials, lambda t: t.method).items():
        points = [(seeds, ts) for seeds in run if (ts := [t for t in own if standings.facts[t.problem] in seeds])]
        x = [typical_condition(seeds) for seeds, _ in points]
        digits = [[standings.digits(t) for t in ts] for _, ts in points]
        failed = [any(t.status is not Status.OK for t in ts) for _, ts in points]
        lines.append(Line(method, own[0], x, list(map(statistics.median, digits)), failed))
        bars[method] = [(at, min(d), max(d)) for at, d in zip(x, digits, strict=True) if len(d) > 1]
    families = by_family(lines)
    figure, axes = line_panels(families, "condition number κ", "correct digits")
    for ax, members in zip(axes, families.values(), strict=True):
        log_x(ax, [x for line in lines for x in line.x], margin=3)
        digits_y(ax)
        _theory(ax, unit_roundoff(run[0][0].dtype))
        for line in members:
            if bars[line.name]:
                ax.vlines(*zip(*bars[line.name], strict=True), color=look(line.trial)["color"])
    lay_out(figure)
    subject = f"on {size_of(run[0][0])} problems" if series else f"on {len(run)} problems, in order of condition"
    caption = f"Digits against the condition number, {subject}. The dashed grey lines are errors of κu and κ²u."
    if any(bars.values()):
        caption += " Bars span several seeds."
    return Figure(name, f"{caption} {CROSSES}", figure)


def _theory(ax: Axes, u: float) -> None:
    """Each bound runs from κ = 1 to where it leaves no digit, and is named near the end of what is in view."""
    low, high = ax.get_xlim()
    last_with_room = low * (high / low) ** 0.9
    for exponent, name in (1, "κu"), (2, "κ²u"):
        no_digit = u ** (-1 / exponent)
        ax.plot([1, no_digit], [-math.log10(u), 0], zorder=1, **GUIDE)
        if low < (condition := min(no_digit**0.8, last_with_room)):
            on_the_line = condition, -math.log10(condition**exponent * u)
            ax.annotate(
                name, on_the_line, (0, -2), textcoords="offset points",
                color=GREY, size=LABEL_SIZE, ha="right", va="top",
            )  # fmt: skip


def against_size(standings: Standings, setting: str, memory: bool) -> Figure | None:
    def size(facts: Facts) -> int:
        return facts.rows if setting == "rows" else facts.cols

    def cost(trial: Trial) -> float:
        """0 if it was not measured."""
        if not memory:
            return trial.seconds or 0
        return 0 if trial.peak_bytes is None else max(trial.peak_bytes, LEAST_BYTES)

    problems = [seeds[0] for seeds in standings.series(setting)]
    trials = [t for t in standings.tried(problems) if cost(t)]
    if len({t.problem for t in trials}) < 2:
        return None
    lines = []
    for method, own in grouped(trials, lambda t: t.method).items():
        sizes = [size(standings.facts[t.problem]) for t in own]
        lines.append(Line(method, own[0], sizes, list(map(cost, own)), [t.status is not Status.OK for t in own]))
    what = "memory" if memory else "time"
    across = "rows" if setting == "rows" else "columns"
    figure, axes = line_panels(by_family(lines), across, "peak extra memory" if memory else "time")
    for ax in axes:
        log_x(ax, [x for line in lines for x in line.x])
        log_y(ax, list(map(cost, trials)), _megabytes if memory else duration)
        if memory:
            bytes_of_x = [f.rows * f.cols * np.dtype(f.dtype).itemsize for f in problems]
            ax.plot(list(map(size, problems)), bytes_of_x, zorder=1, **GUIDE)
    lay_out(figure)
    held = f"{problems[0].cols:,} columns" if setting == "rows" else f"{problems[0].rows:,} rows"
    caption = f"{what.capitalize()} against {across}, at {held} and condition {figures(problems[0].condition)}."
    if memory:
        caption += f" The dashed grey line is the size of X; values under {_megabytes(LEAST_BYTES)} are drawn at that."
    return Figure(f"{what}-{across}", f"{caption} {CROSSES}", figure)


def _megabytes(count: float) -> str:
    return f"{count / MEGABYTE:g} MB"


def convergence(standings: Standings) -> Figure | None:
    budgeted = [t for t in standings.results.trials if set(t.options) == {"max_steps"} and t.steps]
    budgeted.sort(key=lambda t: t.steps or 0)
    groups = {}
    for facts in standings.facts.values():
        series = grouped((t for t in budgeted if t.problem == facts.name), lambda t: t.base_name)
        if not facts.failure and any(len(trials) > 1 for trials in series.values()):
            groups[facts.name] = [
                Line(name, trials[0], [t.steps or 0 for t in trials], list(map(standings.digits, trials)))
                for name, trials in series.items()
            ]
    if not groups:
        return None
    figure, axes = line_panels(groups, "steps taken", "correct digits")
    for ax, lines in zip(axes, groups.values(), strict=True):
        log_x(ax, [x for line in lines for x in line.x])
        digits_y(ax)
    lay_out(figure)
    return Figure("convergence", "Convergence: each point is the same method, tried with a larger step budget.", figure)


def work_and_precision(standings: Standings) -> Figure | None:
    """Iterative methods as their tolerance falls, beside the direct ones."""
    groups: dict[str, list[Line]] = {}
    for facts in standings.sparse:
        swept = [
            t for t in standings.results.trials if t.problem == facts.name and t.seconds and "tolerance" in t.options
        ]
        swept.sort(key=lambda t: -t.options["tolerance"])
        runs = [run for run in grouped(swept, lambda t: t.base_name).values() if len(run) > 1]
        direct = [[t] for t in standings.on[facts.name] if t.seconds and t.steps is None and not t.dense_copy]
        if runs:
            groups[facts.name] = [_timed_line(standings, run) for run in runs + direct]
    if not groups:
        return None
    figure, axes = line_panels(groups, "time", "correct digits", across=2)
    for ax, lines in zip(axes, groups.values(), strict=True):
        log_x(ax, [x for line in lines for x in line.x], duration)
        digits_y(ax)
    lay_out(figure)
    caption = (
        "Work against precision. Along a line the tolerance falls, with steps enough to meet it; a lone mark is a "
        f"method at its defaults. {CROSSES}"
    )
    return Figure("work-precision", caption, figure)


def _timed_line(standings: Standings, trials: list[Trial]) -> Line:
    times, failed = [t.seconds or 0 for t in trials], [t.status is not Status.OK for t in trials]
    return Line(trials[0].base_name, trials[0], times, list(map(standings.digits, trials)), failed)


def profile(standings: Standings, problems: Sequence[Facts], kind: str) -> Figure | None:
    problems = [facts for facts in standings.widely_tried(problems) if facts.stable_digits >= PROFILE_DIGITS]
    trials = standings.tried(problems)
    solved = [(t, t.seconds) for t in trials if standings.solved(t) and t.seconds]
    if len(problems) < PROFILE_PROBLEMS or not solved:
        return None
    by_problem = grouped(solved, lambda pair: pair[0].problem)
    fastest = {name: min(seconds for _, seconds in pairs) for name, pairs in by_problem.items()}
    ratios = [(t.method, seconds / fastest[t.problem]) for t, seconds in solved]
    end = PROFILE_RUN_OUT * max(ratio for _, ratio in ratios)
    lines = []
    for method, own in grouped(trials, lambda t: t.method).items():
        rises = sorted(ratio for name, ratio in ratios if name == method)
        shares = [100 * count / len(problems) for count in range(len(rises) + 1)]
        lines.append(Line(method, own[0], [1, *rises, end], [*shares, shares[-1]]))
    figure, axes = line_panels(by_family(lines), "time ÷ the fastest", "% of problems solved", steps=True)
    for ax in axes:
        log_x(ax, [1, end], margin=1.1)
        ax.set_ylim(-4, 104)
    lay_out(figure)
    caption = (
        f"Performance profile over {len(problems)} {kind} problems. Solved means success with 6 digits, or within 2 "
        "of what a stable method keeps if that is less; a skipped problem is not solved."
    )
    return Figure(f"profile-{kind}", caption, figure)
