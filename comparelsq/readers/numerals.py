"""From cells of text to correctly rounded numbers."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import Array

MISSING = ["", "na", "n/a", "nan", "null", "#n/a", "<na>"]
CURRENCY = "[$€£¥]"


def _pattern(decimal: str) -> str:
    groups = "[" + ("," if decimal == "." else ".") + r" '’\x{a0}\x{202f}]"
    whole, mark = rf"(\d+|[1-9]\d{{0,2}}({groups}\d{{3}})+)", f"[{decimal}]"
    digits = rf"({whole}({mark}\d*)?|{mark}\d+)"
    unit = rf"([eE][-+]?\d+|[dD][-+]\d+|[ \x{{a0}}]?(%|{CURRENCY}))?"
    signed = rf"([-+−]?({CURRENCY} ?)?|{CURRENCY} ?[-−]){digits}{unit}"
    accounting = rf"({CURRENCY} *)?\({CURRENCY}?{digits}{unit}\)"  # brackets mean minus
    return rf"^({signed}|{accounting}|[-+]?(?i:inf|infinity))$"


PATTERNS = {decimal: _pattern(decimal) for decimal in ".,"}


def reads_as_number(cells: pa.Array, decimal: str) -> Array:
    return np.asarray(pc.match_substring_regex(pc.utf8_trim_whitespace(cells), PATTERNS[decimal]))


def looks_numeric(cells: pa.Array) -> Array:
    return reads_as_number(cells, ".") | reads_as_number(cells, ",")


def is_missing(cells: pa.Array) -> Array:
    return np.asarray(pc.is_in(pc.utf8_lower(pc.utf8_trim_whitespace(cells)), pa.array(MISSING)))


@dataclass
class Column:
    """Numbers, with NaN where a cell is missing or is a word."""

    name: str
    numbers: Array
    text: pa.Array | None = None  # the cells, kept only if some are words
    words: Array | None = None  # which those are
    numeric: bool = True


def parse_column(name: str, cells: pa.Array, decimal: str) -> Column:
    """A column is numeric if half its filled cells look like numbers, or its words are a placeholder or two."""
    if pa.types.is_integer(cells.type) or pa.types.is_floating(cells.type):
        return Column(name, np.asarray(pc.cast(cells, pa.float64(), safe=False).fill_null(np.nan)))
    try:
        cells = pc.cast(cells, pa.string())
    except pa.ArrowException:  # lists, structures and raw bytes
        cells = pa.array(["?"] * len(cells))
    if decimal == ".":
        try:
            return Column(name, np.asarray(pc.cast(cells, pa.float64()).fill_null(np.nan)))
        except pa.ArrowInvalid:
            pass
    cells = cells.fill_null("")
    valid, numbers = reads_as_number(cells, decimal), np.full(len(cells), np.nan)
    plain = pc.replace_substring_regex(cells.filter(valid), "[−(]", "-")
    plain = pc.replace_substring_regex(plain, rf"[^-+%0-9a-zA-Z{decimal}]", "")
    plain = pc.replace_substring(pc.replace_substring(plain, decimal, "."), "%", "e-2")
    plain = pc.replace_substring_regex(plain, "[dD]", "e")  # as Fortran writes exponents
    numbers[valid] = pc.cast(plain, pa.float64())
    words = ~valid & ~is_missing(cells)
    if not words.any():
        return Column(name, numbers)
    numerals = valid.sum() + looks_numeric(cells.filter(words)).sum()
    placeholders = len(pc.unique(cells.filter(words))) <= 2 <= len(np.unique(numbers[valid]))
    return Column(name, numbers, cells, words, bool(2 * numerals >= valid.sum() + words.sum() or placeholders))
