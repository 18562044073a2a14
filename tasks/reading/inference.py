"""Inferring the format of a column's numbers or dates from the file's first rows.

Both decimal marks parse "1.234", but only the comma parses "0,5". So a column that holds both has
a decimal comma, and so does a column of only "1.234" beside it.
"""

from collections.abc import Callable, Iterable, Mapping

from tasks.reading import numbers
from tasks.reading.cell_text import StoredNumber, is_missing
from tasks.reading.part import Part

Parsers = Mapping[str, Callable[[str], object]]


def _only_format(cells: Iterable[str], parsers: Parsers) -> str | None:
    """The one format that fits a column. A few values that no other fits are enough."""
    left = list(parsers)
    alone = 0
    for cell in dict.fromkeys(cells):
        if isinstance(cell, StoredNumber) or cell.isdigit() or is_missing(cell):
            continue
        left = [name for name in left if parsers[name](cell) is not None]
        alone += len(left) == 1
        if not left or alone == 10:
            break
    return left[0] if len(left) == 1 else None


def inferred_format(part: Part, index: int, parsers: Parsers) -> str | None:
    """The format that a wanted column shows, or else the one that all others agree on."""
    if not part.sample:
        return None
    if own := _only_format(part.sample[part.positions[index]], parsers):
        return own
    shown = {_only_format(cells, parsers) for cells in part.sample} - {None}
    return shown.pop() if len(shown) == 1 else None


def decimal_mark(part: Part, index: int, written: str) -> str | None:
    """A column's decimal mark, for values such as 1.234 (`written` is their mark)."""
    default = "." if written in part.english_marks else None
    return inferred_format(part, index, numbers.PARSERS) or default


def holds_only(cells: Iterable[str], test: Callable[[str], bool]) -> bool:
    """Whether a column has values, and all of them pass a test."""
    values = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    return bool(values) and all(map(test, values))
