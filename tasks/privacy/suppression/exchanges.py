"""Brings one table's counts nearer, by changes to stand-in rows that no earlier table can see.

Say that the rows fit a chart by age and sex and one by sex and ward, and the next is by age and
ward. It closes a ring, so it cannot be dealt. But two women may *exchange* their wards:

    (under 40, f, north), (40 or more, f, south)  ->  (under 40, f, south), (40 or more, f, north)

The first two charts stay the same, and four cells of the third change by one. A round draws
thousands of such exchanges, and then settles how many times to make each by least squares, in
whole numbers. A change to a single row is an exchange with the row `nowhere`.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.pooled import UNBOUNDED
from tasks.privacy.suppression.stand_in import StandIn, earlier, rationed

_SIGNS = np.array([-1, 1, -1, 1])  # of the first row before and after, and of the second
_STEPS = 24  # of least squares
_PARTNERS = 4


@dataclass(frozen=True)
class Round:
    """`down` and `up` are by entry: the least and the most by which its count should change."""

    data: StandIn
    table: int
    others: Ints  # the tables that must stay as they are
    down: Ints
    up: Ints
    draws: int  # of each kind of exchange

    def exchanged(self) -> StandIn:
        drawn = [self._drawn(*kind) for kind in self._kinds()]
        removed, added, entries = map(np.concatenate, zip(*drawn, strict=True))
        amounts = self._amounts(removed, entries).repeat(2)
        return self.data.changed(removed.ravel(), added.reshape(-1, added.shape[2]), amounts)

    def _kinds(self) -> Iterator[tuple[Bools, bool]]:
        """The columns that change together, and whether two rows exchange them."""
        linked = self.data.linked
        own, reads = linked.reads[self.table], linked.reads[self.others]
        yield own, False
        for column in np.flatnonzero(own):
            block = np.arange(len(own)) == column
            if own.sum() > 1:
                yield block, False
            if reads[:, column].any():
                yield block | (reads[:, column] == reads.T).all(axis=1) & ~own, True
                wider = block.copy()  # with the columns of some tables that it is tied to
                for _ in range(1 + linked.draw(3, (1,))[0]):
                    tied = reads[:, wider].any(axis=1) & (linked.draw(3, (len(reads),)) > 0)
                    wider |= reads[tied].any(axis=0) & ~own
                if (wider != block).any():
                    yield wider, True

    def _drawn(self, block: Bools, in_pairs: bool) -> tuple[Ints, Ints, Ints]:
        """Exchanges: their rows' numbers (n, 2), new rows (n, 2, columns) and entries (n, 4)."""
        data, linked = self.data, self.data.linked
        tables = np.append(self.others[linked.reads[self.others][:, block].any(axis=1)], self.table)
        rest = linked.keys(data.rows[:, ~block & linked.reads[tables].any(axis=0)], tables)
        rest = linked.settled(rest, tables)
        loose = np.asarray(linked.is_off_grid(rest, tables)[:, :-1].any(axis=1))
        first = self._firsts(block, in_pairs, loose)
        classes = data.rows[:, block]
        coarse = tables[linked.draw(max(len(tables) - 1, 1), (len(first), 1))]
        if in_pairs:
            second = self._partners(first, rest[:, :-1])
            # A column of hours stands for two, the day and the hour, of which only one may move.
            by = linked.first_alike(coarse, classes[second]) - linked.first_alike(
                coarse, classes[first]
            )
            whole = (linked.draw(2, coarse.shape) > 0) | (block.sum() > 1)
            new = [
                np.where(
                    whole, classes[other], linked.shifted(classes[one], sign * by, classes[other])
                )
                for one, other, sign in ((first, second, 1), (second, first, -1))
            ]
        else:
            second, entries = np.zeros_like(first), linked.entries_in(self.table)
            needy = entries[linked.weighted(np.maximum(self.down[entries], 0), len(first))]
            wanted = linked.examples[needy[linked.draw(len(first), first.shape)]][:, block]
            options = (
                linked.alike(self.table, wanted),
                linked.any_beside(classes[first]),
                linked.alike(coarse, classes[first]),
            )
            new = [np.choose(linked.draw(3, coarse.shape), options), classes[second]]

        removed = np.stack([first, second], axis=1)
        a, b = (data.entries[numbers[:, None], tables] for numbers in (first, second))
        new_a, new_b = (
            linked.entries_of(rest[numbers] + linked.keys(changed, tables), tables)
            for numbers, changed in zip((first, second), new, strict=True)
        )
        a, new_a, b, new_b = map(linked.seen, (a, new_a, b, new_b))
        same = (a == new_a) & (b == new_b) | (a == new_b) & (b == new_a)
        useful = same[:, :-1].all(axis=1) & ~same[:, -1] & (first > 0) & ((second > 0) == in_pairs)
        useful &= first != second
        added = data.rows[removed[useful]]
        added[..., block] = np.stack(new, axis=1)[useful]
        return removed[useful], added, np.stack([e[useful, -1] for e in (a, new_a, b, new_b)], 1)

    def _firsts(self, block: Bools, in_pairs: bool, loose: Bools) -> Ints:
        """Rows of cells with too many, any rows, and rows that are the likeliest to be of use."""
        data, linked = self.data, self.data.linked
        at, weights = data.entries[:, self.table], np.append(0, data.weights[1:])
        surplus = np.maximum(-self.up[at], 0) * 1024 // np.bincount(at)[at] + (self.up[at] < 0)
        likely = weights * loose  # some other table does not count them
        if in_pairs:  # they have a class that a cell with too few needs
            column, entries = (
                (block & linked.reads[self.table]).argmax(),
                linked.entries_in(self.table),
            )
            parts = linked.parts[self.table] + 1
            need = np.bincount(
                parts[linked.examples[entries, column]],
                np.maximum(self.down[entries], 0),
                len(parts) + 1,
            )
            part = parts[data.rows[:, column]]
            likely = need.astype(np.int64)[part] * 1024 // np.bincount(part)[part]
        return np.concatenate(
            [linked.weighted(each, self.draws // 4) for each in (surplus, surplus, weights, likely)]
        )

    def _partners(self, first: Ints, rest: Ints) -> Ints:
        """Rows that the other tables cannot tell from these, but for the columns that change."""
        data, linked = self.data, self.data.linked
        contexts = (np.maximum(rest, -1) + 2) @ linked.hashes(rest.shape[1:]) >> 33 << 32
        ordered, number = np.sort(contexts | np.arange(len(contexts))), 2**32 - 1
        low, high = (np.searchsorted(ordered, contexts[first, None] | end) for end in (0, number))
        options = ordered[low + linked.draw(high - low, (len(first), _PARTNERS))] & number
        surplus = self.up[data.entries[options, self.table]] < 0
        surplus[::2] = False  # the others pass an error on, which is sometimes the only way
        return np.asarray(options[np.arange(len(first)), surplus.argmax(axis=1)])

    def _amounts(self, removed: Ints, entries: Ints) -> Ints:
        """How many times to make each exchange. No step makes the squared error grow."""
        change, left = np.zeros_like(self.down), self.data.weights.copy()
        amounts, bound = np.zeros(len(removed), np.int64), (self.up < UNBOUNDED // 2)[entries]
        terms = np.maximum(bound.sum(axis=1), 1)
        for _ in range(_STEPS):
            slope = np.clip(0, self.down - change, self.up - change)[entries] @ _SIGNS
            room = np.where(
                slope >= 0, np.minimum(left[removed[:, 0]], left[removed[:, 1]]), amounts
            )
            at = np.flatnonzero((2 * abs(slope) >= terms) & (room > 0))
            if not len(at):
                break
            luck = 1024 + self.data.linked.draw(1024, at.shape)
            at = at[np.argsort(-abs(slope[at]) * luck, kind="stable")]
            cells, rows, way = entries[at], removed[at].ravel(), np.sign(slope[at])
            # Exchanges that share a cell share its error.
            crowd = np.bincount(cells[bound[at]], minlength=len(change))[cells].sum(axis=1)
            step = np.clip(abs(slope[at]) // np.maximum(crowd // 3, terms[at]), 1, room[at])
            given = rationed(rows, (step * (way > 0)).repeat(2), left[rows]).reshape(-1, 2)
            step = np.where(way > 0, given.min(axis=1), -step)
            moved = _SIGNS * step[:, None] * bound[at]
            ahead = earlier((2 * cells + (moved > 0)).ravel(), abs(moved).ravel())
            before = change[cells] + np.sign(moved) * ahead.reshape(moved.shape)
            low, high = self.down[cells], self.up[cells]
            errors = [np.clip(each, low, high) - each for each in (before, before + moved)]
            step *= (errors[1] ** 2 - errors[0] ** 2).sum(axis=1) <= 0
            amounts[at] += step
            np.subtract.at(left, rows, step.repeat(2))
            np.add.at(change, cells, _SIGNS * step[:, None] * bound[at])
        return amounts
