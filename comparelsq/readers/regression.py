"""From a table's columns to a problem: by default, by a formula, or by a nonlinear model."""

import re
import unicodedata
from collections import Counter
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from ..core import AnyProblem, Array, InputError, NonlinearProblem, Problem
from ..core.arrays import require_memory
from ..core.options import require_known
from ..core.text import counted, listing
from .numerals import Column, is_missing
from .reading import Reading
from .tables import DataTable, read_table
from .totals import drop_totals

FORMATS = ("sheet", "header", "delimiter", "decimal", "encoding")


def table_problem(path: Path, reading: Reading) -> AnyProblem:
    if reading.model:
        reading.refuse_all_but("a model", "model", "start", *FORMATS)
    elif reading.formula:
        reading.refuse_all_but("a formula", "formula", "intercept", *FORMATS)
    else:
        reading.refuse_all_but("a table without a model", "target", "intercept", *FORMATS)
    try:
        table = read_table(path, reading)
        drop_totals(table)
        last = next((column for column in reversed(table.columns) if column.name), table.columns[-1])
        _tidy(table)
        if not (reading.model or reading.formula or reading.target) and _is_empty(last):
            raise InputError(f"without --target the last column is fitted, but `{last.name}` is empty")
        problem = (_by_model if reading.model else _by_formula if reading.formula else _by_default)(table, reading)
    except InputError as error:
        raise InputError(f"{path.name}: {error}") from None
    notes = tuple(table.notes)
    del table, last
    pa.default_memory_pool().release_unused()
    return replace(problem, name=path.name, notes=notes)


def _tidy(table: DataTable) -> None:
    """Leave out empty columns and a saved index, and give every other column a name of its own."""
    kept: list[Column] = []
    for position, column in enumerate(table.columns, 1):
        unnamed = re.fullmatch(r"|Unnamed: \d+(\.\d+)?", column.name)
        if _is_empty(column):
            table.notes += [f"Left out the empty column `{column.name}`."] * (not unnamed)
        elif not kept and (unnamed or (column.name.lower() in ("index", "level_0", "#") and _counts(column))):
            table.notes.append(f"Left out the saved index in column {position}.")
        else:
            column.name = f"column{position}" if unnamed else column.name
            kept.append(column)
    if repeated := [name for name, count in Counter(column.name for column in kept).items() if count > 1]:
        raise InputError(f"more than one column is named {listing(repeated)}")
    if not kept:
        raise InputError("it has no rows of data")
    table.columns = kept


def _is_empty(column: Column) -> bool:
    return column.text is None and bool(np.isnan(column.numbers).all())


def _counts(column: Column) -> bool:
    values = column.numbers[~np.isnan(column.numbers)]
    return column.numeric and bool((values % 1 == 0).all()) and len(np.unique(values)) == len(values)


def _find(table: DataTable, name: str) -> Column:
    """The column of that name, or the only one that differs from it just in spaces or letter case."""

    def folded(text: str) -> str:
        return " ".join(unicodedata.normalize("NFKC", text).casefold().split())

    by_name = {column.name: column for column in table.columns}
    alike = [key for key in by_name if folded(key) == folded(name)]
    if name not in by_name and len(alike) > 1:
        raise InputError(f"{name!r} could mean {listing(alike)}")
    require_known(name := alike[0] if len(alike) == 1 else name, by_name, "column")
    return by_name[name]


def _complete_rows(table: DataTable, columns: list[Column]) -> Array:
    """Which rows have every one of these columns. A word or an infinity among numbers is an error."""

    def gaps(column: Column) -> Array:
        return np.isnan(column.numbers) if column.text is None else is_missing(column.text)

    for column in (column for column in columns if column.numeric):
        if (bad := np.flatnonzero(np.isinf(column.numbers) | (column.words is not None and column.words))).size:
            cell = repr(column.text[bad[0]].as_py()[:60]) if column.text is not None else column.numbers[bad[0]]
            where = f"row {table.first_row + bad[0]}, column `{column.name}`"
            raise InputError(f"{where} holds {cell}, which is not a finite number; correct it or leave it empty")
    incomplete = np.logical_or.reduce([gaps(column) for column in columns])
    if incomplete.any():
        blank = np.logical_and.reduce([gaps(column) for column in table.columns])
        names = listing([column.name for column in columns if (gaps(column) & ~blank).any()])
        if incomplete.all():
            raise InputError(f"every row lacks one of {names}")
        if dropped := int((incomplete & ~blank).sum()):
            table.notes.append(f"Dropped {counted(dropped, 'row')} with missing cells in {names}.")
    return ~incomplete


