"""A table of figures on its way to a page, and which of its cells may still be shown."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

import numpy as np

from tasks.arrays import Bools, Floats, Ints, index_in
from tasks.binning.columns import axis_column, condition_column, identified, value_column
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec, Condition, Spec
from tasks.statistics.features import TOTAL, Tally

# A feature of a record: the step to which a cell's figures are rounded, or 0 if they are exact.
ROUGH = "rough"


@dataclass(frozen=True)
class Previous:
    """By cell, what earlier runs published of the same figure."""

    exists: Bools
    figures: Tally  # zeros where there is none
    decimals: int  # of those figures' sums
    days: Floats  # when those were published, counted from 1970
    changed: Ints  # at least so many people, pooled, since then or since the cell was first seen
    own_changed: Ints
    own_rows: Ints  # then
    in_thin_total: Bools  # a total along an axis has changed by a few of the other sites' people
    # Earlier runs' tables of which every cell has been shown since, and is far from today's.
    superseded: frozenset["Tabulation"]


@dataclass(eq=False)
class Tabulation:
    """A chart's cells, the totals behind its percentages, or either of these from an earlier run.

    Arrays have an entry for each cell of `pooled`. All but `own` is the same at every site.
    """

    spec: Spec
    name: str
    grid: Grid  # the chart's, on which rows are placed
    min_count: int
    pooled: Tally  # on the channels that it keeps
    own: Tally  # on the same cells
    known: Bools  # a reader would get its figure
    fixed: Bools  # that figure is an earlier run's, so withholding it protects nothing
    is_earlier: bool = False
    previous: Previous | None = None
    pinned: bool = False  # a fit that is under way will state it, so hiding must take other cells
    large: Bools = field(init=False)  # known at the start: it has min-count people
    objected: Bools = field(init=False)  # the member rule keeps its value from being pooled
    summed: Bools = field(init=False)  # it has all its features, pooled or as published before
    uncounted: Bools = field(init=False)  # a summary needs its count kept a secret, as a small one

    def __post_init__(self) -> None:
        self.large, self.summed = self.known.copy(), np.full_like(self.known, not self.has_values)
        self.objected = np.zeros_like(self.known)
        self.uncounted = self.pooled.features.get(ROUGH, self.objected) > 0

    @classmethod
    def by_size(
        cls, spec: Spec, name: str, grid: Grid, min_count: int, pooled: Tally, own: Tally
    ) -> Self:
        of_rare_labels = pooled.grid.lies_at(pooled.cells, lambda axis: axis.rare)
        large = (pooled.people >= min_count) & ~of_rare_labels
        own = own.at(pooled.cells)
        return cls(spec, name, grid, min_count, pooled, own, large, np.zeros_like(large))

    @property
    def chart(self) -> ChartSpec:
        return self.spec.charts[self.name]

    @property
    def channels(self) -> tuple[str, ...]:
        return tuple(self.pooled.grid.axes)

    @property
    def fresh(self) -> Bools:
        return self.known & ~self.fixed

    @cached_property
    def has_values(self) -> bool:
        """Whether it has more than counts, which members may not learn of a small group."""
        return not self.chart.statistic.counts_rows

    @property
    def states_counts(self) -> bool:
        """A model's are estimates, a box publishes none, and a rough figure has a stand-in."""
        is_exact = self.chart.model == "table" and ROUGH not in self.pooled.features
        return is_exact and not self.chart.task.summarise

    @cached_property
    def measured(self) -> object:
        """Equal for tabulations whose values can be subtracted; none for counts."""
        spec, chart = self.spec, self.chart
        if channel := chart.summarised:
            return "percentiles", channel in chart.axes and axis_column(spec, chart, channel).name
        if summed := value_column(spec, chart):
            return summed.name
        tests = identified(spec, chart.statistic.conditions)
        return frozenset(test.column for test in tests) or None

    @cached_property
    def figure(self) -> object:
        """Equal for tabulations that give the same figure in any cell that they share."""
        spec, chart, value = self.spec, self.chart, self.chart.value
        columns = {axis_column(spec, chart, channel) for channel in chart.axes}
        columns |= {condition_column(spec, test) for test in chart.where}
        columns |= {condition_column(spec, test, value.missing) for test in value.share or ()}
        kept = sorted(axis_column(spec, chart, channel).name for channel in self.channels)
        summary = chart.task.summarise and (chart.statistic.ranked or (chart.type, chart.y))
        sums = value_column(spec, chart), value.bounds, sorted(chart.statistic.power_sums)
        tests = self.where, identified(spec, chart.statistic.conditions)
        return self.measured, summary, sums, tests, kept, columns, spec.timezone

    @cached_property
    def where(self) -> set[Condition]:
        return identified(self.spec, self.chart.where)

    @property
    def sums(self) -> Floats:
        """By cell, the sum of its column that a reader would get."""
        totals = self.displayed(self.fixed).features[TOTAL]
        return np.asarray(totals / 10**self.chart.value.precision, float)

    def index_of(self, cells: Ints) -> Ints:
        """Where these cells of the chart's whole grid lie among its own; -1 for any other."""
        if self.channels != tuple(self.grid.axes):
            cells = np.where(cells < 0, -1, self.grid.project(cells, self.channels)[1])
        return index_in(self.pooled.cells, cells)

    def displayed(self, held: Bools) -> Tally:
        """The pooled features, with the previous ones in the cells that are `held`."""
        if not self.previous or not held.any():
            return self.pooled
        then, finer = self.previous.figures, self.chart.value.precision - self.previous.decimals
        then = rescaled(then, self.chart, finer)
        features = {
            name: np.where(held, then.features[name], now).astype(now.dtype)
            for name, now in self.pooled.features.items()
            if name in then.features
        }
        return self.pooled.with_features(features)

    def withhold(self, cells: Bools) -> None:
        self.known &= self.fixed | ~cells

    def hold(self, cells: Bools) -> None:
        """They keep their last published figure; those that have none are withheld."""
        self.withhold(cells)
        if self.previous:
            held = cells & self.previous.exists
            self.known |= held
            self.fixed |= held


def rescaled(tally: Tally, chart: ChartSpec, finer: int) -> Tally:
    """With so many more decimals in its sums, or fewer."""
    up, down = 10 ** max(finer, 0), 10 ** max(-finer, 0)
    powers = chart.statistic.power_sums.items()
    return tally.with_features(
        {name: tally.features[name] * up**power // down**power for name, power in powers}
    )
