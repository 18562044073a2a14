"""What the looks at a column of numbers show: its range, or the few numbers that are its labels."""

import math

import numpy as np

from tasks.discovery.bulk import Histogram
from tasks.discovery.label_counts import MAX_NUMBERS
from tasks.discovery.noisy.looks import CloserLook, FirstLook
from tasks.discovery.noisy.stretches import deviation_of, occupied
from tasks.grid.findings import Extent, LabelCounts

_NEAR_ZERO = 0.1  # a range that starts within this part of its end starts at zero
_UNSEEN = 0.005  # where a bin's noise is this part of the rows, it hides the ends of their range
_LABEL_DEVIATIONS = 4
_UNLABELLED = 0.02


def extent_of(look: CloserLook) -> Extent | None:
    """Both ends are open, since noise cannot show that nothing lies beyond them."""
    histogram = look.cleared()
    if not (units := histogram.counts.sum()):
        return None
    # The core has no width to measure outliers by if most rows share a bin, as zeros often do.
    if 2 * histogram.counts.max() < units:
        histogram = histogram.within(*histogram.fences())
    low, high = histogram.bulk(1)
    if deviation_of(look.noise) > _UNSEEN * units:
        margin = max(look.step, (high - low) / 5)
        low, high = max(low - margin, 0) if low >= 0 else low - margin, high + margin
    low = 0 if 0 < low < _NEAR_ZERO * high else low
    return Extent(low, high, look.whole, below=True, above=True)


def log_extent_of(look: FirstLook) -> Extent | None:
    first = int(np.searchsorted(look.histogram.edges, 0))
    edges, counts = look.histogram.edges[first:], look.histogram.counts[first:]
    if not counts.any():
        return None
    by_place = Histogram(np.arange(len(edges), dtype=float), counts)  # even steps of the logarithm
    low, high = by_place.within(*by_place.fences()).bulk(1)
    return Extent(float(edges[int(low)]), float(edges[int(high)]), below=True, above=True)


def few_numbers(look: CloserLook) -> LabelCounts | None:
    """The whole numbers of a bare column, if so few hold nearly all its rows."""
    if not look.whole or not math.isclose(look.step, 1):
        return None
    counts, clear = look.cleared().counts, _LABEL_DEVIATIONS * deviation_of(look.noise)
    # Not from long thin stretches, where some bin's noise would pass for a label.
    own = np.flatnonzero((counts > clear) & occupied(look.counts[1:-1], look.noise, [clear / 2]))
    others = counts.sum() - counts[own].sum() + look.counts[[0, -1]].sum()
    if not 0 < len(own) <= MAX_NUMBERS or others > max(_UNLABELLED * counts.sum(), 2 * clear):
        return None
    return LabelCounts({f"{look.edges[at]:.0f}": int(counts[at]) for at in own}, has_rare=False)
