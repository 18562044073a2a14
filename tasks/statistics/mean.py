"""`value = { mean = "COLUMN" }`: the pooled total over the pooled count."""

from collections.abc import Callable

from tasks.arrays import Floats
from tasks.statistics.features import TOTAL, Tally
from tasks.statistics.intervals import fieller, upper_side
from tasks.statistics.of_column import OfColumn
from tasks.statistics.statistic import Interval, Values, figure


class Mean(OfColumn):
    def finish(self, tally: Tally) -> Values:
        totals = tally.features[TOTAL]
        divisors = tally.count.astype(totals.dtype) * 10**self.stated.precision
        return Values((totals / divisors).astype(float))

    def title(self, column_title: Callable[[str], str]) -> str:
        return f"mean {column_title(self.column)}"

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        low, high = map(float, self.integer_bounds)
        return {TOTAL: low * sums.sum(axis=0) + (high - low) * upper_side(sums)}

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        (low, high), (least, most) = self.bounds, fieller(sums, reach)
        return low + least * (high - low), low + most * (high - low)

    def expected_noise(self, reach: float) -> str:
        low, high = self.bounds
        return f"a mean is within {figure(reach * (high - low) / 100)} on a cell of 100 rows"
