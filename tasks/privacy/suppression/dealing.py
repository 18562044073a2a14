"""Deals stand-in rows into one more table, leaving the tables before it as they are.

Say that the rows already fit a chart by age and sex, and the next chart is by sex and ward. The 36
women are shuffled and dealt to the women's cells, 30 to one ward and 6 to the other, and so are the
men. Rows that are left over get a ward that the chart leaves out or filters, and rows that are
lacking are added. That fits any chart which closes no ring with the earlier ones.
"""

import numpy as np

from tasks.arrays import Bools, Ints, equal_pairs, index_in, stable_order, sums_by
from tasks.privacy.suppression.classified_charts import connected, moved_into
from tasks.privacy.suppression.count_tables import Certainty
from tasks.privacy.suppression.linked_tables import LinkedTables
from tasks.privacy.suppression.stand_in import StandIn, rationed

_MOST_EDGES = 2**21
_PIECES = 4000  # into which the first table's cells are cut, so that the rows come out varied
_SCALINGS, _UNIT = 8, 4096  # of proportional fitting: its rounds, and its parts of a row


class Dealer:
    def __init__(self, linked: LinkedTables) -> None:
        self.linked = linked
        self.done: list[int] = []
        self.rebinned: list[int] = []  # those that cut an earlier table's columns at other edges
        self._alike = linked.classes.column  # equal for classes that no table so far tells apart
        self._covered = np.zeros_like(self._alike)  # by how many of their filters

    def deal(self, data: StandIn, table: int) -> StandIn:
        linked, chart = self.linked, self.linked.tables[table].chart
        parts, usable = linked.parts[table, :-1], linked.plausible[:-1] & chart.binned
        # A bin that straddles an earlier edge can take rows from either side, so it waits its turn.
        straddling = _straddling(self._alike, parts, usable)
        passes = [straddling, *[np.zeros_like(usable)] * (1 + 2 * straddling.any())]
        if straddling.any() and (fitted := self._by_flow(data, table, usable)):
            data, passes = fitted, passes[-1:]
            earlier = linked.parts[linked.on_same_columns(table, self.done), :-1]
            if any(_straddling(each, parts, usable).any() for each in earlier):
                self.rebinned.append(table)
        for waiting in passes:
            groups = connected((self._alike, np.ones_like(usable)), (parts, usable & ~waiting))
            if (free := self._is_free(data, table)).any():  # these fit anywhere, so they go last
                bound = self._into_cells(data.select(~free), table, groups, waiting)
                data = bound.joined(data.select(free))
            data = self._into_cells(data, table, groups, waiting)
        # A row that a filter leaves out is free in its other columns, whatever its group.
        data = self._into_cells(data, table, linked.classes.column, np.zeros_like(usable))
        data = self._with_new_rows(self._without_spare_rows(data, table), table)
        self._alike = linked.classes.parts(self._alike * len(parts) + parts)
        self._covered = self._covered + chart.selected
        self.done.append(table)
        return data

    def _is_free(self, data: StandIn, table: int) -> Bools:
        """By row, whether all the earlier tables that share a column with this leave it out."""
        linked = self.linked
        tied = np.array(
            [t for t in self.done if (linked.reads[t] & linked.reads[table]).any()], int
        )
        free = (data.entries[:, tied] == linked.starts[tied + 1] - 2).all(axis=1) & bool(len(tied))
        return np.append(False, free[1:])

    def _by_flow(self, data: StandIn, table: int, usable: Bools) -> StandIn | None:
        """Under shifted edges a row suits only the few cells that its own overlaps, and shuffling
        leaves many over. A maximum flow from rows to cells places them all. None if too large."""
        linked, parts = self.linked, self.linked.parts[table, :-1]
        cells = linked.entries_in(table)[:-2]
        cells = cells[linked.entries.certainty[cells] > Certainty.UNKNOWN]
        pairs, columns = self._alike * len(parts) + parts, np.flatnonzero(linked.reads[table])
        distinct = np.flatnonzero(usable)[np.unique_all(pairs[usable]).indices]
        # An edge is a cell, and for each column a class in it that the earlier tables tell apart.
        cell, classes = np.arange(len(cells)), np.zeros((len(cells), 0), np.int64)
        for column in columns:
            own = distinct[linked.classes.column[distinct] == column]
            wanted = parts[linked.examples[cells[cell], column]]
            if np.bincount(parts[own], minlength=len(parts))[wanted].sum() > _MOST_EDGES:
                return None
            repeated, found = equal_pairs(wanted, parts[own])
            cell, classes = cell[repeated], np.column_stack([classes[repeated], own[found]])
        hashes = linked.hashes(pairs.shape)[self._alike]
        kinds, kind = np.unique_inverse(hashes[data.rows[1:, columns]].sum(axis=1))
        source = index_in(kinds, hashes[classes].sum(axis=1))
        cell, classes, source = cell[source >= 0], classes[source >= 0], source[source >= 0]
        supply, demand = sums_by(kind, data.weights[1:], len(kinds)), linked.entries.counts[cells]
        # Only the rows at the rim, or along a coast, can be those that the table leaves out.
        chart, own = linked.tables[table].chart, np.zeros_like(data.rows[: len(kinds), columns])
        own[kind] = data.rows[1:, columns]
        exits = chart.selected & ~chart.binned & linked.plausible[:-1]
        own = moved_into(exits, self._alike)[own]
        able = np.flatnonzero(exits[own].any(axis=1) & chart.selected[own].all(axis=1))
        source, classes = np.append(source, able), np.append(classes, own[able], axis=0)
        cell = np.append(cell, 0 * able + len(demand))
        demand = np.append(demand, chart.pooled.left_out)
        network = supply, demand, source, cell
        flow = _maximum_flow(*network, start=_even_flow(*network))
        numbers, edge, amounts = _matched(linked, (kind, data.weights[1:]), (source, flow))
        rows = data.rows[1 + numbers]
        rows[:, columns] = linked.among(pairs, classes[edge])
        return self._if_harmless(data, 1 + numbers, rows, amounts)

    def _into_cells(self, data: StandIn, table: int, groups: Ints, waiting: Bools) -> StandIn:
        linked, parts = self.linked, self.linked.parts[table, :-1]
        cells = linked.entries_in(table)[:-2]
        cells = cells[~waiting[linked.examples[cells]].any(axis=1)]
        spare, lacking = _spare(data, table, cells), _lacking(data, cells)
        movable, needy = np.flatnonzero(spare), cells[lacking > 0]
        if not len(movable) or not len(needy):
            return data
        hashes = linked.hashes(groups.shape)[groups] * linked.reads[table, linked.classes.column]
        source, sink, amounts = _matched(
            linked,
            (hashes[data.rows[movable]].sum(axis=1), spare[movable]),
            (hashes[linked.alike(table, linked.examples[needy])].sum(axis=1), lacking[lacking > 0]),
        )
        numbers, examples = movable[source], linked.examples[needy[sink]]
        old = data.rows[numbers]
        # Each column takes a class that is new to this table, and the same to the earlier ones.
        pairs = self._alike * len(parts) + parts
        order, wanted = (
            stable_order(pairs),
            self._alike[old] * len(parts) + parts[examples],
        )
        rows = linked.among(pairs, order[np.searchsorted(pairs[order][:-1], wanted)])
        rows = np.where(pairs[rows] == wanted, rows, linked.alike(table, examples))
        rows = np.where(parts[old] == parts[examples], old, rows)
        return self._if_harmless(data, numbers, rows, amounts)

    def _without_spare_rows(self, data: StandIn, table: int) -> StandIn:
        linked, chart = self.linked, self.linked.tables[table].chart
        entries = linked.entries_in(table)
        for exits, full in (
            (chart.selected & ~chart.binned, entries[:-2]),
            (~chart.selected, entries),
        ):
            exits = exits & linked.plausible[:-1]
            for column in np.unique(linked.classes.column[exits]):
                spare = _spare(data, table, full) * np.isin(data.entries[:, table], entries)
                numbers = np.flatnonzero(spare)
                rows = data.rows[numbers]
                rows[:, column] = moved_into(exits, self._alike)[rows[:, column]]
                amounts = spare[numbers] * (linked.locate(rows) != data.entries[numbers])[:, table]
                if len(full) < len(entries):
                    amounts = rationed(0 * numbers, amounts, _lacking(data, entries[-2:-1]))
                data = self._if_harmless(data, numbers, rows, amounts)
        return data

    def _with_new_rows(self, data: StandIn, table: int) -> StandIn:
        linked, entries = self.linked, self.linked.entries_in(table)
        lacking = _lacking(data, entries)
        pieces = np.clip(lacking, 0, 1 if self.done else 1 + _PIECES // len(entries))
        piece = np.arange(pieces.sum()) - (np.cumsum(pieces) - pieces).repeat(pieces)
        weights = (lacking.repeat(pieces) + piece) // pieces.repeat(pieces)
        rows = linked.alike(table, linked.examples[entries.repeat(pieces)])
        # They must escape the filters of the earlier tables, which are full.
        parts = linked.parts[table, :-1]
        order = np.lexsort((self._covered, ~linked.plausible[:-1], parts))
        rarest = order[np.searchsorted(parts[order], parts)][rows]
        rows = np.where(self._covered[rarest] < self._covered[rows], rarest, rows)
        return self._if_harmless(data, np.zeros_like(weights), rows, weights)

    def _if_harmless(self, data: StandIn, numbers: Ints, rows: Ints, amounts: Ints) -> StandIn:
        before, after = map(self.linked.seen, (data.entries[numbers], self.linked.locate(rows)))
        harmless = (before == after)[:, self.done].all(axis=1)
        return data.changed(numbers, rows, amounts * harmless)


def _straddling(earlier: Ints, parts: Ints, usable: Bools) -> Bools:
    """By class, whether its bin overlaps an earlier one, and neither holds the other."""
    old, new = np.divmod(np.unique((earlier * len(parts) + parts)[usable]), len(parts))
    return np.isin(parts, new[(np.bincount(old)[old] > 1) & (np.bincount(new)[new] > 1)])


def _even_flow(supply: Ints, demand: Ints, source: Ints, sink: Ints) -> Ints:
    """Spreads the rows over their edges by iterative proportional fitting, in fixed point.

    A maximum flow alone heaps a cell's rows on one side of it, where no later bins would fit them.
    """
    flow = np.full(len(source), _UNIT)
    for _ in range(_SCALINGS):
        for ends, wanted in (sink, demand), (source, supply):
            factors = wanted * _UNIT**2 // np.maximum(sums_by(ends, flow, len(wanted)), 1)
            flow = flow * factors[ends] // _UNIT
    whole = rationed(source, (flow + _UNIT // 2) // _UNIT, supply[source])
    return rationed(sink, whole, demand[sink])


def _maximum_flow(supply: Ints, demand: Ints, source: Ints, sink: Ints, start: Ints) -> Ints:
    """By edge, from one of `supply` to one of `demand`: the flow `start`, augmented until no more
    fits. It is exact, and in whole numbers."""
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_flow

    left, right = 2 + np.arange(len(supply)), 2 + len(supply) + np.arange(len(demand))
    residual = (  # tails, heads and room
        (0 * left, left, supply - sums_by(source, start, len(left))),
        (left[source], right[sink], supply[source] - start),
        (right[sink], left[source], start),
        (right, 0 * right + 1, demand - sums_by(sink, start, len(right))),
    )
    tails, heads, room = np.minimum(np.hstack(residual), 2**31 - 1).astype(np.int32)
    size = 2 + len(left) + len(right)
    flow = maximum_flow(csr_array((room, (tails, heads)), (size, size)), 0, 1, method="dinic").flow
    return start + np.asarray(flow[left[source], right[sink]] if len(source) else source, np.int64)


def _lacking(data: StandIn, entries: Ints) -> Ints:
    known = data.linked.entries.certainty[entries] > Certainty.UNKNOWN
    return np.asarray((data.linked.entries.counts[entries] - data.counts[entries]) * known)


def _spare(data: StandIn, table: int, keeping: Ints) -> Ints:
    """By row, how much of it the table can give up if the entries `keeping` keep their counts."""
    room, at = np.zeros_like(data.counts), data.entries[:, table]
    room[keeping] = data.counts[keeping] + _lacking(data, keeping)
    weights = np.append(0, data.weights[1:])
    return np.asarray(weights - rationed(at, weights, room[at]))


def _matched(
    linked: LinkedTables, supply: tuple[Ints, Ints], demand: tuple[Ints, Ints]
) -> tuple[Ints, Ints, Ints]:
    """Pairs two lists of (group, amount) at random within groups: which, which and how much."""
    names, groups = np.unique_inverse(np.append(supply[0], demand[0]))
    sides = [(groups[: len(supply[0])], supply[1]), (groups[len(supply[0]) :], demand[1])]
    totals = np.min([np.bincount(*side, len(names)) for side in sides], axis=0).astype(np.int64)
    orders, ends = [], []
    for group, amounts in sides:
        order = np.argsort(group << 31 | linked.draw(2**31, group.shape), kind="stable")
        orders.append(order)
        ends.append(np.cumsum(rationed(group[order], amounts[order], totals[group[order]])))
    cuts = np.sort(np.concatenate([[0], *ends]))
    amounts = np.diff(cuts)
    cuts, amounts = cuts[1:][amounts > 0], amounts[amounts > 0]
    source, sink = (
        order[np.searchsorted(end, cuts)] for order, end in zip(orders, ends, strict=True)
    )
    return source, sink, amounts
