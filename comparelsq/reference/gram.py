"""The exact Gram matrix of [X y], from ordinary float64 BLAS.

Each column is cut into slices: integers of magnitude at most 2²¹, on a ladder of powers 2²² apart. A sum
of 2¹¹ products of slices is at most 2⁵³, so BLAS forms it without rounding, in any order.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core import Array
from ..core.arrays import largest_entries
from ..core.rows import reduce_rows
from .integers import symmetric

SLICE_BITS = 22
MAX_BLOCK_ROWS = 2**11
CHUNK_ROWS = 2**18  # a sum of this many products is at most 2⁶⁰, so it fits in int64
DENSE_SLICES = 3  # 66 bits hold most entries whole; later slices are cut only where something is left


@dataclass(frozen=True)
class Gram:
    """Entry (i, j) is integers[i, j] · 2^(exponents[i] + exponents[j])."""

    integers: Array
    exponents: Array

    def at(self, exponents: Array) -> Array:
        """The integers for lower exponents."""
        shifts = self.exponents - exponents
        return self.integers << np.add.outer(shifts, shifts).astype(object) if shifts.any() else self.integers

    def __add__(self, other: "Gram") -> "Gram":
        exponents = np.minimum(self.exponents, other.exponents)
        return Gram(self.at(exponents) + other.at(exponents), exponents)


def exact_gram(X: Array, y: Array) -> Gram:
    """Raises ArithmeticError at a NaN or an infinity."""
    return reduce_rows(X, y, _chunk_gram, Gram.__add__, CHUNK_ROWS)


def _chunk_gram(X: Array, y: Array) -> Gram:
    largest = np.append(largest_entries(X), largest_entries(y))
    if not np.isfinite(largest).all():
        raise ArithmeticError("not finite")
    top = np.maximum(np.frexp(largest)[1].astype(np.int64) - (SLICE_BITS - 1), -1000)
    try:
        with np.errstate(under="raise"):
            sums, depths = _sum_slice_products(X, y, np.ldexp(1.0, -top))
    except FloatingPointError:
        return _split_gram(X, y)
    return _assemble(sums, depths, top)


def _split_gram(X: Array, y: Array) -> Gram:
    """For a column too wide in range to scale: it is its entries above 1 plus those below."""

    def split(A: Array, b: Array) -> Gram:
        block = np.column_stack([A, b]).astype(np.float64)
        large = np.where(np.abs(block) >= 1, block, 0)
        halves = np.hstack([large, block - large])
        gram = _chunk_gram(halves[:, :-1], halves[:, -1])
        exponents = gram.exponents.reshape(2, -1).min(0)
        quadrants = gram.at(np.tile(exponents, 2)).reshape(2, len(exponents), 2, len(exponents))
        return Gram(quadrants.sum(axis=(0, 2)), exponents)

    return reduce_rows(X, y, split, Gram.__add__, 4 * MAX_BLOCK_ROWS)


def _sum_slice_products(X: Array, y: Array, scale: Array) -> tuple[dict[tuple[int, int], Array], Array]:
    """SₐSᵦᵀ for each pair of levels a ≤ b, and the number of levels that each column reaches."""
    size = len(scale)
    height = min(len(X), MAX_BLOCK_ROWS if not 16 < size < 100 else 1024)
    sums: dict[tuple[int, int], Array] = defaultdict(lambda: np.zeros((size, size), np.int64))
    depths = np.ones(size, np.int64)
    buffer = np.empty((DENSE_SLICES + 1, size, height))
    for start in range(0, len(X), height):
        work = buffer[:, :, : len(X) - start]
        work[-1, :-1] = X[start : start + height].T
        work[-1, -1] = y[start : start + height]
        work[-1] *= scale[:, None]
        for a, b, rows, cols, products in _slice_products(work):
            # Plain slices index much faster than lists, and nearly all products are whole.
            where = np.s_[:, :] if products.shape == (size, size) else np.ix_(rows, cols)
            sums[a, b][where] += products.astype(np.int64)
            if a == b:
                reached = cols[products.diagonal() != 0]
                depths[reached] = np.maximum(depths[reached], b + 1)
    return sums, depths


def _slice_products(work: Array) -> Iterator[tuple[int, int, Array, Array, Array]]:
    """Cut the scaled block in work[-1], a column to a row, and multiply each slice by those before it."""
    rest, columns = work[-1], np.arange(work.shape[1])
    slices: list[tuple[Array, Array]] = []
    while True:
        level = len(slices)
        piece = np.rint(rest, out=work[level] if level < DENSE_SLICES else None)
        slices.append((columns, piece))
        for earlier, (earlier_columns, earlier_piece) in enumerate(slices):
            yield earlier, level, earlier_columns, columns, earlier_piece @ piece.T
        if level + 1 >= DENSE_SLICES:
            left = rest != piece
            if not (rows := np.flatnonzero(left.any(0))).size:
                return
            kept = left[:, rows].any(1)
            slices = [(names, part.take(rows, 1)) for names, part in slices]
            rest, piece, columns = rest.take(rows, 1)[kept], slices[-1][1][kept], columns[kept]
        rest -= piece
        rest *= 2.0**SLICE_BITS


def _assemble(sums: dict[tuple[int, int], Array], depths: Array, top: Array) -> Gram:
    """Add up the levels by Horner's rule, in integers no longer than each pair of columns needs."""
    size, depth = len(depths), int(depths.max())
    upper = np.triu_indices(size)
    total = np.zeros(len(upper[0]), object)
    for level in range(2 * depth - 1):
        total <<= SLICE_BITS
        pairs = [(a, level - a) for a in range(max(0, level - depth + 1), level // 2 + 1)]
        terms = [(sums[a, b] if a == b else sums[a, b] + sums[a, b].T)[upper] for a, b in pairs]
        for first in range(0, len(terms), 3):  # three terms of at most 2⁶¹ cannot overflow
            total += np.sum(terms[first : first + 3], axis=0).astype(object)
    spare = SLICE_BITS * (depth - depths)
    total >>= (spare[upper[0]] + spare[upper[1]]).astype(object)
    return Gram(symmetric(total, size), top - SLICE_BITS * (depths - 1))
