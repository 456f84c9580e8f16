"""From a file's name, or a generator's, to problems."""

from pathlib import Path
from typing import Any

from ..core import AnyProblem, InputError
from ..problems.named import NAMES, generate
from .matrices import MATRIX_SUFFIXES, read_matrices
from .nist import read_nist
from .reading import Reading
from .unpacking import unpacked


def read(path: str | Path, **options: Any) -> AnyProblem:
    """The problem in a table, a matrix file or a NIST file (from its first start). See `Reading`."""
    return _read_file(Path(path), Reading(**options))[0]


def read_source(source: str, reading: Reading) -> list[AnyProblem]:
    """A SOURCE of the command line: a file, or a generator with its options."""
    name = source.partition(":")[0]
    if name in NAMES and not Path(name).is_file():
        reading.refuse_all_but("a generator")
        return [generate(source)]
    if source == "-" or Path(name).suffix or "/" in name or Path(source).exists():
        return _read_file(Path(source), reading)
    return [generate(source)]


def _read_file(given: Path, reading: Reading) -> list[AnyProblem]:
    name = "stdin" if str(given) == "-" else given.name
    with unpacked(given) as path:
        with path.open("rb") as file:
            opening = file.read(200)
        if not opening:
            raise InputError(f"{name} is empty")
        if b"NIST/ITL" in opening:
            reading.refuse_all_but("a NIST file")
            return read_nist(path)
        if path.suffix.lower() in MATRIX_SUFFIXES:
            reading.refuse_all_but("a matrix, which is used as it is", "rhs", "intercept")
            return [read_matrices(path, name, reading.rhs)]
        from .regression import table_problem  # pyarrow is slow to load

        return [table_problem(path, name, reading)]
