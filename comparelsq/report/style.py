"""How figures look: one colour and marker for each method, plain panels, and labels that do not collide."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from ..core import Family
from ..methods import METHODS
from .document import duration, inert, power, shown

# Okabe and Ito's palette for colour-blind readers, less its yellow, which is faint on white.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
MARKERS = dict(zip(Family, "osD^v<>*P", strict=True))
GREY = "#666666"
TITLE_SIZE, LABEL_SIZE = 9, 7.5
CHARACTER = 0.61 * LABEL_SIZE  # labels are monospaced, so their size is known without drawing them
WIDTH = 9.6
RC: Any = {
    "font.size": 8.5,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#e8e8e8",
    "xtick.labelsize": 7.5,
    "ytick.labelsize": 7.5,
    "lines.linewidth": 1.1,
    "text.parse_math": False,  # a $ in a user's name is a dollar sign
    "text.hinting": "no_hinting",  # so that text is as wide in a PNG as in an SVG
    "svg.fonttype": "none",
    "svg.hashsalt": "comparelsq",
    "pdf.fonttype": 42,
}


def look(method: str) -> dict[str, Any]:
    """The marker tells the family, and the colour tells its members apart."""
    name = method.partition(":")[0]
    if name in METHODS:
        family, index = METHODS[name].family, list(METHODS).index(name)
    else:
        family, index = Family.USER, zlib.crc32(method.encode(errors="replace"))
    size = 7.5 if family is Family.OURS else 4.5
    return {"color": COLOURS[index % len(COLOURS)], "marker": MARKERS[family], "markersize": size}


def table_order(method: str) -> tuple[int, str]:
    return [*METHODS, name := method.partition(":")[0]].index(name), method


def short(text: str, most: int) -> str:
    text = inert(text)
    return text if len(text) <= most else f"{text[: most // 2 - 1]}…{text[-(most // 2) :]}"


def _width_in_ems(text: str) -> float:
    return max(text_to_path.get_text_width_height_descent(text, FontProperties(size=1), ismath=False)[0], 1)


def panels(
    titles: Sequence[str], x: str, y: str, across: int, height: float, beside: float = 0.2, below: float = 0.55
) -> tuple[Figure, list[Axes]]:
    """A grid with `beside` inches right of each panel. Margins are set by hand, as a layout pass is slow."""
    across = min(across, len(titles))
    down, width = math.ceil(len(titles) / across), WIDTH if across > 1 else 6.8
    cell, total = width / across, down * (height + below + 0.3)
    figure, axes = Figure(figsize=(width, total)), []
    titles = [short(title, int(cell * 13)) for title in titles]
    title_size = min(TITLE_SIZE, *(72 * (cell - 0.75) / _width_in_ems(title) for title in titles))
    for k, title in enumerate(titles):
        left, bottom = k % across * cell + 0.68, (down - 1 - k // across) * total / down + below
        ax = figure.add_axes((left / width, bottom / total, (cell - 0.68 - beside) / width, height / total))
        ax.set_title(title, size=title_size)
        ax.set_xlabel(x)
        ax.set_ylabel(y if k % across == 0 else "")
        ax.xaxis.set_label_coords(0.5, -0.24 / height)
        ax.yaxis.set_label_coords(-0.5 / (cell - 0.68 - beside), 0.5)
        ax.grid()
        axes.append(ax)
    return figure, axes


def log_axis(axis: Any, logs: Sequence[float], kind: str = "number", margin: float = 0.15) -> None:
    """Label a linear axis of log10 values; matplotlib's own log scale is several times slower to draw."""
    low, high = min(logs, default=0) - margin, max(logs, default=1) + margin
    room = min(_size(axis.axes)[0] / 28, 6) if axis.axis_name == "x" else 5.5
    ticks: Any = np.arange(math.ceil(low), math.floor(high) + 1, math.ceil((high - low) / room))

    if len(ticks) < 2:
        ticks = [
            t for d in range(math.floor(low), math.ceil(high)) for t in d + np.log10([1, 2, 5]) if low <= t <= high
        ]
    name = {"number": power, "time": duration, "bytes": lambda n: f"{n / 1e6:.4g} MB"}[kind]
    axis.set_ticks(ticks, [shown(name(10.0**tick)) for tick in ticks])
    (axis.axes.set_xlim if axis.axis_name == "x" else axis.axes.set_ylim)(low, high)


def digits_axis(ax: Axes, low: float = -0.8, high: float = 16.8) -> None:
    ax.set_yticks(range(0, 17, 4))
    ax.set_ylim(low, high)


