"""The Cholesky factor of a Gram matrix: by LAPACK if it is dense, and by QDLDL if it is sparse."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import scipy

from .arrays import GOLDEN, Array, norm
from .fill import require_room_for_factor
from .sparse import is_sparse

INVERSE_STEPS = 3


def plus_diagonal(G: Any, values: Array | float) -> Any:
    diagonal = np.broadcast_to(values, G.shape[0])
    return G + (scipy.sparse.diags_array(diagonal, format="csr") if is_sparse(G) else np.diag(diagonal))


class DenseCholesky:
    def __init__(self, G: Array) -> None:
        self.R, failed = scipy.linalg.lapack.dpotrf(G)
        self.is_definite = not failed
        self.entries = len(G) * (len(G) - 1) // 2  # off the diagonal

    def solve(self, vector: Array) -> Array:
        return scipy.linalg.lapack.dpotrs(self.R, vector)[0]


class SparseCholesky:
    """LDLᵀ, in an order of approximately minimum degree. It goes on past a negative pivot."""

    def __init__(self, G: Any) -> None:
        import qdldl

        require_room_for_factor(G)
        self.G = G
        try:
            self.solver = qdldl.Solver(_upper_by_columns(G), upper=True)
        except (RuntimeError, ValueError):  # a pivot is 0, or absent
            self.solver = None

    def __reduce__(self) -> tuple[Any, ...]:
        return SparseCholesky, (self.G,)

    @cached_property
    def _factors(self) -> tuple[int, Array]:
        if self.solver is None:
            return 0, np.zeros(self.G.shape[0])
        L, ordered, order = self.solver.factors()
        pivots = np.empty_like(ordered)
        pivots[order] = ordered
        return L.nnz, pivots

    @property
    def entries(self) -> int:
        return self._factors[0]

    @property
    def pivots(self) -> Array:
        """For each column, its squared distance from those that were eliminated before it."""
        return self._factors[1]

    @property
    def is_definite(self) -> bool:
        return bool(((self.pivots > 0) & (self.pivots < np.inf)).all())

    def solve(self, vector: Array) -> Array:
        return self.solver.solve(vector)


def _upper_by_columns(G: Any) -> Any:
    """G is symmetric, so its rows serve as its columns."""
    size = G.shape[0]
    kept = G.indices <= np.repeat(np.arange(size, dtype=G.indices.dtype), np.diff(G.indptr))
    starts = np.append(0, np.cumsum(kept))[G.indptr]
    return scipy.sparse.csc_array((G.data[kept], G.indices[kept], starts), G.shape)


Cholesky = DenseCholesky | SparseCholesky


def cholesky(G: Any) -> Cholesky:
    return SparseCholesky(G) if is_sparse(G) else DenseCholesky(G)


def least_eigenvalue(solve: Callable[[Array], Array], size: int) -> float:
    """An estimate from above, by inverse iteration. The start follows no pattern that a matrix is likely to have."""
    vector = np.arange(size) ** 2 * GOLDEN % 1 - 0.4
    for _ in range(INVERSE_STEPS):
        vector = solve(vector / norm(vector))
    return 1 / norm(vector)
