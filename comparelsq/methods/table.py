"""The one method table. The asv suite, the property tests, the command line and the report all read it."""

from collections.abc import Callable
from typing import Any

from ..core import Assumes, Family, Feature, Method, Theory
from . import descent, krylov, levenberg_marquardt, newton, normal, orthogonal, ours, scipy_fits
from .loop import TOLERANCE, compile_hessian, compile_jacobian

LAPACK, SPARSE, OPTIMIZE = ("scipy.linalg",), ("scipy.sparse.linalg",), ("scipy.optimize",)
OLS, SOLVER = ("statsmodels.regression.linear_model",), ("comparelsq.solver",)
NONLINEAR, EITHER = frozenset({Feature.NONLINEAR}), frozenset({Feature.LINEAR, Feature.NONLINEAR})
DOUBLE, MIXED = "float64", "float32 and float64"
# A cut-off of ε, or of 1e-15, lies within the rounding noise of a dependence: such methods assume full rank too.
ANY_RANK, FULL_RANK = Assumes.NOTHING, Assumes.FULL_RANK
F, T = Family, Theory


def _row(run: Callable[..., Any], *fields: Any, **named: Any) -> Method:
    return Method(run.__name__, run, *fields, **named)


# fmt: off
METHODS = {method.name: method for method in (
    _row(normal.solve, F.NORMAL, T.NORMAL, "numpy.linalg.solve(X.T @ X, X.T @ y)", single=MIXED),
    _row(normal.inv, F.NORMAL, T.INVERSE, "numpy.linalg.inv(X.T @ X) @ (X.T @ y)", single=MIXED),
    _row(normal.cholesky, F.NORMAL, T.NORMAL,
         "scipy.linalg.cho_solve(scipy.linalg.cho_factor(X.T @ X), X.T @ y)", LAPACK),
    _row(normal.moments, F.NORMAL, T.INVERSE, single=MIXED),
    _row(normal.closed_form, F.NORMAL, T.INVERSE),
    _row(orthogonal.qr, F.ORTHOGONAL, T.STABLE, orthogonal.qr_call, LAPACK, assumes=FULL_RANK),
    _row(orthogonal.lu, F.ORTHOGONAL, T.STABLE, "numpy.linalg.solve(X, y)", single=DOUBLE),
    _row(orthogonal.statsmodels_qr, F.ORTHOGONAL, T.STABLE,
         "statsmodels.api.OLS(y, X).fit(method='qr').params", OLS, single=MIXED),
    _row(orthogonal.lstsq, F.SVD, T.STABLE, "numpy.linalg.lstsq(X, y)[0]",
         assumes=ANY_RANK, single=DOUBLE, remedy=orthogonal.LSTSQ_REMEDY),
    _row(orthogonal.pinv, F.SVD, T.PSEUDOINVERSE, "numpy.linalg.pinv(X) @ y",
         assumes=FULL_RANK, single=MIXED, cutoff=1e-15, remedy=orthogonal.PINV_REMEDY),
    _row(orthogonal.gelsd, F.SVD, T.STABLE, "scipy.linalg.lstsq(X, y)[0]", LAPACK,
         assumes=FULL_RANK, remedy=orthogonal.SCIPY_REMEDY),
    _row(orthogonal.gelsy, F.SVD, T.STABLE, "scipy.linalg.lstsq(X, y, lapack_driver='gelsy')[0]", LAPACK,
         assumes=FULL_RANK, remedy=orthogonal.SCIPY_REMEDY),
    _row(orthogonal.statsmodels, F.SVD, T.PSEUDOINVERSE, "statsmodels.api.OLS(y, X).fit().params", OLS,
         assumes=FULL_RANK, single=MIXED, cutoff=1e-15, remedy=orthogonal.STATSMODELS_REMEDY),
    _row(orthogonal.sklearn, F.SVD, T.STABLE, orthogonal.sklearn_call, ("sklearn.linear_model",),
         assumes=ANY_RANK, remedy=orthogonal.SKLEARN_REMEDY),
    _row(descent.gd, F.DESCENT, T.ITERATIVE,
         supports=EITHER, prepare=compile_jacobian, assumes=ANY_RANK, tolerance=TOLERANCE),
    _row(descent.nesterov, F.DESCENT, T.ITERATIVE, assumes=ANY_RANK, tolerance=TOLERANCE),
    _row(descent.sgd, F.DESCENT, T.ITERATIVE, assumes=ANY_RANK, tolerance=TOLERANCE),
    _row(descent.lbfgs, F.DESCENT, T.ITERATIVE, "", OPTIMIZE,
         assumes=ANY_RANK, single=MIXED, tolerance=descent.LOSS_TOLERANCE),
    _row(descent.mle, F.DESCENT, T.ITERATIVE, "", OPTIMIZE,
         assumes=ANY_RANK, single=MIXED, tolerance=descent.LOSS_TOLERANCE),
    _row(krylov.cg, F.KRYLOV, T.ITERATIVE,
         "scipy.sparse.linalg.cg((A := scipy.sparse.linalg.aslinearoperator(X)).T @ A, X.T @ y)[0]", SPARSE,
         assumes=ANY_RANK, tolerance=1e-5, remedy=krylov.CG_REMEDY),
    _row(krylov.lsqr, F.KRYLOV, T.ITERATIVE, "scipy.sparse.linalg.lsqr(X, y)[0]", SPARSE,
         assumes=ANY_RANK, single=MIXED, tolerance=1e-6, remedy=krylov.LSQR_REMEDY),
    _row(krylov.lsmr, F.KRYLOV, T.ITERATIVE, "scipy.sparse.linalg.lsmr(X, y)[0]", SPARSE,
         assumes=ANY_RANK, single=MIXED, tolerance=1e-6, remedy=krylov.LSMR_REMEDY),
    _row(krylov.sketch, F.KRYLOV, T.STABLE, "", SPARSE, assumes=ANY_RANK, single=MIXED),
    _row(newton.newton, F.NEWTON, T.ITERATIVE,
         supports=EITHER, prepare=compile_hessian, single=MIXED, tolerance=TOLERANCE),
    _row(newton.gauss_newton, F.NEWTON, T.ITERATIVE,
         supports=EITHER, prepare=compile_jacobian, single=MIXED, tolerance=TOLERANCE),
    _row(levenberg_marquardt.lm, F.TRUST_REGION, T.ITERATIVE, supports=NONLINEAR, prepare=compile_jacobian),
    _row(scipy_fits.curve_fit, F.TRUST_REGION, T.ITERATIVE,
         "scipy.optimize.curve_fit(model, x, y, start)[0]", OPTIMIZE, NONLINEAR, compile_jacobian),
    _row(scipy_fits.scipy_trf, F.TRUST_REGION, T.ITERATIVE,
         "scipy.optimize.least_squares(residual, start).x", OPTIMIZE, NONLINEAR, compile_jacobian),
    _row(scipy_fits.scipy_dogbox, F.TRUST_REGION, T.ITERATIVE,
         "scipy.optimize.least_squares(residual, start, method='dogbox').x", OPTIMIZE, NONLINEAR, compile_jacobian),
    _row(scipy_fits.scipy_lm, F.TRUST_REGION, T.ITERATIVE,
         "scipy.optimize.least_squares(residual, start, method='lm').x", OPTIMIZE, NONLINEAR, compile_jacobian),
    _row(ours.fit, F.OURS, T.STABLE, "comparelsq.fit(X, y).coef", SOLVER, assumes=ANY_RANK, single=DOUBLE),
    _row(ours.exact, F.OURS, T.EXACT, "comparelsq.exact(X, y).coef", SOLVER, assumes=ANY_RANK, single=DOUBLE),
)}
# fmt: on
