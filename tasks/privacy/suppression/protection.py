"""Hides cells until every target has an *alternative*.

The stand-in data gives the page, once the cells that it does not fit are hidden. After a chain of
changes it gives the page too, once the cells that the chain alters are hidden. If the two differ in
a target, no reader can tell which is true. Hiding more never spoils that, so targets are taken in
turn: first those with a chain that alters no shown cell, then the others by their cheapest chain.
When the work runs out, a row is simply removed from each that is left, whatever that hides.

An earlier run's cells cannot be hidden, and may leave a target with no short chain. A solver then
looks for a long one. Failing that, the new cells that hold its rows are hidden. No alternative
vouches for those, so they become targets too.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.chains import IMPOSSIBLE, Chains, Effort, Search
from tasks.privacy.suppression.count_tables import Certainty
from tasks.privacy.suppression.integer_program import alternative, tries_for
from tasks.privacy.suppression.pooled import UNBOUNDED
from tasks.privacy.suppression.stand_in import StandIn, rationed
from tasks.privacy.suppression.targets import Targets

_EFFORTS = [
    Effort(*each) for each in [(1, 1, 2), (2, 1, 2), (4, 2, 3), (8, 2, 3), (16, 3, 4), (64, 4, 4)]
]
_FEW = 64  # targets
_FEW_OF_PAGE = 64  # or one for so many cells that are shown
_WORTH = 6_000_000  # changes tried to save a small cell, times the cells that are shown
_ANY = IMPOSSIBLE - 1  # cost
_CHEAP = 2  # times the cost of the median cell
_BATCHES, _FIRST_BATCH = 8, 8
_ATTEMPTS = 3  # at a target for which no chain is found


class Protection:
    def __init__(self, data: StandIn, targets: Targets, costs: Ints) -> None:
        """`costs` is by cell of the page: that of hiding it, or IMPOSSIBLE."""
        self.linked, self.targets, entries = data.linked, targets, data.linked.entries
        self.costs = np.append(costs, IMPOSSIBLE)  # 0 once hidden; the last is for the cell -1
        self.solver_tries = tries_for(self.linked)
        self.shown_costs = np.sort(costs[costs > 0])
        data = _within_fixed_bounds(data.only_plausible())
        self.data = data = data.sorted_by((entries.cell >= 0)[data.entries].sum(axis=1))

        # Where the sites do not know what a reader does, chains must leave the count as it is.
        self.published = (entries.cell >= 0) & (self.costs[entries.cell] == IMPOSSIBLE)
        unsure = (entries.certainty < Certainty.EXACT) | self.published
        counts = np.where(unsure, entries.counts, data.counts)
        down = np.where(unsure & (entries.cell < 0), -IMPOSSIBLE, entries.least - counts)
        up = entries.most - counts
        self.unpooled = (entries.certainty == Certainty.UNKNOWN) & (entries.cell < 0)
        up[self.unpooled] = np.maximum(up - data.counts, 0)[self.unpooled]
        self.search = Search(data, down, up, np.zeros_like(counts), self.linked.plausible)
        misfits = np.flatnonzero((self.search.down > 0) | (self.search.up < 0))
        self._hide(entries.cell[misfits])

    def shown(self) -> Bools:
        """Protects every target, and says which cells are left."""
        linked, everything = self.linked, np.arange(self.targets.count)
        entries = self.targets.entries[self.targets.starts[:-1]]
        examples = linked.alike(linked.table_of[entries, None], linked.examples[entries])
        plausible = everything[linked.plausible[examples].all(axis=1)]
        overfull = self.unpooled & (self.data.counts > linked.entries.most)
        self._lower(plausible[overfull[entries[plausible]]])
        self._cover(self._settle(plausible))
        # Last, so that no other target rests on them, come those that lie in classes with no rows.
        with self._unvouched(), self._any_class():
            self._cover(self._settle(np.setdiff1d(everything, plausible), attempts=1))
        return np.asarray(self.costs[:-1] > 0)

    @contextmanager
    def _unvouched(self) -> Iterator[None]:
        """For chains that some reader could rule out. What they hide needs an alternative too."""
        was_shown, traces = self.costs > 0, self.targets.traces.copy()
        yield
        self.targets.traces = traces
        cells, entries, *_ = np.unique_all(self.linked.entries.cell)
        self._cover(
            self._settle(self.targets.added(entries[(was_shown & (self.costs == 0))[cells]]))
        )

    def _lower(self, sides: Ints) -> None:
        """The sides of a share that was never pooled are guesses, and any may really be small.

        Two sides of 3 and 1 might cover each other, but not if they are 2 and 2, and as full as a
        small side can be. So one that is guessed too full must pass a row to no other such side.
        """
        up = self.search.up
        self.search.up = np.where(self.unpooled & (self.linked.entries.most < UNBOUNDED), 0, up)
        self._settle(sides)
        self.search.up = up

    def _settle(self, pending: Ints, attempts: int = _ATTEMPTS) -> Ints:
        """Returns the targets that still lack an alternative, and that earlier runs do not tell."""
        pending = self._for_free(self.targets.unprotected(pending))
        if len(pending) > _FEW and len(self.shown_costs):
            # Among many, some would be unlucky, and each of those would cost a margin.
            cheap = _CHEAP * int(self.shown_costs[len(self.shown_costs) // 2])
            pending = self._at_a_cost(pending, min(cheap, _ANY))
        for attempt in range(attempts):
            pending = self._at_a_cost(pending, _ANY)
            if not attempt and self.published.any():
                pending = pending[[not self._was_published(each) for each in pending[:, None]]]
        pending = self._by_removal(pending)
        if not len(pending):
            return pending
        # Without earlier runs, only a target that has no row to remove is left.
        search = self._by_solver if self.published.any() else partial(self._at_a_cost, most=_ANY)
        pending = search(pending)
        with self._unvouched(), self._few_left_out():
            left = search(pending)
            with self._any_class():
                search(left)
        return pending  # all of them, since a reader who guesses so rules those alternatives out

    @contextmanager
    def _few_left_out(self) -> Iterator[None]:
        """A reader may guess that a chart leaves no row out, but its notes allow for a few."""
        up, left_out = self.search.up, self.linked.starts[1:] - 2
        few = np.array([table.chart.pooled.min_count - 1 for table in self.linked.tables])
        self.search.up = up.copy()
        self.search.up[left_out] = np.maximum(up[left_out], few - self.data.counts[left_out])
        yield
        self.search.up = up

    @contextmanager
    def _any_class(self) -> Iterator[None]:
        """A reader may know which values never occur, but the page does not say."""
        usable, self.search.usable = self.search.usable, np.ones_like(self.search.usable)
        yield
        self.search.usable = usable

    def _cover(self, exposed: Ints) -> None:
        """Hide the new cells that hold the rows of these targets, and protect those in turn."""
        cells = self.linked.entries.cell
        while len(exposed):
            holding = np.zeros(len(cells), bool)
            for target in exposed[:, None]:
                at = self.data.entries[self._rows_in(target)]
                holding[at[self.targets.measure(target, at[None])[0] != 0]] = True
            prices = self.search.prices
            entries = np.flatnonzero(holding & (prices > 0) & (prices < IMPOSSIBLE))
            self._hide(cells[entries])
            exposed = self._settle(self.targets.added(entries[np.unique_all(cells[entries])[1]]))
            if self.linked.work <= 0:  # or the whole page would go, for want of a search
                break

    def _was_published(self, target: Ints) -> bool:
        """Whether earlier cells add up to it, so that hiding others would be of no use."""
        own, counts = self.targets.terms(target[0]), self.data.counts
        at = self.data.entries[self._rows_in(target)]
        wholly = at.T[self.published[at].all(axis=0) & (len(at) > 0)]
        return len(own) == 1 and any(counts[np.unique(e)].sum() == counts[own[0]] for e in wholly)

    def _rows_in(self, target: Ints) -> Ints:
        return np.concatenate([self.data.rows_in(each) for each in self.targets.terms(target[0])])

    def _for_free(self, pending: Ints) -> Ints:
        """Most cells of a large chart cover each other, which little effort shows."""
        level, reserve = 0, self.linked.work // 3
        few = max(_FEW, len(self.shown_costs) // _FEW_OF_PAGE)
        while len(pending) > few and self.linked.work > reserve:
            effort = _EFFORTS[min(level, self._affordable(len(pending), 0))]
            for start in range(_BATCHES):
                self._protect(self.targets.unprotected(pending[start::_BATCHES]), effort, 0)
            before, pending = len(pending), self.targets.unprotected(pending)
            if 20 * len(pending) > 19 * before:
                break
            level += 5 * len(pending) > 4 * before
        return pending

    def _at_a_cost(self, pending: Ints, most: int) -> Ints:
        """Few at a time, and far apart, so that later ones reuse the cells hidden for them."""
        untried, tried = pending, 0
        reserve = self.linked.work // 2 if most < _ANY else 0
        while len(untried) and self.linked.work > reserve:
            batch = slice(None, None, max(_BATCHES, len(untried) // (_FIRST_BATCH + tried)))
            # One chain may protect many, so the rest are expected to take as few as those so far.
            searches = 1 + len(untried) * (1 + tried) // (1 + len(pending) - len(untried))
            self._protect(untried[batch], _EFFORTS[self._affordable(searches, most)], most)
            tried += len(untried[batch])
            untried = self.targets.unprotected(np.delete(untried, batch))
        return self.targets.unprotected(pending)

    def _by_removal(self, pending: Ints) -> Ints:
        """The last resort needs no search: take a row out, and hide every cell that it was in."""
        data, targets = self.data, self.targets
        for target in pending[:, None]:
            if not len(targets.unprotected(target)):
                continue
            numbers = self._rows_in(target)
            at = data.entries[numbers]
            costs = (self.search.prices[at] * (self.search.down[at] == 0)).sum(axis=1)
            costs[targets.measure(target, at[None])[0] == 0] = IMPOSSIBLE
            if costs.min(initial=IMPOSSIBLE) < IMPOSSIBLE:
                change = np.array([[numbers[costs.argmin()], 0]])
                self._accept(
                    Chains(change[:, :1], data.rows[change[:, 1:]], data.entries[change], costs[:1])
                )
        return targets.unprotected(pending)

    def _by_solver(self, pending: Ints) -> Ints:
        for target in pending[:, None]:
            if self.solver_tries and len(self.targets.unprotected(target)):
                self.solver_tries -= 1
                examples = self.linked.examples[self.targets.terms(target[0])]
                near = np.concatenate([self.data.rows[self._rows_in(target)], examples])[0]
                if found := alternative(self.search, self.targets, target, near):
                    self._record(np.zeros_like(found[0]), *found)
        return self.targets.unprotected(pending)

    def _affordable(self, searches: int, most: int) -> int:
        """The greatest effort that would leave half of the work undone."""
        each = self.linked.work // (2 * searches * self.search.width)
        if most < _ANY:  # only a small cell is at stake, which on a large page is little
            each = min(each, _WORTH // (1 + len(self.shown_costs)))
        return max(0, sum(effort.candidates <= each for effort in _EFFORTS) - 1)

    def _protect(self, targets: Ints, effort: Effort, most: int) -> None:
        """Accept the cheapest chain found for each target, if it costs no more than that."""
        if not len(targets):
            return
        draw, shape, starts = self.linked.draw, (len(targets), effort.tries), self.targets.starts
        terms = starts[targets, None] + draw(
            (starts[targets + 1] - starts[targets])[:, None], shape
        )
        entries = self.targets.entries[terms]
        is_full = (self.search.up[entries] == 0) & (self.search.prices[entries] == IMPOSSIBLE)
        too_many = (self.data.counts[entries] > 0) & (is_full | (draw(3, shape) > 0))
        chains = self.search.cheapest(targets, entries, too_many, self.targets.measure, effort)
        self._accept(chains.take(chains.costs <= most))

    def _accept(self, chains: Chains) -> None:
        self._record(*chains.altered(self.linked.in_none))

    def _record(self, chain: Ints, entries: Ints, change: Ints) -> None:
        beyond = (change < self.search.down[entries]) | (change > self.search.up[entries])
        beyond &= self.search.prices[entries] > 0
        self.targets.record(chain, entries, change)
        if beyond.any():
            self._hide(self.linked.entries.cell[entries[beyond]])

    def _hide(self, cells: Ints) -> None:
        assert (self.costs[cells] < IMPOSSIBLE).all()
        self.costs[cells] = 0
        self.search.prices = np.append(self.costs[self.linked.entries.cell[:-1]], 0)


def _within_fixed_bounds(data: StandIn) -> StandIn:
    """Without the rows that overfill a small or an empty cell, which no hiding would excuse."""
    entries = data.linked.entries
    fixed = (entries.certainty == Certainty.EXACT) & (entries.cell < 0)
    for table in np.unique(data.linked.table_of[fixed & (data.counts > entries.most)]):
        at, weights = data.entries[1:, table], data.weights[1:]
        excess = (weights - rationed(at, weights, entries.most[at])) * fixed[at]
        data = data.changed(1 + np.arange(len(at)), data.rows[0 * at], excess)
    return data
