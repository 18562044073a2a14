"""Where a column's numbers lie, from pooled histograms and never from a site's own extremes.

A first look counts them by sign and magnitude. Two more, of 512 round bins each, close in.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.discovery.bulk import REACH, Histogram, ask_counts
from tasks.errors import LimitError
from tasks.grid import sql
from tasks.grid.bin_search import bin_index
from tasks.grid.edges import even_edges, round_out, round_step
from tasks.grid.findings import Extent
from tasks.sums.program import Ask, Program

_NEAR_ZERO = 0.1  # a range that starts within this part of its end starts at zero
_OCTAVES, _PER_OCTAVE = 64, 16  # the first look spans magnitudes from 2^-64 to 2^64
_ZOOM_BINS = 512


def find_extent(
    rows: SiteRows, values: str, fewest: int, axis: str, *, log: bool, longitude: bool
) -> Program[Extent]:
    ask = partial(ask_counts, rows, values)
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
        if max(map(abs, positive.core())) == _OCTAVES:
            raise _out_of_reach(axis)
        low, high = positive.within(*positive.fences()).bulk(fewest)
        below, above = positive.beyond(low, high)
        below += int(counts[: side + 1].sum())
        return Extent(_power(low), _power(high), below=below > 0, above=above > 0)

    # Zero often stands for "unknown" or "none", so it has no say in where the core is.
    zeros, counts[side] = int(counts[side]), 0
    enough = counts.sum() >= fewest
    powers = [_power(exponent) for exponent in exponents.tolist()]
    first_look = Histogram(np.array([*(-power for power in reversed(powers)), *powers]), counts)
    if enough and not powers[1] < max(map(abs, first_look.core())) < powers[-1]:
        raise _out_of_reach(axis)
    if enough and longitude and (eastward := across_date_line(first_look, fewest)):
        turned = f"(SELECT {sql.turned('v', 0, 360)} AS v FROM {values})"
        first_look, ask = eastward, partial(ask_counts, rows, turned)
    histogram, step = first_look, 0.0
    for _ in range(2):
        # Even with nothing to look at, or the coordinator could tell from the exchanges.
        histogram, step = yield from _zoom(ask, histogram.fences() if enough else (0, 1), whole)
    if not enough:
        return Extent(0, 1, whole)
    low, high = _bulk_of(histogram, first_look, fewest)
    if zeros >= fewest and low - REACH * (high - low) <= 0 <= high + REACH * (high - low):
        low, high = min(low, 0), max(high, 1 if whole else step)
    low = 0 if 0 < low < _NEAR_ZERO * high else low
    inner = np.concatenate([[-np.inf], histogram.edges[1:-1], [np.inf]])
    below, above = Histogram(inner, histogram.counts).beyond(low, high)
    return Extent(
        low, high, whole, bool(below or zeros * low > 0), bool(above or (zeros and high <= 0))
    )


def _out_of_reach(axis: str) -> LimitError:
    return LimitError(
        f"{axis}: a range is found only for sizes from {2.0**-_OCTAVES:.0e} to "
        f"{2.0**_OCTAVES:.0e}, and many values lie beyond. State its `range`, or list "
        "placeholders under `missing`."
    )


def across_date_line(longitudes: Histogram, fewest: int) -> Histogram | None:
    """The same rows from 0 to 360 degrees, if they lie together on both sides of 180."""
    lower, upper = longitudes.edges[:-1], longitudes.edges[1:]
    east, west = (lower > 0) & (lower < 180), (upper < 0) & (upper > -180)
    edges = np.concatenate([lower[east], [180], upper[west] + 360])
    eastward = Histogram(edges, np.append(longitudes.counts[east], longitudes.counts[west]))
    if 2 * eastward.counts.sum() < longitudes.counts.sum():  # they are not degrees
        return None
    low, high = eastward.within(*eastward.fences()).span(fewest)
    return eastward if low < 180 < high <= low + 180 else None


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
