"""Finding the header among a sheet's first rows, by the names that are wanted."""

from collections.abc import Sequence

from tasks.tables.numbers import is_number
from tasks.tables.part import Record, Request
from tasks.tables.times import is_time

HEADER_ROWS = 100


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def find_header(head: Sequence[Record], request: Request) -> int:
    """The index of the header; failing one with every name, that of the likeliest row."""
    rows = [filled(cells) for _, cells in head[:HEADER_ROWS]]
    widths = [len(row) for row in rows]
    widest = max(widths, default=0)
    found = None
    for index, row in enumerate(rows if request.keys else ()):
        if found is not None and 2 * widths[found] > widest:
            break
        if found is None:
            if request.is_met_by(row) and not _is_data(rows, index):
                found = index
        elif len(row) >= 2 * widths[found] and request.is_met_by(row) and not _has_values(row):
            found = index  # the earlier one was a title that happens to be a column's name
    if found is not None:
        return found
    wide = [index for index, width in enumerate(widths) if 2 * width > widest]
    return max(wide[:3], key=lambda i: (not _is_data(rows, i), request.matches(rows[i])), default=0)


def _has_values(row: Sequence[str]) -> bool:
    return any(map(is_value, row))


def _is_data(rows: Sequence[Sequence[str]], index: int) -> bool:
    """Whether a row continues a table, so that a name in it is just one of its values."""
    if index == 0 or len(set(rows[index - 1])) < len(rows[index]):
        return False
    below = rows[index + 1 : index + 11]
    if len(rows[index]) == 1 and (index == 1 or not rows[index - 2]):
        return any(rows[index] == row for row in below)  # else a title above a single column
    return _has_values(rows[index]) or not any(map(_has_values, below))
