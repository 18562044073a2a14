"""One column's counts by group, as a reader knows them, and what must go to keep the small ones.

A summary says more than a chart does: which cells are small, empty ones too, and how many rows lack
a value. So after the page's hiding it checks its own tables, in which each count has two bounds:

              placebo   treated   overall           placebo    treated    overall
    yes        0 to 2      5         5      →       0 to 2        5        5 to 7
    no          307       290       597             305 to 307   290     595 to 597
    all         307       295       602              307         295        602

On the left the small count can only be 0. It has a second possible value exactly if it lies on a
*cycle* of cells that can each move by one, up and down in turn, so that every total still adds up.
The cheapest such cycle is hidden, which gives the right side. Its ranges tell nothing new: they
follow from the cells that are left.

Arrays have the shape (levels, groups + 1), with the overall column last.
"""

import heapq
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from tasks.arrays import Bools, Floats

Cell = tuple[int, int]
_GROUP_COST, _OVERALL_COST = 1000, 900  # a test needs the groups' cells


@dataclass(frozen=True)
class Bounds:
    low: Floats
    high: Floats

    @classmethod
    def told(cls, counts: Floats, shown: Bools, small: Bools, fewest: int, most: float) -> Self:
        """A small count is at most `most`. Any other has `fewest`, or it would be called small."""
        low = np.where(shown, counts, np.where(small, 0, fewest))
        return cls(low, np.where(shown, counts, np.where(small, most, np.inf)))

    def __getitem__(self, at: Any) -> "Bounds":
        return Bounds(self.low[at], self.high[at])

    def replaced(self, where: Bools, low: float, high: float) -> "Bounds":
        return Bounds(np.where(where, low, self.low), np.where(where, high, self.high))

    def within(self, other: "Bounds") -> "Bounds":
        return Bounds(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def total(self, axis: int) -> "Bounds":
        return Bounds(self.low.sum(axis, keepdims=True), self.high.sum(axis, keepdims=True))

    def adding_up_to(self, total: "Bounds", axis: int) -> "Bounds":
        """Each is the total less all the others."""
        others = ~np.eye(self.low.shape[axis], dtype=bool)

        def of_others(ends: Floats) -> Floats:
            terms = np.moveaxis(ends, axis, -1)[..., None, :]
            return np.asarray(np.moveaxis(np.where(others, terms, 0).sum(-1), -1, axis))

        least, most = total.low - of_others(self.high), total.high - of_others(self.low)
        return self.within(Bounds(least, most))


def protected(counts: Floats, told: Bounds, secret: Bools, fewest: int) -> Bounds:
    """With more cells hidden, until no secret count follows from the rest.

    The groups' sizes are taken as known, since other columns give them. Where no cycle will do, as
    for 2 and 2 in a group of 4, nothing is said of that group's cells, or at last of any.
    """
    low, high = told.low.copy(), told.high.copy()
    for row, column in np.argwhere(secret).tolist():
        for blanked in (slice(0), column, slice(None)):
            is_open = high[:, blanked] > 0
            low[:, blanked], high[:, blanked] = 0, np.where(is_open, np.inf, 0)
            found = (_cycle(counts, low, high, (row, column), up, fewest) for up in (True, False))
            if cycles := list(filter(None, found)):
                for cell in min(cycles)[1]:
                    if low[cell] == high[cell]:
                        low[cell], high[cell] = fewest, np.inf
                break
    return Bounds(low, high)


def _cycle(
    counts: Floats, low: Floats, high: Floats, first: Cell, up: bool, fewest: int
) -> tuple[int, list[Cell]] | None:
    """The cheapest way to make up for a step in the first cell, by Dijkstra's search.

    A step from a level to a group raises their cell, and a step back lowers it. In the overall
    column, which is the others' sum, it is the other way round.
    """
    levels, columns = counts.shape

    def cost(cell: Cell, outwards: bool) -> int | None:
        is_overall, is_shown = cell[1] == columns - 1, low[cell] == high[cell]
        moved = counts[cell] + (1 if outwards != is_overall else -1)
        if not is_shown:
            return 0 if low[cell] <= moved <= high[cell] else None
        size = int(counts[cell]).bit_length()
        return (_OVERALL_COST if is_overall else _GROUP_COST) + size if moved >= fewest else None

    if cost(first, up) is None:
        return None
    start, end = (levels + first[1], first[0]) if up else (first[0], levels + first[1])
    waiting: list[tuple[int, int, list[Cell]]] = [(0, start, [])]
    reached = set()
    while waiting:
        spent, node, path = heapq.heappop(waiting)
        if node == end:
            return spent, path
        if node in reached:
            continue
        reached.add(node)
        outwards = node < levels
        for other in range(levels, levels + columns) if outwards else range(levels):
            cell = (node, other - levels) if outwards else (other, node - levels)
            more = None if other in reached or cell == first else cost(cell, outwards)
            if more is not None:
                heapq.heappush(waiting, (spent + more, other, [*path, cell]))
    return None


def narrowed(cells: Bounds, sizes: Bounds) -> Bounds:
    """What a reader can work out from the totals. `sizes` has the shape (1, groups + 1)."""
    for _ in range(3):
        cells = cells.adding_up_to(sizes, 0)
        groups, overall = cells[:, :-1], cells[:, -1:]
        groups, overall = groups.adding_up_to(overall, 1), overall.within(groups.total(1))
        cells = Bounds(np.hstack([groups.low, overall.low]), np.hstack([groups.high, overall.high]))
    return cells
