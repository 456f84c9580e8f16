"""The 35 problems of Moré, Garbow and Hillstrom (ACM TOMS 7(1), 1981), as plain residual functions."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import arange, cos, exp, r_, sin, sqrt

import comparelsq as cl

FACTORS = 1, 10, 100


class Case(NamedTuple):
    residual: Callable
    start: np.ndarray
    least: float  # the lowest sum of squares, to six figures
    others: tuple[float, ...]  # those of other local minima


CASES = {}


def case(start, least=0.0, others=()):
    def register(residual):
        CASES[residual.__name__] = Case(residual, np.array(start, float), least, others)
        return residual

    return register


def start_of(name, factor):
    """A start of zeros cannot be scaled, so the factor itself takes its place."""
    start = CASES[name].start
    return factor * start if start.any() or factor == 1 else np.full(len(start), float(factor))


def problem(name, factor=1):
    return cl.nonlinear(CASES[name].residual, start=start_of(name, factor), name=f"{name} × {factor}")


def numbers(text):
    return np.array(text.split(), float)


@case([-1.2, 1])
def rosenbrock(x):
    return r_[10 * (x[1] - x[0] ** 2), 1 - x[0]]


@case([0.5, -2], others=(48.9842,))
def freudenstein_roth(x):
    return r_[x[0] - 13 + ((5 - x[1]) * x[1] - 2) * x[1], x[0] - 29 + ((x[1] + 1) * x[1] - 14) * x[1]]


@case([0, 1])
def powell_badly_scaled(x):
    return r_[1e4 * x[0] * x[1] - 1, exp(-x[0]) + exp(-x[1]) - 1.0001]


@case([1, 1])
def brown_badly_scaled(x):
    return r_[x[0] - 1e6, x[1] - 2e-6, x[0] * x[1] - 2]


@case([1, 1])
def beale(x):
    return r_[1.5, 2.25, 2.625] - x[0] * (1 - x[1] ** arange(1, 4))


@case([0.3, 0.4], 124.362)
def jennrich_sampson(x):
    i = arange(1, 11)
    return 2 + 2 * i - exp(i * x[0]) - exp(i * x[1])


@case([-1, 0, 0])
def helical_valley(x):
    turn = np.arctan(x[1] / x[0]) / (2 * np.pi) + (0.5 if x[0] < 0 else 0)
    return r_[10 * (x[2] - 10 * turn), 10 * (np.hypot(x[0], x[1]) - 1), x[2]]


BARD = numbers(".14 .18 .22 .25 .29 .32 .35 .39 .37 .58 .73 .96 1.34 2.10 4.39")


@case([1, 1, 1], 8.21487e-3)
def bard(x):
    u = arange(1, 16)
    return BARD - x[0] - u / ((16 - u) * x[1] + np.minimum(u, 16 - u) * x[2])


BELL = numbers(".0009 .0044 .0175 .0540 .1295 .2420 .3521 .3989 .3521 .2420 .1295 .0540 .0175 .0044 .0009")


@case([0.4, 1, 0], 1.12793e-8)
def gaussian(x):
    return x[0] * exp(-x[1] * ((8 - arange(1, 16)) / 2 - x[2]) ** 2 / 2) - BELL


MEYER = numbers("34780 28610 23650 19630 16370 13720 11540 9744 8261 7030 6005 5147 4427 3820 3307 2872")


@case([0.02, 4000, 250], 87.9458)
def meyer(x):
    return x[0] * exp(x[1] / (45 + 5 * arange(1, 17) + x[2])) - MEYER


@case([5, 2.5, 0.15])
def gulf(x):
    t = arange(1, 11) / 100
    return exp(-(abs(25 + (-50 * np.log(t)) ** (2 / 3) - x[1]) ** x[2]) / x[0]) - t


@case([0, 10, 20])
def box_3d(x):
    t = arange(1, 11) / 10
    return exp(-t * x[0]) - exp(-t * x[1]) - x[2] * (exp(-t) - exp(-10 * t))


@case([3, -1, 0, 1])
def powell_singular(x):
    a, b, c, d = x.reshape(-1, 4).T
    return r_[a + 10 * b, sqrt(5) * (c - d), (b - 2 * c) ** 2, sqrt(10) * (a - d) ** 2]


@case([-3, -1, -3, -1])
def wood(x):
    a, b, c, d = x
    return r_[10 * (b - a**2), 1 - a, sqrt(90) * (d - c**2), 1 - c, sqrt(10) * (b + d - 2), (b - d) / sqrt(10)]


RATES = numbers(".1957 .1947 .1735 .1600 .0844 .0627 .0456 .0342 .0323 .0235 .0246")
DOSES = numbers("4 2 1 .5 .25 .167 .125 .1 .0833 .0714 .0625")


@case([0.25, 0.39, 0.415, 0.39], 3.07505e-4, (4.23675e-4,))
def kowalik_osborne(x):
    return RATES - x[0] * (DOSES**2 + DOSES * x[1]) / (DOSES**2 + DOSES * x[2] + x[3])


@case([25, 5, -5, -1], 85822.2)
def brown_dennis(x):
    t = arange(1, 21) / 5
    return (x[0] + t * x[1] - exp(t)) ** 2 + (x[2] + x[3] * sin(t) - cos(t)) ** 2


OSBORNE_1 = numbers(
    ".844 .908 .932 .936 .925 .908 .881 .850 .818 .784 .751 .718 .685 .658 .628 .603 .580 .558 .538 .522 .506 .490 "
    ".478 .467 .457 .448 .438 .431 .424 .420 .414 .411 .406"
)


@case([0.5, 1.5, -1, 0.01, 0.02], 5.46489e-5)
def osborne_1(x):
    t = 10 * arange(33)
    return OSBORNE_1 - x[0] - x[1] * exp(-t * x[3]) - x[2] * exp(-t * x[4])


@case([1, 2, 1, 1, 1, 1])
def biggs_exp6(x):
    t = arange(1, 14) / 10
    y = exp(-t) - 5 * exp(-10 * t) + 3 * exp(-4 * t)
    return x[2] * exp(-t * x[0]) - x[3] * exp(-t * x[1]) + x[5] * exp(-t * x[4]) - y


OSBORNE_2 = numbers(
    "1.366 1.191 1.112 1.013 .991 .885 .831 .847 .786 .725 .746 .679 .608 .655 .616 .606 .602 .626 .651 .724 .649 "
    ".649 .694 .644 .624 .661 .612 .558 .533 .495 .500 .423 .395 .375 .372 .391 .396 .405 .428 .429 .523 .562 .607 "
    ".653 .672 .708 .633 .668 .645 .632 .591 .559 .597 .625 .739 .710 .729 .720 .636 .581 .428 .292 .162 .098 .054"
)


@case([1.3, 0.65, 0.65, 0.7, 0.6, 3, 5, 7, 2, 4.5, 5.5], 4.01377e-2)
def osborne_2(x):
    t = arange(65) / 10
    return OSBORNE_2 - x[0] * exp(-t * x[4]) - exp(-((t[:, None] - x[8:]) ** 2) * x[5:8]) @ x[1:4]


@case(np.zeros(6), 2.28767e-3)
def watson(x):
    powers = np.vander(arange(1, 30) / 29, len(x), increasing=True)
    slope = powers[:, :-1] @ (arange(1, len(x)) * x[1:])
    return r_[slope - (powers @ x) ** 2 - 1, x[0], x[1] - x[0] ** 2 - 1]


@case([-1.2, 1] * 5)
def extended_rosenbrock(x):
    return r_[10 * (x[1::2] - x[::2] ** 2), 1 - x[::2]]


@case([3, -1, 0, 1] * 2)
def extended_powell(x):
    return powell_singular(x)


@case([1, 2, 3, 4], 2.24997e-5)
def penalty_1(x):
    return r_[sqrt(1e-5) * (x - 1), x @ x - 0.25]


@case([0.5] * 4, 9.37629e-6)
def penalty_2(x):
    grown, goal = exp(x / 10), exp(arange(1, 5) / 10)
    small = r_[grown[1:] + grown[:-1] - goal[1:] - goal[:-1], grown[1:] - exp(-0.1)]
    return r_[x[0] - 0.2, sqrt(1e-5) * small, arange(4, 0, -1) @ x**2 - 1]


TEN = arange(1, 11)
GRID = TEN / 11


@case(1 - TEN / 10)
def variably_dimensioned(x):
    total = TEN @ (x - 1)
    return r_[x - 1, total, total**2]


@case([0.1] * 10, others=(2.79506e-5, 4.21863e-5, 8.78823e-4))
def trigonometric(x):
    return 10 - cos(x).sum() + TEN * (1 - cos(x)) - sin(x)


@case([0.5] * 10, others=(1,))
def brown_almost_linear(x):
    return r_[x[:-1] + x.sum() - 11, x.prod() - 1]


@case(GRID * (GRID - 1))
def boundary_value(x):
    return 2 * x - r_[0, x[:-1]] - r_[x[1:], 0] + (x + GRID + 1) ** 3 / 242


@case(GRID * (GRID - 1))
def integral_equation(x):
    kernel = np.minimum.outer(GRID, GRID) * (1 - np.maximum.outer(GRID, GRID))
    return x + kernel @ (x + GRID + 1) ** 3 / 22


@case([-1] * 10)
def broyden_tridiagonal(x):
    return (3 - 2 * x) * x - r_[0, x[:-1]] - 2 * r_[x[1:], 0] + 1


BAND = np.tri(10, k=1) - np.tri(10, k=-6) - np.eye(10)


@case([-1] * 10)
def broyden_banded(x):
    return x * (2 + 5 * x**2) + 1 - BAND @ (x * (1 + x))


@case([1] * 5, 5)
def linear_full_rank(x):
    return r_[x, np.zeros(5)] - x.sum() / 5 - 1


@case([1] * 5, 15 / 7)
def linear_rank_1(x):
    return TEN * (TEN[:5] @ x) - 1


@case([1] * 5, 62 / 17)
def linear_rank_1_with_zeros(x):
    return r_[0, TEN[:8], 0] * (TEN[1:4] @ x[1:4]) - 1


@case(arange(1, 9) / 9, 3.51687e-3)
def chebyquad(x):
    integrals = [0 if degree % 2 else 1 / (1 - degree**2) for degree in range(1, 9)]
    return np.polynomial.chebyshev.chebvander(2 * x - 1, 8).mean(0)[1:] - integrals
