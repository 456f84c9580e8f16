"""Methods that factorise X itself. Libraries are called with their defaults."""

from functools import partial
from typing import Any

import numpy as np
import scipy

from ..core import Array, NotApplicable, Problem, Remedy, Solution
from ..core.arrays import constant_column


def qr(problem: Problem) -> Array:
    """Householder QR, then Rb = Qᵀy (LAPACK's gels).

    2mn² − ⅔n³ flops. Backward stable whatever the units; without pivoting, dependent columns defeat it.
    """
    X, y = problem.X, problem.y
    rows, cols = X.shape
    gels, workspace = scipy.linalg.get_lapack_funcs(("gels", "gels_lwork"), (X,))
    padded = y if rows >= cols else np.pad(y, (0, cols - rows))
    _, b, zero_pivot = gels(X, padded, lwork=int(workspace(rows, cols, 1)[0]))
    if zero_pivot:
        raise np.linalg.LinAlgError("R is singular")
    return b[:cols]


def qr_call(problem: Problem) -> str:
    rows, cols = problem.shape
    y = "y" if rows >= cols else f"numpy.pad(y, (0, {cols - rows}))"
    workspace = f", lwork={64 * cols}" if cols > 100 else ""  # the default is too small for the blocked algorithm
    return f"scipy.linalg.lapack.{'s' if problem.X.dtype == np.float32 else 'd'}gels(X, {y}{workspace})[1][:{cols}]"


def lu(problem: Problem) -> Array:
    """Gaussian elimination on a square X itself.

    ⅔n³ flops. The error grows as κu; it fails on a singular X.
    """
    if problem.X.shape[0] != problem.X.shape[1]:
        raise NotApplicable("needs a square system")
    return np.linalg.solve(problem.X, problem.y)


def pinv(problem: Problem) -> Array:
    """b = X⁺y, with the pseudoinverse formed from the SVD.

    About 8mn² flops. Silently drops singular values under 1e-15 of the largest, so units matter.
    """
    return np.linalg.pinv(problem.X) @ problem.y


def lstsq(problem: Problem) -> Solution:
    """numpy's least squares: QR, then the SVD of R (LAPACK's gelsd).

    2mn² + O(n³) flops. Silently drops singular values under max(m, n)·ε of the largest.
    """
    b, _, rank, _ = np.linalg.lstsq(problem.X, problem.y)
    return Solution(b, rank=int(rank))


def gelsd(problem: Problem) -> Solution:
    """scipy's default least squares: the routine behind `lstsq`, with another cut-off.

    2mn² + O(n³) flops. Silently drops singular values under ε of the largest.
    """
    b, _, rank, _ = scipy.linalg.lstsq(problem.X, problem.y)
    return Solution(b, rank=rank)


def gelsy(problem: Problem) -> Solution:
    """QR with column pivoting, and a complete orthogonal factorisation.

    2mn² flops. Truncates at an estimated condition of 1/ε, which can miss an exact dependence.
    """
    b, _, rank, _ = scipy.linalg.lstsq(problem.X, problem.y, lapack_driver="gelsy")
    return Solution(b, rank=rank)


def statsmodels(problem: Problem) -> Array:
    """statsmodels' OLS: the pseudoinverse, and what inference needs.

    About 10mn² flops. Drops singular values under 1e-15 of the largest.
    """
    from statsmodels.regression.linear_model import OLS

    return OLS(problem.y, problem.X).fit().params


def statsmodels_qr(problem: Problem) -> Array:
    """statsmodels' OLS by QR, with Q formed. It computes the pseudoinverse as well, for its robust errors.

    About 12mn² flops. Backward stable, but dependent columns defeat it, and past κ = 1e8 inverting RᵀR can raise.
    """
    from statsmodels.regression.linear_model import OLS

    return OLS(problem.y, problem.X).fit(method="qr").params


def sklearn(problem: Problem) -> Solution:
    """scikit-learn's LinearRegression: centre the columns if there is an intercept, then `gelsd`.

    2mn² + O(n³) flops. Recent versions silently drop singular values under 1e-6 of the largest.
    """
    return _linear_regression(problem)


def _linear_regression(problem: Problem, **settings: Any) -> Solution:
    from sklearn.linear_model import LinearRegression

    X, y = problem.X, problem.y
    if (constant := _intercept(X)) is None:
        model = LinearRegression(fit_intercept=False, **settings).fit(X, y)
        return Solution(model.coef_, rank=model.rank_)
    model = LinearRegression(**settings).fit(np.delete(X, constant, 1), y)
    return Solution(np.insert(model.coef_, constant, model.intercept_ / X[0, constant]), rank=model.rank_ + 1)


def sklearn_call(problem: Problem) -> str:
    if (constant := _intercept(problem.X)) is None:
        return "sklearn.linear_model.LinearRegression(fit_intercept=False).fit(X, y).coef_"
    return f"sklearn.linear_model.LinearRegression().fit(numpy.delete(X, {constant}, axis=1), y)"


def _intercept(X: Array) -> int | None:
    return constant_column(X) if X.shape[1] > 1 else None


# LAPACK's gelsd reads a cut-off of 0 as ε, so "keep every singular value" is spelled 1e-100.
LSTSQ_REMEDY = Remedy("numpy.linalg.lstsq(X, y, rcond=1e-100)", lambda p: np.linalg.lstsq(p.X, p.y, 1e-100)[0])
PINV_REMEDY = Remedy("numpy.linalg.pinv(X, rcond=0)", lambda p: np.linalg.pinv(p.X, rcond=0) @ p.y)
SCIPY_REMEDY = Remedy(
    "scipy.linalg.lstsq(X, y, cond=0, lapack_driver='gelsy')",
    lambda p: scipy.linalg.lstsq(p.X, p.y, cond=0, lapack_driver="gelsy")[0],
)
STATSMODELS_REMEDY = Remedy("OLS(y, X).fit(method='qr')", statsmodels_qr)
SKLEARN_REMEDY = Remedy("LinearRegression(tol=1e-15)", partial(_linear_regression, tol=1e-15))
