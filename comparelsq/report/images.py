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
    """Drop what no reader sees, inside tags only: a report's size is mostly its figures."""

    def tag(match: re.Match[str]) -> str:
        text = re.sub(r' transform="rotate\(-0 [^"]*"| id="(text|line2d|patch|[xy]tick)_\d+"', "", match[0])
        return " ".join(re.sub(r"(\.\d\d)\d+", r"\1", text).split()) if "version" not in text else text

    return re.sub(r">\s+<", "><", re.sub("<[^>]*>", tag, svg))
