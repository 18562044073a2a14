"""Small groups that follow from the numbers of rows alone, with no further look at the rows.

Linked nodes form a part, and a part's *balance* is its rows on one side less those on the other.
Where one chart's rows include the other's, a balance is the size of a group that a reader can
count.
"""

import numpy as np

from tasks.arrays import Bools, Ints, looked_up, maxima_by, sums_by
from tasks.privacy.differencing.cuts import closing_cells, parts_of
from tasks.privacy.differencing.pairs import Graph
from tasks.privacy.members import is_small
from tasks.statistics.features import PEOPLE


def closing_balances(graph: Graph) -> list[Bools]:
    """By side, the cells to withhold, so that an earlier chart's totals give no hidden cell."""
    pair, part = graph.pair, parts_of(graph.links, graph.size)
    rows = [np.rint(side.displayed(side.fixed).count).astype(np.int64) for side in pair.sides]
    balance = _balance(graph, part, rows)
    people = np.abs(balance)
    if PEOPLE in pair.other.pooled.features:  # many rows may then be a few people's
        hidden = _hidden_by_part(graph, part, 1, pair.other.pooled.people, distinct=False)
        people = np.where((hidden > 0) & (balance > 0), np.minimum(people, hidden), people)
    if pair.one.where == pair.other.where:
        # With no cell absent, the rows in between merely lack a value that one chart needs.
        lacks = [_has_absent_cells(graph, part, side) for side in (0, 1)]
        people *= np.where(balance > 0, lacks[1], lacks[0])
    needed = is_small(people, pair.min_count) * (pair.min_count + people)
    sizes = [side.pooled.people for side in pair.sides]
    return closing_cells(graph, part, needed, sizes, whole_nodes=True)


def closing_changes(graph: Graph, *, as_member: bool) -> list[Bools]:
    """The same for two charts that are both repeated, and their changes since the last time.

    A total that has grown by 6, over a cell that has grown by 5, tells of the one person in a cell
    that is hidden or keeps its figure.
    """
    pair, part = graph.pair, parts_of(graph.links, graph.size)
    growth, sizes, unseen = [], [], []
    for side, table in enumerate(pair.sides):
        previous = table.previous
        assert previous
        grown = table.pooled.count - previous.figures.count
        grown = grown - as_member * (table.own.count - previous.own_rows * previous.exists)
        changed = previous.changed - as_member * previous.own_changed
        sizes.append(np.minimum(changed, table.pooled.people - as_member * table.own.people))
        growth.append(np.rint(grown).astype(np.int64) * ~table.fixed)
        distinct = PEOPLE not in table.pooled.features
        unseen.append(_hidden_by_part(graph, part, side, sizes[-1], distinct=distinct))
    people = np.array([np.abs(_balance(graph, part, growth)), np.maximum(*unseen)])
    small = (people * is_small(people, pair.min_count)).max(axis=0)
    return closing_cells(
        graph, part, (small > 0) * (pair.min_count + small), sizes, whole_nodes=True
    )


def _balance(graph: Graph, part: Ints, by_cell: list[Ints]) -> Ints:
    first, second = (
        sums_by(looked_up(part, nodes, -1), values, graph.size)
        for nodes, values in zip(graph.nodes, by_cell, strict=True)
    )
    return np.asarray(first - second)


def _hidden_by_part(graph: Graph, part: Ints, side: int, people: Ints, *, distinct: bool) -> Ints:
    """Those of a side's cells that get no fresh figure, in the parts that they lie among."""
    table, combine = graph.pair.sides[side], sums_by if distinct else maxima_by
    of_cell = np.where(table.fresh, -1, graph.parts_around(side, part))
    return combine(of_cell, np.rint(people).astype(np.int64), graph.size)


def _has_absent_cells(graph: Graph, part: Ints, side: int) -> Bools:
    pair, table = graph.pair, graph.pair.sides[side]
    if not pair.has_same_positions:
        return np.ones(graph.size, bool)
    known = np.bincount(looked_up(part, graph.nodes[side], -1) + 1, minlength=graph.size + 1)[1:]
    places = table.pooled.grid.project(table.pooled.cells, pair.node_channels(side))[0].size
    return np.asarray(known * places < table.pooled.grid.size)
