"""The two kinds of problem, and the features that a method must support to be given one."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from enum import StrEnum
from typing import Any, Protocol

import numpy as np

from .arrays import Array, InputError, as_system, as_vector, column_names, norm
from .differences import Differenced
from .rows import require_finite


class Feature(StrEnum):
    """Whatever changes the right answer, or the way to it. The values complete "it does not solve …"."""

    LINEAR = "linear problems"
    NONLINEAR = "nonlinear problems"
    WEIGHTS = "weighted problems"
    RIDGE = "ridge problems"
    BOUNDS = "problems with bounds"
    SPARSE = "sparse problems"


@dataclass(frozen=True, eq=False, kw_only=True)
class Origin:
    """Where a problem came from. None of this changes its solution."""

    planted: Array | None = None
    certified: Array | None = None
    generator: str = ""
    settings: Mapping[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def arrays(self) -> dict[str, Array]:
        """Every field that is an array, so that a new one is guarded like the rest."""
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        return {name: value for name, value in values.items() if isinstance(value, np.ndarray)}


@dataclass(frozen=True, eq=False)
class Problem(Origin):
    """A linear problem: minimise ‖Xb − y‖."""

    X: Array
    y: Array
    name: str = "data"
    terms: tuple[str, ...] = ()
    integer_type: str = field(default="", kw_only=True)  # in which the user holds X, if it is whole numbers

    def __post_init__(self) -> None:
        X, y = as_system(self.X, self.y)
        terms = tuple(self.terms or column_names(self.X, X.shape[1]))
        if len(terms) != X.shape[1]:
            raise InputError(f"{len(terms)} names were given for {X.shape[1]} columns")
        integer_type = self.integer_type if X.dtype.kind == "f" else X.dtype.name
        dtype = np.float32 if X.dtype == y.dtype == np.float32 else np.float64
        X, y = np.asarray(X, dtype), np.asarray(as_vector(y), dtype)
        require_finite(X, y, terms)
        for name, value in {"X": X, "y": y, "terms": terms, "integer_type": integer_type}.items():
            object.__setattr__(self, name, value)

    @property
    def features(self) -> frozenset[Feature]:
        return frozenset({Feature.LINEAR})

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.y), len(self.terms)

    @property
    def dtype(self) -> np.dtype:
        return self.X.dtype

    @property
    def y_norm(self) -> float:
        return norm(self.y)

    def rows(self, rows: slice | Array) -> "Problem":
        return replace(self, X=self.X[rows], y=self.y[rows])

    def columns(self, columns: list[int]) -> "Problem":
        terms = tuple(self.terms[j] for j in columns)
        return replace(self, X=self.X[:, columns], terms=terms, planted=None, certified=None)

    def initial(self) -> Array:
        return np.zeros(len(self.terms), self.dtype)

    def residual(self, b: Array) -> Array:
        return self.X @ b - self.y

    def jacobian(self, b: Array) -> Array:
        return self.X

    def hessian(self, b: Array, r: Array, J: Array) -> Array:
        """Of ½‖r‖², given the residual and Jacobian at b."""
        return J.T @ J


class Model(Protocol):
    """A nonlinear model bound to its data. The residual is prediction minus observation."""

    @property
    def text(self) -> str: ...

    def compile(self, order: int) -> None:
        """Do now whatever the first use of derivatives up to this order would."""

    def residual(self, b: Array) -> Array: ...

    def jacobian(self, b: Array) -> Array: ...

    def curvature(self, b: Array, weights: Array) -> Array:
        """Σ weightsᵢ ∇²rᵢ: what the Hessian has beyond JᵀJ."""

    def precise(self, b: Array) -> tuple[Array, Array] | None:
        """Residual and Jacobian in ball arithmetic, where the model can give them."""

    def rows(self, rows: slice) -> "Model":
        """The model on some of its data."""


@dataclass(frozen=True, eq=False)
class NonlinearProblem(Origin):
    """Minimise ‖model.residual(b)‖, from a start."""

    model: Model
    start: Array
    observations: int
    name: str
    terms: tuple[str, ...]
    y: Array | None = None  # a residual function does not show its own

    @property
    def features(self) -> frozenset[Feature]:
        return frozenset({Feature.NONLINEAR})

    @property
    def shape(self) -> tuple[int, int]:
        return self.observations, len(self.terms)

    @property
    def dtype(self) -> np.dtype:
        return np.dtype(np.float64)

    @property
    def y_norm(self) -> float:
        """‖y‖, or 0 where it is not known."""
        return 0.0 if self.y is None else norm(self.y)

    def rows(self, rows: slice) -> "NonlinearProblem":
        y = None if self.y is None else self.y[rows]
        return replace(self, model=self.model.rows(rows), observations=len(range(self.observations)[rows]), y=y)

    def initial(self) -> Array:
        return self.start.copy()

    def residual(self, b: Array) -> Array:
        return self.model.residual(b)

    def jacobian(self, b: Array) -> Array:
        return self.model.jacobian(b)

    def hessian(self, b: Array, r: Array, J: Array) -> Array:
        """Of ½‖r‖², given the residual and Jacobian at b."""
        return J.T @ J + self.model.curvature(b, r)


AnyProblem = Problem | NonlinearProblem


def runs_users_code(problem: AnyProblem) -> bool:
    """Model text is only parsed, but a residual function can do anything."""
    return isinstance(problem, NonlinearProblem) and isinstance(problem.model, Differenced)
