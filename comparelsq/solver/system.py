"""[X y] as the routes see it: float64 blocks of rows, changed on the way if need be, so that X is never copied.

y is a vector or a matrix of right-hand sides.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, TypeVar

import numpy as np

from ..core import Array
from ..core.arrays import is_dask
from ..core.rows import cache_rows, reduce_rows

T = TypeVar("T")
Change = Callable[[Array, Array], tuple[Array, Array]]
GOLDEN = 0.6180339887498949  # its multiples follow no period that data may have


@dataclass(slots=True)
class System:
    X: Array
    y: Array
    cols: int
    changes: tuple[Change, ...] = ()

    @property
    def rows(self) -> int:
        return len(self.X)

    @property
    def in_memory(self) -> bool:
        return not (is_dask(self.X) or is_dask(self.y))

    def changed(self, change: Change, cols: int | None = None) -> "System":
        return System(self.X, self.y, cols or self.cols, (*self.changes, change))

    def columns(self, kept: Array) -> "System":
        return self.changed(lambda A, b: (A[:, kept], b), len(kept))

    def reduce(self, summarise: Callable[[Array, Array], T], merge: Callable[[T, T], T], caches: int = 1) -> T:
        """Over blocks of `caches` times what stays in cache."""
        of_block = partial(_summarise_changed, summarise, self.changes)
        return reduce_rows(self.X, self.y, of_block, merge, caches * cache_rows(self.cols))

    def whole(self) -> tuple[Array, Array]:
        return _apply(self.changes, self.X, self.y)

    def sample(self, count: int) -> tuple[Array, Array]:
        """One row from each of `count` equal stretches."""
        if count >= self.rows:
            return self.whole()
        rows = _spread_out(count, self.rows)
        return _apply(self.changes, self.X[rows], self.y[rows])


@lru_cache(maxsize=8)
def _spread_out(count: int, rows: int) -> Array:
    strata = np.arange(count)
    return ((strata + strata * GOLDEN % 1) * (rows / count)).astype(np.intp)


def _apply(changes: tuple[Change, ...], A: Array, b: Array) -> tuple[Array, Array]:
    A, b = np.asarray(A, np.float64), np.asarray(b, np.float64)
    for change in changes:
        A, b = change(A, b)
    return A, b


def _summarise_changed(summarise: Callable[[Array, Array], T], changes: tuple[Change, ...], A: Array, b: Array) -> T:
    return summarise(*_apply(changes, A, b))


def add_each(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    return tuple(a + b for a, b in zip(left, right, strict=True))
