"""A chart's pooled features, with nothing hidden yet."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.spec import ChartSpec
from tasks.statistics.features import HITS, TOTAL, RowCounts, Tally


@dataclass(frozen=True)
class Pooled:
    name: str
    chart: ChartSpec
    tally: Tally
    rows: RowCounts
    min_count: int
    known: Ints | None = None  # a trained chart's true counts, where another chart has them

    @property
    def estimated(self) -> bool:
        return self.tally.count.dtype.kind == "f"

    @cached_property
    def counts(self) -> Ints:
        return np.rint(self.tally.count).astype(np.int64) if self.known is None else self.known

    @cached_property
    def hits(self) -> Ints | None:
        """A share's rows that meet its conditions; or a sum, if its values may all be 0 or 1."""
        if (totals := self.tally.features.get(TOTAL)) is None:
            return self.tally.features.get(HITS)
        ones, fraction = (
            totals // 10**self.chart.value.decimals,
            totals % 10**self.chart.value.decimals,
        )
        flags = np.all((fraction == 0) & (ones >= 0) & (ones <= self.counts))
        return ones.astype(np.int64) if flags else None

    @cached_property
    def large(self) -> Bools:
        """The cells that reach min-count."""
        return np.asarray(self.chart.statistic.smallest_group(self.tally) >= self.min_count)
