"""A chart's pooled sums, with nothing hidden yet."""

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
        """Whether its counts come from a trained model."""
        return self.tally.count.dtype.kind == "f"

    @cached_property
    def counts(self) -> Ints:
        return np.rint(self.tally.count).astype(np.int64) if self.known is None else self.known

    @cached_property
    def hits(self) -> Ints | None:
        """By cell, the rows that meet a share's conditions, or the 1s of a sum of 0s and 1s.

        A sum counts as one of 0s and 1s whenever its totals allow that.
        """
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
        """By cell, whether it reaches min-count, and so survives primary suppression."""
        return np.asarray(self.chart.statistic.smallest_group(self.tally) >= self.min_count)
