"""Indexes all of a page's tables together, to cost a change to the data by the cells it alters.

Each cell of each table has a *key*: the table's offset plus the cell's index. A grid may have
millions of empty cells, so what is known of cells is kept in shorter arrays, by *entry*. There is
one entry for each listed cell, then one for each table, shared by all its unlisted (empty) cells,
and a last one, -1, for a row that a table does not count at all. In the package's example:

    table      by age and sex       by age      the empty cells of each     not counted
    entry       0    1    2    3     4    5     6    7                      -1
    count      21    2   15   12    23   27     0    0

A man of 30 is in entries 1 and 4. Removing him alters entry 1, which is hidden and so is free, and
entry 4, which costs hiding the 23. Adding a woman of 30 as well restores entry 4, and alters entry
0: together they cost hiding the 21, which is cheaper.

Rows have the shape (..., columns), and their keys and entries (..., tables). A *path* is a list of
rows, (..., steps, columns), with signs, (..., steps): 1 adds the row, -1 removes it, 0 is padding.
"""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.errors import LimitError
from tasks.privacy.suppression.classified_charts import ValueClasses
from tasks.privacy.suppression.count_tables import UNBOUNDED, CountTable
from tasks.privacy.suppression.pooled import Pooled

IMPOSSIBLE = 2**40  # the cost of a change that a reader can rule out
UNLIKELY = 2**30  # and of removing a row from an empty cell, which another row might avoid
MAX_LOOKUPS = 2 * 10**8  # counted, not timed, so that all sites give up together
_CELL_COST = 1000
_INDEXED_KEYS = 2**23  # up to here, an array from key to entry is worth its memory
_NOT_IN_TABLE = -(2**52)  # a code that makes any sum of codes negative


