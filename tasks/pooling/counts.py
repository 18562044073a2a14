"""A chart's first sum: its rows and people in every cell, and what became of the other rows."""

from dataclasses import astuple, dataclass, replace
from typing import Any

import numpy as np

from tasks.arrays import Ints
from tasks.binning import Binned, SiteRows, tally_rows
from tasks.discovery.partial_periods import with_partial_periods
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import is_declared
from tasks.privacy.tabulation import Tabulation
from tasks.regressors import fit, table
from tasks.statistics.features import COUNT, COUNTS, PEOPLE, Fit, RowCounts, Tally
from tasks.sums.program import Peers, Program, concealed, summed, together
from tasks.sums.wide import any_site

_ROWS_OF_A_PERSON = np.sort(np.outer(2 ** np.arange(32), [1, 3]), axis=None)  # 1, 2, 3, 4, 6, 8...


@dataclass(frozen=True)
class Counting:
    """What holds for all the charts of a run."""

    by_people: bool
    remembers: bool


@dataclass
class Counted:
    """One chart, pooled."""

    own: Binned
    fit: Fit
    rows: RowCounts
    meeting: Ints  # see `Binned`
    cells: Tabulation  # for a box, its groups
    totals: list[Tabulation]  # of its percentages, by level; only where they need protecting
    most_rows: int  # for a box: no one person has more

    @property
    def tabulations(self) -> list[Tabulation]:
        return [self.cells, *self.totals]


def count(
    rows: SiteRows,
    name: str,
    grid: Grid,
    min_count: int,
    how: Counting,
    peers: Peers,
    start: bytes | None,
) -> Program[Counted]:
    spec, chart = rows.spec, rows.spec.charts[name]
    own = tally_rows(rows, chart, grid)
    levels = [tuple(c for c in grid.axes if c != chart.summarised)]
    if min_count and not chart.per and (how.remembers or not chart.statistic.counts_rows):
        levels += [] if chart.task.summarise else chart.totals
    tallies = [own.summed_over(level, by_people=how.by_people) for level in levels]
    # A table's people travel beside its rows. Those of anything else take a table of their own.
    is_table = chart.model == "table" and tallies[0].grid == grid
    apart = tallies[is_table:] if how.by_people else []
    parts: list[Program[Any]] = [
        fit(name, (tallies[0] if is_table else own.tally).only(COUNTS), chart, peers, start),
        summed(np.array(astuple(replace(own.rows, filtered=0)))),  # no chart speaks of those
        summed(np.minimum(own.meeting, max(min_count, 1))),  # only whether they are few is used
        _most_rows(own, peers) if how.by_people and chart.task.summarise else together([]),
        *(table.fit(name, tally, chart, peers) for tally in apart),
    ]
    program = together(parts)
    padded = not is_declared(chart)
    fitted, fates, meeting, most, *people = yield from (concealed(program) if padded else program)

    grid = yield from with_partial_periods(rows, chart, fitted.pooled, min_count, peers)
    fitted = replace(fitted, pooled=replace(fitted.pooled, grid=grid))
    own = replace(own, tally=replace(own.tally, grid=grid))
    pooled = [_projected(fitted.pooled, level) for level in levels]
    for at, exact in enumerate(people, len(levels) - len(people)):
        pooled[at] = pooled[at].with_features({PEOPLE: exact.pooled.at(pooled[at].cells).people})
    cells, *totals = (
        Tabulation.by_size(spec, name, grid, min_count, *each)
        for each in zip(pooled, tallies, strict=True)
    )
    return Counted(
        own, fitted, RowCounts(*fates.tolist()), meeting.copy(), cells, totals, most or 1
    )


def _projected(tally: Tally, channels: tuple[str, ...]) -> Tally:
    if channels == tuple(tally.grid.axes):
        return tally
    return Tally.added_up(*tally.grid.project(tally.cells, channels), {COUNT: tally.count})


def _most_rows(own: Binned, peers: Peers) -> Program[int]:
    exceeded = yield from any_site(own.entries.most_rows() > _ROWS_OF_A_PERSON, peers)
    return int(_ROWS_OF_A_PERSON[exceeded.sum()])
