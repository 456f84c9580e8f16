"""The answer that methods are scored against, and what is known of the problem."""

from ..core import AnyProblem, Feature, Problem
from ..core.sparse import is_small
from .linear import LinearReference
from .nonlinear import NonlinearReference
from .nonlinear_bounded import BoundedReference
from .protocol import Reference, Score
from .result import Result
from .routes import UnprovenWarning, exact
from .solution import Exact
from .sparse import SparseReference

__all__ = ["Exact", "Reference", "Result", "Score", "UnprovenWarning", "exact", "linear_reference", "reference_for"]


def reference_for(problem: AnyProblem) -> Reference:
    if isinstance(problem, Problem):
        return linear_reference(problem)
    return BoundedReference.search(problem, problem.bounds) if problem.bounds else NonlinearReference.search(problem)


def linear_reference(problem: Problem, brief: bool = False) -> LinearReference | SparseReference:
    """A small sparse problem is told most about through its dense copy."""
    if Feature.SPARSE in problem.features and (problem.absorbed or not is_small(*problem.shape)):
        return SparseReference(problem)
    return LinearReference(problem, brief)
