"""The answer that methods are scored against, and what is known of the problem."""

from ..core import AnyProblem, Problem
from .linear import LinearReference
from .nonlinear import NonlinearReference
from .protocol import Reference, Score
from .solution import Exact
from .solving import exact

__all__ = ["Exact", "Reference", "Score", "exact", "reference_for"]


def reference_for(problem: AnyProblem) -> Reference:
    return LinearReference(problem) if isinstance(problem, Problem) else NonlinearReference.search(problem)
