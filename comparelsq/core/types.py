"""Problems, the methods that solve them, and their answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Protocol

import numpy as np

from .arrays import Array, InputError, as_system, as_vector, column_names
from .records import Status
from .rows import require_finite


class Model(Protocol):
    """A nonlinear model bound to its data. The residual is prediction minus observation."""

    @property
    def text(self) -> str: ...

    def residual(self, b: Array) -> Array: ...

    def jacobian(self, b: Array) -> Array: ...

    def curvature(self, b: Array, weights: Array) -> Array:
        """Σ weightsᵢ ∇²rᵢ: what the Hessian has beyond JᵀJ."""

    def precise(self, b: Array) -> tuple[Array, Array] | None:
        """Residual and Jacobian in ball arithmetic, where the model can give them."""

    def rows(self, rows: slice) -> "Model":
        """The model on some of its data."""


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise ‖Xb − y‖ or, given a model and a start, ‖model.residual(b)‖."""

    X: Array
    y: Array
    name: str = "data"
    terms: tuple[str, ...] = ()
    model: Model | None = None
    start: Array | None = None
    planted: Array | None = None
    certified: Array | None = None
    generator: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        X, y = as_system(self.X, self.y)
        dtype = np.float32 if X.dtype == y.dtype == np.float32 else np.float64
        terms = self.terms or column_names(self.X, X.shape[1])
        X, y = np.asarray(X, dtype), np.asarray(as_vector(y), dtype)
        if self.model is None:
            if len(terms) != X.shape[1]:
                raise InputError(f"{len(terms)} names were given for {X.shape[1]} columns")
            require_finite(X, y, terms)
        for name, value in {"X": X, "y": y, "terms": tuple(terms)}.items():
            object.__setattr__(self, name, value)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.terms)

    def rows(self, rows: slice) -> "Problem":
        return replace(self, X=self.X[rows], y=self.y[rows], model=self.model and self.model.rows(rows))

    def initial(self) -> Array:
        return np.zeros(len(self.terms), self.X.dtype) if self.start is None else self.start.copy()

    def residual(self, b: Array) -> Array:
        return self.model.residual(b) if self.model else self.X @ b - self.y

    def jacobian(self, b: Array) -> Array:
        return self.model.jacobian(b) if self.model else self.X

    def hessian(self, b: Array, r: Array, J: Array) -> Array:
        """Of ½‖r‖², given the residual and Jacobian at b."""
        return J.T @ J + self.model.curvature(b, r) if self.model else J.T @ J


@dataclass
class Solution:
    coef: Array
    status: Status = Status.OK
    message: str = ""
    steps: int | None = None
    rank: int | None = None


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
    """Which error bound a method answers to; `comparelsq.testing` has the formulas."""

    EXACT = "exact"
    STABLE = "stable"
    PSEUDOINVERSE = "pseudoinverse"
    NORMAL = "normal"
    INVERSE = "inverse"
    ITERATIVE = "iterative"


@dataclass(frozen=True)
class Method:
    """One row of the method table, with the options chosen for it."""

    name: str
    solve: Callable[..., Array | Solution]
    family: Family
    theory: Theory
    call: str | Callable[[Problem], str] = ""  # the line of Python that a user would write, if a library has one
    imports: tuple[str, ...] = ()
    linear: bool = True
    nonlinear: bool = False
    single: str = "float32"  # the precision in which it solves float32 input
    cutoff: float = 0  # relative size under which it drops singular values without reporting a rank
    tolerance: float = 0  # the default of its stopping rule
    options: Mapping[str, Any] = field(default_factory=dict)

    @property
    def standard(self) -> bool:
        """Whether a standard library offers it, so that nobody has to write it."""
        return bool(self.call) and self.family is not Family.OURS

    def handles(self, nonlinear: bool) -> bool:
        return self.nonlinear if nonlinear else self.linear

    def call_for(self, problem: Problem) -> str:
        return self.call(problem) if callable(self.call) else self.call

    def __call__(self, problem: Problem) -> Solution:
        if not self.handles(bool(problem.model)):
            raise NotApplicable(f"for {'linear' if self.linear else 'nonlinear'} problems only")
        answer = self.solve(problem, **self.options)
        return answer if isinstance(answer, Solution) else Solution(answer)
