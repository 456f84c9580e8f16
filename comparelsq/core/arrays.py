"""Turn what users pass into real arrays, or say why it cannot be done."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy as np
import scipy  # its submodules load on first use
from numpy.typing import NDArray

from .sparse import as_csr, dense, is_sparse

Array = NDArray[Any]

U = 2.0**-53  # the unit roundoff of float64
GOLDEN = 0.6180339887498949  # its multiples follow no period that data may have
COPIES_NEEDED = 8  # of the matrix: ours, the worker's, and a library's workspace
BYTES_PER_GRAM_ENTRY = 300  # the exact Gram matrix and its transforms, as Python integers


class InputError(ValueError):
    """The input cannot be used; the message names the cause."""


def is_dask(data: Any) -> bool:
    return type(data) is not np.ndarray and type(data).__module__.startswith("dask.array")


def as_real(data: Any, name: str) -> Array:
    """A real numeric array that shares the data's memory where it can."""
    if type(data) is not np.ndarray and not is_dask(data):
        data = _as_ndarray(data, name)
    kind = data.dtype.kind
    if kind in "fiub":
        return data
    if kind == "c":
        raise InputError(f"{name} holds complex numbers; only real least squares is supported")
    if kind != "O":
        raise InputError(f"{name} holds text or dates ({data.dtype}), not numbers")
    try:
        return data.astype(np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} holds something that is not a real number: {error}") from None


def _as_ndarray(data: Any, name: str) -> Array:
    if hasattr(data, "toarray"):
        require_memory(data.shape[0], data.shape[-1])
        return data.toarray()
    if hasattr(data, "iloc"):
        dtypes = dict(data.dtypes) if data.ndim == 2 else {data.name: data.dtype}
        for column, dtype in dtypes.items():
            if dtype.kind not in "fiubc":
                where = "" if column is None else f" in column {column!r}"
                raise InputError(f"{name} holds {dtype} values{where}, not numbers")
        if len(set(dtypes.values())) > 1 and all(dtype.kind != "c" for dtype in dtypes.values()):
            return data.to_numpy(dtype=np.float64, na_value=np.nan)
    if isinstance(data, np.ma.MaskedArray) and np.ma.is_masked(data):
        raise InputError(f"{name} has masked cells; drop or fill them first")
    try:
        return np.asarray(data)
    except ValueError:
        raise InputError(f"{name} is not rectangular: its rows differ in length") from None


def as_system(X: Any, y: Any) -> tuple[Array, Array]:
    """X as a matrix and y as a vector or matrix with as many rows."""
    given = {"X": X, "y": y}
    X, y = _as_matrix(X), as_real(y, "y")
    if X.ndim == 1:
        X = X[:, None]
    if X.ndim != 2:
        raise InputError(f"X must be a matrix, but has shape {X.shape}")
    if y.ndim not in (1, 2):
        raise InputError(f"y must be a vector, but has shape {y.shape}")
    if X.shape[0] != y.shape[0]:
        if np.isnan(X.shape[0] + y.shape[0]):
            raise InputError("the Dask chunk sizes are unknown: call .compute_chunk_sizes() first")
        raise InputError(f"mismatched shapes: X has {X.shape[0]} rows but y has {y.shape[0]}")
    if 0 in X.shape or y.size == 0:
        raise InputError(f"the data have no {'rows' if X.shape[0] == 0 else 'columns'}")
    require_same_index(given)
    return X, y


def _as_matrix(X: Any) -> Array:
    if hasattr(X, "iloc") and X.ndim == 2 and any(getattr(dtype, "fill_value", 1) == 0 for dtype in X.dtypes):
        columns = (scipy.sparse.csc_array(as_real(column, "X")[:, None]) for _, column in X.items())
        X = scipy.sparse.hstack(list(columns))  # as pandas.get_dummies(sparse=True) gives
    if not (is_sparse(X) and X.ndim == 2):
        return as_real(X, "X")
    as_real(np.zeros(0, X.dtype), "X")
    require_memory(max(X.shape), 1)
    return as_csr(X)


