"""Consecutive hours, days, weeks, months, quarters or years."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.grid import sql
from tasks.grid.axis import Scale
from tasks.grid.findings import Days
from tasks.grid.scaled import ScaledAxis
from tasks.grid.spans import Spans, ends_of, last_instant, within
from tasks.registry import Unit
from tasks.spec import ChartSpec

# Periods are numbered from 1970: (numpy's unit, units in a period, units before period 0).
_UNITS: dict[Unit, tuple[str, int, int]] = {
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),  # weeks start on Monday, and 1970 began on a Thursday
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}
_SINCE_1970 = {
    "h": "floor(epoch({0}) / 3600)",
    "D": "floor(epoch({0}) / 86400)",
    "M": "(year({0}) - 1970) * 12 + month({0}) - 1",
    "Y": "year({0}) - 1970",
}
_NAMES = {
    "hour": "{0:%a} {0.day} {0:%b %Y, %H:%M}",
    "day": "{0:%a} {0.day} {0:%b %Y}",
    "week": "Week of {0.day} {0:%b %Y}",
    "month": "{0:%b %Y}",
    "quarter": "Q{1} {0.year}",
    "year": "{0.year}",
}


@dataclass(frozen=True, eq=False)
class Periods(ScaledAxis):
    unit: Unit
    first: int
    count: int
    spans: Spans = field(default=(), compare=False)  # rows outside them are left out

    how_to_state = "Give it a range of dates."
    found_from = "the number of rows on each day of {}"

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Days | None) -> Self:
        stated = chart.axes[channel]
        span, unit = stated.dates or found, stated.unit or chart.channel(channel).unit
        assert span
        first, last = period_of(span[0], unit), period_of(last_instant(span[1]), unit)
        spans = (span,) if stated.dates or chart.per else ()
        return cls(stated.column, title, unit, first, last - first + 1, spans)

    def __len__(self) -> int:
        return self.count

    def edges(self) -> NDArray[np.datetime64]:
        """The start of each period, and the end of the last."""
        base, length, before = _UNITS[self.unit]
        numbers = np.arange(self.first, self.first + self.count + 1) * length - before
        return numbers.astype(f"M8[{base}]").astype("M8[m]" if base == "h" else "M8[D]")

    def place(self, column: str) -> str:
        base, length, before = _UNITS[self.unit]
        index = (
            f"floor(({_SINCE_1970[base].format(column)} + {before}) / {length}) - ({self.first})"
        )
        inside = f"{within(column, self.spans)} AND {index} BETWEEN 0 AND {self.count - 1}"
        return sql.placed(column, {inside: index})

    def landmarks(self) -> Sequence[date]:
        return [*self.edges().tolist(), *ends_of(self.spans)]

    @property
    def splits_days(self) -> bool:
        return self.unit == "hour" or any(hasattr(end, "hour") for end in ends_of(self.spans))

    def keys(self) -> list[str]:
        return [str(start) for start in self.starts()]

    def _names(self) -> list[str]:
        starts = self.starts().tolist()
        return [_NAMES[self.unit].format(start, (start.month + 2) // 3) for start in starts]

    @property
    def noun(self) -> str:
        return self.unit if self.title == self.column else self.title

    @cached_property
    def scale(self) -> Scale:
        return Scale("date", self.edges(), self.unit)

    def _read(self, value: object) -> tuple[np.datetime64, np.datetime64]:
        start = np.datetime64(str(value))
        return start, start + 1  # the whole of that day, or month

    def take(self, positions: Ints) -> Self:
        return replace(self, first=self.first + int(positions[0]), count=len(positions))


def period_of(moment: date, unit: Unit) -> int:
    base, length, before = _UNITS[unit]
    return (int(np.datetime64(moment).astype(f"M8[{base}]").astype(int)) + before) // length
