"""Methods for nonlinear problems that limit each step to where the linear model holds."""

from typing import Any

import numpy as np
import scipy

from ..core import AnyProblem, Array, Solution, Status, column_norms, norm
from ..core.arrays import U
from ..core.options import Count, Positive
from .loop import Derivatives, diverged, finish, out_of_steps, with_derivatives


@np.errstate(all="ignore")  # a trial point that overflows is rejected like any other bad step
def lm(problem: AnyProblem, *, max_steps: Count = 2000, derivatives: Derivatives = "exact") -> Solution:
    """Levenberg–Marquardt: minimise ‖r + Jp‖ subject to ‖Dp‖ ≤ Δ, and adapt Δ to how well that predicts.

    A poor step is corrected to second order. An SVD of J a step. Runs until the part of r that a step
    could remove is rounding error. It finds a local minimum only, and is linear, not quadratic, at a large residual.
    """
    problem = with_derivatives(problem, derivatives)
    b = problem.initial()
    r, J = problem.residual(b), problem.jacobian(b)
    D, radius, size = np.zeros(len(b)), 0.0, problem.y_norm
    for steps in range(max_steps):
        if not np.isfinite(J).all():
            return diverged(b, ": the Jacobian is not finite", steps)
        norms = column_norms(J)
        D = np.maximum(norms, D)
        radius = radius or max(norm(D * b) / 10, norm(r) / 1e6)
        left, values, right = np.linalg.svd(J / D, full_matrices=False)
        kept = values > 4 * U * values[0]
        left, values, right = left[:, kept], values[kept], right[kept]
        removable = r @ left
        rounding = U * (size + norm(norms * b) + norm(r))
        settled = not kept.any() or norm(removable) <= rounding
        while not settled:
            inverse = _damped_inverse(values, removable, radius)
            z = inverse * removable
            move, change = -(z @ right) / D, values * z
            trial, trial_J = problem.residual(b + move), None
            predicted, gained = change @ (2 * removable - change), (r - trial) @ (r + trial)
            if max(predicted, abs(gained)) < 100 * rounding * norm(r):
                # The loss can no longer tell, but the trapezoid rule on its gradient still can.
                trial_J = problem.jacobian(b + move)
                gained = -(r @ J + trial @ trial_J) @ move
            elif gained < predicted * 3 / 4:
                # What the linear model missed shows how the valley bends; follow it if the bend is slight.
                bend = inverse * (trial @ left - removable + change)
                if norm(bend) < norm(z) / 2:
                    move -= (bend @ right) / D
                    trial = problem.residual(b + move)
                    gained = (r - trial) @ (r + trial)
            if not gained > predicted / 4:
                radius = norm(z) / 4
            elif gained > predicted * 3 / 4:
                radius = max(radius, 2 * norm(z))
            if not norm(norms * move) > rounding:
                settled = norm(removable) ** 2 < 1e4 * rounding * norm(r) + (1e3 * rounding) ** 2
                if not settled:
                    return Solution(b, Status.FAILED, "stalled: no step lowers the loss", steps)
            if gained > 1e-4 * predicted:
                break
        if settled:
            if not (escape := _leave_saddle(problem, b, r, J, rounding)):
                return finish(problem, b, J, steps)
            (move, trial), trial_J, radius = escape, None, 0.0
        b, r = b + move, trial
        J = problem.jacobian(b) if trial_J is None else trial_J
    return out_of_steps(b, max_steps)


def _leave_saddle(problem: AnyProblem, b: Array, r: Array, J: Array, rounding: float) -> tuple[Array, Array] | None:
    """A move that lowers the loss where J is blind, as between two terms with equal starts; and its residual."""
    D = column_norms(J)
    _, values, right = np.linalg.svd(J / D, full_matrices=False)
    blind = right[values < 1e-7 * values[0]] / D
    if not len(blind) or not np.isfinite(hessian := blind @ problem.hessian(b, r, J) @ blind.T).all():
        return None
    move = np.linalg.eigh(hessian)[1][:, 0] @ blind * norm(D * b)
    for _ in range(12):
        move = move / 4
        if norm(trial := problem.residual(b + move)) < norm(r) * (1 - 1e-9) - 100 * rounding:
            return move, trial
    return None


def _damped_inverse(values: Array, removable: Array, radius: float) -> Array:
    """σ/(σ² + λ), with λ ≥ 0 just large enough that the step z stays within 1.1·radius: Newton on 1/‖z‖."""
    damping = 0.0
    for _ in range(30):
        z = values * removable / (values**2 + damping)
        if not (length := norm(z)) > 1.1 * radius:
            break
        damping += (length / radius - 1) / ((z / length) ** 2 @ (1 / (values**2 + damping)))
    return values / (values**2 + damping)


def curve_fit(problem: AnyProblem, *, derivatives: Derivatives = "finite") -> Array:
    """scipy's curve_fit: MINPACK's Levenberg–Marquardt, with forward differences.

    n + 1 evaluations a step. Stops when the loss changes by 1.5e-8, which leaves about 4 to 8 digits.
    """
    jacobian = (lambda _, *b: problem.jacobian(np.array(b))) if derivatives == "exact" else None
    zeros = np.zeros(problem.shape[0])
    return scipy.optimize.curve_fit(
        lambda _, *b: problem.residual(np.array(b)), zeros, zeros, problem.initial(), jac=jacobian
    )[0]


def scipy_trf(problem: AnyProblem, *, tolerance: Positive = 1e-8, derivatives: Derivatives = "finite") -> Solution:
    """scipy's least_squares: a trust region, with forward differences.

    An SVD a step. Its gradient test is absolute, so on data in small units it stops at its start.
    """
    return _least_squares(problem, "trf", tolerance, derivatives)


def scipy_dogbox(problem: AnyProblem, *, tolerance: Positive = 1e-8, derivatives: Derivatives = "finite") -> Solution:
    """scipy's least_squares with dogleg steps in a box.

    A linear least-squares solve a step. Stops early as `scipy_trf` does, and is slow where J is near singular.
    """
    return _least_squares(problem, "dogbox", tolerance, derivatives)


def scipy_lm(problem: AnyProblem, *, tolerance: Positive = 1e-8, derivatives: Derivatives = "finite") -> Solution:
    """scipy's least_squares through MINPACK's Levenberg–Marquardt.

    A pivoted QR a step. Stops when the loss changes by `tolerance`, which leaves about half the digits.
    """
    return _least_squares(problem, "lm", tolerance, derivatives)


def _least_squares(problem: AnyProblem, method: str, tolerance: float, derivatives: Derivatives) -> Solution:
    jacobian: Any = problem.jacobian if derivatives == "exact" else "2-point"
    end = scipy.optimize.least_squares(
        problem.residual, problem.initial(), jacobian, method=method, ftol=tolerance, xtol=tolerance, gtol=tolerance
    )
    steps = end.njev and end.njev - 1
    return Solution(end.x, steps=steps) if end.success else Solution(end.x, Status.MAX_STEPS, end.message, steps)
