"""`value = { share = CONDITIONS }`: the part of a cell's rows that meet them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.spec import Condition
from tasks.statistics.features import HIT_PEOPLE, HITS, OTHER_PEOPLE, Tally
from tasks.statistics.intervals import fieller, upper_side, wilson
from tasks.statistics.statistic import Interval, Statistic, Values, figure


class Share(Statistic):
    is_fraction = is_average = has_sampling_error = True
    sides = 2  # the rows that meet the conditions, and the others

    @property
    def conditions(self) -> tuple[Condition, ...]:
        return self.stated.share or ()

    def finish(self, tally: Tally) -> Values:
        count = tally.count.astype(float)
        shares = tally.features[HITS] / count
        return Values(shares, wilson(shares, count))

    def title(self, column_title: Callable[[str], str]) -> str:
        tests = (test.in_signs(column_title(test.column)) for test in self.conditions)
        return f"share with {' and '.join(tests)}"

    def sums_in_words(self) -> str:
        tests = " and ".join(test.in_signs() for test in self.conditions)
        return f"the number of rows and of those with {tests}"

    def sampling_error(self, values: Floats, rows: Floats, high: Floats | None) -> Interval:
        return np.sqrt(values * (1 - values) / rows), np.full_like(values, np.inf)

    def smallest_group(self, tally: Tally) -> NDArray[Any]:
        """So 0% and 100% are hidden too: they tell of every row in the cell."""
        features = tally.features
        sides = features[HITS], tally.count - features[HITS]
        if HIT_PEOPLE in features:
            sides = features[HIT_PEOPLE], features[OTHER_PEOPLE]
        return np.asarray(np.minimum(*sides))

    def to_sides(self, own: Tally) -> list[Ints]:
        return [own.features[HITS], own.count - own.features[HITS]]

    def from_sides(self, sums: Floats) -> dict[str, Floats]:
        return {HITS: upper_side(sums)}

    def noise_interval(self, sums: Floats, reach: float) -> Interval:
        return fieller(sums, reach)

    def expected_noise(self, reach: float) -> str:
        return f"a share is within {figure(reach)} points on a cell of 100 rows"
