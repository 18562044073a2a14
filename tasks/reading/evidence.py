"""What a file's first rows show of how it writes numbers and dates."""

from collections.abc import Callable, Iterable, Mapping

from tasks.reading import numbers
from tasks.reading.cell_text import Stored, is_missing
from tasks.reading.part import Part

Readings = Mapping[str, Callable[[str], object]]


def _only_reading(cells: Iterable[str], readings: Readings) -> str | None:
    """The one reading that fits a column. A few values that no other fits are enough."""
    left = list(readings)
    alone = 0
    for cell in dict.fromkeys(cells):
        if isinstance(cell, Stored) or cell.isdigit() or is_missing(cell):
            continue
        left = [name for name in left if readings[name](cell) is not None]
        alone += len(left) == 1
        if not left or alone == 10:
            break
    return left[0] if len(left) == 1 else None


def shown_reading(part: Part, index: int, readings: Readings) -> str | None:
    """The reading that a wanted column shows, or else the one that all others agree on."""
    if not part.sample:
        return None
    if own := _only_reading(part.sample[part.positions[index]], readings):
        return own
    shown = {_only_reading(cells, readings) for cells in part.sample} - {None}
    return shown.pop() if len(shown) == 1 else None


def likely_mark(part: Part, index: int, written: str) -> str | None:
    """A column's decimal mark, for values such as 1.234 (`written` is their mark)."""
    presumed = "." if written in part.presumed else None
    return shown_reading(part, index, numbers.READINGS) or presumed


def holds_only(cells: Iterable[str], test: Callable[[str], bool]) -> bool:
    """Whether a column has values, and all of them pass a test."""
    values = [cell for cell in dict.fromkeys(cells) if not is_missing(cell)]
    return bool(values) and all(map(test, values))
