"""Sets a new page beside the records: each cell's previous figure, and who has changed since.

The same chart after one new patient would give her away. So a cell keeps its published figure until
min-count people have changed. It is compared with every earlier figure that it comes near, so that
data which is changed and changed back gives nothing away either.

People who move from one cell to another change both, but not their total. So each total along a
chart's axes must have changed by enough people too, or its cells keep their values.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, product
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Ints, index_in, looked_up, sums_by
from tasks.binning import SiteRows, spec_columns
from tasks.binning.fingerprints import Fingerprints, fingerprint
from tasks.privacy.differencing.pairs import Pair
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.members import is_small
from tasks.privacy.memory.records import Memory, Record
from tasks.privacy.tabulation import Previous, Tabulation, rescaled
from tasks.statistics.features import PEOPLE, Tally
from tasks.sums.program import Program, concealed, summed

_NEVER = 2**30  # in place of the people who have changed, for a cell that no run has had
# Today's fingerprints in the cells of earlier charts, of which a regular report leaves many alike.
_laid_over: WeakKeyDictionary[SiteRows, dict[tuple[str, ...], Fingerprints]] = WeakKeyDictionary()


@dataclass(eq=False)
class Earlier:
    """A record, and what this site can tell of its own rows in it."""

    record: Record
    memory: Memory
    rows: SiteRows

    @cached_property
    def table(self) -> Tabulation:
        return self.record.tabulation()

    @cached_property
    def fingerprints(self) -> Fingerprints | None:
        return self.memory.fingerprints(self.record)

    @property
    def joined_since(self) -> bool:
        return self.fingerprints is not None and not self.fingerprints.basis

    @cached_property
    def can_place(self) -> bool:
        """Whether today's rows can be placed in its cells. A column may have gone since."""
        if self.fingerprints is None or self.joined_since:
            return False
        columns, then = spec_columns(self.record.spec), self.record.spec.timezone
        shifted = then != self.rows.spec.timezone and any(each.kind == "time" for each in columns)
        return not shifted and self.rows.can_read(self.record.spec)

    @cached_property
    def _today(self) -> Fingerprints:
        stored, table = self.record.stored, self.table
        known, layout = _laid_over.setdefault(self.rows, {}), (stored.spec, repr(stored.axes))
        if (key := (*layout, *stored.channels)) not in known:
            with self.rows.read_as(table.spec):
                known[key] = fingerprint(self.rows, table.chart, table.grid, table.channels)
        return known[key]

    def changes(self, most_rows: int) -> tuple[Ints, Ints]:
        """By cell, this site's people who have changed since, and its rows then."""
        cells = self.table.pooled.cells
        if not self.can_place or not self.fingerprints:
            return np.zeros_like(cells), self.rows_then
        return self._today.changed_since(self.fingerprints, cells, cells, most_rows), self.rows_then

    @cached_property
    def rows_then(self) -> Ints:
        cells, prints = self.table.pooled.cells, self.can_place and self.fingerprints
        return prints.rows_in(cells) if prints else np.zeros_like(cells)


@dataclass(frozen=True)
class _Comparison:
    earlier: Earlier
    at: Ints  # some cells of the new tabulation, by index
    cells_then: Ints
    shown_at: Ints  # their index among the record's shown cells, or -1
    is_latest: Bools  # no later record shows them, and this one does
    is_whole: bool  # every cell that the record shows is one of the new tabulation's


def recall_figures(
    table: Tabulation,
    now: Fingerprints,
    most_rows: int,
    records: Sequence[Earlier],
    overlaps: Overlaps,
) -> Program[None]:
    """Finds `table.previous`, and holds the cells in which too few people have changed."""
    figure, cells = table.figure, table.pooled.cells
    same = [
        each for each in records if each.table.figure == figure and not _of_more_sites(table, each)
    ]
    if not same or table.min_count < 2:
        return
    comparisons = _comparisons(table, same, overlaps)
    own = [
        now.changed_since(then, cells[each.at], each.cells_then, most_rows)
        if (then := each.earlier.fingerprints)
        else np.zeros_like(each.at)
        for each in comparisons
    ]
    totals = list(_changes_in_totals(table, now, most_rows, comparisons))
    own += [changed for *_, changed in totals]
    pooled = yield from concealed(summed(np.concatenate(own)))
    changes = np.split(pooled, np.cumsum([len(each) for each in own])[:-1])
    previous = table.previous = _closest(table, list(zip(comparisons, changes, own, strict=False)))
    table.hold(previous.changed < table.min_count)
    for (at, group, own_part), changed in zip(totals, changes[len(comparisons) :], strict=True):
        table.hold(_under_small_total(table, at, group, changed, previous.changed))
        of_others = changed - own_part, previous.changed - previous.own_changed
        previous.in_thin_total[_under_small_total(table, at, group, *of_others)] = True


def _changes_in_totals(
    table: Tabulation, now: Fingerprints, most_rows: int, comparisons: Sequence[_Comparison]
) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each margin of each latest record: its cells by index, the total that each is in, and
    by total this site's people who have changed. A total of counts tells nothing of anyone."""
    channels, grid = table.channels, table.pooled.grid
    margins = [kept for n in range(len(channels)) for kept in combinations(channels, n)]
    for each, kept in product(comparisons if table.has_values else (), margins):
        at, then = each.at[each.is_latest], each.earlier.fingerprints
        if len(at) < 2:
            continue
        group = grid.groups(table.pooled.cells[at], kept)
        totals = np.arange(group.max() + 1)
        changed = np.zeros_like(totals)
        if then:
            then = then.merged(each.cells_then[each.is_latest], group)
            today = now.merged(table.pooled.cells[at], group)
            changed = today.changed_since(then, totals, totals, most_rows)
        yield at, group, changed


