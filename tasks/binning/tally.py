"""One chart's features at one site, from a single grouping query."""

import threading
from collections.abc import Iterable
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints, index_in
from tasks.binning.condition_counts import condition_counts_sql, read_condition_counts
from tasks.binning.entries import Entries, entries_sql, person_sql, spread_sql
from tasks.binning.placing import (
    FATES,
    USABLE,
    number_sql,
    numbered,
    placing_sql,
    read_places,
    selected,
)
from tasks.binning.power_sums import finest_magnitude, power_sums_sql, read_power_sums
from tasks.binning.site_rows import Answer, SiteRows
from tasks.errors import DataError
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import (
    COUNT,
    HIT_PEOPLE,
    HITS,
    OTHER_PEOPLE,
    PEOPLE,
    STANDARD_ERROR,
    RowCounts,
    Tally,
)
from tasks.statistics.mean import standard_errors

_LARGE_GRID = 2**18
_summing = threading.Lock()


def tally_query(rows: SiteRows, chart: ChartSpec, grid: Grid) -> str:
    """Groups rows by their place on each axis, by whether they are usable, and by person."""
    number = number_sql(rows, chart)
    columns = [*selected(numbered(placing_sql(rows, chart, grid))), *entries_sql(rows, number)]
    if conditions := chart.statistic.conditions:
        columns.append(f"count(*) FILTER ({rows.meets(conditions, chart.value.missing)}) AS {HITS}")
    columns += condition_counts_sql(rows, chart)
    columns += power_sums_sql(number, chart.value) if number else []
    columns += spread_sql(rows, number) if number and _has_spread(rows, chart) else []
    return f"SELECT {', '.join(columns)} FROM {_bounded_rows(rows, chart)} GROUP BY ALL"


def group_rows(rows: SiteRows, chart: ChartSpec, grid: Grid) -> Answer:
    """A rehearsal's sites take turns at summing on a large grid, which fills DuckDB's memory."""
    is_large = chart.statistic.column and grid.size > _LARGE_GRID
    with _summing if is_large else nullcontext():
        return rows.query(tally_query(rows, chart, grid))


@dataclass(frozen=True)
class Binned:
    """One chart at one site, before anything is pooled."""

    tally: Tally
    rows: RowCounts
    meeting: Ints  # the rows that meet each of the chart's `tested_conditions`
    finest: float  # see `finest_magnitude`
    entries: Entries  # the usable ones
    cells: Ints  # by entry
    features: dict[str, NDArray[Any]]  # by entry

    def summed_over(self, channels: Iterable[str], *, by_people: bool) -> Tally:
        """Its tally on only these channels."""
        grid, places = self.tally.grid.project(self.cells, channels)
        tally = self.tally
        if grid != tally.grid:
            tally = Tally.added_up(grid, places, self.features)
        if not by_people:
            return tally
        group, size = index_in(tally.cells, places), len(tally.cells)
        people = {PEOPLE: self.entries.people(group, size)}
        if (hits := self.features.get(HITS)) is not None:
            for name, rows in ((HIT_PEOPLE, hits), (OTHER_PEOPLE, self.entries.rows - hits)):
                side = Entries(rows, self.entries.person)
                people[name] = side.people(np.where(rows > 0, group, -1), size)
        return tally.with_features(people)


def tally_rows(rows: SiteRows, chart: ChartSpec, grid: Grid) -> Binned:
    groups = rows.take(tally_query(rows, chart, grid))
    placing = placing_sql(rows, chart, grid)
    cells, fate = read_places(groups, list(map(numbered(placing).__getitem__, placing)), grid)
    fates = RowCounts(*(int(groups[COUNT][fate == reason].sum()) for reason in FATES))

    usable, privacy = np.argsort(cells)[np.count_nonzero(fate != USABLE) :], rows.spec.privacy
    cells, entries = cells[usable], Entries.read(groups).select(usable)
    if privacy and entries.person is not None and not entries.person.all():
        raise DataError(
            f"some rows have no {privacy.person!r}, so there is no bound on what one person adds. "
            f'Fill it in, or leave them out with where = [["{privacy.person}", "!=", ""]].'
        )
    features = {COUNT: entries.rows} | ({HITS: groups[HITS][usable]} if HITS in groups else {})
    features |= read_power_sums(groups, usable, chart.value)
    is_one_each = np.diff(cells).all()  # then the tally can share the entries' arrays
    tally = (Tally if is_one_each else Tally.added_up)(grid, cells, features)
    if _has_spread(rows, chart) or chart.statistic.counts_people:
        tally = _for_own_chart(tally, entries, index_in(tally.cells, cells), chart)
    meeting = np.fromiter(read_condition_counts(rows, chart, groups), np.int64)
    finest = finest_magnitude(groups, usable)
    return Binned(tally, fates, meeting, finest, entries, cells, features)


def _has_spread(rows: SiteRows, chart: ChartSpec) -> bool:
    return chart.has_interval and not rows.spec.privacy


def _for_own_chart(tally: Tally, entries: Entries, group: Ints, chart: ChartSpec) -> Tally:
    """With this site's people, and the errors of its own means."""
    if entries.person is not None:
        tally = tally.with_features({PEOPLE: entries.people(group, len(tally.cells))})
    if not chart.has_interval:
        return tally
    squares = entries.deviations(group, chart.statistic.finish(tally).values)[0]
    return tally.with_features({STANDARD_ERROR: standard_errors(tally, squares, chart.value)})


def _bounded_rows(rows: SiteRows, chart: ChartSpec) -> str:
    """Under a person's privacy, only so many of that person's rows, picked at random."""
    person, privacy = person_sql(rows), rows.spec.privacy
    if not person or not privacy:
        return "rows"
    kept = rows.meets(chart.where)
    rank = f"row_number() OVER (PARTITION BY {person}, ({kept}) IS TRUE ORDER BY lot)"
    return f"(FROM (SELECT *, random() AS lot FROM rows) QUALIFY {rank} <= {privacy.max_rows})"
