"""`value = { ratio = ["tip", "fare"] }`: one column's total over another's.

It is never pooled itself. Its `ChartSpec.parts` are two charts of sums, which each pass every rule,
and `tasks.publish.ratios` divides those.
"""

from collections.abc import Callable

import numpy as np

from tasks.statistics.features import Tally
from tasks.statistics.statistic import Statistic, Values

SIDES = ("numerator", "denominator")  # its features, as floats


class Ratio(Statistic):
    instead_under_noise = "Chart the two sums, each with its bounds, and divide them."

    @property
    def columns(self) -> tuple[str, str]:
        assert self.stated.ratio
        return self.stated.ratio

    def finish(self, tally: Tally) -> Values:
        above, below = (tally.features[side] for side in SIDES)
        return Values(above / np.where(below == 0, np.nan, below))

    def title(self, column_title: Callable[[str], str]) -> str:
        return "total {} / total {}".format(*map(column_title, self.columns))

    @property
    def csv_name(self) -> str:
        return "_per_".join(self.columns)

    def sums_in_words(self) -> str:
        return "the number of rows that have both {} and {}, and the two sums".format(*self.columns)
