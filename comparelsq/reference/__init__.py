"""The answer that methods are scored against, and what is known of the problem."""

from ..core import AnyProblem, Problem
from .linear import LinearReference
from .nonlinear import NonlinearReference
from .nonlinear_bounded import BoundedReference
from .protocol import Reference, Score
from .solution import Exact
from .solving import exact

__all__ = ["Exact", "Reference", "Score", "exact", "reference_for"]


def reference_for(problem: AnyProblem) -> Reference:
    if isinstance(problem, Problem):
        return LinearReference(problem)
    return BoundedReference.search(problem, problem.bounds) if problem.bounds else NonlinearReference.search(problem)