@dataclass
class Line:
    method: str
    x: Sequence[float]
    y: Sequence[float]
    failed: Sequence[bool] = ()
    label: str = ""


def draw_lines(ax: Axes, lines: Sequence[Line], steps: bool = False) -> None:
    """Draw after setting the limits. Each is named right of the panel; a point without success is a cross."""
    for line in lines:
        style, failed = look(line.method), np.array(line.failed or [False] * len(line.x), bool)
        marked = [len(line.x) // 2] if steps else (~failed).tolist()
        ax.plot(line.x, line.y, markevery=marked, drawstyle="steps-post" if steps else "default", **style)
        if failed.any():
            ax.plot(np.array(line.x)[failed], np.array(line.y)[failed], "x", color=style["color"], markersize=5)
    (low, high), (width, height) = ax.get_ylim(), _size(ax)
    order = sorted(lines, key=lambda line: (round(line.y[-1], 1), np.mean(line.y)))
    gap, places = min(1.3 * LABEL_SIZE / height, 1 / max(len(order), 1)), [-1.0]
    for line in order:
        places.append(max((line.y[-1] - low) / (high - low), places[-1] + gap, 0.03))
    for k, line in enumerate(order):
        place = min(places[k + 1], 0.98 - gap * (len(order) - 1 - k))
        ax.plot(
            1 + 7 / width, place, clip_on=False, scalex=False, scaley=False, transform=ax.transAxes, **look(line.method)
        )
        name = short(line.label or line.method, 14)
        ax.text(1 + 13 / width, place, name, size=LABEL_SIZE, family="monospace", va="center", transform=ax.transAxes)


def _size(ax: Axes) -> Any:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def label_points(ax: Axes, points: Sequence[tuple[float, float, str]]) -> None:
    """Put each name at the nearest free place, with a leader line if that is not next to its point."""
    if not points:
        return
    size = _size(ax)
    spots = ax.transLimits.transform([point[:2] for point in points]) * size
    taken = np.hstack([spots - 3, spots + 3])
    angles = np.tile(np.linspace(0, 2 * np.pi, 24, endpoint=False), 24)
    radii = np.repeat(np.arange(5, 149, 6), 24)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    crowding = (np.linalg.norm(spots[:, None] - spots, axis=2) < 25).sum(1)
    for k in np.argsort(-crowding, kind="stable"):
        name = short(points[k][2], 24)
        half = np.array([CHARACTER * len(name) / 2 + 1, LABEL_SIZE / 2 + 0.8])
        ends = spots[k] + radii[:, None] * directions
        centres = ends + half * np.clip(2 * directions, -1, 1)
        boxes = np.hstack([centres - half, centres + half])
        clashes = ((boxes[:, None, :2] < taken[:, 2:]) & (boxes[:, None, 2:] > taken[:, :2])).all(2).sum(1)
        outside = (boxes[:, :2] < 0).any(1) | (boxes[:, 2:] > size).any(1)
        path = spots[k] + np.linspace(0.2, 1, 6)[:, None, None] * (ends - spots[k])
        labels = taken[len(spots) :]
        crossings = ((path[:, :, None] > labels[:, :2]) & (path[:, :, None] < labels[:, 2:])).all(3).any(0).sum(1)
        offsets = (spots - spots[k]).T
        along, aside = directions @ offsets, directions[:, ::-1] * (-1, 1) @ offsets
        # A leader that runs through another point, or ends by one, would seem to be that point's.
        crossings += 2 * ((along > 1) & (along < radii[:, None] + 3) & (np.abs(aside) < 3)).sum(1)
        beside = (np.abs(centres[:, None] - np.delete(spots, k, 0)) < half + 9).all(2).any(1)
        cramped = (radii < 11) & (beside | (crowding[k] > 1))  # in a crowd, only a leader shows whose name it is
        best = np.argmin(
            1000 * (clashes + 2 * outside + cramped) + 25 * crossings + radii + 2 * np.abs(directions[:, 1])
        )
        taken = np.vstack([taken, boxes[best]])
        x, y = centres[best] / size
        ax.text(x, y, name, size=LABEL_SIZE, family="monospace", ha="center", va="center", transform=ax.transAxes)
        if radii[best] > 5:
            leader = np.array([spots[k], ends[best]]) / size
            ax.plot(
                *leader.T,
                color=look(name.rstrip("!"))["color"],
                linewidth=0.5,
                zorder=1,
                transform=ax.transAxes,
                scalex=False,
                scaley=False,
            )
