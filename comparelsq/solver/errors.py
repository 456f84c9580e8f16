"""Standard errors from a triangular factor, with no squaring of the condition number."""

import numpy as np

from ..core import Array, Cov
from ..core.arrays import U
from ..core.covariance import Sandwich
from .factors import squares
from .routes import Answer
from .system import System

FULL_LEVERAGE = 1e3  # times the rounding error of a leverage: one that near 1 is 1


def standard_errors(system: System, answer: Answer, cov: Cov, groups: Array | None) -> Array:
    """In the shape of the coefficients, and NaN for those that are not estimable."""
    errors = np.full(answer.coef.shape, np.nan)
    if answer.inverse is None or (system.rows == answer.rank and cov is not Cov.KNOWN):
        return errors
    lengths = np.sqrt(squares(answer.inverse.T))
    if cov is Cov.KNOWN:
        errors.T[:] = lengths
    elif cov is Cov.CLASSICAL:
        errors = np.multiply.outer(lengths, np.sqrt(answer.rss / (system.rows - answer.rank)))
    else:
        errors = _robust(system, answer.coef, answer.inverse, cov, groups).reshape(errors.shape)
    errors[answer.involved] = np.nan
    return errors


def _robust(system: System, coef: Array, W: Array, cov: Cov, groups: Array | None) -> Array:
    (cols, rank), coef, inverse = W.shape, coef.reshape(len(W), -1), W @ W.T
    sandwiches, undefined = [Sandwich(cov, cols, groups) for _ in coef.T], np.zeros(cols, bool)
    for A, b, own_groups in system.blocks_with(groups):
        effects, residuals, spare = inverse @ A.T, b.reshape(len(A), -1) - A @ coef, None
        if cov.needs_leverage:
            spare = 1 - squares(W.T @ A.T)
            if (full := spare < FULL_LEVERAGE * U * rank).any():  # the residual is 0 too, and 0/0 is none
                undefined |= (U * inverse.diagonal() < effects[:, full].T ** 2).any(0)
                spare[full] = np.inf
        for sandwich, residual in zip(sandwiches, residuals.T, strict=True):
            sandwich.add(effects if sandwich is sandwiches[-1] else effects.copy(), residual, spare, own_groups)
    errors = np.sqrt(np.column_stack([sandwich.variances(rank) for sandwich in sandwiches]))
    errors[undefined] = np.nan
    return errors
