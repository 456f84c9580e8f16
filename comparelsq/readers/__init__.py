"""From files to problems."""

from .reading import Reading
from .sources import read, read_source

__all__ = ["Reading", "read", "read_source"]
