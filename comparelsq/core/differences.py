"""Derivatives by central differences, for models that have none or when asked."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from .arrays import Array

STEP = 2.0**-18  # about u^⅓, which balances truncation against rounding


def central(function: Callable[[Array], Array], b: Array, start: Array, step: float = STEP) -> Array:
    """The Jacobian of `function`. Steps are relative; the start sets the scale for a parameter near 0."""
    sizes = step * np.maximum(np.abs(b), 1e-3 * np.where(start, np.abs(start), 1))
    nudges = np.diag((b + sizes) - b)
    return np.column_stack([(function(b + h) - function(b - h)) / (2 * h.sum()) for h in nudges])


def curvature_from(jacobian: Callable[[Array], Array], b: Array, weights: Array, start: Array) -> Array:
    """Σ weightsᵢ ∇²rᵢ. The step is longer, since the Jacobian may itself be a difference."""
    matrix = central(lambda point: weights @ jacobian(point), b, start, 16 * STEP)
    return (matrix + matrix.T) / 2


@dataclass(frozen=True, eq=False)
class Differenced:
    """A model known only by its residual function."""

    function: Callable[[Array], Array]
    start: Array
    text: str = "a residual function"

    def rows(self, rows: slice) -> "Differenced":
        return Differenced(lambda b: self.residual(b)[rows], self.start, self.text)

    def compile(self, order: int) -> None:
        pass

    def residual(self, b: Array) -> Array:
        return np.asarray(self.function(b.copy()), np.float64).ravel()

    def jacobian(self, b: Array) -> Array:
        return central(self.residual, b, self.start)

    def curvature(self, b: Array, weights: Array) -> Array:
        return curvature_from(self.jacobian, b, weights, self.start)

    def precise(self, b: Array) -> None:
        return None
