"""The people on each edge of a pair's graph, as a reader could have them and as this site could.

A vector has a value for each node's edge to the ground, and then one for each link. An earlier
run's chart is laid over today's rows, and its vector also says how far those differ from the rows
then.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tasks.arrays import Ints, index_in, maxima_by, sums_by
from tasks.binning.joint import Joint
from tasks.privacy.differencing.cuts import parts_of
from tasks.privacy.differencing.pairs import Graph
from tasks.privacy.memory.recall import Earlier
from tasks.statistics.features import PEOPLE
from tasks.sums.packed_counts import summed_up_to
from tasks.sums.program import Peers, Program, concealed, summed, together


@dataclass(frozen=True)
class Edges:
    ends: Ints  # (2, edges)
    of_all: Ints  # exact only under min-count
    of_others: Ints  # without this site's people
    distinct: bool  # no one is on two edges


def entry_nodes(graph: Graph, joint: Joint) -> Ints:
    """(2, entries): each entry's node on both sides. A chart that is not in `joint` has none.

    Rows that add something else to each side do not cancel, so they count as in one side alone.
    """
    one, other = graph.pair.sides
    right = graph.nodes_of(1, joint.cells[other])
    if one not in joint.cells:
        return np.array([np.full_like(right, -1), right])
    left = graph.nodes_of(0, joint.cells[one])
    left[(joint.manner[one] != joint.manner[other]) & (right >= 0)] = -1
    return np.array([left, right])


def pool_edges(graph: Graph, joint: Joint, earlier: Earlier | None, peers: Peers) -> Program[Edges]:
    own, min_count = _own_people(graph, joint), graph.pair.min_count
    grounded = np.array([np.full(graph.size, -1), np.arange(graph.size)])
    ends = np.concatenate([grounded, graph.links], axis=1)
    by_people = PEOPLE in graph.pair.other.pooled.features
    if not earlier:
        of_all, of_others = yield from concealed(summed_up_to(min_count, own, peers))
        return Edges(ends, of_all, of_others, distinct=not by_people)

    # Changes are subtracted from the nodes' people, so those cannot be capped.
    own, on_links = np.split(own, [graph.size])
    own = np.concatenate([own, _own_changes(graph, joint, earlier, own)])
    steps: list[Program[Any]] = [summed(own), summed_up_to(min_count, on_links, peers)]
    pooled, linked = yield from concealed(together(steps))
    rows_then, is_unsure = pooled[2 * graph.size : -1], bool(pooled[-1])
    gone = np.zeros_like(rows_then)
    if earlier.table.states_counts:  # the rows of sites that have left
        published = sums_by(graph.nodes[0], earlier.table.pooled.count, graph.size)
        gone = np.minimum(published - rows_then, 1 if by_people else np.inf).astype(np.int64)
    views = []
    for view, links in zip((pooled, pooled - own), linked, strict=True):
        alone, changed, _ = np.split(view, [graph.size, 2 * graph.size])
        views.append(_as_published(np.append(alone, links), changed + gone, graph, is_unsure))
    return Edges(ends, views[0], views[1], distinct=False)


def _own_people(graph: Graph, joint: Joint) -> Ints:
    left, right = entry_nodes(graph, joint)
    links = graph.links[0] * graph.size + graph.links[1]
    link = np.where((left < 0) | (right < 0), -1, index_in(links, left * graph.size + right))
    people = joint.entries.people
    alone = (people(np.where(link < 0, nodes, -1), graph.size) for nodes in (left, right))
    return np.append(sum(alone), people(link, len(links)))


def _own_changes(graph: Graph, joint: Joint, earlier: Earlier, alone: Ints) -> Ints:
    """By node the people who have changed, then the rows there were, then whether it can tell.

    Changes take a scan of the rows. It is spared where this site alone has added min-count people
    to every new node, since then no one else's view of the pair can depend on its changes.
    """
    nodes, is_unsure = graph.nodes[0], not (earlier.can_place or earlier.joined_since)
    rows_then, most_rows = sums_by(nodes, earlier.rows_then, graph.size), joint.entries.most_rows()
    added = sums_by(entry_nodes(graph, joint)[1], joint.entries.rows, graph.size)
    added -= sums_by(graph.links[1], rows_then[graph.links[0]], graph.size)
    least = np.minimum(alone, added // most_rows)[graph.nodes[1][graph.pair.other.fresh]]
    changed = np.zeros_like(rows_then)
    if (least < graph.pair.min_count).any():
        combine = sums_by if joint.entries.person is None else maxima_by
        changed = combine(nodes, earlier.changes(most_rows)[0], graph.size)
    return np.concatenate([changed, rows_then, [is_unsure]])


def _as_published(today: Ints, changed: Ints, graph: Graph, is_unsure: bool) -> Ints:
    """Lower bounds. A row that is now in the earlier chart alone may have come after it, and one
    that is now in the new chart alone may have been in the earlier one then."""
    if is_unsure:
        return np.ones_like(today)
    alone = today[: graph.size]
    least = np.maximum(np.abs(alone - changed), (alone > 0) | (changed > 0))
    if (changed > alone).any():
        part, is_new = (
            parts_of(graph.links, graph.size),
            np.arange(graph.size) > graph.nodes[0].max(),
        )
        left, come, apart = (
            sums_by(part, each, graph.size)
            for each in (np.maximum(changed - alone, 0), alone * is_new, least)
        )
        moved = np.minimum(left, come)  # each is counted twice, and may lie between no two charts
        in_doubt = (moved > 0) & (apart - 2 * moved < graph.pair.min_count)
        least = np.where(in_doubt[part], np.minimum(least, 1), least)
    return np.append(least, today[graph.size :])
