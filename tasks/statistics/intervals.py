"""Intervals for a fraction. Noisy sums have the shape (2, cells): its numerator, and the rest."""

import numpy as np

from tasks.arrays import Floats

_Z95 = 1.959964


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
