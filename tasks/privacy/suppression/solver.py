"""Tries to recover the hidden cells of a small page by integer programming, as a reader might.

A twin is checked against one or two charts at a time, so it may remove a row that only several
together rule out. Only the solver's yes or no decides anything, and that is the same at every site.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.tables import UNBOUNDED, Table
from tasks.privacy.suppression.views import Classes

MAX_KINDS = 1000  # of row: combinations of one class from each column
_MAX_NODES = 2000  # of the solver's search; a cell that takes more counts as safe
_INFEASIBLE = 2  # scipy's status


@dataclass(frozen=True)
class _Cells:
    members: Bools  # by cell, the kinds of row that it counts
    counts: Ints
    owners: Ints  # the published cell that states it, or -1
    most: Ints  # what a reader knows it to stay within, if it is not shown

    @classmethod
    def of(cls, tables: Sequence[Table], kinds: Ints) -> Self:
        parts = []
        for table in tables:
            inside = table.within[kinds].all(axis=1)
            if table.without is not None:
                inside &= ~table.without[kinds].all(axis=1)
            codes = table.codes[kinds].sum(axis=1)
            keys = np.union1d(table.keys, codes[inside])
            counts, owners = np.zeros_like(keys), np.full_like(keys, -1)
            listed = np.searchsorted(keys, table.keys)
            counts[listed] = table.counts
            owners[listed] = table.owners
            most = np.where(counts <= table.ceiling, table.ceiling, UNBOUNDED)
            parts.append((inside & (codes == keys[:, None]), counts, owners, most))
        return cls(*(np.concatenate(part) for part in zip(*parts, strict=True)))

    def between(self, low: Ints, high: Ints) -> Ints | None:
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
        count, known = self.counts[cell], shown[self.owners]
        low, high = np.where(known, self.counts, 0), np.where(known, self.counts, self.most)
        for least, most in ((0, count - 1), (count + 1, self.most[cell])):
            low[cell], high[cell] = least, most
            if least <= most and (other := self.between(low, high)) is not None:
                return other
        return None


def audit(classes: Classes, tables: Sequence[Table], prices: Ints) -> None:
    """Hide cells, by setting their prices to zero, until none that is hidden can be recovered."""
    sizes = [span.stop - span.start for span in classes.spans]
    stated = [table for table in tables if table.exact and table.owners is not None]
    if math.prod(sizes) > MAX_KINDS or not stated:
        return
    kinds = np.indices(sizes).reshape(len(sizes), -1).T + [span.start for span in classes.spans]
    cells = _without_idle_classes(_Cells.of(stated, kinds), kinds, _unseen(classes, stated))
    cleared = cells.owners < 0
    while len(doubted := np.flatnonzero(~cleared & (prices[cells.owners] == 0))):
        cell = int(doubted[0])
        if (other := cells.other_counts(prices > 0, cell)) is None:
            _free(cells, prices, cell)
        else:
            cleared |= other != cells.counts
        cleared[cell] = True


def _unseen(classes: Classes, tables: Sequence[Table]) -> Ints:
    """The classes that lie on no chart's axis."""
    seen = np.zeros(len(classes.column), bool)
    for table in tables:
        for span in classes.spans:
            seen[span] |= table.within[span] & table.codes[span].any()
    return np.flatnonzero(~seen)


def _without_idle_classes(cells: _Cells, kinds: Ints, unseen: Ints) -> _Cells:
    """A reader may know a column's values, and so that a class which need hold no row has none."""
    for idle in unseen:
        fewer = replace(cells, members=cells.members & (kinds != idle).all(axis=1))
        if fewer.between(cells.counts, cells.counts) is not None:
            cells = fewer
    return cells


def _free(cells: _Cells, prices: Ints, cell: int) -> None:
    """Hide everything, then show again, dearest first, whatever leaves this cell in doubt."""
    shown = np.zeros(len(prices), bool)
    if cells.other_counts(shown, cell) is None:  # the spec alone tells it
        return
    for published in np.argsort(-prices, kind="stable")[: np.count_nonzero(prices)]:
        shown[published] = True
        shown[published] = cells.other_counts(shown, cell) is not None
    prices[~shown] = 0
