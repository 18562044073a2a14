"""Checks each pair of tabulations that could be subtracted, and withholds what it must.

Every site finds the small groups that a reader could reach, and they all find the same. Each then
looks again without its own rows, as the member rule asks, and votes for further cells.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tasks.arrays import Bools, looked_up, sums_by
from tasks.binning import SiteRows
from tasks.binning.joint import Joint, place_jointly
from tasks.privacy.differencing.balances import closing_balances, closing_changes
from tasks.privacy.differencing.cuts import closing_cells, parts_of, small_cuts
from tasks.privacy.differencing.edge_people import Edges, entry_nodes, pool_edges
from tasks.privacy.differencing.formula_pairs import are_tied_values, differences, views
from tasks.privacy.differencing.margins import close_cuts_through, tables_with_margins
from tasks.privacy.differencing.pairs import Graph, Pair
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.dominance import diluting, dominated
from tasks.privacy.memory.recall import Earlier
from tasks.privacy.tabulation import Tabulation
from tasks.statistics.features import PEOPLE
from tasks.sums.program import Peers, Program, together
from tasks.sums.wide import any_site


@dataclass(frozen=True)
class Measured:
    """A pair whose edges are counted in the sites' rows."""

    pair: Pair
    joint: Joint
    earlier: Earlier | None
    whole: Joint  # of which `joint` may be one of several `views`


def protect_differences(
    rows: SiteRows,
    tables: Sequence[Tabulation],
    earlier: Sequence[Earlier],
    recounted: Sequence[Tabulation],
    overlaps: Overlaps,
    peers: Peers,
) -> Program[list[Measured]]:
    """Takes an exchange if any pair is measured, and another if any has values."""
    on_page = [Pair(one, other, overlaps) for one, other in combinations(tables, 2)]
    on_page = list(filter(_can_lose_cells, on_page))
    across = [Pair(each.table, table, overlaps) for table in tables for each in earlier]
    superseded = {old for table in tables if table.previous for old in table.previous.superseded}
    across = [each for each in across if _can_lose_cells(each) and not _is_past(each, superseded)]
    in_rows = dict.fromkeys(filter(_is_measured_across, across))
    pairs = [*filter(_is_measured_on_page, on_page), *in_rows]
    measured = list(_measure(rows, pairs, {each.table: each for each in earlier}))
    graphs = [each.pair.graph() for each in measured]
    edges = yield from together(
        [
            pool_edges(graph, each.joint, each.earlier, peers)
            for graph, each in zip(graphs, measured, strict=True)
        ]
    )
    repeated = [pair.without_slivers().graph() for pair in on_page if _is_repeated(pair)]

    with_margins = tables_with_margins([*tables, *recounted], overlaps)

    def close_small_groups(*, as_member: bool) -> None:
        for graph, its_edges in zip(graphs, edges, strict=True):
            if all(side.has_values for side in graph.pair.sides) or not as_member:
                _withhold(graph, _closing_cuts(graph, its_edges, as_member=as_member))
        for graph in repeated:
            if graph.pair.other.has_values or not as_member:
                _withhold(graph, closing_changes(graph, as_member=as_member))
        for pairs in with_margins:
            close_cuts_through(*pairs, as_member=as_member)

    for graph in (each.graph() for each in across if each not in in_rows and _is_balanced(each)):
        _withhold(graph, closing_balances(graph))
    paired = {side for graph in graphs + repeated for side in graph.pair.sides}
    paired |= {side for pairs in with_margins for pair in pairs for side in pair.sides}
    close_small_groups(as_member=False)
    agreed = {table: table.known.copy() for table in tables if table.has_values and table in paired}
    if agreed:
        close_small_groups(as_member=True)
        yield from together([_vote(table, known, peers) for table, known in agreed.items()])
    return measured


def protect_dominated_differences(measured: Sequence[Measured], peers: Peers) -> Program[None]:
    """Once the sums are pooled: the rows between two charts may be nearly all one person's too."""
    joints = {each.pair: each.whole for each in measured}
    graphs = {
        pair.without_slivers().graph(): joint
        for pair, joint in joints.items()
        if all(side.chart.statistic.column and side.has_values for side in pair.sides)
    }
    found = yield from together([_closing_dominated(*each, peers) for each in graphs.items()])
    for graph, cells in zip(graphs, found, strict=True):
        _withhold(graph, cells)


def _withhold(graph: Graph, by_side: list[Bools]) -> None:
    for side, cells in zip(graph.pair.sides, by_side, strict=True):
        side.withhold(cells)


def _can_lose_cells(pair: Pair) -> bool:
    sides = pair.sides
    has_both = all(side.known.any() for side in sides)
    return pair.min_count > 0 and has_both and any(side.fresh.any() for side in sides)


def _is_past(pair: Pair, superseded: set[Tabulation]) -> bool:
    """Whether both are charts of a repeated report, and its rows have moved on since `one`."""
    one, other = pair.sides
    return one in superseded and other.previous is not None and one.where == other.where


def _are_comparable(pair: Pair) -> bool:
    one, other = pair.sides
    return one.measured == other.measured and not pair.overlaps.are_disjoint(one, other)


