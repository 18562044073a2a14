"""Finds the sets of nodes that a small group sets apart, and closes each by withholding a cell.

An edge of min-count people is in no small cut, so its ends are merged into one *part*. Edges that
then run side by side count as one, and may merge more. A part that still has an edge, and does not
hold the ground, is taken as unsafe: its edges may add up to enough, but that is not certain.
"""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, Floats, Ints, looked_up, maxima_by, sums_by
from tasks.privacy.differencing.pairs import Graph


def _ordered(ends: Ints) -> Ints:
    """Each edge's lower end first. Sorting along so short an axis is far slower."""
    return np.array([np.minimum(*ends), np.maximum(*ends)])


def parts_of(ends: Ints, nodes: int) -> Ints:
    """By node, its connected part, numbered by one of its nodes; -1 for that of the ground."""
    part = np.arange(nodes + 1)  # the ground comes first, so that it names its part
    while True:
        low, high = _ordered(part[ends + 1])
        if (low == high).all():
            return part[1:] - 1
        np.minimum.at(part, high, low)
        while (part[part] != part).any():
            part = part[part]


def small_cuts(
    ends: Ints, people: Ints, nodes: int, min_count: int, *, distinct: bool
) -> tuple[Ints, Ints]:
    """Each node's part, and by part the people on its edges, which is 0 if it is safe.

    `distinct` says that no one is on two edges, so that their people add up.
    """
    ends, people, part = ends[:, people > 0], people[people > 0], np.arange(nodes)
    while (heavy := people >= min_count).any():
        merged = parts_of(ends[:, heavy], nodes)
        part, ends = looked_up(merged, part, -1), _ordered(looked_up(merged, ends, -1))
        if not (between := ends[0] != ends[1]).any():
            return part, np.zeros(nodes, people.dtype)
        low, high = ends[:, between] + 1
        keys, edge = np.unique(low * (nodes + 1) + high, return_inverse=True)
        ends = np.array(np.divmod(keys, nodes + 1)) - 1
        people = (sums_by if distinct else maxima_by)(edge, people[between], ends.shape[1])
    return part, sums_by(ends.ravel(), np.tile(people, 2), nodes)


def closing_cells(
    graph: Graph,
    part: Ints,
    needed: Floats | Ints,
    sizes: Sequence[Floats | Ints],
    *,
    whole_nodes: bool,
) -> list[Bools]:
    """By side, the cells to withhold: in each part, the smallest of at least the `needed` size.

    `needed` is 0 for a safe part. A cell that has gone since the graph was made costs nothing.
    With `whole_nodes`, a node's only cell will do at any size. If no cell will do, the part loses
    all.
    """
    if not needed.any():
        return [np.zeros(len(nodes), bool) for nodes in graph.nodes]
    nodes = np.concatenate(graph.nodes)
    of_cell = looked_up(part, nodes, -1)
    wanted, size = looked_up(needed, of_cell, 0), np.concatenate(sizes)
    movable = (wanted > 0) & ~np.concatenate([side.fixed for side in graph.pair.sides])
    is_known = np.concatenate([side.known for side in graph.pair.sides])
    is_alone = np.bincount(nodes + 1, minlength=1)[nodes + 1] == 1
    enough = np.flatnonzero(movable & ((size >= wanted) | (is_alone & whole_nodes)))
    # Of equals, the later chart's goes.
    order = enough[np.lexsort((-enough, size[enough], is_known[enough]))]
    closed, first = np.unique(of_cell[order], return_index=True)
    chosen = movable & ~np.isin(of_cell, closed)
    chosen[order[first]] = True
    return np.split(chosen, [len(graph.nodes[0])])
