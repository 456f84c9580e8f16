"""A drawing as the bytes of an SVG, PNG or PDF file."""

import io
import re

from matplotlib.figure import Figure

from .files import MARK

PNG_DPI = 200  # sharp on a dense screen
METADATA = {
    "svg": {"Creator": MARK, "Date": None},
    "png": {"Software": MARK},
    "pdf": {"Creator": MARK, "CreationDate": None},
}


def image(drawing: Figure, form: str) -> bytes:
    drawing.savefig(buffer := io.BytesIO(), format=form, dpi=PNG_DPI, metadata=METADATA[form])
    return _compact(buffer.getvalue().decode()).encode() if form == "svg" else buffer.getvalue()


def _compact(svg: str) -> str:
    """Drop what no reader sees, and give each style once. Only tags change; a report's size is mostly its figures."""
    classes: dict[str, str] = {}

    def style(match: re.Match[str]) -> str:
        name = classes.setdefault(match[1], f"s{len(classes)}")
        return f' class="{name}"'

    def tag(match: re.Match[str]) -> str:
        if "version" in (text := match[0]):
            return text
        text = re.sub(r' transform="rotate\(-0 [^"]*"| id="(text|line2d|patch|[xy]tick)_\d+"', "", text)
        return re.sub(' style="([^"]*)"', style, " ".join(re.sub(r"(\.\d\d)\d+", r"\1", text).split()))

    svg = re.sub(r">\s+<", "><", re.sub("<[^>]*>", tag, svg))
    rules = "".join(f".{name}{{{rule}}}" for rule, name in classes.items())
    return re.sub("<g>(<text[^<]*</text>)</g>", r"\1", svg).replace("</style>", f"{rules}</style>", 1)