def _is_tied(pair: Pair) -> bool:
    """By a formula, which no other rule can see through."""
    one, other = pair.sides
    if one.measured != other.measured:
        return are_tied_values(pair) and not pair.overlaps.are_disjoint(one, other)
    is_one_chart = one.name == other.name and not one.is_earlier
    return not is_one_chart and pair.overlaps.are_tied(one, other) and _are_comparable(pair)


def _is_measured_on_page(pair: Pair) -> bool:
    """Suppression sees to counts of rows under nested bins and filters, and to their totals."""
    one, other = pair.sides
    if _is_tied(pair):
        return True
    if one.measured != other.measured:
        return False
    if one.measured is None:
        by_people = PEOPLE in one.pooled.features and pair.has_nested_axes
        if one.name == other.name or not (by_people or pair.has_shifted_edges or pair.cuts_places):
            return False
    return _are_comparable(pair)


def _is_measured_across(pair: Pair) -> bool:
    one, other = pair.sides
    if one.figure == other.figure:
        return pair.has_moved_cells
    if _is_tied(pair):
        return True
    if one.measured != other.measured:
        return False
    same_columns = len(pair.matches) == len(one.channels) == len(other.channels)
    if one.measured is None:
        # Under nested filters, two counts of the same cell differ by just the rows in between.
        of_rows = one.states_counts and other.states_counts and PEOPLE not in other.pooled.features
        is_plain = of_rows and pair.has_same_positions and pair.overlaps.are_nested(one, other)
        return (pair.cuts_places or (same_columns and not is_plain)) and _are_comparable(pair)
    return _are_comparable(pair)


def _is_balanced(pair: Pair) -> bool:
    one, other = pair.sides
    if any(side.chart.task.summarise for side in pair.sides) or one.figure == other.figure:
        return False
    return pair.overlaps.are_nested(one, other)


def _is_repeated(pair: Pair) -> bool:
    both = all(side.previous for side in pair.sides) and not pair.one.chart.task.summarise
    return both and _are_comparable(pair)


def _measure(
    rows: SiteRows, pairs: Sequence[Pair], earlier: dict[Tabulation, Earlier]
) -> Iterator[Measured]:
    """One query serves all the pairs that measure the same."""
    families: dict[object, list[Pair]] = defaultdict(list)
    for pair in pairs:
        is_alike = pair.one.measured == pair.other.measured
        families[pair.other.measured if is_alike else pair].append(pair)
    for family in families.values():
        sides = [*(pair.one for pair in family), *(pair.other for pair in family)]
        placed = (side for side in sides if side not in earlier or earlier[side].can_place)
        charts = {side: (side.spec, side.name, side.grid) for side in placed}
        by_value = sides[0].measured != sides[-1].measured
        joint = place_jointly(rows, dict(charts.items()), by_value=by_value)
        for pair in family:
            for view in views(pair, joint) if by_value else [joint]:
                yield Measured(pair, view, earlier.get(pair.one), joint)


def _closing_cuts(graph: Graph, edges: Edges, *, as_member: bool) -> list[Bools]:
    pair, people = graph.pair, edges.of_others if as_member else edges.of_all
    part, cut = small_cuts(edges.ends, people, graph.size, pair.min_count, distinct=edges.distinct)
    sizes = [
        side.pooled.people - (side.own.people if as_member and not side.is_earlier else 0)
        for side in pair.sides
    ]
    # A withheld cell takes at most the cut's own people out of the cut, and adds all its others.
    needed = (cut > 0) * (pair.min_count + cut)
    return closing_cells(graph, part, needed, sizes, whole_nodes=True)


def _vote(table: Tabulation, agreed: Bools, peers: Peers) -> Program[None]:
    """What this site alone has withheld since `agreed` is withheld by all."""
    objects, table.known = ~table.known[agreed], agreed.copy()
    table.known[agreed] = ~(yield from any_site(objects, peers))


def _closing_dominated(graph: Graph, joint: Joint, peers: Peers) -> Program[list[Bools]]:
    part, sides = parts_of(graph.links, graph.size), graph.pair.sides
    names = np.unique(part)
    first, second = (
        sums_by(looked_up(part, nodes, -1), side.sums, graph.size)
        for nodes, side in zip(graph.nodes, sides, strict=True)
    )
    left, right = looked_up(part, entry_nodes(graph, joint), -1)
    between = np.where(left == right, -1, np.maximum(left, right))
    own = joint.entries.contributions(between, graph.size, np.where(left == between, 1, -1))
    if graph.pair.places:  # the rows of a sliver lie between two parts
        lower = np.where(left == right, -1, np.minimum(left, right))
        more = joint.entries.contributions(lower, graph.size, np.where(left == lower, 1, -1))
        own = np.array([own[0] + more[0], np.maximum(own[1], more[1]), own[2] + more[2]])
    if len(joint.values) == 2:  # a row that is in both need not cancel
        between = np.maximum(left, right)
        added = joint.values[sides[0]] * (left == between)
        taken = joint.values[sides[1]] * (right == between)
        own = differences(joint.entries, added - taken).contributions(between, graph.size)
    totals = (first - second)[names]
    found = yield from dominated(totals, own[:, names], peers)
    needed = np.zeros(graph.size)
    needed[names[found]] = diluting(totals[found])
    sizes = [np.abs(side.sums) for side in sides]
    return closing_cells(graph, part, needed, sizes, whole_nodes=False)
