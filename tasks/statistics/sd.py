"""`value = { sd = "COLUMN" }`: the sample standard deviation, with n - 1 as its divisor.

Under noise, a value that lies a fraction t of the way through `bounds` divides its row's weight
into t², 2t(1 - t) and (1 - t)². They add up to 1, and their sums give the sums of t and of t².
"""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.statistics.features import SQUARES, TOTAL, Tally
from tasks.statistics.of_column import OfColumn
from tasks.statistics.statistic import Interval, Values, figure

_ROOT_BITS = 64  # a root is taken in integers, since a variance may be too small for a float

# How much of each side goes into the sum of t, and into that of t².
_FIRST, _SECOND = np.array([1, 0.5, 0]), np.array([1, 0, 0])


class Sd(OfColumn):
    power_sums: ClassVar[Mapping[str, int]] = {TOTAL: 1, SQUARES: 2}
    sides = 3

    def finish(self, tally: Tally) -> Values:
        unit = 10**self.stated.precision << _ROOT_BITS
        roots = [
            math.isqrt((max(int(spread), 0) << 2 * _ROOT_BITS) // math.ceil(rows * (rows - 1)))
            / unit
            if rows > 1
            else math.nan
            for spread, rows in zip(_spread(tally), tally.count.tolist(), strict=True)
        ]
        return Values(np.array(roots, float))

    def title(self, column_title: Callable[[str], str]) -> str:
        return f"standard deviation of {column_title(self.column)}"

    def sums_in_words(self) -> str:
        return f"{super().sums_in_words()} and of its squares"

    def smallest_group(self, tally: Tally) -> NDArray[Any]:
        """Beside the mean it gives each row's value, if the rows are two or are all equal."""
        return np.where((tally.count > 2) & (_spread(tally) > 0), tally.people, 1)

    @property
    def sensitivity(self) -> int:
        """The middle side is a difference of two rounded sums, so a row may lower it by 1."""
        return self.weight + 2

    def to_sides(self, own: Tally) -> list[Ints]:
        low, high = self.integer_bounds
        count, total, width = own.count.astype(object), own.features[TOTAL], high - low
        first = total - count * low
        second = own.features[SQUARES] - 2 * low * total + count * low**2
        upper = self.weighed(second, width**2)
        with_middle = self.weighed(2 * width * first - second, width**2)
        return [upper, with_middle - upper, own.count * self.weight - with_middle]

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        """Measured from the lower bound, which leaves a spread as it is."""
        low, high = self.integer_bounds
        width = float(high - low)
        return {TOTAL: width * (_FIRST @ sums), SQUARES: width**2 * (_SECOND @ sums)}

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        """By the delta method, on the variance of t."""
        (low, high), count = self.bounds, sums.sum(axis=0)
        first, second = _FIRST @ sums / count, _SECOND @ sums / count
        slopes = _SECOND[:, None] - second - 2 * first * (_FIRST[:, None] - first)
        margin = reach * np.linalg.norm(slopes, axis=0) / count
        ends = np.maximum(second - first**2 + np.array([-margin, margin]), 0)
        least, most = (high - low) * np.sqrt(ends * count / np.maximum(count - 1, 1e-9))
        return least, most

    def expected_noise(self, reach: float) -> str:
        low, high = self.bounds
        within = figure(reach * (high - low) ** 2 / 100)
        return f"a variance is within {within} on a cell of 100 rows"


def _spread(tally: Tally) -> NDArray[Any]:
    """n times the sum of squared deviations. Exact sums are integers, so nothing cancels."""
    return np.asarray(
        tally.count.astype(object) * tally.features[SQUARES] - tally.features[TOTAL] ** 2
    )
