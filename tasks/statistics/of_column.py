"""What the statistics of a column of numbers share.

Under noise, a row's weight is divided by where its value lies within `bounds`. With bounds of 0 and
10, a value of 7 gives 0.7 of it to the upper side and 0.3 to the lower.
"""

import math
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.grid.edges import written
from tasks.statistics.features import TOTAL, Tally
from tasks.statistics.statistic import Statistic


class OfColumn(Statistic):
    power_sums: ClassVar[Mapping[str, int]] = {TOTAL: 1}
    sides = 2
    weight = 256  # so a site rounds a cell's total to this part of the bounds' width

    @property
    def column(self) -> str:
        return str(getattr(self.stated, self.name))

    def sums_in_words(self) -> str:
        return f"the number of rows and the sum of {self.column}"

    def to_sides(self, own: Tally) -> list[Ints]:
        low, high = self.integer_bounds
        upper = self.weighed(own.features[TOTAL] - own.count.astype(object) * low, high - low)
        return [upper, own.count * self.weight - upper]

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        low, high = map(float, self.integer_bounds)
        return {TOTAL: high * sums[0] + low * sums[1]}

    def weighed(self, numerators: NDArray[Any], denominator: int) -> Ints:
        """Exact fractions of a row, times the weight, to the nearest integer."""
        return np.asarray(
            (2 * self.weight * numerators + denominator) // (2 * denominator), np.int64
        )

    @property
    def integer_bounds(self) -> tuple[int, int]:
        """In units of the last decimal, rounded outwards."""
        assert self.stated.bounds
        low, high = (written(end) * 10**self.stated.precision for end in self.stated.bounds)
        return math.floor(low), math.ceil(high)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.integer_bounds
        return low / 10**self.stated.precision, high / 10**self.stated.precision
