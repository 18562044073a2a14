"""Searches for cheap *chains*: a few changes to stand-in rows, each making up for those before.

Every entry has a price for each row by which its count leaves its bounds. A chain must alter its
*target*. For the 2 in the package's example:

    chain                                                     pays for
    a man under 40 is removed                                 23
    a man under 40 becomes a woman                            21        the cheapest
    the same, and then a woman of 40 or more becomes a man    21, 15, 12

A chain grows by picking an entry that it has pushed out of bounds, trying random changes that would
bring it back, and taking the cheapest. Only rows that the stand-in data holds are changed, so a
chain always gives possible data, however poor the search. Many chains grow at once, as arrays.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.changes import KINDS, Need, Past
from tasks.privacy.suppression.stand_in import StandIn

IMPOSSIBLE = 2**40  # the price of a bound that nothing lifts
_USELESS = 2**60
_BATCH_VALUES = 2**18

# From targets, (chains,), and the entries of rows, (chains, n, tables), to what each row adds to
# its target, (chains, n).
Measure = Callable[[Ints, Ints], Ints]


@dataclass(frozen=True)
class Effort:
    tries: int  # chains for each target
    choices: int  # of each kind, for each change after the first
    changes: int  # at most, in a chain

    @property
    def candidates(self) -> int:
        return self.tries * KINDS * (1 + self.choices * (self.changes - 1))


@dataclass(frozen=True)
class Chains:
    """Short ones are padded with changes from nowhere to nowhere."""

    removed: Ints  # (chains, changes): the numbers of stand-in rows
    added: Ints  # (chains, changes, columns): what each becomes
    entries: Ints  # (chains, 2 * changes, tables): of each row before and after, in turn
    costs: Ints  # (chains,)

    def take(self, at: Ints | Bools) -> "Chains":
        return Chains(*(values[at] for values in vars(self).values()))

    def altered(self, in_none: int) -> tuple[Ints, Ints, Ints]:
        """Each chain and entry whose count it alters, and by how much."""
        change = _net_change(self.entries) * (self.entries != in_none)
        for step in range(1, change.shape[1]):
            change[:, step] *= (self.entries[:, :step] != self.entries[:, step, None]).all(axis=1)
        return np.nonzero(change)[0], self.entries[change != 0], change[change != 0]


@dataclass
class Search:
    data: StandIn
    down: Ints  # by entry, the least change that is free
    up: Ints  # and the most
    prices: Ints
    usable: Bools  # by class, whether a row that is changed may have it
    enough: int = 0  # a cost at which the chains of a target stop growing

    @property
    def width(self) -> int:
        """The work of trying one change."""
        return len(self.data.linked.tables) + 2 * len(self.data.linked.nowhere)

    def cheapest(
        self, targets: Ints, starts: Ints, too_many: Bools, measure: Measure, effort: Effort
    ) -> Chains:
        """A chain for each target.

        `starts` and `too_many` have the shape (targets, tries): the entry that a chain begins
        with, and whether it takes a row out of that or puts one in.
        """
        self.data.linked.work -= len(targets) * effort.candidates * self.width
        size = max(1, _BATCH_VALUES // (effort.tries * effort.choices * KINDS * self.width))
        found = []
        for at in np.split(np.arange(len(targets)), range(size, len(targets), size)):
            each = targets[at].repeat(effort.tries), starts[at].ravel(), too_many[at].ravel()
            chains = self._grown(*each, measure, effort)
            best = chains.costs.reshape(len(at), -1).argmin(axis=1)
            found.append(vars(chains.take(np.arange(len(at)) * effort.tries + best)).values())
        return Chains(*map(np.concatenate, zip(*found, strict=True)))

    def _grown(
        self, targets: Ints, entry: Ints, too_many: Bools, measure: Measure, effort: Effort
    ) -> Chains:
        data, linked, count = self.data, self.data.linked, len(targets)
        removed = np.zeros((count, effort.changes), np.int64)
        added, entries = data.rows[removed], data.entries[removed.repeat(2, axis=1)]
        best, length = np.full(count, _USELESS), np.zeros(count, np.int64)
        at, cost, moved = np.arange(count), np.zeros(count, np.int64), np.zeros(count, np.int64)
        example = linked.alike(linked.table_of[entry, None], linked.examples[entry])
        need = Need(data, entry, too_many, example)
        for step in range(effort.changes):
            numbers, rows = need.changes(effort.choices if step else 1)
            old, before = data.rows.take(numbers, axis=0), data.entries.take(numbers, axis=0)
            after = linked.locate(rows)
            costs = cost[:, None] + self._cost(before, after, entries[at, : 2 * step])
            moves = moved[:, None] + measure(targets[at], after) - measure(targets[at], before)
            used = (removed[at, None, :step] == numbers[..., None]).sum(axis=2)
            barred = ~(self.usable[old] & self.usable[rows]).all(axis=2)
            idle = (moves == 0) | (before == after).all(axis=2)
            costs[idle | barred | (used >= data.weights[numbers])] = _USELESS

            # A dear first change may be the one that a second makes up for.
            luck = 1 if step else linked.draw(16, costs.shape) ** 2 + 1
            ranks = np.where((costs > 0) & (costs < IMPOSSIBLE), costs * luck, costs)
            pick = np.arange(len(at)), ranks.argmin(axis=1)
            removed[at, step], added[at, step] = numbers[pick], rows[pick]
            entries[at, 2 * step], entries[at, 2 * step + 1] = before[pick], after[pick]
            cost, moved = costs[pick], moves[pick]
            better = cost < best[at]
            best[at[better]], length[at[better]] = cost[better], step + 1

            settled = best.reshape(-1, effort.tries).min(axis=1) <= self.enough
            going = (cost < _USELESS) & ~settled[at // effort.tries]
            if step + 1 == effort.changes or not going.any():
                break
            at, cost, moved = at[going], cost[going], moved[going]
            so_far = removed[at, : step + 1], added[at, : step + 1], entries[at, : 2 * step + 2]
            need = self._next_need(Chains(*so_far, cost))
        unused = np.arange(effort.changes) >= length[:, None]
        removed[unused], added[unused] = 0, linked.nowhere
        entries[unused.repeat(2, axis=1)] = linked.in_none
        return Chains(removed, added, entries, best)

    def _next_need(self, chains: Chains) -> Need:
        """One of the entries that each chain has pushed out of bounds, more often a dear one."""
        entries, each, rows = chains.entries, np.arange(len(chains.costs)), self.data.rows
        change = _net_change(entries)
        over = (change > 0) & (change > self.up[entries])
        under = (change < 0) & (change < self.down[entries])
        under[:, 1::2] = False  # so that the row which left is at hand as an example
        prices = (over | under) * self.prices[entries]
        urgency = prices * (1 + self.data.linked.draw(1024, entries.shape))
        row, table = np.divmod(urgency.reshape(len(each), -1).argmax(axis=1), entries.shape[2])
        example = rows[chains.removed[each, row // 2]]
        overfilled = np.where(over[:, -1] & (prices[:, -1] > 0), entries[:, -1], -1)
        first, last = rows[chains.removed[:, [0, -1]].T]
        past = Past(first, last, chains.added[:, -1], overfilled)
        return Need(self.data, entries[each, row, table], over[each, row, table], example, past)

    def _cost(self, before: Ints, after: Ints, earlier: Ints) -> Ints:
        """What moving a row between these entries adds to the cost of the `earlier` changes."""
        differs = before != after
        at = np.flatnonzero(differs)
        change = at // differs.shape[2]
        table = at - change * differs.shape[2]
        costs = np.zeros(len(change), np.int64)
        past = earlier[change // differs.shape[1], :, table]
        for entries, sign in ((before.take(at), -1), (after.take(at), 1)):
            # The higher of the entry's net changes, without this one and with it.
            higher = np.full(len(change), max(sign, 0))
            for step in range(earlier.shape[1]):
                higher += (past[:, step] == entries) * (1 if step % 2 else -1)
            over, under = higher > self.up.take(entries), higher <= self.down.take(entries)
            costs += sign * (over.astype(np.int8) - under) * self.prices.take(entries)
        sums = np.bincount(change, costs, differs[..., 0].size)  # whole, and under 2**53
        return sums.astype(np.int64).reshape(differs.shape[:2])


def _net_change(entries: Ints) -> Ints:
    """By how many rows each chain changes the count of each of its entries."""
    change = np.zeros_like(entries)
    for step in range(entries.shape[1]):
        change += (entries[:, step, None] == entries) * (1 if step % 2 else -1)
    return change
