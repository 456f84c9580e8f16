"""What every kind of reference offers. Nothing above this package asks which kind it has."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from ..core import AnyProblem, Array, Cause, Facts


@dataclass(frozen=True, kw_only=True)
class Score:
    """How good an answer is, whoever gave it. docs/scoring.md defines each number."""

    digits: float
    worst_digits: float
    fit_digits: float
    backward_error: float
    certified_digits: float | None
    wrong: bool  # far off, where rounding the data is no excuse
    short: bool  # wrong, or so far under what the data allow that it needs a cause
    outcome: str = ""
    cause: Cause = Cause.NONE  # where the answer itself shows one
    rank_at: Callable[[float], int] | None = None  # the rank that a relative cut-off on singular values leaves


class Reference(Protocol):
    def facts(self) -> Facts: ...

    def score(self, solution: Array) -> Score: ...

    def advice(self) -> list[str]:
        """Changes to the problem that were tried, and helped."""

    def revised(self, solution: Array) -> "Reference":
        """Itself, unless it is only the best known answer and this one is better."""


def facts_of(problem: AnyProblem, **found: Any) -> Facts:
    """What the problem says of itself, beside what its reference found."""
    rows, cols = problem.shape
    return Facts(
        name=problem.name,
        rows=rows,
        cols=cols,
        terms=list(problem.terms),
        dtype=problem.dtype.name,
        generator=problem.generator,
        settings=dict(problem.settings),
        seed=problem.settings.get("seed"),
        certified=None if problem.certified is None else problem.certified.tolist(),
        notes=list(problem.notes),
        **found,
    )
