"""All tables as one, to price changes to the data by the shown cells that they would alter."""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.errors import LimitError
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.tables import UNBOUNDED, Table
from tasks.privacy.suppression.views import Classes

IMPOSSIBLE = 2**40  # the price of a change that a reader can rule out
UNLIKELY = 2**30  # and of removing a row from an empty cell, which another row might avoid
MAX_LOOKUPS = 2 * 10**8  # counted, not timed, so that all sites give up together
_CELL = 1000
_INDEXED_KEYS = 2**23  # up to here, looking a slot up directly is worth the memory
_NOT_IN_TABLE = -(2**52)


class Web:
    """A slot is a table's cell, or all of a table's empty cells, or (the last) no cell at all."""

    def __init__(self, classes: Classes, charts: Sequence[Pooled], tables: Sequence[Table]) -> None:
        self.classes, self.tables, self._lookups = classes, len(tables), 0
        page_rows = max(1, *(pooled.rows.binned for pooled in charts))
        prices = [_prices(pooled, page_rows) for pooled in charts]
        self.prices = np.concatenate([*prices, [0]])  # of the published cells; zero once hidden
        sizes = [_size(table, classes) for table in tables]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._codes = np.stack([np.where(t.within, t.codes, _NOT_IN_TABLE) for t in tables], 1)
        never = np.zeros(len(classes.column), bool)
        self._without = np.stack([never if t.without is None else t.without for t in tables], 1)
        keys = [start + t.keys for start, t in zip(self._starts, tables, strict=True)]
        self._keys = np.concatenate([*keys, [2**62]])
        self._empty = len(self._keys) - 1 + np.arange(len(tables))
        self._slot_of_key: Ints | None = None
        if sum(sizes) <= _INDEXED_KEYS:
            self._slot_of_key = np.repeat(np.append(self._empty, -1), [*sizes, 1])
            self._slot_of_key[self._keys[:-1]] = np.arange(len(self._keys) - 1)

        lengths = [len(table.keys) for table in tables]
        self.table = np.append(np.repeat(np.arange(len(tables)), lengths), np.arange(len(tables)))
        empty = np.zeros(len(tables), np.int64)
        counts = np.concatenate([*(table.counts for table in tables), empty])
        owners = [np.full(len(t.keys), -1) if t.owners is None else t.owners for t in tables]
        self._owner = np.concatenate([*owners, empty - 1, [-1]])
        ceiling = np.array([table.ceiling for table in tables])[self.table]
        bounded = (counts <= ceiling) & (self.prices[self._owner[:-1]] == 0)
        self._most = np.append(np.where(bounded, ceiling - counts, UNBOUNDED), UNBOUNDED)
        self._least = np.append(-counts, -UNBOUNDED)
        exact = np.array([table.exact for table in tables])[self.table]
        self.vacant = np.append(exact & (counts == 0), False)

        small = [np.zeros(len(t.keys), bool) if t.small is None else t.small for t in tables]
        self.targets = np.flatnonzero(np.concatenate(small))
        self.target_tables = self.table[self.targets]
        rows = [t.examples[t.small] for t in tables if t.small is not None]
        self.examples = np.concatenate(rows)
        self.exposed = np.zeros(len(self._owner), bool)
        self.exposed[self.targets] = True

    def locate(self, rows: Ints) -> tuple[Ints, Ints]:
        """The key and the slot of each row in each table, along a new last axis."""
        self._lookups += rows[..., 0].size * self.tables
        if self._lookups > MAX_LOOKUPS:
            raise LimitError(
                "these charts have too many small cells in common to hide them safely together. "
                "Use coarser bins or one min-count for the finest charts, or leave one of them out."
            )
        first, *others = np.moveaxis(rows, -1, 0)
        keys, taken_out = self._codes[first] + self._starts, self._without[first]
        for classes in others:
            keys += self._codes[classes]
            taken_out &= self._without[classes]
        keys[taken_out | (keys < 0)] = -1
        if self._slot_of_key is not None:
            return keys, self._slot_of_key[keys]
        slots = np.searchsorted(self._keys, keys)
        return keys, np.where(keys < 0, -1, np.where(self._keys[slots] == keys, slots, self._empty))

    def alters(self, at: Ints, old: Ints, new: Ints) -> Bools:
        """Whether a row may leave each target by changing from one class to the other."""
        table = self.target_tables[at]
        moved = self._codes[old, table] != self._codes[new, table]
        return np.asarray(moved | (self._without[old, table] != self._without[new, table]))

    def price(self, slots: Ints, before: Ints, sign: Ints) -> Ints:
        """What adding or removing one more row costs, given the changes so far in its slots."""
        least, most, price = self._least[slots], self._most[slots], self.prices[self._owner[slots]]
        after = before + sign[..., None]
        ruled_out = ((after < least) | (after > most)).sum(-1)
        ruled_out -= ((before < least) | (before > most)).sum(-1)
        misplaced = (sign < 0) * self.vacant[slots].sum(-1)
        altered = price * ((after != 0).astype(np.int64) - (before != 0))
        return np.asarray(altered.sum(-1) + IMPOSSIBLE * ruled_out + UNLIKELY * misplaced)

    def price_paths(self, rows: Ints, signs: Ints) -> Ints:
        keys, slots = self.locate(rows)
        price = np.zeros(rows.shape[:-2], np.int64)
        for step in range(rows.shape[-2]):
            before = net_change(keys, signs[..., :step], keys[..., step, :])
            price += self.price(slots[..., step, :], before, signs[..., step])
        return price

    def accept(self, rows: Ints, signs: Ints) -> None:
        """Hide every cell that these twins alter, each a list of rows added or removed."""
        keys, slots = self.locate(rows)
        for step in range(rows.shape[1]):
            altered: Bools = net_change(keys, signs, keys[:, step]) != 0
            self.exposed[slots[:, step][altered]] = False
            self.prices[self._owner[slots[:, step][altered]]] = 0


def net_change(path_keys: Ints, signs: Ints, keys: Ints) -> Ints:
    """How a path of rows changes the cells `keys`. Its steps are the last axis but one."""
    change = np.zeros_like(keys)
    for step in range(signs.shape[-1]):
        change += (path_keys[..., step, :] == keys) * signs[..., step, None]
    return change


def _size(table: Table, classes: Classes) -> int:
    reachable = sum(int(table.codes[span].max()) for span in classes.spans)
    return int(table.keys.max(initial=reachable)) + 1


def _prices(pooled: Pooled, page_rows: int) -> Ints:
    """One unit a cell, and more for a large one, so that inner cells go before their margins."""
    doublings = np.searchsorted(8 << np.arange(40), pooled.counts)
    prices = _CELL + _CELL * doublings // 4 + 8 * _CELL * pooled.counts // page_rows
    weight = 100 if pooled.min_count <= 1 else 1  # such a chart asks to show all
    return np.asarray(pooled.large * prices * weight // (1 + pooled.estimated))
