"""Sections as HTML or as Markdown. Whatever came from a user is escaped here."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..core.text import inert, quoted
from .document import Code, Figure, Section, Table, shown, spans


@cache
def template() -> Any:
    import jinja2

    environment = jinja2.Environment(loader=jinja2.PackageLoader(__package__, "."), autoescape=True)
    environment.filters["inert"], environment.globals["spans"] = inert, spans
    return environment.get_template("page.html")


def _escaped(text: str) -> str:
    text = re.sub(r"[\\`*\[\]<>|&$~#@]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.", r"\\\g<0>", inert(text))
    return re.sub(r"^[-+=](?= |$)", r"\\\g<0>", text)


def _prose(text: str) -> str:
    return "".join(quoted(piece) if is_name else _escaped(piece) for piece, is_name in spans(text))


def markdown(section: Section, level: int = 1) -> Iterator[str]:
    """Paragraphs, to be joined by blank lines."""
    yield f"{'#' * level} {_escaped(section.title)}"
    for part in section.parts:
        if isinstance(part, Section):
            yield from markdown(part, level + 1)
        elif isinstance(part, Figure):
            yield f"![{part.name}](figures/{part.name}.svg)"
            yield _prose(part.caption)
        elif isinstance(part, Code):
            yield f"    {inert(part.text)}"
        elif isinstance(part, Table):
            rule = ["--:" if part.numeric(j) else "---" for j in range(len(part.headers))]
            cells = [[_escaped(shown(cell)) for cell in row] for row in (part.headers, *part.rows)]
            table = "\n".join(f"| {' | '.join(row)} |" for row in (cells[0], rule, *cells[1:]))
            yield (f"<details><summary>{part.folded}</summary>\n\n{table}\n\n</details>" if part.folded else table)
        else:
            yield _prose(part)
