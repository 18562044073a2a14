"""Two tabulations as one graph.

A *node* is a tabulation's known cells that agree on the channels whose column the other uses. So a
chart by age and sex, beside one by age, has a node for each age. Nodes are numbered through both
sides, and -1 is the ground. A *link* joins two nodes that may share rows.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from tasks.arrays import Bools, Ints, equal_pairs, looked_up
from tasks.privacy.differencing.shared_places import filtered_places, is_of_points, matching_places
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.tabulation import Tabulation

MAX_TIED_LINKS = 2**18  # between axes that a formula ties, on which any two positions may meet

Matches = dict[tuple[str, str], Ints]  # for two channels on one column, `Overlaps.positions`


@dataclass(frozen=True, eq=False)
class Pair:
    one: Tabulation
    other: Tabulation
    overlaps: Overlaps
    slivers: bool = True  # areas that barely meet are linked

    def without_slivers(self) -> "Pair":
        """Where the people on its links are not counted, those would join a whole map into one."""
        return replace(self, slivers=False) if self.places else self

    @property
    def sides(self) -> tuple[Tabulation, Tabulation]:
        return self.one, self.other

    @property
    def min_count(self) -> int:
        return min(self.one.min_count, self.other.min_count)

    @cached_property
    def matches(self) -> Matches:
        """Axes that cross, as hours and days do, are no match: nearly all their positions meet."""
        one, other, overlaps = self.one, self.other, self.overlaps
        found: Matches = {}
        for channel in one.channels:
            for its in other.channels:
                is_free = all(channel != taken and its != also for taken, also in found)
                is_free &= not (is_of_points(one, channel) or is_of_points(other, its))
                if is_free and overlaps.domain(one, channel) == overlaps.domain(other, its):
                    positions = overlaps.positions(one, channel, other, its)
                    room = len(one.grid.axes[channel]) + len(other.grid.axes[its])
                    if _shared(positions).shape[1] <= room:
                        found[channel, its] = positions
        found |= self.places
        links = math.prod(_shared(each).shape[1] for each in found.values())
        for channel, its in product(one.channels, other.channels):
            is_free = all(channel != taken and its != also for taken, also in found)
            if is_free and overlaps.are_tied_axes(one, channel, other, its):
                more = links * len(one.grid.axes[channel]) * len(other.grid.axes[its])
                if more <= MAX_TIED_LINKS:
                    found[channel, its], links = overlaps.positions(one, channel, other, its), more
        return found

    @cached_property
    def places(self) -> Matches:
        return matching_places(self.one, self.other, slivers=self.slivers)

    @property
    def cuts_places(self) -> bool:
        """Whether the borders of one's regions are not the other's borders, edges or filter."""
        filtered = filtered_places(self.one, self.other) + filtered_places(self.other, self.one)
        return bool(filtered) or any(_is_split(each).any() for each in self.places.values())

    @property
    def has_nested_axes(self) -> bool:
        return len(self.matches) == min(len(side.channels) for side in self.sides)

    @property
    def has_same_positions(self) -> bool:
        return not any(_is_split(positions).any() for positions in self.matches.values())

    @property
    def _is_repeat(self) -> bool:
        """The same figure on the same axes, as in each run of a regular report."""
        one, other = self.sides
        same_axes = list(one.pooled.grid.axes.items()) == list(other.pooled.grid.axes.items())
        return same_axes and one.figure == other.figure

    @property
    def repeats_all_cells(self) -> bool:
        """Whether each cell of `one`'s grid is also one of `other`'s."""
        if self._is_repeat:
            return True
        shared = [_shared(each).shape[1] for each in self.matches.values()]
        return self.has_same_positions and shared == list(self.one.pooled.grid.shape)

    @property
    def has_shifted_edges(self) -> bool:
        """Whether some two positions overlap, and neither holds the other."""
        return any(_is_split(positions).all(axis=0).any() for positions in self.matches.values())

    @property
    def has_moved_cells(self) -> bool:
        """Whether a known cell of `other` overlaps cells of `one`, and is not one of them."""
        if self._is_repeat:
            return False
        table, moved = self.other, self.same_cells() < 0
        for (_, its), positions in self.matches.items():
            moved &= np.isin(
                table.pooled.grid.along(table.pooled.cells, its), _shared(positions)[1]
            )
        return bool((moved & table.fresh).any())

    def same_cells(self) -> Ints:
        """For each cell of `other`, the cell of `one`'s grid with the same bounds, or -1."""
        cells, places = self.other.pooled.cells, {}
        if self._is_repeat:
            return cells
        for (channel, its), positions in self.matches.items():
            own, theirs = _shared(positions)[:, ~_is_split(positions).any(axis=0)]
            same = np.full(len(self.other.grid.axes[its]), -1)
            same[theirs] = own
            places[channel] = same[self.other.pooled.grid.along(cells, its)]
        found = np.full(len(cells), 0 if len(places) == len(self.one.channels) else -1)
        for channel in filter(places.__contains__, self.one.channels):
            length, positions = len(self.one.grid.axes[channel]), places[channel]
            found = np.where((found < 0) | (positions < 0), -1, found * length + positions)
        return found

    def graph(self, all_of: int | None = None) -> "Graph":
        """Of the cells that are known now; or with all the cells of one side."""
        nodes, places, size = [], [], 0
        for side, table in enumerate(self.sides):
            grid, cells = table.pooled.grid.project(table.pooled.cells, self.node_channels(side))
            known = table.known | (side == all_of)
            distinct, node = np.unique_inverse(cells[known])
            nodes.append(np.full(len(cells), -1))
            nodes[-1][known] = size + node
            places.append((np.arange(size, size + len(distinct)), grid.positions(distinct)))
            size += len(distinct)
        return Graph(self, (nodes[0], nodes[1]), size, self._links(*places))

    def node_channels(self, side: int) -> list[str]:
        table, partner = self.sides[side], self.sides[1 - side]
        matched = {channels[side] for channels in self.matches}
        matched.update(filtered_places(table, partner))
        is_filtered = self.overlaps.is_filtered
        return [c for c in table.channels if c in matched or is_filtered(table, c, partner)]

    def _links(self, *sides: tuple[Ints, dict[str, Ints]]) -> Ints:
        """(2, links), sorted."""
        admitted = []
        for side, (nodes, places) in enumerate(sides):
            table, partner = self.sides[side], self.sides[1 - side]
            keep = np.ones(len(nodes), bool)
            for channel, positions in places.items():
                keep &= self.overlaps.admitted(table, channel, partner)[positions]
            admitted.append(np.flatnonzero(keep))
        (left, left_places), (right, right_places) = sides
        at, key, right_key = admitted[0], np.zeros_like(admitted[0]), np.zeros_like(admitted[1])
        chosen: dict[str, Ints] = {}  # by channel on the right: the position that goes with `at`
        for (channel, its), positions in self.matches.items():
            own, theirs = _shared(positions)
            length = len(self.other.grid.axes[its])
            if its in chosen:  # a region must meet both a cell's column and its row
                meets = np.isin(
                    left_places[channel][at] * length + chosen[its], own * length + theirs
                )
                at, key, chosen = at[meets], key[meets], {c: p[meets] for c, p in chosen.items()}
                continue
            repeated, found = equal_pairs(left_places[channel][at], own)
            at, key = at[repeated], key[repeated] * length + theirs[found]
            chosen = {c: p[repeated] for c, p in chosen.items()} | {its: theirs[found]}
            right_key = right_key * length + right_places[its][admitted[1]]
        repeated, found = equal_pairs(key, right_key)
        links = np.array([left[at[repeated]], right[admitted[1][found]]])
        return links[:, np.lexsort(links[::-1])]


