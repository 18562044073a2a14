"""Where a noisy histogram truly holds rows.

Each bin scores its count less a *level*, so empty bins lose on average. A *stretch* is a run of
bins whose total score beats a penalty that noise alone would seldom reach. With a level of 4 and a
penalty of 20:

    counts    1  -3   9  14   2  12  11   0  -2   8   1
    scores   -3  -7   5  10  -2   8   7  -4  -6   4  -3
    found     .   .   x   x   x   x   x   .   .   .   .

The best set of stretches comes from the Viterbi algorithm. Lower levels, whose penalties are
higher, then find long thin tails among the bins that remain. All arrays have the shape (bins,).

The result decides the next exchange, so it must be the same on every processor. Sums and products
of floats are; logarithms and exponentials are not, and are rounded.
"""

import math
from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.privacy.differential.noise import Noise

_FALSE_ALARMS = 0.002  # bounds the chance that one level finds a stretch in noise alone
_LEVELS = (2, 0.5, 0.125)  # in standard deviations


def deviation_of(noise: Noise) -> float:
    """Never so small that a level or a penalty vanishes."""
    return max(_rounded(noise.deviation), 0.1)


def occupied(counts: Ints, noise: Noise, levels: Sequence[float] = ()) -> Bools:
    """By bin, whether it lies in a stretch at one of the levels, which are in rows."""
    found = np.zeros(len(counts), bool)
    for level in levels or [each * deviation_of(noise) for each in _LEVELS]:
        scores = np.where(found, 0, counts - level)
        found |= _best_stretches(scores, _penalty(noise, level, len(counts)))
    return found


def cleared(counts: Ints, noise: Noise, levels: Sequence[float] = ()) -> Ints:
    """The counts of occupied bins. A negative one is taken off those that follow it."""
    totals = np.cumsum(np.append(0, counts * occupied(counts, noise, levels)))
    return np.diff(np.maximum.accumulate(totals))


def _penalty(noise: Noise, level: float, bins: int) -> float:
    """By Lundberg's inequality, a walk down that drift climbs h with chance under exp(-rate h)."""
    scale = float(noise.scale)
    rates = np.arange(1, 1000) / 1000  # over the scale
    log_moments = np.round(-noise.shape * np.log1p(-(rates**2)), 9)
    rate = rates[log_moments <= rates * level / scale].max(initial=rates[0]) / scale
    return max(_rounded(math.log(bins / _FALSE_ALARMS) / rate), 0.5)


def _best_stretches(scores: Floats, penalty: float) -> Bools:
    """`lead` is how far the best path that ends inside a stretch is ahead of the best outside."""
    leads, lead = [], -penalty
    for score in scores.tolist():
        lead = min(max(lead, -penalty), 0) + score
        leads.append(lead)
    inside, found = False, np.zeros(len(scores), bool)
    for at in reversed(range(len(scores))):
        inside = found[at] = leads[at] > (-penalty if inside else 0)
    return found


def _rounded(number: float) -> float:
    return float(f"{number:.3g}")
