"""One short function for each method, a file for each family, and the table of them all."""

from .selection import Choice, choose, defaults, listed, load, method, methods_for
from .table import KNOWN, METHODS, RIVALS
from .users import declared

__all__ = [
    "KNOWN",
    "METHODS",
    "RIVALS",
    "Choice",
    "choose",
    "declared",
    "defaults",
    "listed",
    "load",
    "method",
    "methods_for",
]
