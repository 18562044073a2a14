"""`value = { median = "COLUMN" }`."""

from tasks.spec import AxisSpec
from tasks.statistics.percentile import Percentile


class Median(Percentile):
    @property
    def ranked(self) -> tuple[AxisSpec, int]:
        assert self.stated.median
        return self.stated.median, 50
