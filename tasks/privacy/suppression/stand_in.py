"""Stand-in data: made-up rows, each with a weight that says how many such rows there are.

For the package's example they are forced, since one chart has both columns:

    rows       [0, 2]   [0, 3]   [1, 2]   [1, 3]        (types, columns)
    weights      21        2       15       12          (types,)
    entries    [0, 6]   [1, 6]   [2, 7]   [3, 7]        (types, tables)
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from tasks.arrays import Bools, Ints, stable_order
from tasks.privacy.suppression.linked_tables import LinkedTables


@dataclass(frozen=True)
class StandIn:
    """Its first row is `nowhere`, of which there are any number."""

    linked: LinkedTables
    rows: Ints
    weights: Ints
    entries: Ints

    @classmethod
    def empty(cls, linked: LinkedTables) -> Self:
        rows = linked.nowhere[None]
        return cls(linked, rows, np.array([2**40]), linked.locate(rows))

    @cached_property
    def counts(self) -> Ints:
        """By entry. The sums are whole and under 2**53, so floats hold them exactly."""
        weights = self.weights[1:].repeat(self.entries.shape[1])
        sums = np.bincount(self.entries[1:].ravel(), weights, len(self.linked.table_of))
        return sums.astype(np.int64)

    def changed(self, removed: Ints, added: Ints, amounts: Ints) -> "StandIn":
        """With that many of each row numbered `removed` changed to the row `added`."""
        if not amounts.any():
            return self
        left = self.weights.copy()
        np.subtract.at(left, removed[removed > 0], amounts[removed > 0])
        assert (left >= 0).all()
        kept = np.flatnonzero(left)
        real = (amounts > 0) & (added[:, 0] != self.linked.nowhere[0])
        return StandIn(
            self.linked,
            np.concatenate([self.rows.take(kept, axis=0), added[real]]),
            np.append(left[kept], amounts[real]),
            np.concatenate([self.entries.take(kept, axis=0), self.linked.locate(added[real])]),
        )

    def select(self, which: Bools) -> "StandIn":
        return StandIn(self.linked, self.rows[which], self.weights[which], self.entries[which])

    def only_plausible(self) -> "StandIn":
        """Without the rows that a reader could rule out, and with them every alternative."""
        return self.select(np.asarray(self.linked.plausible[self.rows].all(axis=1)))

    def joined(self, other: "StandIn") -> "StandIn":
        parts = ((each.rows, each.weights, each.entries) for each in (self, other))
        return StandIn(self.linked, *map(np.concatenate, zip(*parts, strict=True)))

    def merged(self) -> "StandIn":
        """With equal rows as one."""
        order = np.lexsort(-self.rows.T)
        first = np.flatnonzero(np.diff(self.rows[order], axis=0, prepend=-1).any(axis=1))
        weights, at = np.add.reduceat(self.weights[order], first), order[first]
        return StandIn(self.linked, self.rows[at], weights, self.entries[at])

    @cached_property
    def _by_entry(self) -> tuple[Ints, Ints]:
        pairs = np.sort((self.entries << 32 | np.arange(len(self.rows))[:, None]).ravel())
        sizes = np.bincount(self.entries.ravel(), minlength=len(self.linked.table_of))
        return pairs & (2**32 - 1), np.append(0, np.cumsum(sizes))

    def rows_in(self, entry: int) -> Ints:
        numbers, starts = self._by_entry
        return numbers[starts[entry] : starts[entry + 1]]

    def early(self, sizes: Ints) -> Ints:
        """Random positions under `sizes`, the first ones more often."""
        return self.linked.draw(1 + self.linked.draw(sizes))

    def sorted_by(self, keys: Ints) -> "StandIn":
        at = np.append(0, 1 + stable_order(keys[1:]))
        return StandIn(self.linked, self.rows[at], self.weights[at], self.entries[at])

    def any_in(self, entries: Ints) -> Ints:
        """The number of a random row in each entry, or of `nowhere` if it has none."""
        numbers, starts = self._by_entry
        sizes = starts[entries + 1] - starts[entries]
        return np.asarray(numbers[starts[entries] + self.early(sizes)] * (sizes > 0))


def rationed(groups: Ints, wanted: Ints, supply: Ints) -> Ints:
    """What each item gets of its group's supply, if the first are served first."""
    return np.asarray(np.clip(supply - earlier(groups, wanted), 0, wanted))


def earlier(groups: Ints, amounts: Ints) -> Ints:
    """For each item, the amounts of those before it in its group."""
    order = stable_order(groups)
    before = np.cumsum(amounts[order]) - amounts[order]
    before -= np.maximum.accumulate(before * (np.diff(groups[order], prepend=-1) != 0))
    sums = np.empty_like(amounts)
    sums[order] = before
    return sums
