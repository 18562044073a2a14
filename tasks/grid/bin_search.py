"""SQL that finds a number's bin, exactly as comparing it with each edge would."""

import math
from collections.abc import Sequence
from functools import lru_cache

from tasks.grid.edges import even_edges, even_terms
from tasks.grid.sql import number, placed


def bin_index(column: str, edges: Sequence[float]) -> str:
    """A bin holds its lower edge, and the last one its upper edge too."""
    low, high = number(edges[0]), number(edges[-1])
    inside = {f"{column} >= {low} AND {column} < {high}": _search(column, tuple(edges), 0)}
    return placed(column, inside | {f"{column} = {high}": str(len(edges) - 2)})


@lru_cache(maxsize=64)  # a site asks for a chart's query more than once
def _search(column: str, edges: tuple[float, ...], first: int) -> str:
    """Arithmetic where the edges are even; else halve them until they are."""
    bins, low, high = len(edges) - 1, edges[0], edges[-1]
    if bins == 1:
        return str(first)
    if bins > 4 and 0 < bins / (high - low) < math.inf and _are_even(edges):
        # Rounding may move a value across an edge, so find the nearest edge and compare with it.
        nearest = f"floor(({column} - {number(low)}) * {number(bins / (high - low))} + 0.5)"
        index = f"{nearest} - ({column} < {_edge(nearest, edges)})::DOUBLE"
        return f"{first} + {index}" if first else index
    middle = 1 if math.isinf(low) else bins - 1 if math.isinf(high) else bins // 2
    lower = _search(column, edges[: middle + 1], first)
    upper = _search(column, edges[middle:], first + middle)
    return f"CASE WHEN {column} < {number(edges[middle])} THEN {lower} ELSE {upper} END"


def _are_even(edges: tuple[float, ...]) -> bool:
    alike = math.isclose(edges[1] - edges[0], edges[-1] - edges[-2], rel_tol=0.1)  # a quick no
    return alike and edges == even_edges(edges[0], edges[-1], len(edges) - 1)


def _edge(index: str, edges: tuple[float, ...]) -> str:
    """One of some even edges: worked out where floats hold its terms exactly, else looked up."""
    bins = len(edges) - 1
    start, width, divisor = even_terms(edges[0], edges[-1], bins)
    if max(abs(start) + bins * width, divisor) <= 2**53:
        return f"({number(start)} + {index} * {number(width)}) / {number(divisor)}"
    return f"('{list(edges)}'::DOUBLE[])[{index}::BIGINT + 1]"
