"""What discovery finds in a column, by the way that the column is read."""

from dataclasses import dataclass
from datetime import date

LabelCounts = dict[str, int]  # the labels that may be spelt out, with their pooled rows
Days = tuple[date, date]


@dataclass(frozen=True)
class Extent:
    """Where the pooled values of a column lie: from `low` up to, not including, `high`."""

    low: float
    high: float
    whole: bool = False  # they are all whole numbers


Finding = LabelCounts | Extent | Days