@dataclass(frozen=True, eq=False)
class Graph:
    pair: Pair
    nodes: tuple[Ints, Ints]  # by side and cell
    size: int
    links: Ints

    def nodes_of(self, side: int, cells: Ints) -> Ints:
        """The nodes of these cells of a side's whole grid. A cell of -1 is on the ground."""
        return looked_up(self.nodes[side], self.pair.sides[side].index_of(cells), -1)

    def parts_around(self, side: int, part: Ints) -> Ints:
        """By cell of a side, known or not, the part whose rows it shares; -1 if there is none."""
        whole = self.pair.graph(all_of=side)
        theirs, known = whole.nodes[1 - side], self.nodes[1 - side]
        part_of_theirs = np.full(whole.size + 1, -1)
        part_of_theirs[theirs] = looked_up(part, known, -1)
        around = np.full(whole.size, -1)
        around[whole.links[side]] = part_of_theirs[whole.links[1 - side]]
        return around[whole.nodes[side]]


def _shared(positions: Ints) -> Ints:
    return positions[:, (positions >= 0).all(axis=0)]


def _is_split(positions: Ints) -> Bools:
    """For each side of each shared pair, whether that position holds other values too."""
    is_split = np.array([np.bincount(side + 1)[side + 1] > 1 for side in positions])
    return is_split[:, (positions >= 0).all(axis=0)]
