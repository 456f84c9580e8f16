"""Seeded linear problems with a feature beyond X and y. Each returns the keywords that pose it too."""

from typing import Annotated, Any

import numpy as np
from numpy.random import Generator

from ..core import Array, Feature
from ..core.options import Count, NonNegative, Range

Posed = tuple[Array, Array, Array, dict[str, Any]]


def uneven_weights(
    rng: Generator,
    *,
    rows: Count = 200,
    cols: Count = 6,
    spread: Annotated[float, Range(1, 1e300)] = 1e28,
    noise: NonNegative = 0.1,
) -> Posed:
    """A few rows weigh `spread` times the rest, as constraints do. Defeats `solve`, `qr` and `lstsq`."""
    X, planted, weights = rng.standard_normal((rows, cols)), rng.standard_normal(cols), np.ones(rows)
    weights[rng.choice(rows, min(rows, max(cols // 2, 1)), replace=False)] = spread
    return X, X @ planted + noise * rng.standard_normal(rows) / np.sqrt(weights), planted, {"weights": weights}


FEATURED: dict[Any, Feature] = {uneven_weights: Feature.WEIGHTS}
