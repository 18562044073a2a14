"""`value = { percentile = 90, of = "COLUMN" }`.

The chart gets one more axis, of that column's fine bins, and pools its counts as a box does.
`tasks.charts.quantiles` then reads the percentile from them.
"""

from collections.abc import Callable

from tasks.spec import AxisSpec
from tasks.statistics.count import Count


class Percentile(Count):
    adds_up = has_sampling_error = False

    @property
    def ranked(self) -> tuple[AxisSpec, int]:
        assert self.stated.of and self.stated.percentile
        return self.stated.of, self.stated.percentile

    def title(self, column_title: Callable[[str], str]) -> str:
        axis, level = self.ranked
        ending = "th" if level // 10 == 1 else {1: "st", 2: "nd", 3: "rd"}.get(level % 10, "th")
        called = "median" if level == 50 else f"{level}{ending} percentile of"
        return f"{called} {axis.title or column_title(axis.column)}"

    @property
    def csv_name(self) -> str:
        axis, level = self.ranked
        return f"{'median' if level == 50 else f'p{level}'}_{axis.column}"
