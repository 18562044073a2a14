"""The audit: tries to recover the hidden cells of a small page by integer programming.

The unknowns are the numbers of rows of each *row type*, a combination of one class from each
column. The package's example has four: a and b are the women and men under 40, c and d the others.

    shown:  c = 15,  d = 12,  a + b = 23,  c + d = 27        hidden:  a >= 0,  0 <= b <= 2

The solver is asked for a solution with b < 2, then for one with b > 2. It finds one, such as a = 22
and b = 1, so b is protected. Had the 21 been shown, it would find none, and more would be hidden.

`path_search` checks a path against one or two charts at a time, so it may remove a row that only
several together rule out. The audit catches that. Only the solver's yes or no decides anything, and
that is the same at every site.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.classified_charts import ValueClasses
from tasks.privacy.suppression.count_tables import UNBOUNDED, CountTable

MAX_ROW_TYPES = 1000
_MAX_NODES = 2000  # of the solver's search; a cell that takes more counts as safe
_INFEASIBLE = 2  # scipy's status


@dataclass(frozen=True)
class _Constraints:
    """The cells of all the stated tables, each a linear constraint on the rows of each type."""

    members: Bools  # (cells, row types): which it counts
    counts: Ints  # (cells,), as are the rest
    published_as: Ints  # the chart cell that states it, or -1
    upper_bounds: Ints  # what a reader knows of it if it is not shown

    @classmethod
    def of(cls, tables: Sequence[CountTable], row_types: Ints) -> Self:
        parts = []
        for table in tables:
            inside = table.within[row_types].all(axis=1)
            if table.without is not None:
                inside &= ~table.without[row_types].all(axis=1)
            codes = table.codes[row_types].sum(axis=1)
            keys = np.union1d(table.keys, codes[inside])
            counts, published_as = np.zeros_like(keys), np.full_like(keys, -1)
            listed = np.searchsorted(keys, table.keys)
            counts[listed] = table.counts
            published_as[listed] = table.published_as
            upper_bounds = np.where(counts <= table.upper_bound, table.upper_bound, UNBOUNDED)
            parts.append((inside & (codes == keys[:, None]), counts, published_as, upper_bounds))
        return cls(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def solve(self, low: Ints, high: Ints) -> Ints | None:
        """The cells' counts in some data that keeps each within its bounds."""
        from scipy.optimize import milp

        fits = self.members.astype(float), low, np.where(high < UNBOUNDED, high, np.inf)
        anything, options = np.zeros(self.members.shape[1]), {"node_limit": _MAX_NODES}
        solved = milp(anything, integrality=1, constraints=fits, options=options)
        if solved.success:
            return np.asarray(self.members @ np.rint(solved.x), np.int64)
        return None if solved.status == _INFEASIBLE else self.counts

    def other_counts(self, shown: Bools, cell: int) -> Ints | None:
        """The cells' counts in some data that fits the page, and differs in this cell."""
        count, known = self.counts[cell], shown[self.published_as]
        low, high = np.where(known, self.counts, 0), np.where(known, self.counts, self.upper_bounds)
        for least, most in ((0, count - 1), (count + 1, self.upper_bounds[cell])):
            low[cell], high[cell] = least, most
            if least <= most and (other := self.solve(low, high)) is not None:
                return other
        return None


def audit(classes: ValueClasses, tables: Sequence[CountTable], costs: Ints) -> None:
    """Hide cells, by setting their costs to zero, until none that is hidden can be recovered."""
    sizes = [span.stop - span.start for span in classes.spans]
    stated = [table for table in tables if table.exact and table.published_as is not None]
    if math.prod(sizes) > MAX_ROW_TYPES or not stated:
        return
    row_types = np.indices(sizes).reshape(len(sizes), -1).T + [span.start for span in classes.spans]
    cells = _without_empty_classes(
        _Constraints.of(stated, row_types), row_types, _off_axes(classes, stated)
    )
    protected = cells.published_as < 0
    while len(unchecked := np.flatnonzero(~protected & (costs[cells.published_as] == 0))):
        cell = int(unchecked[0])
        if (other := cells.other_counts(costs > 0, cell)) is None:
            _hide_more(cells, costs, cell)
        else:
            protected |= other != cells.counts
        protected[cell] = True


def _off_axes(classes: ValueClasses, tables: Sequence[CountTable]) -> Ints:
    """The classes that lie on no chart's axis."""
    on_axes = np.zeros(len(classes.column), bool)
    for table in tables:
        for span in classes.spans:
            on_axes[span] |= table.within[span] & table.codes[span].any()
    return np.flatnonzero(~on_axes)


def _without_empty_classes(cells: _Constraints, row_types: Ints, off_axes: Ints) -> _Constraints:
    """Drops each class that the counts can do without, since a reader may know it to be empty."""
    for candidate in off_axes:
        fewer = replace(cells, members=cells.members & (row_types != candidate).all(axis=1))
        if fewer.solve(cells.counts, cells.counts) is not None:
            cells = fewer
    return cells


def _hide_more(cells: _Constraints, costs: Ints, cell: int) -> None:
    """Hide everything, then show again, costliest first, whatever leaves this cell protected."""
    shown = costs >= UNBOUNDED
    if cells.other_counts(shown, cell) is None:  # the spec alone tells it
        return
    for published in np.argsort(-costs, kind="stable")[: np.count_nonzero(costs)]:
        shown[published] = True
        shown[published] = cells.other_counts(shown, cell) is not None
    costs[~shown & (costs < UNBOUNDED)] = 0
