"""Our own solvers, judged like the rest: they get X and y, never the reference."""

from ..core import Problem, Solution
from ..core.options import Digits


def fit(problem: Problem, *, digits: Digits | None = None) -> Solution:
    """The cheapest safe route: refined Cholesky, plain or preconditioned; or QR, blocked or pivoted.

    mn² flops when well conditioned. As accurate as `qr`; warns and truncates past a scaled κ of 1e15.
    """
    from .. import solver

    result = solver.fit(problem.X, problem.y, digits)
    return Solution(result.coef, rank=result.rank)


def exact(problem: Problem) -> Solution:
    """The correctly rounded solution, from an exact Gram matrix.

    9mn² flops and n² big integers. Fails only if a coefficient overflows.
    """
    from .. import reference

    result = reference.exact(problem.X, problem.y)
    return Solution(result.coef, rank=result.rank)
