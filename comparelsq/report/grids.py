"""Figures made of cells: the map of the fastest methods, and digits by method and problem."""

from collections.abc import Sequence
from typing import Any

import matplotlib as mpl
import numpy as np

from ..core import Facts, Outcome, Status
from ..core.text import figures
from .document import Figure, duration, shown
from .plots import size_of
from .standings import Standings, grouped, tied
from .style import CHARACTER, GREY, LABEL_SIZE, WIDTH, look, short, table_order

LEVELS = (3, 6, 10, 14)
MOST_ROWS = 56
SYMBOLS = {Status.MAX_STEPS: "m", Status.FAILED: "f", Status.TIMEOUT: "t", Status.CRASHED: "c"}


def _sheet(width: float, height: float) -> tuple[mpl.figure.Figure, mpl.axes.Axes]:
    """Axes in inches from the top left corner."""
    figure = mpl.figure.Figure(figsize=(width, height))
    ax = figure.add_axes((0, 0, 1, 1), xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return figure, ax


def fastest_map(standings: Standings) -> Figure | None:
    swept = [f for f in standings.linear if f.in_condition_sweep]
    shapes = grouped(sorted(swept, key=lambda f: (f.rows * f.cols, f.seed)), size_of)
    by_condition = {shape: grouped(fs, lambda f: f.settings["cond"]) for shape, fs in shapes.items()}
    if not (by_condition := {shape: run for shape, run in by_condition.items() if len(run) > 1}):
        return None
    shared = set.intersection(*map(set, by_condition.values()))
    rows = [
        (shape, c, run[c][0]) for shape, run in by_condition.items() for c in sorted(shared if len(shared) > 1 else run)
    ]
    if len(rows) < 4:
        return None
    left, cell, height = 1.6, (WIDTH - 1.65) / len(LEVELS), 0.33
    figure, ax = _sheet(WIDTH, 0.35 + height * len(rows) + 0.08 * len(by_condition))
    ax.text(0.05, 0.18, "shape", weight="bold", va="center")
    ax.text(left - 0.12, 0.18, "κ", weight="bold", va="center", ha="right")
    for j, digits in enumerate(LEVELS):
        ax.text(left + j * cell + 0.2, 0.18, f"{digits} digits", weight="bold", va="center")
    for i, (shape, condition, facts) in enumerate(rows):
        top = 0.33 + i * height + 0.08 * list(by_condition).index(shape)
        ax.text(0.05, top + height / 2, shape * (i == 0 or rows[i - 1][0] != shape), va="center")
        ax.text(left - 0.12, top + height / 2, figures(condition), va="center", ha="right")
        for j, digits in enumerate(LEVELS):
            x, best = left + j * cell, standings.reaching(facts, digits)
            tint = (look(best[0].method)["color"], 0.16) if best else "#f6f6f6"
            ax.add_artist(mpl.patches.Rectangle((x, top), cell - 0.04, height - 0.025, facecolor=tint))
            if best:
                ax.plot(x + 0.1, top + 0.1, **look(best[0].method))
            texts = _map_cell(standings, facts, digits)
            ax.text(x + 0.2, top + 0.1, texts[0], size=LABEL_SIZE + 0.5, family="monospace", va="center")
            ax.text(
                x + 0.2, top + 0.23, texts[1], size=LABEL_SIZE - 0.5, family="monospace", va="center", color="#444444"
            )
    caption = (
        "The fastest method for each shape, condition number κ and number of digits, at zero residual; = marks a tie. "
        "Below it, where that is another, the fastest from a standard library and how many times as long it takes. "
        "† marks more digits than the data determine, which only `exact` can promise."
    )
    return Figure("map", caption, figure)


def _map_cell(standings: Standings, facts: Facts, digits: float) -> tuple[str, str]:
    if not (best := standings.reaching(facts, digits)):
        return "none", ""
    first, library = best[0], standings.reaching(facts, digits, standard=True)
    name = short(first.method, 16) + "=" * any(tied(first, t) for t in best[1:])
    line = f"{name} {shown(duration(first.seconds))}{' †' * (digits > facts.data_digits)}"
    if not library:
        return line, "library: none"
    ratio = (library[0].seconds or 0) / (first.seconds or 1)
    return line, "" if library[0] is first else f"library: {library[0].method} {ratio:.1f}×"


def digits_grid(standings: Standings, problems: Sequence[Facts], kind: str) -> Figure | None:
    problems = standings.widely_tried(problems)
    # A long list keeps its named problems first, then what fits of the sweeps.
    kept = sorted(problems, key=lambda f: (bool(f.seed), f.generator == "randsvd"))[:MOST_ROWS]
    problems = [facts for facts in problems if facts in kept]
    methods = sorted({t.method for t in standings.tried(problems)}, key=table_order)
    if len(problems) < 4 or not methods:
        return None
    names, height = [short(facts.name, 40) for facts in problems], 0.19
    left, cell = max(map(len, names)) * CHARACTER / 72 + 0.15, 0.255 if len(methods) > 14 else 0.4
    top = min(max(map(len, methods)), 24) * CHARACTER / 72 + 0.15
    figure, ax = _sheet(max(left + cell * (len(methods) + 1.3) + 0.1, 6.8), top + height * len(problems) + 0.1)
    mono: dict[str, Any] = {"size": LABEL_SIZE, "family": "monospace"}
    places = [left + cell / 2, *(left + cell * (j + 1.8) for j in range(len(methods)))]
    for x, name in zip(places, ["data", *methods], strict=True):
        ax.text(x, top - 0.05, short(name, 24), rotation=90, ha="center", va="bottom", **mono)
    boxes, fills, shade = [], [], mpl.colormaps["Blues"]
    for i, facts in enumerate(problems):
        y = top + height * (i + 0.5)
        ax.text(left - 0.08, y, names[i], ha="right", va="center", **mono)
        for x, method in zip(places, [None, *methods], strict=True):
            trial = standings.cell.get((facts.name, method or ""))
            if method and (trial is None or trial.status is Status.SKIPPED):
                continue
            digits = standings.digits(trial) if trial else facts.data_digits
            fill: Any = shade(0.05 + digits / 19)
            text, ink = str(int(digits)), "white" if digits > 10.5 else "black"
            if trial and trial.silently_wrong:
                text, fill, ink = f"{text}!", "#f5b56b", "black"
            elif trial and trial.status is not Status.OK:
                text, fill, ink = text * (trial.digits is not None) + SYMBOLS[trial.status], "#e4e4e4", GREY
            elif trial and digits < 3:
                text += "o" if trial.outcome == Outcome.OTHER_MINIMUM else "w" * trial.warned
            boxes.append(
                np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) * (cell / 2 - 0.008, height / 2 - 0.008) + (x, y)
            )
            fills.append(fill)
            ax.text(x, y, text, size=LABEL_SIZE - 0.5, ha="center", va="center", color=ink)
    ax.add_collection(mpl.collections.PolyCollection(boxes, facecolors=fills), autolim=False)
    caption = (
        f"Whole correct digits on {kind} problems, beside those that the data determine. "
        "! silently wrong; m out of steps; f failed; t timed out; c crashed; w warned; o another minimum; "
        "blank: skipped."
    )
    return Figure(f"grid-{kind}", caption, figure)
