"""The two noisy histograms of a column: a first look on fixed bins, and a closer one.

For 330,000 delays in minutes:

    first look     by half powers of two, whole numbers apart: they lie from -23 to 362, all whole
    closer look    bins of 1 from -46 to 256, the more the further the rows stand above the noise

A map's first look is by half degrees, and that of times by 128 days. A first look's vector is
(bins of whole numbers, bins of the others, 1 for text), and a unit adds 1 to one of those values.
"""

import math
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.discovery.bulk import Histogram
from tasks.discovery.label_counts import MAX_NUMBERS
from tasks.discovery.noisy.own_values import OwnValues
from tasks.discovery.noisy.stretches import cleared, deviation_of
from tasks.discovery.ranges import across_date_line
from tasks.grid.edges import even_edges, round_out, round_step
from tasks.privacy.differential.noise import Noise
from tasks.privacy.differential.questions import Question, Sought
from tasks.sums.program import Ask, Program

_OCTAVES = 64
_DAY_EDGES: Floats = np.arange(-343, 441, dtype=float) * 128  # from 1849 to 2124
_FEWEST_BINS, _MOST_BINS = 40, 8192
_TEXT_DEVIATIONS = 5  # fewer rows of text than this cannot be told from none
# Whole numbers with this part of their rows in so few bins may be years or codes. To tell them
# apart, their bins may be so many times finer than usual.
_CLUSTERED, _CLUSTERS, _FINER = 0.95, 3, 16
_FRACTIONS = 0.02  # the part of a column of whole numbers that may not be


@dataclass(frozen=True)
class FirstLook:
    histogram: Histogram  # cleared of noise, and empty for a bare column that holds text
    whole: bool
    units: int  # with a value, text included


@dataclass(frozen=True)
class CloserLook:
    edges: Floats
    counts: Ints  # noisy; one more at each end, for what lies beyond the edges
    noise: Noise
    whole: bool

    @property
    def step(self) -> float:
        return float(self.edges[1] - self.edges[0])

    def part_beyond(self, low: float, high: float) -> float:
        """About the most of the rows that may lie outside a range, as a fraction."""
        middles = np.concatenate([[-math.inf], self.edges[:-1] + self.step / 2, [math.inf]])
        outside = self.counts[(middles < low) | (middles > high)]
        most = max(outside.sum(), 0) + deviation_of(self.noise) * math.sqrt(len(outside))
        return float(most / max(self.counts.sum(), most))

    def cleared(self) -> Histogram:
        return Histogram(self.edges, cleared(self.counts[1:-1], self.noise))


def _noisy_sum(counts: Ints, noise: Noise, *, follows_data: bool = False) -> Program[Ints]:
    """No count leaves this module in another way."""
    return (yield Ask(len(counts), lambda: counts + noise.share(len(counts)), follows_data))


def first_look(own: OwnValues, noise: Noise) -> Program[FirstLook]:
    question, is_whole = own.question, own.whole()
    edges = _first_edges(question.sought)
    placed = np.not_equal(own.values, 0) if question.is_degrees else True  # 0 is "unknown"
    layers = [own.histogram(edges, placed & layer) for layer in (is_whole, ~is_whole)]
    pooled = yield from _noisy_sum(np.append(layers, own.texts()), noise)
    deviation, texts = deviation_of(noise), int(pooled[-1])
    # Powers of two have no long thin tails, and a few stray bins would widen the range manifold.
    levels = () if question.is_degrees or question.sought == "days" else (2 * deviation,)
    whole, others = (cleared(layer, noise, levels) for layer in pooled[:-1].reshape(2, -1))
    numbers = whole + others
    units = int(numbers.sum()) + max(texts, 0)
    if question.sought == "bare" and texts > _TEXT_DEVIATIONS * deviation:
        numbers = np.zeros_like(numbers)
    all_whole = question.sought == "days" or bool(others.sum() <= _FRACTIONS * whole.sum())
    return FirstLook(Histogram(edges, numbers), all_whole, units)


def closer_look(own: OwnValues, first: FirstLook, noise: Noise) -> Program[CloserLook]:
    histogram = first.histogram
    if own.question.sought == "longitudes" and (eastward := across_date_line(histogram, 1)):
        turned = np.where(np.less(own.values, 0), np.add(own.values, 360), own.values)
        histogram, own = eastward, replace(own, values=turned)
    low, high = _window(own.question, histogram, first.whole)
    bins = min(max(first.units / deviation_of(noise) / 2, _FEWEST_BINS), _MOST_BINS)
    clustered = np.sort(histogram.counts)[-_CLUSTERS:].sum() >= _CLUSTERED * histogram.counts.sum()
    if own.question.sought == "bare" and first.whole and clustered and high - low <= _FINER * bins:
        bins = _MOST_BINS
    step = round_step(max((high - low) / bins, first.whole))
    low, high = round_out(low, high, step)
    edges = np.array(even_edges(low, high, round((high - low) / step)))
    counts = own.histogram(np.concatenate([[-math.inf], edges, [math.inf]]))
    pooled = yield from _noisy_sum(counts, noise, follows_data=True)
    return CloserLook(edges, pooled, noise, first.whole)


def _window(question: Question, histogram: Histogram, whole: bool) -> tuple[float, float]:
    """Around the occupied bins, without outliers."""
    if question.sought == "days" or question.is_degrees:
        margin, reach = (256, 366) if question.sought == "days" else (0.5, 0)
        low, high = histogram.fences()
        low, high = histogram.within(low - reach, high + reach).span(1)
        if not question.is_degrees or max(-low, high) <= 360:
            return low - margin, high + margin
    # Zero often stands for "unknown" or "none", so it has no say in where the core is.
    zero = histogram.within(0, 0).counts
    if not (rest := Histogram(histogram.edges, histogram.counts - zero)).counts.any():
        return -1, MAX_NUMBERS + 1
    low, high = rest.fences()
    reach = MAX_NUMBERS * whole  # codes such as 1, 2 and 9 have no outliers
    low, high = histogram.within(low - reach, high + reach).span(1)
    low, high = min(low / 2, low * 2), max(high / 2, high * 2)
    low, high = 0 if 0 < low < high / 8 else low, 0 if low / 8 < high < 0 else high
    return (
        (min(low, -1), max(high, MAX_NUMBERS + 1))
        if whole and high - low < MAX_NUMBERS
        else (low, high)
    )


@cache
def _first_edges(sought: Sought) -> Floats:
    if sought == "days":
        return _DAY_EDGES
    halves = range(-2 * _OCTAVES, 2 * _OCTAVES + 1)
    powers = np.array([math.ldexp(1.4 if half % 2 else 1, half // 2) for half in halves])
    if sought in ("longitudes", "latitudes"):
        beyond = powers[powers > 360]  # a map may be in metres
        return np.concatenate([-beyond[::-1], np.arange(-720, 721) / 2, beyond])
    return np.concatenate([-powers[::-1], powers])
