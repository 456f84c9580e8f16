"""The few types that every other part speaks in, and the checks on what comes in."""

from .arrays import Array, InputError, column_norms, norm, unit_roundoff
from .bounds import Bounds
from .covariance import Cov
from .findings import Cause, Outcome, Status
from .method import Assumes, Family, Isolation, Method, NotApplicable, Remedy, Solution, Theory
from .problem import AnyProblem, Feature, Model, NonlinearProblem, Problem
from .records import Facts, Trial

__all__ = [
    "AnyProblem", "Array", "Assumes", "Bounds", "Cause", "Cov", "Facts", "Family", "Feature", "InputError",
    "Isolation", "Method", "Model", "NonlinearProblem", "NotApplicable", "Outcome", "Problem", "Remedy", "Solution",
    "Status", "Theory", "Trial", "column_norms", "norm", "unit_roundoff",
]  # fmt: skip
