"""A site's follow-up times, and how many of all sites' end in each span of a round grid.

Span i of the grid ends at `grid[i]`, and includes that time. One more holds all later times:

    grid        10   20   30   ...   2500
    events       1    4    0   ...      0    0
    censored     0    1    2   ...      0    1

`Exits` has arrays of the shape (groups, spans).
"""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from tasks.arrays import Bools, Floats, Ints, sums_by
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column
from tasks.binning.entries import Entries, entries_sql
from tasks.binning.placing import numbered, placing_sql, read_places, selected
from tasks.privacy.tabulation import Tabulation
from tasks.spec.conditions import Conditions
from tasks.sums.program import Program, summed

FEWEST_TIMES, GRID_TIMES = 100, 250  # within the follow-up, and in all
_WIDTHS = [(digit, power) for power in range(-9, 16) for digit in (1, 2, 5)]


@dataclass(frozen=True)
class FollowUp:
    """By entry, in the order of time."""

    group: Ints
    time: Floats
    is_event: Bools
    entries: Entries

    @classmethod
    def read(cls, rows: SiteRows, table: Tabulation, event: Conditions, cells: Ints) -> Self:
        """The rows in these cells of a chart whose x is the time. Each cell is a group."""
        placing = placing_sql(rows, table.chart, table.grid)
        named, time = numbered(placing), rows.name(axis_column(rows.spec, table.chart, "x"))
        columns = [*selected(named), f"coalesce({time}, 0) + 0 AS time", *entries_sql(rows, None)]
        columns.append(f"({rows.meets(event)}) IS TRUE AS event")
        answer = rows.query(f"SELECT {', '.join(columns)} FROM rows GROUP BY ALL ORDER BY time")
        placed = read_places(answer, [named[each] for each in placing], table.grid)[0]
        group = np.searchsorted(cells, placed)
        whole = cls(group, answer["time"], answer["event"], Entries.read(answer))
        return whole.select(np.isin(placed, cells))

    def select(self, which: Bools) -> Self:
        arrays = self.group[which], self.time[which], self.is_event[which]
        return type(self)(*arrays, self.entries.select(which))

    def rows_by(self, place: Ints, shape: tuple[int, int], which: Bools) -> Ints:
        return self._by(place, shape, self.entries.rows * which)

    def people_by(self, place: Ints, shape: tuple[int, int], which: Bools) -> Ints:
        """Each at their last such row in a group, so that no sum of places has anyone twice."""
        if (person := self.entries.person) is None:
            return self.rows_by(place, shape, which)
        latest_first = np.flatnonzero(which & (person > 0))[::-1]
        pairs = person[latest_first] * shape[0] + self.group[latest_first]
        is_last = np.zeros_like(self.group)
        is_last[latest_first[np.unique(pairs, return_index=True)[1]]] = 1
        return self._by(place, shape, is_last)

    def _by(self, place: Ints, shape: tuple[int, int], counts: Ints) -> Ints:
        sums = sums_by(self.group * shape[1] + place, counts, shape[0] * shape[1])
        return np.asarray(sums, np.int64).reshape(shape)


@dataclass(frozen=True)
class Exits:
    events: Ints
    censored: Ints
    # At least so many people. Of the last, only sums to the end are used.
    event_people: Ints
    censored_people: Ints
    people: Ints

    def of(self, groups: Bools | int) -> Self:
        return type(self)(*(getattr(self, each.name)[groups] for each in fields(self)))


def count_fractions(own: FollowUp) -> Program[int]:
    """The events whose time is no whole number."""
    rows = own.entries.rows[own.is_event & (own.time != np.floor(own.time))]
    return int((yield from summed(np.array([rows.sum()])))[0])


def find_grid(own: FollowUp, groups: int, fewest: int) -> Program[Floats]:
    """The widest with 100 times in the follow-up of `fewest` people. No maximum is pooled."""
    ends = np.array([float(f"{digit * FEWEST_TIMES}e{power}") for digit, power in _WIDTHS])
    reached = np.searchsorted(ends, own.time, side="right")
    everyone = np.ones_like(own.is_event)
    people = yield from summed(
        own.people_by(reached, (groups, len(ends) + 1), everyone).sum(axis=0)
    )
    reaching = np.cumsum(people[::-1])[::-1][1:]
    digit, power = _WIDTHS[max(int((reaching >= fewest).sum()) - 1, 0)]
    return np.array([float(f"{digit * at}e{power}") for at in range(1, GRID_TIMES + 1)])


def pool_exits(own: FollowUp, groups: int, grid: Floats, *, by_people: bool) -> Program[Exits]:
    span, shape = np.searchsorted(grid, own.time), (groups, len(grid) + 1)
    kinds = [own.is_event, ~own.is_event]
    counts = [own.rows_by(span, shape, which) for which in kinds]
    if by_people:
        counts += [own.people_by(span, shape, each) for each in (*kinds, kinds[0] | kinds[1])]
    events, censored, *people = (yield from summed(np.ravel(counts))).reshape(-1, *shape)
    return Exits(events, censored, *(people or (events, censored, events + censored)))
