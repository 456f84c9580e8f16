"""The options that say how to read a file."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

from ..core import InputError


@dataclass(frozen=True)
class Reading:
    """How to read a file; docs/data.md explains each option."""

    target: str | None = None
    intercept: bool = True
    formula: str | None = None
    model: str | None = None
    start: Mapping[str, Any] | None = None
    rhs: str | Path | None = None
    sheet: str | None = None
    header: int | None = None
    delimiter: str | None = None
    decimal: str | None = None
    encoding: str | None = None

    def refuse_all_but(self, kind: str, *allowed: str) -> None:
        for field in fields(self):
            if field.name not in allowed and getattr(self, field.name) != field.default:
                raise InputError(f"the option `{field.name}` does not apply to {kind}")
