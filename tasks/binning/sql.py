"""SQL expressions that place a row on an axis. Only numbers and dates are written into them."""

import math
from collections.abc import Mapping, Sequence
from datetime import date, datetime

from tasks.grid.axes import PERIODS, Unit
from tasks.grid.edges import even_edges, even_terms
from tasks.grid.layout import MISSING, OUTSIDE

PARTS = {"hour": "hour({})", "weekday": "isodow({}) - 1", "month": "month({}) - 1"}
_SINCE_1970 = {
    "h": "floor(epoch({0}) / 3600)",
    "D": "floor(epoch({0}) / 86400)",
    "M": "(year({0}) - 1970) * 12 + month({0}) - 1",
    "Y": "year({0}) - 1970",
}


def number(value: float) -> str:
    return f"'{float(value)!r}'::DOUBLE"  # a bare literal would be read as a DECIMAL


def moment(column: str, operator: str, value: date) -> str:
    """A comparison with a time, or with a date as a whole day."""
    if isinstance(value, datetime):
        return f"{column} {operator} TIMESTAMP '{value.isoformat()}'"
    return f"{column}::DATE {operator} DATE '{value.isoformat()}'"


def placed(column: str, indices: Mapping[str, str]) -> str:
    """The index under the first test that holds, or else why the row has no place."""
    cases = " ".join(f"WHEN {test} THEN {index}" for test, index in indices.items())
    return f"CASE {cases} WHEN {column} IS NULL THEN {MISSING} ELSE {OUTSIDE} END"


def bin_index(column: str, edges: Sequence[float]) -> str:
    """A bin holds its lower edge, and the last one its upper edge too."""
    low, high = number(edges[0]), number(edges[-1])
    inside = {f"{column} >= {low} AND {column} < {high}": _search(column, tuple(edges), 0)}
    return placed(column, inside | {f"{column} = {high}": str(len(edges) - 2)})


def _search(column: str, edges: tuple[float, ...], first: int) -> str:
    """Arithmetic where the edges are even; else halve them until they are."""
    bins, low, high = len(edges) - 1, edges[0], edges[-1]
    if bins == 1:
        return str(first)
    if bins > 4 and math.isfinite(high - low) and edges == even_edges(low, high, bins):
        start, width, divisor = even_terms(low, high, bins)
        # Rounding may move a value across an edge, so find the nearest edge and compare with it.
        nearest = f"floor(({column} - {number(low)}) * {number(bins / (high - low))} + 0.5)"
        edge = f"({number(start)} + {nearest} * {number(width)}) / {number(divisor)}"
        index = f"{nearest} - ({column} < {edge})::DOUBLE"
        if (start / divisor, (start + bins * width) / divisor) != (low, high):
            index = f"greatest(0, least({index}, {bins - 1}))"  # ends with many digits may be off
        return f"{first} + {index}" if first else index
    middle = 1 if math.isinf(low) else bins - 1 if math.isinf(high) else bins // 2
    lower = _search(column, edges[: middle + 1], first)
    upper = _search(column, edges[middle:], first + middle)
    return f"CASE WHEN {column} < {number(edges[middle])} THEN {lower} ELSE {upper} END"


def period_number(column: str, unit: Unit) -> str:
    base, length, before = PERIODS[unit]
    return f"floor(({_SINCE_1970[base].format(column)} + {before}) / {length})"


def in_decimals(value: str, decimals: int) -> str:
    """A number as an integer count of its last decimal."""
    # Past 15 digits a float's product is inexact, so go by the digits it was written with.
    digits = f"replace(({value})::VARCHAR::DECIMAL(38, {decimals})::VARCHAR, '.', '')"
    return (
        f"CASE WHEN abs({value}) < {number(10.0 ** (15 - decimals))} "
        f"THEN round({value} * {number(10.0**decimals)})::BIGINT ELSE {digits}::HUGEINT END"
    )


def text(value: str) -> str:
    """Any text as a literal, in hexadecimal so that none of it can be read as SQL."""
    return f"decode(from_hex('{value.encode().hex()}'))"
