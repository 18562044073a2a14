"""SQL that finds a number's bin, exactly as comparing it with each edge would."""

import math
from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tasks.grid.edges import even_edges, even_terms
from tasks.grid.sql import number, placed

_LISTED = 64  # edges in a thin tail that a value is compared with one by one


def bin_index(column: str, edges: Sequence[float]) -> str:
    """A bin holds its lower edge, and the last one its upper edge too."""
    low, high = number(edges[0]), number(edges[-1])
    inside = {f"{column} >= {low} AND {column} < {high}": _search(column, tuple(edges), 0)}
    return placed(column, inside | {f"{column} = {high}": str(len(edges) - 2)})


@lru_cache(maxsize=64)  # a site asks for a chart's query more than once
def _search(column: str, edges: tuple[float, ...], first: int, in_tail: bool = False) -> str:
    """Arithmetic where the edges are even; else split them until they are."""
    bins, low, high = len(edges) - 1, edges[0], edges[-1]
    if bins == 1:
        return str(first)
    if in_tail and bins <= _LISTED:  # slower for each row, but far quicker to plan
        passed = f"list_filter({_listed(edges[1:-1])}, lambda edge: edge <= {column})"
        return f"{first} + len({passed})"
    if bins > 4 and 0 < bins / (high - low) < math.inf and _are_even(edges):
        # Rounding may move a value across an edge, so find the nearest edge and compare with it.
        nearest = f"floor(({column} - {number(low)}) * {number(bins / (high - low))} + 0.5)"
        index = f"{nearest} - ({column} < {_edge(nearest, edges)})::DOUBLE"
        return f"{first} + {index}" if first else index
    start, end = (0, bins) if in_tail else _even_core(edges)
    middle = 1 if math.isinf(low) else bins - 1 if math.isinf(high) else bins // 2
    middle = start or (end if end < bins else middle)
    lower = _search(column, edges[: middle + 1], first, in_tail or start > 0)
    upper = _search(column, edges[middle:], first + middle, in_tail or (not start and end < bins))
    return f"CASE WHEN {column} < {number(edges[middle])} THEN {lower} ELSE {upper} END"


def _even_core(edges: tuple[float, ...]) -> tuple[int, int]:
    """The first and the last edge of a box's even bins, between its tails; else both ends."""
    widths = np.diff(edges)
    narrowest = np.flatnonzero(widths < 1.001 * widths.min())
    if len(narrowest) > _LISTED and len(narrowest) == narrowest[-1] - narrowest[0] + 1:
        return int(narrowest[0]), int(narrowest[-1]) + 1
    return 0, len(widths)


def _listed(edges: tuple[float, ...]) -> str:
    return f"'{list(edges)}'::DOUBLE[]"


def _are_even(edges: tuple[float, ...]) -> bool:
    alike = math.isclose(edges[1] - edges[0], edges[-1] - edges[-2], rel_tol=0.1)  # a quick no
    return alike and edges == even_edges(edges[0], edges[-1], len(edges) - 1)


def _edge(index: str, edges: tuple[float, ...]) -> str:
    """One of some even edges: worked out where floats hold its terms exactly, else looked up."""
    bins = len(edges) - 1
    start, width, divisor = even_terms(edges[0], edges[-1], bins)
    if max(abs(start) + bins * width, divisor) <= 2**53:
        return f"({number(start)} + {index} * {number(width)}) / {number(divisor)}"
    return f"({_listed(edges)})[{index}::BIGINT + 1]"
