"""Pooled histograms, and where their bulk lies.

The core is the middle 80% of the rows. Whatever lies over three core widths beyond it is an
outlier, and the rest is trimmed further only if a thin tail would stretch the axis.
"""

from dataclasses import dataclass

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.binning import SiteRows
from tasks.sums.program import Ask

_CORE_TAIL, _THIN_TAIL = 0.1, 0.005
REACH = 3  # core widths


@dataclass(frozen=True)
class Histogram:
    edges: Floats
    counts: Ints

    def span(self, tail: float) -> tuple[float, float]:
        """The narrowest run of bins that leaves fewer than `tail` rows on each side."""
        below = np.cumsum(self.counts)
        tail = min(max(tail, 1), (below[-1] + 1) // 2)
        first = np.searchsorted(below, tail)
        last = np.searchsorted(below, below[-1] - tail, side="right")
        return float(self.edges[first]), float(self.edges[last + 1])

    def core(self) -> tuple[float, float]:
        return self.span(_CORE_TAIL * self.counts.sum())

    def fences(self) -> tuple[float, float]:
        low, high = self.core()
        return low - REACH * (high - low), high + REACH * (high - low)

    def within(self, low: float, high: float) -> "Histogram":
        inside = (self.edges[1:] > low) & (self.edges[:-1] < high)
        return Histogram(self.edges, self.counts * inside)

    def beyond(self, low: float, high: float) -> tuple[int, int]:
        """The rows of the bins that reach below `low`, and of those that reach above `high`."""
        below, above = self.counts[self.edges[:-1] < low], self.counts[self.edges[1:] > high]
        return int(below.sum()), int(above.sum())

    def bulk(self, fewest: int) -> tuple[float, float]:
        """Ends that have at least `fewest` rows at or beyond them, so they are no one row's."""
        full = self.span(fewest)
        trimmed = self.span(max(fewest, _THIN_TAIL * self.counts.sum()))
        return full if full[1] - full[0] <= 1.5 * (trimmed[1] - trimmed[0]) else trimmed


def ask_counts(rows: SiteRows, values: str, index: str, length: int) -> Ask:
    """Row counts by `index`; rows whose index is null or out of bounds are left out."""

    def counts() -> Ints:
        query = f"SELECT ({index})::BIGINT AS i, count(*) AS n FROM {values} WHERE isfinite(v)"
        found = rows.query(f"{query} GROUP BY i HAVING i BETWEEN 0 AND {length - 1}")
        return np.bincount(found["i"], found["n"], length).astype(np.int64)

    return Ask(length, counts)
