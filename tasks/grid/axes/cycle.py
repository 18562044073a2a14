"""A recurring part of a time: its time of day, its weekday or its month of the year."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import date
from typing import Any, Self

from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.grid import sql
from tasks.grid.axes.labels import Labels
from tasks.grid.axis import Axis
from tasks.grid.findings import Days
from tasks.grid.spans import Spans, ends_of, within
from tasks.registry import MINUTES
from tasks.spec import ChartSpec
from tasks.spec.spelling import MONTHS, WEEKDAYS

_CLOCK = [f"{hour:02}:{minute:02}" for hour in range(24) for minute in range(60)]
_PARTS = {
    **{
        part: (f"(hour({{0}}) * 60 + minute({{0}})) // {length}", tuple(_CLOCK[::length]))
        for part, length in MINUTES.items()
    },
    "hour": ("hour({})", tuple(map(str, range(24)))),
    "weekday": ("isodow({}) - 1", tuple(day[:3] for day in WEEKDAYS)),
    "month": ("month({}) - 1", tuple(month[:3] for month in MONTHS)),
}


@dataclass(frozen=True, eq=False)
class Cycle(Labels):
    """Once its rows are placed it is an ordered list of labels, and is saved as one."""

    part: str = field(default="hour", compare=False)
    spans: Spans = field(default=(), compare=False)  # rows outside them are left out

    how_to_state = "Give it a range of dates."
    found_from = "the number of rows on each day of {}, and whether the first or last is partial"

    @classmethod
    def is_stated(cls, chart: ChartSpec, channel: str) -> bool:
        """Only `per = "day"` needs to know the dates."""
        return not chart.per or any(axis.dates for axis in chart.axes.values())

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Days | None) -> Self:
        stated = chart.axes[channel]
        part = str(stated.part)
        spans = (stated.dates,) if stated.dates else found.whole_days if found else ()
        title = stated.title or ("time of day" if part in MINUTES else part)
        return cls(stated.column, title, _PARTS[part][1], True, part=part, spans=spans)

    def place(self, column: str) -> str:
        return sql.placed(column, {within(column, self.spans): _PARTS[self.part][0].format(column)})

    def positions(self, placed: NDArray[Any]) -> Ints:
        return Axis.positions(self, placed)

    def landmarks(self) -> Sequence[date]:
        return ends_of(self.spans)

    @property
    def repeat_step(self) -> str:
        if self.part in MINUTES:
            return f"{MINUTES[self.part]}m"
        return "h" if self.part == "hour" else "D"

    @property
    def splits_days(self) -> bool:
        ends = ends_of(self.spans)
        return any(self.repeat_step != "D" or hasattr(end, "hour") for end in ends)

    @property
    def stored(self) -> tuple[str, dict[str, Any]]:
        return Labels.__name__, super().stored[1]
