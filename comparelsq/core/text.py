"""Names and numbers in sentences."""

import re
from collections.abc import Sequence


def listing(names: Sequence[str], most: int = 12) -> str:
    """`a`, `b` and `c`"""
    quoted = [f"`{name}`" for name in names[:most]]
    if len(names) > most:
        quoted.append(f"{len(names) - most} more")
    return f"{', '.join(quoted[:-1])} and {quoted[-1]}" if len(quoted) > 1 else "".join(quoted)


def figures(value: float) -> str:
    """Two significant figures, as in 35 or 1.2e8."""
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{float(f'{value:.2g}'):.3g}")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
