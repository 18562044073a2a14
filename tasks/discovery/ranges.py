"""Where a column's values lie, from pooled histograms and never from a site's own extremes.

The core is the middle 80% of the rows. Whatever lies over three core widths beyond it is an
outlier, and the rest is trimmed further only if a thin tail would stretch the axis.
"""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.binning import SiteRows
from tasks.grid.bin_search import bin_index
from tasks.grid.edges import even_edges, round_out, round_step
from tasks.grid.findings import Extent
from tasks.sums.program import Ask, Program

_CORE_TAIL, _THIN_TAIL = 0.1, 0.005
_NEAR_ZERO = 0.1  # a range that starts within this part of its end starts at zero
_REACH = 3  # core widths
_OCTAVES, _PER_OCTAVE = 64, 16  # the first look spans magnitudes from 2^-64 to 2^64
_ZOOM_BINS = 512
_FIRST_DAY, _DAYS = date(1850, 1, 1), 100_000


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
        return low - _REACH * (high - low), high + _REACH * (high - low)

    def within(self, low: float, high: float) -> "Histogram":
        inside = (self.edges[1:] > low) & (self.edges[:-1] < high)
        return Histogram(self.edges, self.counts * inside)

    def bulk(self, fewest: int) -> tuple[float, float]:
        """Ends that have at least `fewest` rows at or beyond them, so they are no one row's."""
        full = self.span(fewest)
        trimmed = self.span(max(fewest, _THIN_TAIL * self.counts.sum()))
        return full if full[1] - full[0] <= 1.5 * (trimmed[1] - trimmed[0]) else trimmed


def _ask(scan: SiteRows, values: str, index: str, length: int) -> Ask:
    """Row counts by `index`; rows whose index is null or out of bounds are left out."""

    def counts() -> Ints:
        query = f"SELECT ({index})::BIGINT AS i, count(*) AS n FROM {values} WHERE isfinite(v)"
        found = scan.query(f"{query} GROUP BY i HAVING i BETWEEN 0 AND {length - 1}")
        return np.bincount(found["i"], found["n"], length).astype(np.int64)

    return Ask(length, counts)


def find_days(scan: SiteRows, values: str, fewest: int) -> Program[tuple[date, date]]:
    day = f"date_diff('day', DATE '{_FIRST_DAY}', v::DATE)"
    histogram = Histogram(np.arange(_DAYS + 1.0), (yield _ask(scan, values, day, _DAYS)))
    if histogram.counts.sum() < fewest:
        return date(1970, 1, 1), date(1970, 1, 1)
    low, high = histogram.fences()
    first, end = histogram.within(low - 366, high + 366).span(fewest)  # a busy day is no core
    return _FIRST_DAY + timedelta(first), _FIRST_DAY + timedelta(end - 1)


def find_extent(scan: SiteRows, values: str, fewest: int, *, log: bool) -> Program[Extent]:
    ask = partial(_ask, scan, values)
    side = 2 * _OCTAVES * _PER_OCTAVE
    magnitude = f"least(greatest(floor(log2(abs(v)) * {_PER_OCTAVE}) + {side // 2}, 0), {side - 1})"
    signed = f"CASE WHEN v = 0 THEN {side} ELSE {side} + sign(v) * ({magnitude} + 1) END"
    by_magnitude = ask(f"({signed}) + {2 * side + 1} * (v != floor(v))::INTEGER", 4 * side + 2)
    # Only whether any value has a fraction is needed, so only their number is pooled.
    pooled = yield Ask(2 * side + 2, lambda: _fold_fractions(by_magnitude.compute()))
    counts, whole = pooled[:-1].copy(), not pooled[-1]
    exponents = np.arange(side + 1) / _PER_OCTAVE - _OCTAVES
    if log:
        if counts[side + 1 :].sum() < fewest:
            return Extent(1, 10)
        positive = Histogram(exponents, counts[side + 1 :])
        low, high = positive.within(*positive.fences()).bulk(fewest)
        return Extent(_power(low), _power(high))

    # Zero often stands for "unknown" or "none", so it has no say in where the core is.
    zeros, counts[side] = int(counts[side]), 0
    enough = counts.sum() >= fewest
    powers = [_power(exponent) for exponent in exponents.tolist()]
    first_look = Histogram(np.array([*(-power for power in reversed(powers)), *powers]), counts)
    histogram, step = first_look, 0.0
    for _ in range(2):
        # Even with nothing to look at, or the coordinator could tell from the exchanges.
        histogram, step = yield from _zoom(ask, histogram.fences() if enough else (0, 1), whole)
    if not enough:
        return Extent(0, 1, whole)
    low, high = _bulk_of(histogram, first_look, fewest)
    if zeros >= fewest and low - _REACH * (high - low) <= 0 <= high + _REACH * (high - low):
        low, high = min(low, 0), max(high, 1 if whole else step)
    return Extent(0 if 0 < low < _NEAR_ZERO * high else low, high, whole)


def _power(exponent: float) -> float:
    return float(f"{2.0**exponent:.6g}")  # rounded, since processors differ in the last digit


def _fold_fractions(counts: Ints) -> Ints:
    whole, fractional = counts.reshape(2, -1)
    return np.append(whole + fractional, fractional.sum())


def _zoom(
    ask: Callable[[str, int], Ask], window: tuple[float, float], whole: bool
) -> Program[tuple[Histogram, float]]:
    """Round bins over a window. What lies beyond it counts in the end bins."""
    finest = max(map(abs, window)) * 1e-12
    step = round_step(max((window[1] - window[0]) / (_ZOOM_BINS - 4), whole, finest))
    low, high = round_out(window[0] - float(step), window[1] + float(step), step)
    edges = even_edges(low, high, round((high - low) / step))
    index = bin_index("v", (-np.inf, *edges[1:-1], np.inf))
    counts = yield ask(f"CASE WHEN v != 0 THEN {index} END", _ZOOM_BINS + 1)
    return Histogram(np.array(edges), counts[: len(edges) - 1]), float(step)


def _bulk_of(zoomed: Histogram, first_look: Histogram, fewest: int) -> tuple[float, float]:
    low, high = zoomed.core()
    if np.count_nonzero(zoomed.within(low, high).counts) > 1:
        inner = zoomed.within(zoomed.edges[1], zoomed.edges[-2])
        return inner.within(*zoomed.fences()).bulk(fewest)
    # Most rows share one value, so the core has no width to measure outliers by.
    rest = Histogram(first_look.edges, first_look.counts - first_look.within(low, high).counts)
    if rest.counts.sum() < fewest:
        return low, high
    rest_low, rest_high = rest.within(*rest.fences()).bulk(fewest)
    return min(low, rest_low), max(high, rest_high)