def _require_numeric(table: DataTable, column: Column, role: str) -> Column:
    if not column.numeric:
        others = listing([c.name for c in table.columns if c.numeric]) or "none"
        raise InputError(f"{role} `{column.name}` holds text or dates; the numeric columns are {others}")
    return column


def _by_default(table: DataTable, reading: Reading) -> Problem:
    target = _find(table, reading.target) if reading.target else table.columns[-1]
    _require_numeric(table, target, "the target" if reading.target else "without --target, the last column")
    predictors = [column for column in table.columns if column.numeric and column is not target]
    table.notes.append(f"The target is `{target.name}`.")
    if others := [column.name for column in table.columns if not column.numeric]:
        table.notes.append(f"Left out as text or dates: {listing(others, len(others))}.")
    if not predictors:
        raise InputError(f"no numeric column is left to predict `{target.name}` from")
    rows = _complete_rows(table, [*predictors, target])
    X = np.ones((int(rows.sum()), reading.intercept + len(predictors)))
    kept = np.flatnonzero(rows)
    for start in range(0, len(kept), block := 4096):  # by blocks, since X is written across its rows
        part = np.array([column.numbers[kept[start : start + block]] for column in predictors])
        X[start : start + block, int(reading.intercept) :] = part.T
    terms = [column.name for column in predictors]
    intercept = "(Intercept)" if "Intercept" in terms else "Intercept"
    return Problem(X, target.numbers[rows], terms=(*[intercept] * reading.intercept, *terms))


def _by_formula(table: DataTable, reading: Reading) -> Problem:
    import formulaic
    import pandas as pd
    from formulaic.errors import FormulaicError

    available = {"__formulaic_variables_available__": [column.name for column in table.columns]}
    try:
        formula: Any = formulaic.Formula.from_spec(
            f"{reading.formula}{'' if reading.intercept else ' - 1'}", context=available
        )
        if not hasattr(formula, "lhs"):
            raise InputError(f"a formula reads like 'y ~ x', but {reading.formula!r} has no left side")
        # formulaic does not report the columns inside a stateful transform such as center(x).
        words = set(map("".join, re.findall(r"`([^`]+)`|\b([^\W\d]\w*)\b(?!\s*[(=])", str(reading.formula))))
        names = {*formula.required_variables, *words.intersection(column.name for column in table.columns)}
        columns = {str(name): _find(table, name) for name in sorted(names)}
        categories = {name for name in columns if re.search(rf"\bC\(`?{re.escape(name)}`?[,)]", str(formula))}
        for name in categories:  # here a word among numbers is just another level
            columns[name].numeric &= columns[name].text is None
        rows = _complete_rows(table, list(columns.values()))
        frame = pd.DataFrame({name: _values(column, rows) for name, column in columns.items()})
        levels = (frame[n].nunique() if not c.numeric or n in categories else 1 for n, c in columns.items())
        require_memory(len(frame), sum(levels))
        with np.errstate(all="ignore"):
            y, X = formula.get_model_matrix(frame, context={}, na_action="ignore")
    except (FormulaicError, SyntaxError, TypeError, AttributeError, ValueError) as error:
        raise InputError(f"in the formula: {str(error).splitlines()[0]}") from None
    if y.shape[1] != 1:
        raise InputError("the left side of the formula must be one numeric column")
    for name, values in (*y.items(), *X.items()):
        if (bad := np.flatnonzero(~np.isfinite(np.asarray(values, float)))).size:
            raise InputError(f"`{name}` is not finite in row {table.first_row + np.flatnonzero(rows)[bad[0]]}")
    table.notes.append(f"The formula is `{reading.formula}`.")
    return Problem(np.array(X, float), np.array(y, float), terms=tuple(X.columns))


def _values(column: Column, rows: Array) -> Any:
    if column.numeric or column.text is None:
        return column.numbers[rows]
    return pa.compute.utf8_trim_whitespace(column.text.filter(rows)).to_pandas().astype("category")


def _by_model(table: DataTable, reading: Reading) -> NonlinearProblem:
    from ..problems.model import data_names, nonlinear

    assert reading.model
    if not reading.start:
        raise InputError("a model needs a start for each parameter, such as --start a=1,b=0.1")
    columns = {}
    for name in data_names(reading.model, reading.start, [column.name for column in table.columns]):
        try:
            column = _find(table, name)
        except InputError as error:
            raise InputError(f"{error}. If it is a parameter, give it a start") from None
        columns[name] = _require_numeric(table, column, "the model's column")
    rows = _complete_rows(table, list(columns.values()))
    return nonlinear(reading.model, {name: c.numbers[rows] for name, c in columns.items()}, start=reading.start)
