"""A table beside two of its margins, which together say more than either does.

The margins' nodes form the graph, and the table's withheld cells are its edges:

              a     b    by row                row 1 ---- 1 ---- column a
    row 1    (1)   (9)     10                    |                  |
    row 2    (8)    7      15                    9                  8
    by col    9    16                            |                  |
                                              column b            row 2

Each margin alone is safe, yet 10 - (16 - 7) gives the 1: it is a cut. Withholding the 7 closes it.
The edges follow from the pooled counts, so a member can do the same without its own rows.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from tasks.arrays import Bools, Ints, looked_up, sums_by
from tasks.privacy.differencing.cuts import small_cuts
from tasks.privacy.differencing.pairs import Graph, Pair
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.tabulation import Tabulation
from tasks.statistics.features import PEOPLE

_STEPS = 16  # after which the margins go, in place of further cells of the table


def tables_with_margins(
    tables: Sequence[Tabulation], overlaps: Overlaps
) -> list[tuple[Pair, Pair]]:
    """Each as its pairs with two coarser tabulations of the same value."""
    found = []
    for table in (each for each in tables if each.has_values and each.min_count > 1):
        pairs = [
            Pair(table, other, overlaps, slivers=False)
            for other in tables
            if other.measured == table.measured
        ]
        margins = [pair for pair in pairs if pair.min_count > 1 and _is_margin(pair)]
        found += list(combinations(margins, 2))
    return found


def close_cuts_through(first: Pair, second: Pair, *, as_member: bool) -> None:
    table, min_count = first.one, min(first.min_count, second.min_count)
    people = _in_view(table, as_member)[1]
    for step in range(2 * _STEPS):
        graphs = first.graph(all_of=0), second.graph(all_of=0)
        nodes, offsets = graphs[0].size + graphs[1].size, (0, graphs[0].size)
        around = np.array([_around(graph) for graph in graphs])
        around = np.where(around < 0, -1, around + np.array(offsets)[:, None])
        grounded = np.array([np.full(nodes, -1), np.arange(nodes)])
        ends = np.concatenate([around[:, ~table.known], grounded], axis=1)
        weights = np.concatenate([people[~table.known], *(_beyond(g, as_member) for g in graphs)])
        distinct = PEOPLE not in table.pooled.features
        part, cut = small_cuts(ends, weights, nodes, min_count, distinct=distinct)
        if not cut.any():
            return
        joining = table.fresh & (people >= min_count) & (step < _STEPS)
        edge_parts = looked_up(part, ends[:, weights > 0], -1)
        cells, closed = _joining_cells(
            looked_up(part, around, -1), joining, people, cut, edge_parts
        )
        table.withhold(cells)
        cut[closed] = 0
        lost = [
            _lose_margin(g, part[at:], cut, as_member)
            for g, at in zip(graphs, offsets, strict=True)
        ]
        if not cells.any() and not any(lost):
            return  # what is left was published before


def _is_margin(pair: Pair) -> bool:
    """Whether each cell of `one` lies in one node of `other`, and some share theirs."""
    one, other = pair.sides
    is_coarser = len(pair.matches) < len(one.channels)
    for positions in pair.matches.values():
        fine, coarse = positions[:, (positions >= 0).all(axis=0)]
        if len(np.unique(fine)) < len(fine):
            return False
        is_coarser |= len(np.unique(coarse)) < len(coarse)
    return is_coarser and pair.overlaps.are_nested(one, other)


def _in_view(table: Tabulation, as_member: bool) -> Ints:
    """(2, cells): rows and people."""
    pooled, own = (np.array([each.count, each.people]) for each in (table.pooled, table.own))
    return np.asarray(pooled - as_member * own, np.int64)


def _around(graph: Graph) -> Ints:
    """By cell of the table, the margin's node that holds it."""
    around = np.full(graph.size, -1)
    around[graph.links[0]] = graph.links[1]
    return around[graph.nodes[0]]


def _beyond(graph: Graph, as_member: bool) -> Ints:
    """By node of the margin, at least how many people set it apart from the table's cells."""
    table, margin = graph.pair.sides
    rows, people = (
        sums_by(graph.nodes[1], whole, graph.size) - sums_by(_around(graph), cells, graph.size)
        for whole, cells in zip(
            _in_view(margin, as_member), _in_view(table, as_member), strict=True
        )
    )
    if PEOPLE not in table.pooled.features:
        return np.asarray(np.abs(rows))
    return np.asarray(np.maximum(people, rows != 0))


def _joining_cells(
    parts: Ints, joining: Bools, people: Ints, cut: Ints, edge_parts: Ints
) -> tuple[Bools, Ints]:
    """For each unsafe part, a cell that would join it to another, and the parts that have one.

    The best runs beside a small edge, since that edge is then in no cut.
    """
    cells = np.flatnonzero(joining & (parts[0] != parts[1]))

    def keys(ends: Ints) -> Ints:
        return np.asarray((ends.min(axis=0) + 1) * (len(cut) + 1) + ends.max(axis=0))

    is_beside = np.isin(keys(parts[:, cells]), keys(edge_parts))
    cells = cells[np.lexsort((people[cells], ~is_beside))]
    ends = parts[:, cells].T.ravel()
    unsafe = np.flatnonzero(looked_up(cut, ends, 0) > 0)
    closed, first = np.unique(ends[unsafe], return_index=True)
    return np.isin(np.arange(len(joining)), cells[unsafe[first] // 2]), closed


def _lose_margin(graph: Graph, part: Ints, cut: Ints, as_member: bool) -> bool:
    """Withholds the smallest cell of the margin in each part that is still unsafe."""
    margin = graph.pair.other
    of_cell, people = looked_up(part, graph.nodes[1], -1), _in_view(margin, as_member)[1]
    cells = np.flatnonzero(margin.fresh & (looked_up(cut, of_cell, 0) > 0))
    cells = cells[np.argsort(people[cells], kind="stable")]
    closed, first = np.unique(of_cell[cells], return_index=True)
    margin.withhold(np.isin(np.arange(len(people)), cells[first]))
    cut[closed] = 0
    return bool(len(cells))
