"""What a method declares of itself, its three steps, and its answer."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import Enum, StrEnum, auto
from functools import partial
from typing import Any

from .arrays import Array
from .findings import Cause, Status
from .options import format_spec
from .problem import AnyProblem, Feature, Problem


@dataclass
class Solution:
    coef: Any  # None if the method gave up without an answer
    status: Status = Status.OK
    message: str = ""
    steps: int | None = None
    rank: int | None = None
    cause: Cause = Cause.NONE


class NotApplicable(Exception):
    """Raised by a method that is not meant for this problem; the trial is `skipped`."""


class Family(StrEnum):
    NORMAL = "normal equations"
    ORTHOGONAL = "QR and LU"
    SVD = "SVD and rank-revealing"
    DESCENT = "first-order descent"
    KRYLOV = "Krylov and sketching"
    NEWTON = "Newton-type"
    TRUST_REGION = "trust region"
    OURS = "comparelsq"
    USER = "your own"


class Theory(StrEnum):
    """Which error bound a method answers to."""

    EXACT = "exact"
    STABLE = "stable"
    PSEUDOINVERSE = "pseudoinverse"  # as accurate as a stable method, but not backward stable
    NORMAL = "normal"
    INVERSE = "inverse"
    ITERATIVE = "iterative"

    def growth(self, condition: float, wedin: float) -> float:
        """The error for a unit perturbation, given Wedin's κ + κ²ρ. Working with XᵀX makes that κ² + κ²ρ."""
        if self is Theory.EXACT:
            return 0
        if self in (Theory.STABLE, Theory.PSEUDOINVERSE):
            return wedin
        return wedin + condition * (condition - 1)


class Assumes(Enum):
    """What its theory needs of X. Where that fails, a right answer is luck."""

    NOTHING = auto()
    FULL_RANK = auto()  # independent columns or, if X is wide, independent rows
    INDEPENDENT_COLUMNS = auto()


class Isolation(Enum):
    SHARED_WORKER = auto()  # known code, which leaves its input and the process as they were
    OWN_WORKER = auto()  # unknown code: its input is checked afterwards, and it is never called on a toy problem


@dataclass(frozen=True)
class Remedy:
    """A library's own setting for when its default loses digits."""

    setting: str
    run: Callable[..., Array | Solution]


def unchanged(problem: AnyProblem) -> AnyProblem:
    return problem


def as_solution(answer: Any) -> Solution:
    return answer if isinstance(answer, Solution) else Solution(answer)


@dataclass(frozen=True)
class Method:
    """One row of the method table, with the options chosen for it."""

    base_name: str
    run: Callable[..., Any]  # timed, until the answer exists: (what `prepare` gave, **options)
    family: Family
    theory: Theory
    call: str | Callable[[Problem], str] = ""  # the line of Python that a user would write, if a library has one
    imports: tuple[str, ...] = ()
    supports: frozenset[Feature] = frozenset({Feature.LINEAR})
    prepare: Callable[[Any], Any] = unchanged  # untimed: convert, upload, compile
    fetch: Callable[[Any], Solution] = as_solution  # untimed: from what `run` gave
    isolation: Isolation = Isolation.SHARED_WORKER
    assumes: Assumes = Assumes.INDEPENDENT_COLUMNS
    single: str = "float32"  # the precision in which it solves float32 input
    cutoff: float = 0  # relative size under which it drops singular values without reporting a rank
    tolerance: float = 0  # the default of its stopping rule
    remedy: Remedy | None = None
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        return format_spec(self.base_name, self.options)

    @property
    def standard(self) -> bool:
        """Whether a standard library offers it, so that nobody has to write it."""
        return bool(self.call) and self.family is not Family.OURS

    @property
    def stops_at(self) -> float:
        return self.options.get("tolerance") or self.tolerance

    def handles(self, features: frozenset[Feature]) -> bool:
        return features <= self.supports

    def call_for(self, problem: AnyProblem) -> str:
        """Empty where the line would not do what the trial does."""
        if self.options or not self.handles(problem.features):
            return ""
        if isinstance(self.call, str):
            return self.call
        return self.call(problem) if isinstance(problem, Problem) else ""

    def ready(self, problem: AnyProblem) -> Callable[[], Any]:
        """Prepare, and return the call to time. Every way to `run` leads through here, so no feature is ignored."""
        if not self.handles(problem.features):
            raise NotApplicable(f"does not solve {' or '.join(sorted(problem.features - self.supports))}")
        return partial(self.run, self.prepare(problem), **self.options)

    def __call__(self, problem: AnyProblem) -> Solution:
        return self.fetch(self.ready(problem)())
