"""A chart's pooled sums, with nothing hidden yet."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.axis import Axis
from tasks.spec import ChartSpec
from tasks.spec.analysis_spec import is_of_analysis
from tasks.statistics.features import HITS, PEOPLE, TOTAL, RowCounts, Tally

UNBOUNDED = 2**50  # a count's bound, where a reader knows none


def left_out(rows: RowCounts) -> int:
    """Those that meet a chart's filter, and are in none of its cells."""
    return rows.missing + rows.outside + rows.rare


@dataclass(frozen=True)
class Pooled:
    name: str
    chart: ChartSpec
    tally: Tally
    rows: RowCounts
    min_count: int
    # By cell: sensitive for a reason other than its size, which a reader need not know.
    withheld: Bools | None = None
    # By cell: an earlier run has shown it, so it is known and cannot be hidden.
    published: Bools | None = None
    earlier: bool = False  # a chart of an earlier run, which shows `published` and nothing more
    # By cell: its features other than COUNT and PEOPLE were pooled. The other cells have 0 there.
    summed: Bools | None = None
    barred: Bools | None = None  # (the chart's totals, cells): totals that may not be stated
    # Today's true counts, if it shows others: a model's, or an earlier run's. Only those fit the
    # page's other charts.
    known: Ints | None = None
    values: Floats | None = None  # by cell, if the chart draws percentages of their totals
    eligible: Bools | None = None  # the cells not yet hidden, once there is more to it than size
    sizes: Ints | None = None  # (2, cells): for the groups of a box, the bounds that it tells
    summed_over: Mapping[str, Axis] = field(default_factory=dict)  # for a table of a chart's totals
    uncounted: Bools | None = None  # by cell: withheld for the sake of its count, and not its value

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
            totals // 10**self.chart.value.precision,
            totals % 10**self.chart.value.precision,
        )
        flags = np.all((fraction == 0) & (ones >= 0) & (ones <= self.counts))
        return ones.astype(np.int64) if flags and self.is_summed.any() else None

    @cached_property
    def large(self) -> Bools:
        """By cell, whether it reaches min-count, and so survives primary suppression."""
        if self.eligible is not None:
            return self.eligible
        if self.earlier:
            return self.was_published
        reaches = self.chart.statistic.smallest_group(self.tally) >= self.min_count
        reaches &= self.tally.people >= self.min_count
        if not self.chart.statistic.counts_rows:
            reaches &= self.is_summed
        return np.asarray(reaches) & ~self.of_rare_labels & ~self.is_withheld

    @property
    def is_withheld(self) -> Bools:
        return self._or_all(self.withheld, False)

    @property
    def was_published(self) -> Bools:
        return self._or_all(self.published, False)

    @property
    def is_summed(self) -> Bools:
        return self._or_all(self.summed, True)

    @property
    def counts_people(self) -> bool:
        """Whether min-count is of people, and so sets no bound on a small cell's rows."""
        return PEOPLE in self.tally.features

    @property
    def left_out(self) -> int:
        return left_out(self.rows)

    @property
    def leaves_few_out(self) -> bool:
        """They are a secret, but for missing values in a chart of sums, which states no count.

        A summary's boxes stand beside such sums, and it keeps those counts back by itself.
        """
        of_summary = self.chart.task.summarise and is_of_analysis(self.chart)
        of_numbers = self.chart.statistic.column or of_summary
        lack_a_number = of_numbers and self.left_out == self.rows.missing
        return 0 < self.left_out < self.min_count and not lack_a_number

    @property
    def most_if_absent(self) -> int:
        """The most rows that a reader allows a cell which is absent for being small."""
        if self.min_count <= 1:
            return 0 if not self.summed_over else UNBOUNDED
        return UNBOUNDED if self.counts_people else self.min_count - 1

    def _or_all(self, mask: Bools | None, default: bool) -> Bools:
        return np.full(len(self.tally.cells), default) if mask is None else mask

    @cached_property
    def of_rare_labels(self) -> Bools:
        return self.tally.grid.lies_at(self.tally.cells, lambda axis: axis.rare)

    @cached_property
    def unlisted(self) -> Bools:
        """Cells that are no secret, yet are not on the page: a reader may work them out."""
        if self.summed_over and self.sizes is None:
            return ~self.large
        of_numbers = self.chart.statistic.column or self.chart.task.summarise
        if of_numbers and is_of_analysis(self.chart) and self.hits is None:
            # A withheld mean is the secret, and not its group's size, which every column tells.
            is_no_secret = ~self.large & ~self._or_all(self.uncounted, False)
            return np.asarray(is_no_secret & (self.tally.people >= self.min_count))
        return self.of_rare_labels & (self.tally.people >= self.min_count) & ~self.is_withheld
