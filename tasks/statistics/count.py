"""`value = "count"`: a cell's rows."""

from collections.abc import Callable

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.statistics.features import Tally
from tasks.statistics.statistic import Interval, Statistic, Values, figure


class Count(Statistic):
    counts_rows = adds_up = has_sampling_error = True

    def finish(self, tally: Tally) -> Values:
        return Values(tally.count.astype(float))

    def title(self, column_title: Callable[[str], str]) -> str:
        return "rows"

    def sums_in_words(self) -> str:
        return "the number of rows"

    def sampling_error(self, values: Floats, rows: Floats, high: Floats | None) -> Interval:
        """Poisson's, which a rate has in the same proportion."""
        return values / np.sqrt(np.maximum(rows, 1)), np.full_like(values, np.inf)

    def to_sides(self, own: Tally) -> list[Ints]:
        return [own.count]

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        return {}

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        return np.maximum(sums[0] - reach, 0), sums[0] + reach

    def expected_noise(self, reach: float) -> str:
        return f"a count is within {figure(reach)}"
