"""CSV, Excel and Parquet files as named columns."""

import codecs
import csv
import io
import re
from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, zip_longest
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.csv

from ..core import InputError
from ..core.arrays import require_memory
from .numerals import Column, is_missing, looks_numeric, parse_column, reads_as_number
from .reading import Reading

SAMPLE_BYTES, HEAD_ROWS, DIALECT_ROWS = 2**20, 500, 40
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
# A few names give little to go by, so only what spreadsheets commonly write is considered.
ENCODINGS = (
    "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252", "cp1251", "cp932", "gb18030",
)  # fmt: skip
Grid = list[list[str]]


@dataclass
class DataTable:
    columns: list[Column]
    first_row: int  # of the data, as a spreadsheet numbers it
    notes: list[str] = field(default_factory=list)
    decimal: str = "."


def read_table(path: Path, reading: Reading) -> DataTable:
    suffix = path.suffix.lower()
    if suffix in (".pkl", ".pickle", ".joblib"):
        raise InputError("pickles can run code, so they are never read; save the data as Parquet or CSV")
    if reading.decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {reading.decimal!r}")
    try:
        if suffix in (".parquet", ".pq"):
            return _read_parquet(path)
        return _read_workbook(path, reading) if suffix in WORKBOOKS else _read_text(path, reading)
    except UnicodeError as error:
        raise InputError(f"cannot decode it ({error}); name its encoding with --encoding") from None
    except (pa.ArrowException, csv.Error, OSError, LookupError) as error:
        raise InputError(f"cannot read it: {error}") from None


def _read_parquet(path: Path) -> DataTable:
    from pyarrow import parquet

    file = parquet.ParquetFile(path)
    names = file.schema_arrow.names
    require_memory(file.metadata.num_rows, len(names))
    index = (file.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    columns = [parse_column(name, file.read([name]).column(0), ".") for name in names if name not in index]
    return DataTable(columns, 1, [f"Left out the saved index `{name}`." for name in names if name in index])


def _read_workbook(path: Path, reading: Reading) -> DataTable:
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        book = CalamineWorkbook.from_path(path)
        sheets = {
            name: book.get_sheet_by_name(name, load_merged_cells=False)
            for name in book.sheet_names
            if reading.sheet in (None, name)
        }
    except CalamineError as error:
        raise InputError(f"cannot read it as a workbook: {error}") from None
    if not sheets:
        raise InputError(f"it has no sheet {reading.sheet!r}, only {', '.join(book.sheet_names)}")
    name = next((name for name, sheet in sheets.items() if sheet.height > 1 and sheet.width > 1), next(iter(sheets)))
    require_memory(sheets[name].height, sheets[name].width)
    grid = sheets[name].to_python(skip_empty_area=False)

    def text(cell: Any) -> str:
        return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)

    names, start = _find_header([list(map(text, row)) for row in grid[:HEAD_ROWS]], reading)
    cells = [pa.array(map(text, column), pa.string()) for column in zip(*grid[start:], strict=True)]
    table = _parse(names, cells, start, reading.decimal or ".")
    table.notes += [f"Read the sheet `{name}`; --sheet picks another."] * (len(book.sheet_names) > 1)
    return table


def _read_text(path: Path, reading: Reading) -> DataTable:
    import chardet
    import clevercsv

    with path.open("rb") as file:
        sample = file.read(SAMPLE_BYTES)
    guesses = chardet.detect_all(sample, ignore_threshold=True, include_encodings=ENCODINGS, max_bytes=SAMPLE_BYTES)
    guess = max(guesses, key=lambda g: g["confidence"] + 0.02 * (g["encoding"] == "Windows-1252"))  # wins near ties
    if not (encoding := reading.encoding or guess["encoding"]):
        raise InputError("it is not a table in text, Excel or Parquet form")
    encoding = "utf-8" if codecs.lookup(encoding).name in ("ascii", "utf-8-sig") else encoding
    text = codecs.getincrementaldecoder(encoding)().decode(sample).removeprefix("\ufeff")
    lines = io.StringIO(text, newline="").readlines()[: -1 if len(sample) == SAMPLE_BYTES else None]
    if not (delimiter := (reading.delimiter or "").replace("\\t", "\t")):
        filled = [line for line in lines[:HEAD_ROWS] if line.strip()][:DIALECT_ROWS]
        dialect = clevercsv.Sniffer().sniff("".join(filled).replace("\0", ""), delimiters=[",", ";", "\t", "|", " "])
        delimiter = (dialect and dialect.delimiter) or ","
    if len(delimiter) != 1 or not delimiter.isascii():
        raise InputError(f"the delimiter must be one plain character, not {delimiter!r}")

    reader = csv.reader(lines, delimiter=delimiter)
    head, line_ends = [], [0]
    for row in islice(reader, HEAD_ROWS):
        head.append(row)
        line_ends.append(reader.line_num)
    names, start = _find_header(head, reading)
    require_memory(path.stat().st_size * len(lines) // len(sample), len(names))
    decimal = reading.decimal or _decimal_mark(head[start:], delimiter)
    return _parse(names, _read_body(path, encoding, delimiter, line_ends[start], len(names)), start, decimal)


def _read_body(path: Path, encoding: str, delimiter: str, skipped: int, width: int) -> list[Any]:
    keys, ragged = [str(j) for j in range(width)], []

    def judge(row: Any) -> str:
        if row.text.strip(f" \t\x1a`{delimiter}"):
            ragged.append(row)
        return "error" if ragged else "skip"

    try:
        return pa.csv.read_csv(
            path,
            pa.csv.ReadOptions(use_threads=False, skip_rows=skipped, column_names=keys, encoding=encoding),
            pa.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, ignore_empty_lines=False, invalid_row_handler=judge
            ),
            pa.csv.ConvertOptions(
                column_types=dict.fromkeys(keys, pa.string()), null_values=[""], strings_can_be_null=True
            ),
        ).columns
    except pa.ArrowInvalid as error:
        if ragged:
            row = ragged[0]
            if delimiter == " ":
                raise InputError("its columns are aligned with spaces; save it with commas or tabs") from None
            raise InputError(
                f"row {row.number} has {row.actual_columns} cells, not {width}: {row.text[:60]!r}"
            ) from None
        raise UnicodeError("part of it is not UTF-8") if "UTF8" in str(error) else error from None


