"""Rows of totals, which spreadsheets keep below their data."""

import numpy as np
import pyarrow.compute as pc

from .numerals import parse_column
from .tables import DataTable

TOTALS = r"(?i)^\s*((grand |sub-?)?totals?|sum):?\s*$"
SUMMARIES = rf"{TOTALS}|(?i)^\s*(average|avg|mean|median|min|max|count|std|sd):?\s*$"


def drop_totals(table: DataTable) -> None:
    """Leave out closing summaries, and point to a total among the data, which may be meant."""
    while (row := _last_filled(table)) > 0 and (label := _summary(table, row)):
        table.notes.append(f"Left out row {table.first_row + row}, which is {label}.")
        for k, column in enumerate(table.columns):
            column.numbers = column.numbers[:row]
            if column.text is not None:  # without its label, the column may be all numbers
                table.columns[k] = parse_column(column.name, column.text[:row], table.decimal)
    for column in table.columns:
        if column.text is not None and (rows := np.flatnonzero(pc.match_substring_regex(column.text, TOTALS))).size:
            table.notes.append(f"Row {table.first_row + rows[0]} is labelled as a total, yet is fitted as data.")


def _last_filled(table: DataTable) -> int:
    filled = np.logical_or.reduce([~np.isnan(column.numbers) for column in table.columns])
    return int(np.flatnonzero(filled)[-1]) if filled.any() else 0


def _summary(table: DataTable, row: int) -> str:
    for column in table.columns:
        if column.text is not None and column.words is not None and column.words[row]:
            label = column.text[row]
            # A label that earlier rows share, such as a rating of "average", is data.
            alone = pc.index(column.text, label).as_py() == row
            return f"`{label.as_py().strip()}`" if alone and pc.match_substring_regex(label, SUMMARIES).as_py() else ""
    sums = [(np.nansum(c.numbers[:row]), c.numbers[row]) for c in table.columns if not np.isnan(c.numbers[row])]
    adds_up = all(value and abs(total - value) <= 1e-9 * abs(value) for total, value in sums)
    return "the sum of the rows above" if row > 3 and len(sums) > 1 and adds_up else ""
