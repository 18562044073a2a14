"""Numbers the entries of all of a page's tables together, and finds those that a row is in.

In the package's example, with the two last entries of each table in brackets:

    table      by age and sex                   by age                in none
    entry       0    1    2    3   (4    5)      6    7   (8    9)      10
    count      21    2   15   12   (0    0)     23   27   (0    0)

A man of 30 is the row [0, 3], and `locate` puts him in the entries [1, 6]. Rows have the shape
(..., columns) and their entries (..., tables). The row `nowhere` is in no table: changing a row to
it removes that row, and changing it to a row adds one.
"""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.classified_charts import ValueClasses
from tasks.privacy.suppression.count_tables import (
    FILTERED,
    Certainty,
    CountTable,
    TableEntries,
    causes_of_leaving_out,
)
from tasks.privacy.suppression.pooled import UNBOUNDED

_INDEXED_KEYS = 2**24  # up to here, an array from key to entry is worth its memory


class LinkedTables:
    """The tables, and the seeded generator that every choice among their rows draws on.

    starts      (tables + 1,): each table's first entry
    parts       (tables, classes): equal for the classes of a column that the table treats alike
    reads       (tables, columns): whether it tells any of the column's classes apart
    is_fixed    (entries,): whether the stand-in data has a count to meet there
    plausible   (classes + 1,): those that no reader can rule out, which rows are given first
    """

    def __init__(self, classes: ValueClasses, tables: Sequence[CountTable]) -> None:
        self.classes, self.tables = classes, tables
        self._random = np.random.RandomState(0)  # numpy keeps its numbers across releases
        self.work = 0  # what the searches may still do, in array elements
        zero = np.zeros(1, np.int64)
        in_none = TableEntries(zero, zero, zero, zero + UNBOUNDED, zero - 1, zero > 0, zero)
        self.entries = TableEntries.joined([*(table.entries for table in tables), in_none])
        lengths = [len(table.examples) for table in tables]
        self.starts = np.cumsum([0, *lengths])
        self.table_of = np.append(np.repeat(np.arange(len(tables)), lengths), 0)
        self.in_none = int(self.starts[-1])  # the entry of a row that a table does not count
        in_cells = np.ones(self.in_none + 1, bool)
        in_cells[np.concatenate([self.starts[1:] - 2, self.starts[1:] - 1, [-1]])] = False
        is_known = self.entries.certainty > Certainty.UNKNOWN
        self.is_fixed = is_known & (in_cells | (self.entries.most < UNBOUNDED))
        self._seen_as = np.where(self.is_fixed, np.arange(self.in_none + 1), self.in_none)
        self.nowhere = np.full(len(classes.spans), len(classes.column))
        self.examples = np.concatenate([*(table.examples for table in tables), [self.nowhere]])

        # Each table has the keys from -1, for no entry, to that of the rows left out.
        self._codes = np.stack([np.append(table.codes, FILTERED) for table in tables], axis=1)
        self._last_keys = np.array([table.keys[-1] for table in tables])
        self._offsets = np.cumsum(self._last_keys + 2) - self._last_keys - 1
        self._keys = np.concatenate(
            [
                np.append(-1, t.keys) + offset
                for t, offset in zip(tables, self._offsets, strict=True)
            ]
        )
        self._entry_of_key = np.concatenate(
            [
                np.append(self.starts[-1], table.entry_of_key + start)
                for table, start in zip(tables, self.starts, strict=False)
            ]
        )
        self._index: Ints | None = None
        if self._keys[-1] < _INDEXED_KEYS:
            self._index = np.repeat(self.starts[1:] - 1, self._last_keys + 2)
            self._index[self._keys] = self._entry_of_key

        self.parts = np.array([np.append(classes.parts(table.codes), -1) for table in tables])
        self.reads = np.array([np.ptp(self.parts[:, span], axis=1) > 0 for span in classes.spans]).T
        self.read_first = np.argsort(~self.reads, kind="stable")
        self._column = np.append(classes.column, -1)
        self.plausible = np.append(classes.occupied, True)
        on_axes = np.any([table.chart.on_axes for table in tables], axis=0)
        self._doubt = 2 - self.plausible - np.append(classes.occupied & on_axes, True)
        self._alike = _options(self.parts + 1, self._doubt)
        self._beside = _options(self._column[None] + 1, 1 - self.plausible)
        for table, end in zip(tables, self.starts[1:], strict=True):
            causes = np.flatnonzero(causes_of_leaving_out(table.chart) & self.plausible[:-1])
            if len(causes):
                cause = causes[on_axes[causes].argmax()]
                self.examples[end - 2, classes.column[cause]] = cause

    def entries_in(self, table: int) -> Ints:
        return np.arange(self.starts[table], self.starts[table + 1])

    def on_same_columns(self, table: int, others: list[int]) -> list[int]:
        return [other for other in others if (self.reads[other] == self.reads[table]).all()]

    def locate(self, rows: Ints) -> Ints:
        return self.entries_of(self.keys(rows, slice(None)), slice(None))

    def seen(self, entries: Ints) -> Ints:
        """With those whose count is free as `in_none`."""
        return self._seen_as.take(entries)

    def keys(self, rows: Ints, tables: Ints | slice) -> Ints:
        """The sums of the codes of any of the rows' columns."""
        codes = np.ascontiguousarray(self._codes[:, tables])
        keys = np.zeros((*rows.shape[:-1], codes.shape[1]), np.int64)
        for classes in np.moveaxis(rows, -1, 0):
            keys += codes.take(classes, axis=0)
        return keys

    def settled(self, keys: Ints, tables: Ints) -> Ints:
        """With one key for all that are filtered, and one for all that are left out."""
        return np.where(keys < 0, FILTERED, np.minimum(keys, self._last_keys[tables]))

    def is_off_grid(self, keys: Ints, tables: Ints) -> Bools:
        return (keys < 0) | (keys >= self._last_keys[tables])

    def entries_of(self, keys: Ints, tables: Ints | slice) -> Ints:
        """Overwrites the keys."""
        keys = np.minimum(np.maximum(keys, -1, out=keys), self._last_keys[tables], out=keys)
        keys += self._offsets[tables]
        if self._index is not None:
            return np.asarray(self._index.take(keys))
        at = np.searchsorted(self._keys, keys)
        empty = self.starts[1:][tables] - 1
        return np.asarray(np.where(self._keys[at] == keys, self._entry_of_key[at], empty))

    def draw(self, below: Ints | int, shape: tuple[int, ...] | None = None) -> Ints:
        """Random integers from 0 to under `below`; 0 where that is 0."""
        bits = self._random.randint(0, 2**31, shape or np.shape(below), np.int64)
        return np.asarray(bits * below >> 31)

    def hashes(self, shape: tuple[int, ...]) -> Ints:
        return self._random.randint(-(2**63), 2**63 - 1, shape, np.int64)

    def weighted(self, weights: Ints, count: int) -> Ints:
        """Sorted random positions, in proportion to the weights unless all are 0."""
        ends = np.cumsum(weights if weights.any() else weights + 1)
        return np.searchsorted(ends, np.sort(self.hashes((count,)) % ends[-1]), "right")

    def among(self, labels: Ints, classes: Ints) -> Ints:
        """For each class, a random one with the same label."""
        return self._picked(_options(labels[None], self._doubt[:-1]), classes)

    def alike(self, tables: Ints | int, classes: Ints) -> Ints:
        """For each class, a random one that its table cannot tell from it."""
        return self._picked(self._alike, tables * len(self._column) + classes)

    def first_alike(self, tables: Ints, classes: Ints) -> Ints:
        order, first, _ = self._alike
        return np.asarray(order[first[tables * len(self._column) + classes]])

    def any_beside(self, classes: Ints) -> Ints:
        """For each class, a random one of its column."""
        return self._picked(self._beside, classes)

    def _picked(self, options: tuple[Ints, Ints, Ints], at: Ints) -> Ints:
        order, first, count = options
        return np.asarray(order[first[at] + self.draw(count[at])])

    def shifted(self, classes: Ints, by: Ints, otherwise: Ints) -> Ints:
        """The classes that many further on, where those are plausible ones of the same column."""
        moved = np.clip(classes + by, 0, len(self._column) - 1)
        fits = (self._column[moved] == self._column[classes]) & self.plausible[moved]
        return np.where(fits, moved, otherwise)


def _options(labels: Ints, doubt: Ints) -> tuple[Ints, Ints, Ints]:
    """The classes sorted by each row of labels; and by row and class, where the least doubtful
    ones with its label begin, and how many they are."""
    ranks = 3 * (labels + np.arange(len(labels))[:, None] * (labels.max() + 1))
    keys = (ranks + doubt).ravel()
    order = np.argsort(keys, kind="stable")
    first = np.searchsorted(keys[order], ranks.ravel())
    count = np.searchsorted(keys[order], keys[order][first], "right") - first
    return order % labels.shape[1], first, count
