"""Where problems come from: generators, real data sets, files and the named suites."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .catalogue import generate
from .sources import read

if TYPE_CHECKING:
    from .model import nonlinear

__all__ = ["generate", "nonlinear", "read"]


def __getattr__(name: str) -> Any:
    if name == "nonlinear":  # sympy is slow to load
        return import_module(".model", __name__).nonlinear
    raise AttributeError(name)
