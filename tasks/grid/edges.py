"""Bin edges that are the same floats everywhere, and equal the decimals that people write."""

import math
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from itertools import accumulate

ROUND_STEPS = ("1", "2", "5")
FINE_STEPS = ("1", "1.2", "1.5", "2", "2.5", "3", "4", "5", "6", "8")
_TAIL_BINS, _TAIL_GROWTH = 250, Fraction(21, 20)


def written(number: float) -> Fraction:
    """0.1 as one tenth, not as the float nearest to it."""
    return Fraction(repr(float(number)))


def even_terms(low: float, high: float, bins: int) -> tuple[int, int, int]:
    """Whole numbers (a, b, d) such that edge k is (a + k b) / d."""
    start, width = written(low), (written(high) - written(low)) / bins
    divisor = math.lcm(start.denominator, width.denominator)
    return int(start * divisor), int(width * divisor), divisor


def even_edges(low: float, high: float, bins: int) -> tuple[float, ...]:
    """The one division rounds each edge just as reading its decimals would."""
    start, width, divisor = even_terms(low, high, bins)
    return tuple((start + index * width) / divisor for index in range(bins + 1))


@lru_cache(maxsize=8)
def stepped_edges(low: float, high: float, width: float) -> tuple[float, ...]:
    """The last bin is shorter if the width does not divide the range."""
    start, step = written(low), written(width)
    bins = math.ceil((written(high) - start) / step)
    return (*(float(start + index * step) for index in range(bins)), float(high))


def log_edges(low: float, high: float, bins: int) -> tuple[float, ...]:
    start, ratio = Decimal(repr(low)), Decimal(repr(high)) / Decimal(repr(low))
    inner = (float(f"{start * ratio ** (Decimal(k) / bins):.9g}") for k in range(1, bins))
    return (float(low), *inner, float(high))


@lru_cache(maxsize=8)  # slow, and the same at each site of a rehearsal
def with_tails(edges: tuple[float, ...]) -> tuple[float, ...]:
    """Ever wider bins beyond both ends, so that a percentile in a thin tail is still found."""
    low, high, step = written(edges[0]), written(edges[-1]), written(edges[1]) - written(edges[0])
    widths = (step * math.ceil(_TAIL_GROWTH**index) for index in range(_TAIL_BINS))
    reaches = list(accumulate(widths))
    below = [float(low - reach) for reach in reversed(reaches)]
    return (*below, *edges, *(float(high + reach) for reach in reaches))


def round_step(at_least: float, mantissas: tuple[str, ...] = ROUND_STEPS) -> Fraction:
    """The smallest round number, such as 0.2 or 50, that is not below the given one."""
    target = Fraction(f"{at_least:.12g}")
    decade = Fraction(10) ** Decimal(f"{at_least:.12g}").adjusted()
    return next(step for m in (*mantissas, "10") if (step := Fraction(m) * decade) >= target)


def round_out(low: float, high: float, step: Fraction) -> tuple[float, float]:
    """The narrowest range of whole steps that holds the given one."""
    first = math.floor(written(low) / step)
    last = max(math.ceil(written(high) / step), first + 1)
    return float(first * step), float(last * step)
