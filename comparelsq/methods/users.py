"""A function of the user's, (X, y) → coefficients, as a method."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..core import Array, Assumes, Family, InputError, Isolation, Method, Problem, Theory

Function = Callable[[Array, Array], Any]


@dataclass
class UserSolver:
    """The function, or its `module:function` name, which is imported where it is first needed."""

    source: Function | str

    @cached_property
    def function(self) -> Function:
        if callable(self.source):
            return self.source
        try:
            function = resolve_name(self.source)
        except (Exception, SystemExit) as error:
            raise InputError(f"cannot load {self.source}: {type(error).__name__}: {error}") from None
        if not callable(function):
            raise InputError(f"{self.source} is not a function")
        return function

    def __call__(self, problem: Problem) -> Any:
        return _computed(self.function(problem.X, problem.y))


def _computed(answer: Any) -> Any:
    """JAX and Dask return before they have done the work; asking for the numbers makes them do it."""
    if isinstance(answer, list | tuple) or hasattr(answer, "__array__"):
        with suppress(ValueError):  # a ragged answer, which the trial's message will describe
            return np.asanyarray(answer)
    return answer


def user_method(name: str, source: Function | str) -> Method:
    """Nothing is known of its theory, so it is held to that of Householder QR."""
    return Method(
        name, UserSolver(source), Family.USER, Theory.STABLE,
        isolation=Isolation.OWN_WORKER, assumes=Assumes.FULL_RANK, single="",
    )  # fmt: skip
