"""Keep deep calls, such as nested imports, from waiting on the operating system.

CPython keeps frames in blocks of 16 kB. Python 3.11, 3.12 and early 3.13 and 3.14 map and unmap a block at
each call that crosses the end of one, which can happen 28,000 times while statsmodels loads.
"""

from collections.abc import Callable
from typing import Any


def with_room(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


# A frame just over 512 kB gets a block of 1 MB, whose other half holds every call below it.
with_room.__code__ = with_room.__code__.replace(co_stacksize=2**16)