def _under_small_total(
    table: Tabulation, at: Ints, group: Ints, changed: Ints, by_cell: Ints
) -> Bools:
    """The cells of each total in which few have changed, though more have moved within it."""
    has_moves = sums_by(group, by_cell[at], len(changed)) > changed
    found = np.zeros(len(by_cell), bool)
    found[at] = (is_small(changed, table.min_count) & has_moves)[group]
    return found


def _comparisons(
    table: Tabulation, same: Sequence[Earlier], overlaps: Overlaps
) -> list[_Comparison]:
    """Latest first. A cell that was never shown is compared with the first run that had it."""
    cells = [Pair(each.table, table, overlaps).same_cells() for each in same]
    shown = [
        index_in(each.table.pooled.cells, then) for each, then in zip(same, cells, strict=True)
    ]
    never_shown, first = (
        np.all(np.array(shown) < 0, axis=0),
        np.argmax(np.array(cells) >= 0, axis=0),
    )
    found, has_later = [], np.zeros_like(never_shown)
    for index in reversed(range(len(same))):
        was_shown = shown[index] >= 0
        is_near = _net_change(table, same[index].table, shown[index]) < table.min_count
        wanted = was_shown & (is_near | ~has_later)
        at = np.flatnonzero(wanted | (never_shown & (first == index) & (cells[index] >= 0)))
        is_whole = was_shown.sum() == len(same[index].table.known)
        by_cell = cells[index][at], shown[index][at], (was_shown & ~has_later)[at]
        found.append(_Comparison(same[index], at, *by_cell, is_whole))
        has_later |= was_shown
    return found


def _net_change(
    table: Tabulation, then: Tabulation, shown_at: Ints, at: Ints | None = None
) -> Ints:
    """A lower bound on the people who have changed, which also counts a site that has left."""
    people = table.pooled.people if at is None else table.pooled.people[at]
    if not _shows_net_change(table, then):
        return np.zeros_like(shown_at)
    net = np.abs(people - np.append(then.pooled.people, 0)[shown_at])
    return np.where(shown_at < 0, 0, net).astype(np.int64)


def _shows_net_change(table: Tabulation, then: Tabulation) -> bool:
    return _count_alike(table, then) and table.states_counts and then.states_counts


def _of_more_sites(table: Tabulation, earlier: Earlier) -> bool:
    """Whether it had a site that this study leaves out, whose absence no count would show.

    Its figures would then stand for good, in a chart of other sites.
    """
    study, then = table.spec.sites, earlier.record.stored.members
    return bool(study and set(then) - set(study)) and not _shows_net_change(table, earlier.table)


def _count_alike(table: Tabulation, then: Tabulation) -> bool:
    return (PEOPLE in table.pooled.features) == (PEOPLE in then.pooled.features)


def _closest(table: Tabulation, compared: list[tuple[_Comparison, Ints, Ints]]) -> Previous:
    """The latest figure, unless an earlier one is both nearer and within min-count people."""
    cells, min_count = table.pooled.cells, table.min_count
    decimals = max(each.earlier.table.chart.value.precision for each, *_ in compared)
    changed, (own_changed, own_rows) = np.full(len(cells), _NEVER), np.zeros((2, len(cells)), int)
    exists, days = np.zeros(len(cells), bool), np.full(len(cells), np.nan)
    features: dict[str, NDArray[Any]] = {}
    for each, pooled, own in compared:
        then, prints = each.earlier.table, each.earlier.fingerprints
        pooled = np.maximum(pooled, _net_change(table, then, each.shown_at, each.at))
        if then.min_count > min_count:  # which may be all that hid it
            pooled = np.where((each.shown_at < 0) & (pooled == 0), _NEVER, pooled)
        closer = (changed[each.at] == _NEVER) | (pooled < np.minimum(changed[each.at], min_count))
        at, shown_at = each.at[closer], each.shown_at[closer]
        changed[at], own_changed[at] = pooled[closer], own[closer]
        own_rows[at] = prints.rows_in(each.cells_then[closer]) if prints else 0
        exists[at] = looked_up(_may_be_repeated(then, min_count) & ~then.uncounted, shown_at, False)
        exists[at] &= _count_alike(table, then) | table.large[at]
        days[at] = each.earlier.record.day
        figures = rescaled(then.pooled, then.chart, decimals - then.chart.value.precision)
        for name, values in figures.features.items():
            features.setdefault(name, np.zeros(len(cells), values.dtype))
            features[name][at] = looked_up(values, shown_at, 0)
    figures = Tally(table.pooled.grid, cells, features)
    superseded = frozenset(
        each.earlier.table for each, *_ in compared if each.is_whole and (each.shown_at < 0).all()
    )
    own_figures = own_changed, own_rows, np.zeros_like(exists)
    return Previous(exists, figures, decimals, days, changed, *own_figures, superseded)


def _may_be_repeated(then: Tabulation, min_count: int) -> Bools:
    """By cell. A figure that was published under a weaker rule has to meet this one."""
    if then.min_count >= min_count:
        return then.known
    if then.chart.task.summarise or (then.has_values and not then.min_count):
        return ~then.known
    return np.asarray(then.chart.statistic.smallest_group(then.pooled) >= min_count)
