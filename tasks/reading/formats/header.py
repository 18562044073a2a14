"""Finding the header among a sheet's first rows, by the names that are wanted.

If `fare` is wanted:

    Fare                   has the name, but a wider row below has it too, so it is a title
    name  kind  fare       the header
    Ann   fare  1.5        has the name beside a number, so it is data
"""

from collections.abc import Sequence

from tasks.reading.numbers import is_number
from tasks.reading.part import ReadRequest, Record
from tasks.reading.times import is_time

HEADER_ROWS = 100


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


def is_value(cell: str) -> bool:
    return is_number(cell) or is_time(cell)


def find_header(head: Sequence[Record], request: ReadRequest) -> int:
    """The index of the header; failing one with every name, that of the likeliest row."""
    rows = [filled(cells) for _, cells in head[:HEADER_ROWS]]
    widths = [len(row) for row in rows]
    widest = max(widths, default=0)
    found = None
    for index, row in enumerate(rows if request.keys else ()):
        if found is not None and 2 * widths[found] > widest:
            break
        if found is None:
            # One name may be among a row's values by chance; several are not.
            if request.is_met_by(row) and (len(request.keys) > 1 or not _is_data(rows, index)):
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
    row, below = rows[index], rows[index + 1 : index + 11]
    above = [
        i
        for i, cells in enumerate(rows[:index])
        if len(set(cells)) >= max(len(row), 1) and not _is_comment(cells[0])
    ]
    if not above:
        return False
    if len(row) == 1 and len(above) < 3 and len(rows[above[-1]]) == 1:
        return row in below  # or else those are the titles of a single column
    adjoins = bool(rows[index - 1])
    return _has_values(row) or (adjoins and not any(map(_has_values, below)))


def _is_comment(cell: str) -> bool:
    return cell.startswith("# ") or cell.rstrip().endswith(":")