def require_same_index(given: dict[str, Any]) -> None:
    """Rows are paired by position, which is a mistake if pandas knows them by different labels."""
    labelled = [(name, data.index) for name, data in given.items() if hasattr(data, "iloc")]
    for (name, index), (other_name, other) in pairwise(labelled):
        if not index.equals(other):
            raise InputError(
                f"{name} and {other_name} have different indexes, so their rows may not match: "
                "align them with .loc or .reindex, or pass .to_numpy() to pair rows by position"
            )


def as_vector(y: Array) -> Array:
    if y.ndim == 2 and y.shape[1] != 1:
        raise InputError(f"y must be a single column, but has shape {y.shape}")
    return y[:, 0] if y.ndim == 2 else y


def column_names(names: Any, count: int) -> tuple[str, ...]:
    """A table's own names, or x0, x1, ..."""
    return tuple(map(str, names[:count])) if names is not None else tuple(f"x{j}" for j in range(count))


def free_memory() -> int:
    import psutil  # `fit` seldom needs it

    return psutil.virtual_memory().available


def require_memory(rows: int, cols: int) -> None:
    """Refuse a problem that cannot fit, before anything of its size is allocated."""
    matrix = 8 * int(rows) * int(cols)
    needed = COPIES_NEEDED * matrix + BYTES_PER_GRAM_ENTRY * int(min(rows, cols)) * int(cols)
    if needed > (limit := free_memory()):
        raise InputError(
            f"a {rows:,} × {cols:,} problem is too large: the dense matrix takes {matrix / 1e9:,.1f} GB and "
            f"working on it {needed / 1e9:,.1f} GB, but the limit is the {limit / 1e9:.1f} GB of free memory"
        )


def unit_roundoff(dtype: Any) -> float:
    return float(np.finfo(dtype).eps) / 2


def norm(vector: Array) -> float:
    """The 2-norm, safe from overflow and underflow in the squares."""
    return scipy.linalg.blas.dnrm2(vector)


def column_norms(matrix: Array) -> Array:
    """The diagonal of D: each column's 2-norm, or 1 for a zero column."""
    if is_sparse(matrix):
        return _sparse_norms(matrix)
    norms = np.sqrt(np.einsum("ij,ij->j", matrix, matrix, dtype=np.float64))
    for j in np.flatnonzero(~((norms > 1e-140) & (norms < 1e140))):
        norms[j] = norm(matrix[:, j]) or 1
    return norms


def _sparse_norms(X: Any) -> Array:
    largest = _largest(X)
    units = np.where(largest, largest, 1)
    return units * np.sqrt(np.maximum(np.bincount(X.indices, (X.data / units[X.indices]) ** 2, X.shape[1]), 1))


def largest_entries(X: Array, y: Array) -> Array:
    """The largest magnitude in each column of [X y]."""
    return np.append(_largest(X), _largest(y))


def _largest(X: Any) -> Array:
    if is_sparse(X):
        np.maximum.at(largest := np.zeros(X.shape[1]), X.indices, np.abs(X.data, dtype=np.float64))
        return largest
    X = X.reshape(len(X), -1)
    fold = max(1, min(len(X), 2048) // X.shape[1]) if X.flags.c_contiguous else 1  # numpy reduces short rows slowly
    whole = len(X) - len(X) % fold
    parts = X[:whole].reshape(-1, fold * X.shape[1]), X[whole:]
    ends = [end(part, 0, initial=0).reshape(-1, X.shape[1]) for part in parts for end in (np.max, np.min)]
    return np.abs(np.vstack(ends, dtype=np.float64)).max(0)


def constant_column(X: Array) -> int | None:
    """The first column that is a non-zero constant: the intercept."""
    return next(constant_columns(X), None)


def constant_columns(X: Array) -> Iterator[int]:
    first, last = dense(X[[0, -1]]) if is_sparse(X) else (np.asarray(X[0]), np.asarray(X[-1]))
    candidates = np.flatnonzero((first == last) & (first != 0))
    return (int(j) for j in candidates if (column_of(X, int(j)) == first[j]).all())


def column_of(X: Any, j: int) -> Array:
    return X[:, j : j + 1].toarray()[:, 0] if is_sparse(X) else X[:, j]