def _find_header(head: Grid, reading: Reading) -> tuple[list[str], int]:
    """The column names, and how many rows come before the data."""
    width = max(map(len, head), default=0)
    cells = pa.array([cell for row in head for cell, _ in zip_longest(row, range(width), fillvalue="")], pa.string())
    filled = np.array([bool(cell.strip()) for cell in cells.to_pylist()], bool).reshape(len(head), width)
    numeric = looks_numeric(cells).reshape(filled.shape)
    if not numeric.any():
        raise InputError("found no rows of numbers in it")
    width = Counter(len(row) for row, has in zip(head, numeric, strict=True) if has.any()).most_common(1)[0][0]
    if reading.header is not None:
        if not 0 <= reading.header < len(head):
            raise InputError(f"there is no row {reading.header} to take as the header")
        row = reading.header - 1
    else:
        numbers = 2 * numeric.sum(0) >= np.maximum((~is_missing(cells).reshape(filled.shape)).sum(0), 1)
        row = _header_row(head, filled, numeric, numbers, reading.target)
    names = [" ".join(cell.split()) for cell in head[row]] if row >= 0 else [f"column{j + 1}" for j in range(width)]
    if len(names) == width - 1:  # R leaves out the name of its index; some programs end rows with a delimiter
        names.insert(0 if filled[row + 1 :, width - 1].any() else width, "")
    if not filled[row + 1 :].any():
        raise InputError("it has a header but no rows")
    return names, row + 1


def _header_row(head: Grid, filled: Any, numeric: Any, numbers: Any, target: str | None) -> int:
    """Skip titles: rows that are mostly empty, or have a blank row and then more names below them."""
    used = filled[numeric.any(1)].any(0)
    full = np.flatnonzero((2 * filled.sum(1) > used.sum()) | (filled[:, 1:] >= used[1:]).all(1) & filled.any(1))
    row = int(full[0]) if len(full) else 0
    for below in full[1:]:
        if numeric[below, numbers].any():
            break
        if not filled[row:below].any(1).all() or filled[below].sum() > filled[row].sum() or numeric[row].any():
            row = int(below)
    names = [cell.strip() for cell in head[row] if cell.strip()]
    counted = names == [str(j) for j in range(len(names))]  # as pandas names columns
    worded = (filled[row] & ~numeric[row] & numbers).any() and not set(names) & {"NA", "NaN", "nan"}
    if worded or counted or target in names or not numeric[row].any():
        return row
    raise InputError(
        f"row {row + 1} holds numbers where names are expected: "
        f"pass --header 0 if there is no header, or --header {row + 1} if that is it"
    )


def _decimal_mark(rows: Grid, delimiter: str) -> str:
    cells = pa.array([cell for row in rows for cell in row], pa.string())
    point, comma = reads_as_number(cells, "."), reads_as_number(cells, ",")
    if (point != comma).any():
        return "." if (point & ~comma).sum() >= (comma & ~point).sum() else ","
    doubtful = "[,.]" if delimiter == ";" else ","
    for cell in cells.filter(point).to_pylist():
        if re.search(doubtful, cell):
            raise InputError(f"{cell!r} may hold a decimal mark or a thousands mark: pass --decimal . or --decimal ,")
    return "."


def _parse(names: list[str], cells: list[Any], start: int, decimal: str) -> DataTable:
    table = DataTable([], start + 1, ["Read commas as decimal marks."] * (decimal == ","), decimal)
    for name in names:  # each column's text is freed as soon as it is read
        table.columns.append(parse_column(name, cells.pop(0), decimal))
    return table
