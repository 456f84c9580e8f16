"""Go through the rows of [X y] block by block, in memory or on Dask, with one piece of code.

`arrays` have the same rows; any but the first may be None. Blocks are views in the data's own dtype.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .arrays import Array, InputError, is_dask
from .sparse import dense, is_sparse, with_values

T = TypeVar("T")
CACHE_ENTRIES = 2**17
Arrays = tuple[Any, ...]


def cache_rows(cols: int) -> int:
    """Rows in a block that stays in cache, yet is tall enough for BLAS to run at full speed."""
    return max(1024, CACHE_ENTRIES // cols)


def reduce_rows(arrays: Arrays, summarise: Callable[..., T], merge: Callable[[T, T], T], height: int) -> T:
    """Merge the summaries of blocks of at most `height` rows; pairwise, so that rounding errors do not pile up."""
    if any(map(is_dask, arrays)):
        import dask

        of_chunk = dask.delayed(partial(reduce_rows, summarise=summarise, merge=merge, height=height))
        return _pairwise(_chunks(arrays), of_chunk, dask.delayed(merge)).compute()
    if arrays[0].shape[0] <= height:
        return summarise(*arrays)
    starts = range(0, arrays[0].shape[0], height)
    return _pairwise(starts, lambda first: summarise(*take(arrays, slice(first, first + height))), merge)


def add_each(left: tuple[Any, ...], right: tuple[Any, ...]) -> tuple[Any, ...]:
    """The merge for summaries that are several sums."""
    return tuple(a + b for a, b in zip(left, right, strict=True))


def blocks(arrays: Arrays, height: int) -> Iterator[Arrays]:
    """One after another, in this process, and dense."""
    if any(map(is_dask, arrays)):
        import dask

        for chunk in _chunks(arrays):
            yield from blocks(dask.compute(*chunk), height)
    else:
        for first in range(0, arrays[0].shape[0], height):
            yield tuple(map(dense, take(arrays, slice(first, first + height))))


def take(arrays: Arrays, rows: Any) -> Arrays:
    return tuple([None if array is None else array[rows] for array in arrays])


def _pairwise(items: Sequence[Any], leaf: Callable[[Any], T], merge: Callable[[T, T], T]) -> T:
    if len(items) == 1:
        return leaf(items[0])
    half = len(items) // 2
    return merge(_pairwise(items[:half], leaf, merge), _pairwise(items[half:], leaf, merge))


def _chunks(arrays: Arrays) -> list[Arrays]:
    """Dask's delayed chunks of whole rows."""
    import dask.array as da

    heights = next(filter(is_dask, arrays)).chunks[0]
    delayed = tuple(
        None if a is None else da.asarray(a).rechunk((heights, *a.shape[1:])).to_delayed().ravel() for a in arrays
    )
    return [take(delayed, k) for k, height in enumerate(heights) if height]


def first_row(arrays: Arrays, is_bad: Callable[..., Array]) -> int | None:
    """The first row for which `is_bad`, given a block, is true."""

    def search(*block: Array) -> tuple[int, int | None]:
        bad = is_bad(*block)
        return block[0].shape[0], int(bad.argmax()) if bad.any() else None

    def earlier(top: tuple[int, int | None], bottom: tuple[int, int | None]) -> tuple[int, int | None]:
        (above, found), (below, later) = top, bottom
        return above + below, found if found is not None or later is None else above + later

    return reduce_rows(arrays, search, earlier, cache_rows(max(arrays[0].size // arrays[0].shape[0], 1)))[1]


@np.errstate(invalid="ignore")
def require_finite(X: Array, y: Array, terms: Sequence[str], weights: Array | None = None) -> None:
    """Name the first NaN or infinity, in a row that counts."""

    def is_bad(A: Any, b: Array, w: Array | None) -> Array:
        if is_sparse(A):  # a row's sum is finite only if its entries are, once those that are count as 0
            A = np.zeros(len(b)) if np.isfinite(A.data).all() else with_values(A, A.data * 0.0).sum(1)
        if np.isfinite(A).all() and np.isfinite(b).all():
            return np.zeros(1, bool)
        bad = ~np.isfinite(np.column_stack([A, b])).all(1)
        return bad if w is None else bad & (w > 0)

    if (row := first_row((X, y, weights), is_bad)) is not None:
        cells = np.append(np.asarray(dense(X[row : row + 1])), np.asarray(y[row]))
        column = int(np.isfinite(cells).argmin())
        where = f"column {terms[column]!r} of X" if column < X.shape[1] else "y"
        what = "NaN" if np.isnan(cells[column]) else cells[column]
        raise InputError(f"{where} holds {what} in row {row} (counting from 0); every entry must be finite")
