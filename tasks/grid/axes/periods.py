"""Consecutive minutes, hours, days, weeks, months, quarters or years."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.grid import sql
from tasks.grid.axis import Scale
from tasks.grid.findings import Days
from tasks.grid.scaled import ScaledAxis
from tasks.grid.spans import Spans, ends_of, filtered_span, first_instant, last_instant, within
from tasks.registry import MINUTES, Unit
from tasks.spec import ChartSpec

# Periods are numbered from 1970: (numpy's unit, units in a period, units before period 0).
_UNITS: dict[Unit, tuple[str, int, int]] = {
    **{unit: ("m", length, 0) for unit, length in MINUTES.items()},
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),  # weeks start on Monday, and 1970 began on a Thursday
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}
_SINCE_1970 = {
    "m": "floor(epoch({0}) / 60)",
    "h": "floor(epoch({0}) / 3600)",
    "D": "floor(epoch({0}) / 86400)",
    "M": "(year({0}) - 1970) * 12 + month({0}) - 1",
    "Y": "year({0}) - 1970",
}
_LACKING = 0.02  # the part of a period that may lack before it is partial
_NAMES = {
    **dict.fromkeys([*MINUTES, "hour"], "{0:%a} {0.day} {0:%b %Y, %H:%M}"),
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
    partial: tuple[int, ...] = field(default=(), compare=False)  # numbered as `first` is
    before: bool = False  # the first position takes all earlier times too
    after: bool = False
    spans: Spans = field(default=(), compare=False)  # rows outside them are left out

    how_to_state = "Give it a range of dates."
    found_from = "the number of rows on each day of {}, and whether the first or last is partial"

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Days | None) -> Self:
        stated = chart.axes[channel]
        span = stated.dates or (found and (found.first, found.last))
        unit = stated.unit or chart.channel(channel).unit
        assert span
        first, last = period_of(span[0], unit), period_of(last_instant(span[1]), unit)
        axis = cls(stated.column, title, unit, first, last - first + 1, discovered=bool(found))
        partial = axis._cut_by([filtered_span(stated.column, chart.where)])
        partial |= axis._cut_by(found.covered, found.usual_gap) if found else axis._cut_by([span])
        partial |= {period_of(day, unit) for day in found.partial} if found else set()
        axis = replace(axis, partial=tuple(sorted(partial)))
        if not found:
            return replace(axis, spans=(span,))
        if chart.per:
            return replace(axis, spans=axis._days_counted(found.covered))
        earliest, latest = (period_of(day, unit) for day in found.extremes)
        before, after = earliest < first, latest > last
        axis = replace(axis, first=first - before, count=axis.count + before + after)
        return replace(axis, before=before, after=after)

    def _cut_by(self, spans: Sequence[tuple[date, date]], usual_gap: int = 0) -> set[int]:
        """The periods of which more lies beyond the end of a span than chance would explain."""
        edges, gap = self.edges().astype("M8[us]"), np.timedelta64(usual_gap, "D")
        cut = set()
        for first, last in spans:
            ends = np.array([first_instant(first), last_instant(last)], "M8[us]")
            for side, at in enumerate((np.searchsorted(edges, ends, "right") - 1).tolist()):
                if 0 <= at < self.count:
                    lacking = abs(edges[at + side] - ends[side]) - gap
                    if lacking > _LACKING * (edges[at + 1] - edges[at]):
                        cut.add(self.first + at)
        return cut

    def _days_counted(self, covered: Spans) -> Spans:
        """Every day of a whole period, and the covered days of a partial one."""
        edges = self.edges()
        days = np.arange(*edges[[0, -1]].astype("M8[D]"))
        counted = ~np.isin(self.first + np.searchsorted(edges, days, "right") - 1, self.partial)
        for first, last in covered:
            counted |= (days >= np.datetime64(first)) & (days <= np.datetime64(last))
        changes = np.flatnonzero(np.diff(counted, prepend=False, append=False)).reshape(-1, 2)
        return tuple((days[start].item(), days[end - 1].item()) for start, end in changes)

    def __len__(self) -> int:
        return self.count

    def edges(self) -> NDArray[np.datetime64]:
        """The start of each period, and the end of the last."""
        base, length, before = _UNITS[self.unit]
        numbers = np.arange(self.first, self.first + self.count + 1) * length - before
        return numbers.astype(f"M8[{base}]").astype("M8[m]" if base in "mh" else "M8[D]")

    def place(self, column: str) -> str:
        base, length, before = _UNITS[self.unit]
        index = (
            f"floor(({_SINCE_1970[base].format(column)} + {before}) / {length}) - ({self.first})"
        )
        index = f"greatest({index}, 0)" if self.before else index
        index = f"least({index}, {self.count - 1})" if self.after else index
        inside = f"{within(column, self.spans)} AND {index} BETWEEN 0 AND {self.count - 1}"
        return sql.placed(column, {inside: index})

    def landmarks(self) -> Sequence[date]:
        return [*self.edges().tolist(), *ends_of(self.spans)]

    @property
    def splits_days(self) -> bool:
        is_short = self.unit == "hour" or self.unit in MINUTES
        return is_short or any(hasattr(end, "hour") for end in ends_of(self.spans))

    def keys(self) -> list[str]:
        return [str(start).replace("NaT", "") for start in self.starts()]

    def starts(self) -> NDArray[np.datetime64]:
        starts = self.edges()[:-1]
        starts[: self.before] = np.datetime64("NaT")
        return starts

    def _names(self) -> list[str]:
        starts = self.edges().tolist()
        names = [_NAMES[self.unit].format(start, (start.month + 2) // 3) for start in starts]
        if self.before:
            names[0] = f"Before {names[1].removeprefix('Week of ')}"
        if self.after:
            names[-2] = f"{names[-2].removeprefix('Week of ')} and later"
        for at in self._partial_positions:
            names[at] += " (partial)"
        return names[:-1]

    @property
    def _partial_positions(self) -> list[int]:
        return [at for number in self.partial if 0 <= (at := number - self.first) < self.count]

    @property
    def open_ends(self) -> tuple[int, ...]:
        return (0,) * self.before + (self.count - 1,) * self.after

    @property
    def marks(self) -> dict[int, str]:
        return dict.fromkeys(self._partial_positions, f"partial {self.unit}") | super().marks

    @property
    def noun(self) -> str:
        return self.unit if self.title == self.column else self.title

    @cached_property
    def scale(self) -> Scale:
        return Scale("date", self.edges(), self.unit)

    @property
    def stored(self) -> tuple[str, dict[str, Any]]:
        kind, fields = super().stored
        return kind, fields | {"partial": self.partial}

    def _read(self, value: object) -> tuple[np.datetime64, np.datetime64]:
        start = np.datetime64(str(value))
        return start, start + 1  # the whole of that day, or month

    def take(self, positions: Ints) -> Self:
        start, end = int(positions[0]), int(positions[-1]) + 1
        before, after = self.before and start == 0, self.after and end == self.count
        return replace(
            self, first=self.first + start, count=end - start, before=before, after=after
        )


def period_of(moment: date, unit: Unit) -> int:
    base, length, before = _UNITS[unit]
    return (int(np.datetime64(moment).astype(f"M8[{base}]").astype(int)) + before) // length
