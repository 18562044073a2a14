"""What discovery finds in a column, by the way that the column is read."""

from dataclasses import dataclass
from datetime import date, timedelta

from tasks.grid.spans import Spans


@dataclass(frozen=True)
class LabelCounts:
    counts: dict[str, int]  # the labels that may be spelt out, with their pooled rows
    has_rare: bool  # there are others too


@dataclass(frozen=True)
class Extent:
    """Where the bulk of a column's numbers lie: from `low` up to, not including, `high`."""

    low: float
    high: float
    whole: bool = False  # they are all whole numbers
    below: bool = False  # some lie under `low`
    above: bool = False
    step: float | None = None  # the side of a map's cells


@dataclass(frozen=True)
class Days:
    """Where the bulk of a column's times lie. Both ends are included."""

    first: date
    last: date
    covered: Spans  # the same, without stray dates and long gaps
    extremes: tuple[date, date]  # of all rows, so they may not be published
    usual_gap: int = 0  # days without a row that are nothing special, such as weekends
    partial: tuple[date, ...] = ()  # ends on which the rows start late or stop early

    @property
    def whole_days(self) -> Spans:
        """The covered days, without the partial ones if that leaves any."""
        trimmed = [
            (first + timedelta(first in self.partial), last - timedelta(last in self.partial))
            for first, last in self.covered
        ]
        return tuple((first, last) for first, last in trimmed if first <= last) or self.covered


Window = tuple[float, float, float, float]  # of a map: west, south, east, north

Finding = LabelCounts | Extent | Days | Window
