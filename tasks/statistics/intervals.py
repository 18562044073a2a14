"""95% intervals. A fraction's noisy sums have the shape (2, cells): its numerator, and the rest."""

import math
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats

_Z95 = 1.959964
_MOST_FREEDOM = 1e7  # beyond which t changes by less than a millionth
_NODES, _STEPS = 16, 10


def student(freedom: NDArray[Any]) -> Floats:
    """Student's t for these degrees of freedom. Importing scipy for it would slow every mean.

    With t = sqrt(n) tan(a), the angle has a density in cos(a)^(n - 1). Newton's method finds where
    its integral, by Gauss's rule, reaches 47.5%.
    """
    n, at = np.unique_inverse(np.clip(freedom, 1, _MOST_FREEDOM))
    scale = np.exp([math.lgamma((each + 1) / 2) - math.lgamma(each / 2) for each in n.tolist()])
    wanted, angles = 0.475 * math.sqrt(math.pi) / scale, np.arctan(_Z95 / np.sqrt(n))
    nodes, weights = _gauss_rule()
    for _ in range(_STEPS):
        area = angles / 2 * (weights @ np.cos(np.outer(nodes + 1, angles / 2)) ** (n - 1))
        angles = angles + (wanted - area) / np.cos(angles) ** (n - 1)
    return np.asarray((np.sqrt(n) * np.tan(angles)).round(8)[at])


@cache
def _gauss_rule() -> tuple[Floats, Floats]:
    return np.polynomial.legendre.leggauss(_NODES)


def wilson(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    """Wilson's 95% score interval, for sampling."""
    pull = _Z95**2 / count
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    centre = (share + pull / 2) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def upper_side(sums: Floats) -> Floats:
    """The numerator, kept to what a fraction from 0 to 1 allows."""
    return np.asarray(np.clip(sums[0], 0, sums.sum(axis=0)))


def fieller(sums: Floats, reach: float) -> tuple[Floats, Floats]:
    """Fieller's interval, for noise: each f with |upper - f count| <= reach * hypot(f, 1 - f)."""
    upper, count = sums[0], sums.sum(axis=0)
    square, linear = count**2 - 2 * reach**2, upper * count - reach**2
    bounded = square > 0
    square = np.where(bounded, square, 1)
    root = np.sqrt(np.maximum(linear**2 - square * (upper**2 - reach**2), 0))
    least, most = np.clip([(linear - root) / square, (linear + root) / square], 0, 1)
    return np.where(bounded, least, 0), np.where(bounded, most, 1)
