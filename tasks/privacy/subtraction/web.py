"""All tables as one, to price changes to the data by the shown cells that they would alter."""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.pooled import Pooled
from tasks.privacy.subtraction.tables import UNBOUNDED, Table
from tasks.privacy.subtraction.views import Classes

IMPOSSIBLE = 2**40  # the price of a change that a reader can rule out
_CELL = 1000
_NOT_IN_TABLE = -(2**52)


class Web:
    """A slot is a table's cell, or all of a table's empty cells, or (the last) no cell at all."""

    def __init__(self, classes: Classes, charts: Sequence[Pooled], tables: Sequence[Table]) -> None:
        self.classes = classes
        self.prices = np.concatenate([*map(_prices, charts), [0]])  # zero once hidden
        sizes = [sum(int(t.codes[span].max()) for span in classes.spans) + 1 for t in tables]
        self._starts = np.cumsum([0, *sizes[:-1]])
        self._codes = np.stack([np.where(t.within, t.codes, _NOT_IN_TABLE) for t in tables], 1)
        never = np.zeros(len(classes.column), bool)
        self._without = np.stack([never if t.without is None else t.without for t in tables], 1)
        keys = [start + t.keys for start, t in zip(self._starts, tables, strict=True)]
        self.keys = np.concatenate([*keys, [2**62]])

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
        rows = [t.examples[t.small] for t in tables if t.small is not None]
        self.examples = np.concatenate(rows)
        self.exposed = np.zeros(len(self._owner), bool)
        self.exposed[self.targets] = True

    def locate(self, rows: Ints) -> tuple[Ints, Ints]:
        """The key and the slot of each row in each table, along a new last axis."""
        first, *others = np.moveaxis(rows, -1, 0)
        keys, taken_out = self._codes[first] + self._starts, self._without[first]
        for classes in others:
            keys += self._codes[classes]
            taken_out &= self._without[classes]
        keys[taken_out | (keys < 0)] = -1
        slots = np.searchsorted(self.keys, keys)
        empty = len(self.keys) - 1 + np.arange(len(self._starts))
        return keys, np.where(keys < 0, -1, np.where(self.keys[slots] == keys, slots, empty))

    def price(self, slots: Ints, before: Ints | int, sign: Ints) -> Ints:
        """What adding or removing one more row costs, given the changes so far in its slots."""
        least, most, price = self._least[slots], self._most[slots], self.prices[self._owner[slots]]
        after = before + sign[..., None]
        ruled_out = ((after < least) | (after > most)).sum(-1)
        ruled_out -= ((before < least) | (before > most)).sum(-1)
        ruled_out += (sign < 0) * self.vacant[slots].sum(-1)
        altered = price * ((after != 0).astype(np.int64) - (before != 0))
        return np.asarray(altered.sum(-1) + IMPOSSIBLE * ruled_out)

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


def _prices(pooled: Pooled) -> Ints:
    """About one unit a cell: two for an eighth of its chart, and many where all should show."""
    prices = _CELL + 8 * _CELL * pooled.counts // max(1, int(pooled.counts.sum()))
    weight = 100 if pooled.min_count <= 1 else 1
    return np.asarray(pooled.large * prices * weight // (1 + pooled.estimated))
