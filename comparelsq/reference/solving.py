"""`exact`: the correctly rounded least-squares solution of the stored floats."""

from functools import partial
from typing import Any

import numpy as np

from ..core import Array, InputError, Problem, unit_roundoff
from ..core.arrays import as_system, as_vector, column_names, require_memory
from ..core.rows import cache_rows, require_finite
from .definite import whiten
from .gram import exact_gram
from .integers import from_floats, product
from .rank import range_of
from .rounding import NormalEquations, Ratio, solve_rounded
from .solution import Exact, IntegerData


def exact(X: Any, y: Any) -> Exact:
    """The least-squares solution of the floats as stored, each coefficient correctly rounded.

    Where columns are dependent, it is the solution of minimum norm. X and y may be arrays, lists,
    DataFrames, scipy.sparse matrices or Dask arrays. The result has `.coef`, `.rank`, `.rss`,
    `.condition`, `.unscaled_condition`, `.data_digits`, `.dependent` and `.estimable`.
    """
    A, b = as_system(X, y)
    return _solve(A, as_vector(b), column_names(X, A.shape[1]))


def exact_of(problem: Problem) -> Exact:
    return _solve(problem.X, problem.y, problem.terms)


@np.errstate(over="ignore", under="ignore", invalid="ignore")
def _solve(X: Array, y: Array, terms: tuple[str, ...]) -> Exact:
    rows, cols = X.shape
    require_memory(min(rows, cols), cols)
    if rows < cols:
        require_finite(X, y, terms)
        result = _solve_wide(np.asarray(X), np.asarray(y))
    else:
        try:
            result = _solve_tall(X, y)
        except ArithmeticError:
            require_finite(X, y, terms)
            raise
    if (overflowed := np.flatnonzero(np.isinf(result.coef))).size:
        raise InputError(f"the coefficient of {terms[overflowed[0]]!r} overflows float64; rescale it or y")
    result.u = unit_roundoff(np.float32 if X.dtype == y.dtype == np.float32 else np.float64)
    return result


def _solve_tall(X: Array, y: Array) -> Exact:
    gram = exact_gram(X, y)
    data = IntegerData(exponents=gram.exponents, factors=(gram.integers,), squares=gram.integers.diagonal())
    G, c, total = gram.integers[:-1, :-1], gram.integers[:-1, -1], gram.integers[-1, -1]
    if not G.diagonal().any():
        return _of_zero_matrix(data)
    pivots, basis, groups = range_of(G, partial(_has_few_distinct_rows, X))
    system = solved_in = whiten(G[np.ix_(pivots, pivots)])
    if basis is not None:
        # The solution of minimum norm lies in the row space of X, in X's own units.
        units = data.exponents[:-1] - data.exponents[:-1].min()
        basis = basis << (2 * units).astype(object)[:, None]
        basis //= np.gcd.reduce(basis, axis=0)
        G, c = product(basis.T, product(G, basis)), c @ basis
        solved_in = whiten(G)
    equations = NormalEquations(G=G, c=c, basis=basis, powers=data.powers, total=total, y_power=data.y_power)
    coef, rss = solve_rounded(equations, solved_in)
    return Exact(coef=coef, rank=len(pivots), data=data, rss_ratio=rss, pivots=pivots, system=system, groups=groups)


def _has_few_distinct_rows(X: Array, most: int) -> bool:
    """Then the rank is no higher. Zero rows do not count, nor do signs and factors of two."""
    seen: set[bytes] = set()
    height = cache_rows(X.shape[1])
    for first in range(0, len(X), height):
        block = np.asarray(X[first : first + height], np.float64)
        fractions, exponents = np.frexp(block[block.any(1)])
        leading = np.arange(len(fractions)), (fractions != 0).argmax(1)
        exponents = np.where(fractions, exponents - exponents[leading][:, None], 0)
        fractions = fractions * np.sign(fractions[leading])[:, None] + 0.0  # adding 0 turns −0 into 0
        seen.update(map(bytes, np.hstack([fractions, exponents])))
        if len(seen) > most:
            return False
    return True


def _solve_wide(X: Array, y: Array) -> Exact:
    """β = Xᵀt, so the system has only as many unknowns as X has independent rows."""
    (Z, x_power), (z, y_power) = from_floats(X), from_floats(y)
    whole = np.column_stack([Z, z])
    exponents = np.append(np.full(X.shape[1], x_power), y_power)
    data = IntegerData(exponents=exponents, factors=(whole.T, whole), squares=(whole * whole).sum(0))
    if not Z.any():
        return _of_zero_matrix(data)
    K = product(Z, Z.T)
    rows = range_of(K, partial(_has_few_distinct_rows, X.T)).pivots
    if len(rows) == len(K):  # every equation can be met
        G, c, total = K, z, None
    else:
        G, c, total = product(K[rows], K[:, rows]), K[rows] @ z, int(z @ z)
    equations = NormalEquations(G=G, c=c, basis=Z[rows].T, powers=data.powers, total=total, y_power=y_power)
    coef, rss = solve_rounded(equations, whiten(G))
    return Exact(coef=coef, rank=len(rows), data=data, rss_ratio=rss)


def _of_zero_matrix(data: IntegerData) -> Exact:
    cols = len(data.squares) - 1
    each_alone = [[j] for j in range(cols)]
    return Exact(coef=np.zeros(cols), rank=0, data=data, rss_ratio=Ratio(data.squares[-1], 1), groups=each_alone)
