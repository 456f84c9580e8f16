"""`fit`: the cheapest route that is safe for this problem."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..core import Array, InputError
from ..core.arrays import as_system, column_names, largest_entries
from ..core.options import Digits, read_value
from ..core.rows import require_finite
from ..core.text import listing
from ..reference import exact
from ..reference.sensitivity import digits_of
from .routes import Answer, OutOfRange, in_floats
from .system import System

BEYOND_FLOATS = 14.8  # no floating-point route can vouch for this many digits
MOST_NAMED = 50


class RankWarning(UserWarning):
    """Columns depend on each other, so `fit` chose the solution of minimum norm."""


@dataclass(slots=True)
class Fit:
    coef: Array
    rank: int
    digits: float  # a cautious estimate of the digits that agree with the exact solution
    route: str


def fit(X: Any, y: Any, digits: float | None = None) -> Fit:
    """Solve min ‖Xb − y‖ as accurately as Householder QR, or to `digits` digits.

    Takes what numpy.linalg.lstsq takes, DataFrames and Dask arrays, and works in float64. Columns that are
    dependent, exactly or but for rounding, give the minimum-norm solution and a RankWarning that names
    them. With `digits`, only exact dependence counts, and nothing is truncated.
    """
    A, b = as_system(X, y)
    wanted = 0 if digits is None else read_value("digits", digits, Digits)
    answer = _in_any_units(System(A, b, A.shape[1]), X) if wanted < BEYOND_FLOATS else None
    if not answer or (digits is not None and (digits_of(answer.error) < wanted or answer.rank < min(A.shape))):
        answer = _exactly(A, b, X)
    if answer.rank < A.shape[1]:
        warnings.warn(_about_rank(answer, A.shape, X), RankWarning, stacklevel=2)
    return Fit(answer.coef, answer.rank, digits_of(answer.error), answer.route)


@np.errstate(all="ignore")  # each route checks its own numbers
def _in_any_units(system: System, given: Any) -> Answer:
    try:
        return in_floats(system)
    except OutOfRange:
        largest = system.reduce(_largest_entries, lambda top, bottom: np.maximum(top, bottom))
    if not np.isfinite(largest).all():
        require_finite(system.X, system.y, column_names(given, system.cols))
    # Scaling by powers of two is exact, and brings every column's largest entry near 1.
    powers = np.clip(np.frexp(largest)[1], -1000, 1000)
    of_X, of_y = powers[: system.cols], powers[system.cols :].reshape(system.y.shape[1:])
    units: Array | None = 2.0 ** np.maximum(of_X - of_X.max(), -900)
    if np.ptp(of_X[largest[: system.cols] > 0]) < 200:  # one factor serves all, and leaves the least norm as it is
        of_X, units = np.full_like(of_X, of_X[largest[: system.cols].argmax()]), None
    scaled = system.changed(lambda A, b: (A * 2.0**-of_X, b * 2.0**-of_y))
    try:
        answer = in_floats(scaled, units)
    except OutOfRange:  # a column's own entries span more than floats can hold at once
        return _exactly(system.X, system.y, given)
    coef = np.ldexp(answer.coef, np.add.outer(-of_X, of_y))
    if not np.isfinite(coef).all():
        raise InputError("the coefficients overflow float64; rescale the columns or y")
    return replace(answer, coef=coef, error=1 if (np.abs(coef[answer.coef != 0]) < 1e-307).any() else answer.error)


def _largest_entries(A: Array, b: Array) -> Array:
    return np.append(largest_entries(A), largest_entries(b))


def _exactly(A: Array, b: Array, given: Any) -> Answer:
    Y = b[:, None] if b.ndim == 1 else b
    require_finite(A, Y, column_names(given, A.shape[1]))
    solutions = [exact(A, Y[:, k]) for k in range(Y.shape[1])]
    coef = np.column_stack([solution.coef for solution in solutions]).reshape(-1, *b.shape[1:])
    return Answer(coef, 0, "exact", solutions[0].rank, np.flatnonzero(~solutions[0].estimable))


def _about_rank(answer: Answer, shape: tuple[int, ...], given: Any) -> str:
    rows, cols = shape
    ending = f"returning the minimum-norm solution at rank {answer.rank}"
    if answer.rank == rows or not answer.involved.size:
        return f"all {cols} columns depend on each other in {rows} rows: {ending}"
    terms = column_names(given, answer.involved[:MOST_NAMED].max() + 1)
    names = [terms[j] for j in answer.involved[:MOST_NAMED]]
    names += [""] * (len(answer.involved) - len(names))  # these are only counted
    how = "dependent but for rounding, or linearly dependent" if answer.error else "linearly dependent"
    return f"{listing(names, MOST_NAMED)}: {how}; {ending} of {cols}"
