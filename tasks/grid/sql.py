"""Pieces of SQL. Nothing that a user wrote goes into them as it is."""

from collections.abc import Mapping
from datetime import date, datetime

from tasks.grid.axis import MISSING, OUTSIDE


def number(value: float) -> str:
    return f"'{float(value)!r}'::DOUBLE"  # a bare literal would be read as a DECIMAL


def point(longitude: str, latitude: str) -> str:
    return f"{{'x': {longitude}, 'y': {latitude}}}"


def moment(column: str, operator: str, value: date) -> str:
    """A comparison with a time, or with a date as a whole day."""
    if isinstance(value, datetime):
        return f"{column} {operator} TIMESTAMP '{value.isoformat()}'"
    return f"{column}::DATE {operator} DATE '{value.isoformat()}'"


def turned(longitude: str, edge: float, degrees: int) -> str:
    """A longitude moved once around the globe, if it lies behind an edge."""
    behind = f"{longitude} {'<' if degrees > 0 else '>'} {number(edge)}"
    # Rounded, so that -179.9 is the edge 180.1 and not the float beside it.
    return f"(CASE WHEN {behind} THEN round({longitude} + {degrees}, 10) ELSE {longitude} END)"


def placed(column: str, indices: Mapping[str, str]) -> str:
    """The index under the first test that holds, or else why the row has no place."""
    cases = " ".join(f"WHEN {test} THEN {index}" for test, index in indices.items())
    return f"CASE {cases} WHEN {column} IS NULL THEN {MISSING} ELSE {OUTSIDE} END"


def text(value: str) -> str:
    """Any text as a literal, in hexadecimal so that none of it can be read as SQL."""
    return f"decode(from_hex('{value.encode().hex()}'))"
