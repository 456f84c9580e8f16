"""The best known minimum of a nonlinear problem. Nothing proves that it is the global one."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import scipy
from flint import ctx

from ..core import Array, InputError, NonlinearProblem, column_norms, norm
from ..core.arrays import U
from ..core.differences import STEP, curvature_from
from .sensitivity import digits_of, wedin

BITS = 160
STARTS = 48  # scattered about the start, or a quarter as many about a planted or certified point
SEARCH_ROWS = 2000  # the scattered starts see at most this many rows


@dataclass(eq=False)
class Minimum:
    """A minimum, with the facts of the problem linearised there."""

    coef: Array
    residual: Array
    jacobian: Array
    y_norm: float
    strict: bool  # Newton's method converged, with a positive definite Hessian
    precise: bool  # its last steps used ball arithmetic

    @cached_property
    def norms(self) -> Array:
        return column_norms(self.jacobian)

    @cached_property
    def values(self) -> Array:
        return np.linalg.svd(self.jacobian / self.norms, compute_uv=False)

    @property
    def rank(self) -> int:
        return int((self.values > self.values[0] * 1e-15).sum())

    @property
    def rss(self) -> float:
        return norm(self.residual) * norm(self.residual)

    @property
    def scale(self) -> float:
        """‖y‖; a residual function has no y, so its size is judged from the model."""
        return self.y_norm or norm(self.scaled(self.coef)) + norm(self.residual) or 1

    @property
    def condition(self) -> float:
        return float(self.values[0]) / float(self.values[-1]) if self.values[-1] else math.inf

    @property
    def unscaled_condition(self) -> float:
        return float(np.linalg.cond(self.jacobian))

    @property
    def data_digits(self) -> float:
        if not self.strict:
            return 0.0
        residual = norm(self.residual) * (1 if self.precise else STEP**2 / U)  # differences are less accurate
        return digits_of(U * wedin(self.condition, residual, float(self.values[0]) * norm(self.scaled(self.coef))))

    def scaled(self, b: Array) -> Array:
        return self.norms * b

    def beats(self, other: "Minimum") -> bool:
        """Whether its residual is smaller by more than rounding explains."""
        return norm(self.residual) < norm(other.residual) * (1 - 1e-9) - 64 * U * other.scale


@np.errstate(all="ignore")
def best_known(problem: NonlinearProblem) -> Minimum:
    """The best minimum from the certified, planted, given and scattered starts, polished.

    It uses none of the methods under test. Among equal minima, that of the earliest start wins.
    """
    known = [point for point in (problem.certified, problem.planted) if point is not None]
    centre, count = (known[0], STARTS // 4) if known else (problem.initial(), STARTS)
    sample = slice(None, None, -(-problem.observations // SEARCH_ROWS))
    ends = [end for start in _scatter(centre, count) if (end := _descend(problem, start, sample)) is not None]
    leaders = sorted(ends, key=lambda b: norm(problem.residual(b)))[:3]
    best = None
    for start in [centre, *leaders]:
        if (end := _descend(problem, start, slice(None))) is not None and (found := polish(problem, end)):
            same = best and found.strict and not best.strict and not best.beats(found)
            best = found if best is None or same or found.beats(best) else best
    if best is None:
        raise InputError("the model or its derivatives are not finite near the start; try another start")
    return polish(problem, best.coef, precise=True) or best


def _scatter(centre: Array, count: int) -> Iterator[Array]:
    rng = np.random.default_rng(0)
    for k in range(count):
        signs = np.where(rng.random(len(centre)) < 0.15, -1, 1)
        yield np.where(centre, centre, 1) * signs * np.exp(rng.normal(0, 0.3 + 2 * k / count, len(centre)))


def _descend(problem: NonlinearProblem, start: Array, rows: slice) -> Array | None:
    part = problem.rows(rows)
    try:
        end = scipy.optimize.least_squares(
            part.residual, start, part.jacobian, method="lm", x_scale="jac", xtol=1e-14, ftol=1e-14, gtol=1e-14,
            max_nfev=200 if rows.step else 5000,
        )  # fmt: skip
        return end.x if np.isfinite(problem.residual(end.x)).all() else None
    except (ValueError, ArithmeticError):  # the start lies outside the model's domain
        return None


@np.errstate(all="ignore")
def polish(problem: NonlinearProblem, start: Array, precise: bool = False) -> Minimum | None:
    """Newton's method from close by, for as long as its steps shrink."""
    b, last, best = start, math.inf, None
    for _ in range(12):
        try:
            r, J = problem.residual(b), problem.jacobian(b)
            curvature = curvature_from(problem.jacobian, b, r, b)
        except (ValueError, ArithmeticError):
            break
        if not (np.isfinite(r).all() and np.isfinite(J).all()):
            break
        fine = _precise_gradient(problem, b) if precise else None
        r, gradient = fine or (r, J.T @ r)
        here = Minimum(b, r, J, problem.y_norm, False, fine is not None)
        step = _newton_step(J / here.norms, gradient / here.norms, curvature / np.outer(here.norms, here.norms))
        if step is None or not norm(step) < last:
            return best or here
        best, last, b = here, norm(step), b + step / here.norms
        best.strict = last <= 1e-5 * (norm(here.scaled(b)) + norm(r))
        if (b == best.coef).all():
            break
    return best


def _precise_gradient(problem: NonlinearProblem, b: Array) -> tuple[Array, Array] | None:
    residuals, gradient = [], 0
    with ctx.workprec(BITS):
        for first in range(0, problem.observations, SEARCH_ROWS):
            if not (balls := problem.model.rows(slice(first, first + SEARCH_ROWS)).precise(b)):
                return None
            residuals.append(balls[0].astype(float))
            gradient += balls[0] @ balls[1]
    return np.concatenate(residuals), np.array(gradient, float)


def _newton_step(A: Array, gradient: Array, curvature: Array) -> Array | None:
    """−(AᵀA + curvature)⁻¹ gradient without forming AᵀA; None unless that is positive definite."""
    _, values, vectors = np.linalg.svd(A, full_matrices=False)
    W = vectors.T / values
    hessian = np.eye(len(values)) + W.T @ curvature @ W
    if values[-1] <= 1e-15 * values[0] or not np.isfinite(hessian).all() or np.linalg.eigvalsh(hessian)[0] <= 0:
        return None
    return -W @ np.linalg.solve(hessian, W.T @ gradient)
