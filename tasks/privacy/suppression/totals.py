"""Which totals a chart of percentages states, and what it must hide to state them.

A true percentage gives its group's total away, and with it the *remainder*: what the hidden cells
hold together. With a min-count of 3:

    cells of a group    drawn
    850, 148, 2         85.2%, 14.8%      of what is shown: near enough, so no total is stated
    20, 8, 2, 2         63%, 25%          and a remainder of 4 rows, as withheld
    20, 8, 2            67%               the remainder would be the 2, so the 8 joins it
    20, 2               nothing           the whole group is withheld

A tree has a total at each level. They are settled from the leaves up, and a cell is *counted* in a
total if it is shown, or lies in a stated total at that level or below. Masks have the shape
(levels, cells), widest level first, and say for each cell what holds for its group.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.privacy.suppression.pooled import Pooled
from tasks.statistics.features import Tally

TOLERANCE = 0.009  # by which a percentage may be off, so that it is within a point once rounded
MAX_SEARCHES = 4  # of one page, since hiding a cell can make another total necessary


@dataclass(frozen=True)
class Totals:
    keep: Bools  # (cells,)
    stated: Bools

    @property
    def counted(self) -> Bools:
        return np.logical_or.accumulate(self.stated[::-1])[::-1] | self.keep


def settle_totals(one: Pooled, keep: Bools, barred: Bools) -> Totals:
    """Hides more than `keep` does, where need be. A `barred` total takes its group with it."""
    grid, cells, levels = one.tally.grid, one.tally.cells, one.chart.totals
    keep, stated = keep.copy(), np.zeros((len(levels), len(cells)), bool)
    if one.earlier:  # it may have stated the total of any group that it showed
        for depth, channels in enumerate(levels):
            group = grid.groups(cells, channels)
            stated[depth] = (_sums(group, keep) > 0)[group]
        return Totals(keep, stated)
    child, child_size = np.arange(len(cells)), 1  # what a group is made of: cells, then groups
    for depth, channels in reversed(list(enumerate(levels))):
        assert one.values is not None
        group = grid.groups(cells, channels)
        size = grid.size // max(grid.project(cells, channels)[0].size, 1)
        counted = keep | stated.any(axis=0)
        unknown = _sums(group, np.isnan(one.values)) > 0
        needed = (unknown | _is_off(one, group, counted)) & (_sums(group, keep) < size)

        remainder = _sums(group, one.counts * ~counted)
        rows_of_child = _sums(child, one.counts * counted)[child]
        first_of_child = np.unique_all(child).indices
        absent = size - child_size * _sums(group[first_of_child], rows_of_child[first_of_child] > 0)
        # If all absent cells are small, and together as full as they can be, each is known.
        all_small = _sums(group, ~counted & (one.counts >= one.min_count)) == 0
        all_full = all_small & (remainder == absent * (one.min_count - 1))
        too_few = (remainder < one.min_count) | all_full
        if one.counts_people:  # one person may be in all of the remainder's cells
            too_few = _sums(group, ~counted & (one.tally.people >= one.min_count)) == 0
        tells = (remainder > 0) & too_few
        # A cell that an earlier run has shown would add nothing unknown to the remainder.
        can_join = (rows_of_child > 0) & (_sums(child, one.was_published)[child] == 0)
        order = np.lexsort((rows_of_child, ~can_join, group))
        smallest = child[order[np.unique_all(group[order]).indices]]
        unstatable = unknown | (tells & (_sums(group, can_join) == 0))
        joins = tells[group] & (child == smallest[group])
        hidden = needed[group] & (barred[depth] | unstatable[group] | joins)

        keep &= ~hidden
        stated &= ~hidden
        stated[depth] = (needed & (_sums(group, keep) > 0))[group]
        child, child_size = group, size
    return Totals(keep, stated)


def tables_of(one: Pooled, totals: Totals) -> list[tuple[int, Ints, Pooled]]:
    """The stated totals as charts of their own, for the search across a page.

    Each comes with its level, and with its cell for each of the chart's.
    """
    tables = []
    for depth, channels in enumerate(one.chart.totals):
        grid, places = one.tally.grid.project(one.tally.cells, channels)
        _, first, group, _ = np.unique_all(places)
        stated = totals.stated[depth, first]
        if not stated.any():
            continue
        tally = Tally.added_up(grid, places, one.tally.features)
        others = {c: axis for c, axis in one.tally.grid.axes.items() if c not in channels}
        table = Pooled(f"{one.name}/{depth}", one.chart, tally, one.rows, 0)
        summed = _sums(group, ~one.is_summed) == 0
        table = replace(table, summed=summed, published=stated & one.earlier)
        tables.append((depth, group, replace(table, eligible=stated, summed_over=others)))
    return tables


def _is_off(one: Pooled, group: Ints, counted: Bools) -> Bools:
    """By group, whether percentages of the counted cells alone might be too far from the truth."""
    assert one.values is not None
    # No count under min-count decides it, or the decision would tell of that count.
    uncounted = np.maximum(_sums(group, one.counts * ~counted), one.min_count)
    by_rows = uncounted > TOLERANCE * _sums(group, one.counts)
    values = np.nan_to_num(one.values)
    whole, part = _sums(group, values), _sums(group, values * counted)
    spread, left_out = (_sums(group, np.abs(values) * each) for each in (counted, ~counted))
    # Each percentage changes by value * (1 / part - 1 / whole), written here without dividing.
    by_value = spread * left_out > TOLERANCE * np.abs(whole * part)
    return np.asarray(by_rows | by_value | ((left_out > 0) & (spread == 0)))


def _sums(group: Ints, values: Any) -> Floats:
    return np.bincount(group, values).astype(float)
