"""Matrices in .npy, .npz and MatrixMarket files, used as they are."""

import math
import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
import scipy

from ..core import Array, InputError, Problem
from ..core.arrays import as_real, require_memory

MARKET_SUFFIXES = (".mtx", ".mm", ".mtx.gz")
MATRIX_SUFFIXES = (".npy", ".npz", *MARKET_SUFFIXES)


def read_matrices(path: Path, rhs: str | Path | None) -> Problem:
    if path.suffix.lower() == ".npz":
        if rhs:
            raise InputError(f"{path.name} holds both X and y, so it takes no right-hand side")
        X, y = _read(path)
    elif rhs is None:
        raise InputError(f"{path.name} holds only a matrix: give the right-hand side with --rhs FILE")
    else:
        X, y = _read(path)[0], _read(Path(rhs))[-1]
    return Problem(X, y, path.name)


def _read(path: Path) -> list[Array]:
    try:
        if path.name.lower().endswith(MARKET_SUFFIXES):
            require_memory(*scipy.io.mminfo(path)[:2])
            return [as_real(scipy.io.mmread(path, spmatrix=False), path.name)]
        if path.suffix.lower() == ".npy":
            with path.open("rb") as file:
                return [_read_array(file)]
        if path.suffix.lower() != ".npz":
            return [np.loadtxt(path, ndmin=1, encoding="utf-8-sig")]
        with zipfile.ZipFile(path) as archive:
            members = {name.lower(): name for name in archive.namelist()}
            if not {"x.npy", "y.npy"} <= set(members):
                held = ", ".join(Path(name).stem for name in members.values())
                raise InputError(f"{path.name} must hold arrays named X and y, but holds {held}")
            return [_read_array(archive.open(members[name])) for name in ("x.npy", "y.npy")]
    except InputError:
        raise
    except Exception as error:  # each reader has its own kinds, for a damaged file
        raise InputError(f"cannot read {path.name}: {error}") from None


def _read_array(file: IO[bytes]) -> Any:
    """Check the size in the header before reading the data; never unpickle."""
    npy = np.lib.format
    shape = (npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0)(file)[0]
    require_memory(math.prod(shape[:1]), math.prod(shape[1:]))
    file.seek(0)
    return npy.read_array(file, allow_pickle=False)