class LinkedTables:
    """The tables, and the cells hidden so far.

    costs          by chart cell, page-wide, the cost of hiding it; 0 once hidden. A last 0 serves
                   the entries that no chart states.
    table_of       by entry, its table
    known_empty    by entry, whether it truly holds no row
    unprotected    by entry, whether it is sensitive and has no alternative yet
    sensitive      the sensitive cells' entries. `sensitive_tables` and `example_rows` run along it.
    """

    def __init__(
        self, classes: ValueClasses, charts: Sequence[Pooled], tables: Sequence[CountTable]
    ) -> None:
        self.classes, self.table_count, self._lookups = classes, len(tables), 0
        page_rows = max(1, *(pooled.rows.binned for pooled in charts))
        costs = [_costs(pooled, page_rows) for pooled in charts]
        self.costs = np.concatenate([*costs, [0]])
        sizes = [_size(table, classes) for table in tables]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._codes = np.stack([np.where(t.within, t.codes, _NOT_IN_TABLE) for t in tables], 1)
        never = np.zeros(len(classes.column), bool)
        self._without = np.stack([never if t.without is None else t.without for t in tables], 1)
        keys = [start + t.keys for start, t in zip(self._starts, tables, strict=True)]
        self._keys = np.concatenate([*keys, [2**62]])
        self._empty_entries = len(self._keys) - 1 + np.arange(len(tables))
        self._entry_of_key: Ints | None = None
        if sum(sizes) <= _INDEXED_KEYS:
            self._entry_of_key = np.repeat(np.append(self._empty_entries, -1), [*sizes, 1])
            self._entry_of_key[self._keys[:-1]] = np.arange(len(self._keys) - 1)

        lengths = [len(table.keys) for table in tables]
        numbers = np.arange(len(tables))
        self.table_of = np.append(np.repeat(numbers, lengths), numbers)
        empty = np.zeros(len(tables), np.int64)
        counts = np.concatenate([*(table.counts for table in tables), empty])
        published_as = [
            np.full(len(t.keys), -1) if t.published_as is None else t.published_as for t in tables
        ]
        self._published_as = np.concatenate([*published_as, empty - 1, [-1]])
        upper_bound = np.array([table.upper_bound for table in tables])[self.table_of]
        bounded = (counts <= upper_bound) & (self.costs[self._published_as[:-1]] == 0)
        self._max_change = np.append(np.where(bounded, upper_bound - counts, UNBOUNDED), UNBOUNDED)
        self._min_change = np.append(-counts, -UNBOUNDED)
        exact = np.array([table.exact for table in tables])[self.table_of]
        self.known_empty = np.append(exact & (counts == 0), False)

        flags = [
            np.zeros(len(t.keys), bool) if t.sensitive is None else t.sensitive for t in tables
        ]
        self.sensitive = np.flatnonzero(np.concatenate(flags))
        self.sensitive_tables = self.table_of[self.sensitive]
        rows = [t.example_rows[t.sensitive] for t in tables if t.sensitive is not None]
        self.example_rows = np.concatenate(rows)
        self.unprotected = np.zeros(len(self._published_as), bool)
        self.unprotected[self.sensitive] = True

    def locate(self, rows: Ints) -> tuple[Ints, Ints]:
        """The key and the entry of each row in each table, both (..., tables)."""
        self._lookups += rows[..., 0].size * self.table_count
        if self._lookups > MAX_LOOKUPS:
            raise LimitError(
                "these charts have too many small cells in common to hide them safely together. "
                "Use coarser bins or one min-count for the finest charts, or leave one of them out."
            )
        first, *others = np.moveaxis(rows, -1, 0)
        keys, excluded = self._codes[first] + self._starts, self._without[first]
        for classes in others:
            keys += self._codes[classes]
            excluded &= self._without[classes]
        keys[excluded | (keys < 0)] = -1
        if self._entry_of_key is not None:
            return keys, self._entry_of_key[keys]
        entries = np.searchsorted(self._keys, keys)
        entries = np.where(self._keys[entries] == keys, entries, self._empty_entries)
        return keys, np.where(keys < 0, -1, entries)

    def alters(self, at: Ints, old: Ints, new: Ints) -> Bools:
        """Whether changing a class from `old` to `new` may take a row out of `sensitive[at]`."""
        table = self.sensitive_tables[at]
        moved = self._codes[old, table] != self._codes[new, table]
        return np.asarray(moved | (self._without[old, table] != self._without[new, table]))

    def cost(self, entries: Ints, before: Ints, sign: Ints) -> Ints:
        """What one more step adds to a path's cost, given its net change `before` in `entries`."""
        least, most = self._min_change[entries], self._max_change[entries]
        cost = self.costs[self._published_as[entries]]
        after = before + sign[..., None]
        ruled_out = ((after < least) | (after > most)).sum(-1)
        ruled_out -= ((before < least) | (before > most)).sum(-1)
        from_empty = (sign < 0) * self.known_empty[entries].sum(-1)
        altered = cost * ((after != 0).astype(np.int64) - (before != 0))
        return np.asarray(altered.sum(-1) + IMPOSSIBLE * ruled_out + UNLIKELY * from_empty)

    def path_costs(self, rows: Ints, signs: Ints) -> Ints:
        keys, entries = self.locate(rows)
        cost = np.zeros(rows.shape[:-2], np.int64)
        for step in range(rows.shape[-2]):
            before = net_change(keys, signs[..., :step], keys[..., step, :])
            cost += self.cost(entries[..., step, :], before, signs[..., step])
        return cost

    def accept(self, rows: Ints, signs: Ints) -> None:
        """Take these paths as alternatives: hide the cells they alter, which are then protected."""
        keys, entries = self.locate(rows)
        for step in range(rows.shape[1]):
            altered: Bools = net_change(keys, signs, keys[:, step]) != 0
            self.unprotected[entries[:, step][altered]] = False
            self.costs[self._published_as[entries[:, step][altered]]] = 0


def net_change(path_keys: Ints, signs: Ints, keys: Ints) -> Ints:
    """By how many rows a path, (..., steps, tables), changes the cells `keys`, (..., tables)."""
    change = np.zeros_like(keys)
    for step in range(signs.shape[-1]):
        change += (path_keys[..., step, :] == keys) * signs[..., step, None]
    return change


def _size(table: CountTable, classes: ValueClasses) -> int:
    """How many keys the table needs."""
    reachable = sum(int(table.codes[span].max()) for span in classes.spans)
    return int(table.keys.max(initial=reachable)) + 1


def _costs(pooled: Pooled, page_rows: int) -> Ints:
    """The cost of hiding each cell: more for a large one, so inner cells go before margins."""
    doublings = np.searchsorted(8 << np.arange(40), pooled.counts)
    costs = _CELL_COST + _CELL_COST * doublings // 4 + 8 * _CELL_COST * pooled.counts // page_rows
    weight = 100 if pooled.min_count <= 1 else 1  # such a chart asks to show all
    costs = pooled.large * costs * weight // (1 + pooled.estimated)
    return np.where(pooled.was_published, IMPOSSIBLE, costs)
