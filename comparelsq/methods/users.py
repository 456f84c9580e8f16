"""A function of the user's as a method: (X, y) → coefficients, or (residual, start) → parameters.

It supports the features that its signature names.
"""

import inspect
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pkgutil import resolve_name
from typing import Any

import numpy as np

from ..core import AnyProblem, Assumes, Family, Feature, InputError, Isolation, Method, Problem, Theory

Function = Callable[..., Any]
NAMED = {"weights": Feature.WEIGHTS, "ridge": Feature.RIDGE, "bounds": Feature.BOUNDS}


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

    @cached_property
    def parameters(self) -> Mapping[str, inspect.Parameter]:
        function = self.function
        try:
            return dict(inspect.signature(function).parameters)
        except (TypeError, ValueError):  # compiled code may have no signature
            return {}

    @property
    def supports(self) -> frozenset[Feature]:
        kind = Feature.NONLINEAR if list(self.parameters)[:2] == ["residual", "start"] else Feature.LINEAR
        # A signature cannot tell whether X may be sparse, so that is tried.
        kinds = {kind, Feature.SPARSE} if kind is Feature.LINEAR else {kind}
        return frozenset({*kinds, *(feature for name, feature in NAMED.items() if name in self.parameters)})

    def __call__(self, problem: AnyProblem) -> Callable[[], Any]:
        """Prepare: the call with its arguments."""
        rows, cols = problem.shape
        given = {"weights": problem.weights, "ridge": getattr(problem, "ridge", 0) or None, "bounds": problem.bounds}
        # A feature that the problem lacks is passed in its neutral form, unless the function's default is None.
        neutral = {"weights": np.ones(rows), "ridge": 0.0, "bounds": (np.full(cols, -np.inf), np.full(cols, np.inf))}
        named: dict[str, Any] = {
            name: neutral[name] if given[name] is None else given[name]
            for name in NAMED.keys() & self.parameters.keys()
            if given[name] is not None or self.parameters[name].default is not None
        }
        if isinstance(problem, Problem):
            return partial(self.function, problem.X, problem.y, **named)
        if "jacobian" in self.parameters:
            problem.model.compile(order=1)
            named["jacobian"] = lambda b: problem.jacobian(np.asarray(b, float))
        return lambda: self.function(lambda b: problem.residual(np.asarray(b, float)), problem.initial(), **named)


def _run(call: Callable[[], Any]) -> Any:
    """JAX and Dask return before they have done the work; asking for the numbers makes them do it."""
    if isinstance(answer := call(), list | tuple) or hasattr(answer, "__array__"):
        with suppress(ValueError):  # a ragged answer, which the trial's message will describe
            return np.asanyarray(answer)
    return answer


def user_method(name: str, source: Function | str) -> Method:
    """Nothing is known of its theory, so it is held to that of Householder QR.

    One that is given by name supports only plain problems until `declared` has seen it.
    """
    method = Method(
        name, _run, Family.USER, Theory.STABLE,
        prepare=UserSolver(source), isolation=Isolation.OWN_WORKER, assumes=Assumes.FULL_RANK, single="",
    )  # fmt: skip
    return declared(method) if callable(source) else method


def declared(method: Method) -> Method:
    """With the features that a user's function names. This imports it."""
    return replace(method, supports=method.prepare.supports) if isinstance(method.prepare, UserSolver) else method
