"""From what the user wrote or passed to methods."""

import re
from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

from ..core import AnyProblem, Family, Feature, InputError, Method
from ..core.options import parameters, parse_spec, read_options, require_known
from .table import METHODS
from .users import Function, declared, user_method

Choice = str | Method | Function
ALL = "all"
KINDS = frozenset({Feature.LINEAR, Feature.NONLINEAR})


def method(choice: Choice) -> Method:
    """A method from `name`, `name:option=value,...`, `module:function` or a function."""
    if isinstance(choice, Method):
        return choice
    if callable(choice):
        return user_method(getattr(choice, "__name__", type(choice).__name__).strip("<>"), choice)
    if not isinstance(choice, str):
        raise InputError(f"a method is a name or a function (X, y) -> coefficients, not {choice!r}")
    if re.fullmatch(r"[\w.]+:[\w.]+", choice := choice.strip()):
        return user_method(choice, choice)
    name, given = parse_spec(choice)
    require_known(name, METHODS, "method")
    return replace(METHODS[name], options=read_options(name, parameters(METHODS[name].run), given))


def split_methods(text: str) -> list[str]:
    """Split at commas, except those that continue a method's options."""
    return [item for item in re.split(r",(?![^,:]*=)", text) if item.strip()]


def listed(choices: Choice | Iterable[Choice]) -> list[Choice]:
    if isinstance(choices, str):
        return [item.strip() for item in split_methods(choices)]
    return list(choices) if isinstance(choices, Iterable) else [choices]


def choose(choices: Choice | Iterable[Choice]) -> list[Method]:
    """Each method once, under a name of its own."""
    chosen: dict[str, Method] = {}
    for given in (method(one) for choice in listed(choices) for one in (METHODS if choice == ALL else [choice])):
        one, copy = given, 1
        while one.family is Family.USER and (one.name in METHODS or chosen.get(one.name, one) != one):
            copy += 1
            one = replace(given, base_name=f"{given.base_name}_{copy}")
        chosen[one.name] = one
    if not chosen:
        raise InputError("no methods were given")
    return list(chosen.values())


def defaults(features: frozenset[Feature]) -> list[Method]:
    return [one for one in METHODS.values() if one.handles(features)]


def methods_for(problem: AnyProblem, choices: list[Choice] | None) -> list[Method]:
    """By default, every method of its kind for a generated problem, and the everyday ones for the user's own."""
    if choices is not None and ALL not in choices:
        return choose(choices)
    of_its_kind = [
        one
        for one in choose(choices or ALL)
        if one.family is Family.USER or (problem.features & KINDS <= one.supports and one.requires <= problem.features)
    ]
    return (
        of_its_kind if choices or problem.generator else [one for one in of_its_kind if one.is_usual(problem.features)]
    )


def load(chosen: Method) -> str:
    """Import what the method needs, outside its time. Returns why it cannot run, if so."""
    declared(chosen)
    try:
        for name in chosen.imports:
            import_module(name)
    except ImportError as error:
        return f"{error.name} is not installed; {chosen.install or 'it is an optional extra'}"
    return ""
