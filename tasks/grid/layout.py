"""From the axes of a spec, and what was discovered about them, to the agreed grid."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime

import numpy as np

from tasks.errors import LimitError
from tasks.grid.axes import PERIODS, Axis, Bins, Grid, Labels, Periods, Unit
from tasks.grid.edges import (
    even_edges,
    log_edges,
    round_out,
    round_step,
    stepped_edges,
    with_tails,
    written,
)
from tasks.registry import Channel
from tasks.spec import AxisSpec, ChartSpec, Spec
from tasks.spec.axis_spec import MAX_BINS
from tasks.spec.spelling import MONTHS, WEEKDAYS, label_key, label_text, natural_order

MAX_CELLS = 2**40
MISSING, OUTSIDE, RARE = -1, -2, -3  # in place of an index along an axis

_PART_LABELS = {
    "hour": tuple(map(str, range(24))),
    "weekday": tuple(day[:3] for day in WEEKDAYS),
    "month": tuple(month[:3] for month in MONTHS),
}
_FINE_STEPS = ("1", "1.2", "1.5", "2", "2.5", "3", "4", "5", "6", "8")


@dataclass(frozen=True)
class Extent:
    """Where the pooled values of a column lie: from `low` up to, not including, `high`."""

    low: float
    high: float
    whole: bool = False  # they are all whole numbers


@dataclass(frozen=True)
class Findings:
    """What discovery found for one chart, by channel."""

    labels: dict[str, dict[str, int]] = field(default_factory=dict)  # with their pooled counts
    extents: dict[str, Extent] = field(default_factory=dict)
    days: dict[str, tuple[date, date]] = field(default_factory=dict)


@dataclass(frozen=True)
class Lookup:
    """Where a site's own spelling of a label falls on an axis."""

    renames: Mapping[str, str]
    indices: Mapping[str, int]
    otherwise: int

    def index(self, label: str) -> int:
        key = label_key(renamed(label, self.renames))
        return self.indices.get(key, self.otherwise) if key else MISSING


@dataclass(frozen=True)
class Layout:
    grid: Grid
    lookups: dict[str, Lookup]  # for the channels that hold labels
    days: tuple[date, date] | None  # what `per = "day"` counts


def renames_of(axis: AxisSpec) -> dict[str, str]:
    return {label_key(code): name for code, name in (axis.labels or {}).items()}


def renamed(label: str, renames: Mapping[str, str]) -> str:
    return label_text(renames.get(label_key(label), label) if renames else label)


def undeclared(chart: ChartSpec) -> list[str]:
    """The channels that cannot be laid out without a look at the pooled data."""
    dated = any(axis.dates for axis in chart.axes.values())
    return [
        channel
        for channel, axis in chart.axes.items()
        if not (axis.range or axis.edges or axis.categories)
        and (not axis.part or (chart.per and not dated))
    ]


def is_declared(chart: ChartSpec) -> bool:
    return not undeclared(chart)


def lay_out(spec: Spec, name: str, found: Findings | None = None) -> Layout:
    chart, found = spec.charts[name], found or Findings()
    axes: dict[str, Axis] = {}
    lookups, days = {}, None
    for channel, axis in chart.axes.items():
        title, defaults = axis.title or spec.column_title(axis.column), chart.channel(channel)
        span = axis.dates or found.days.get(channel)
        days = axis.dates or days or span
        match chart.kind(channel):
            case "labels":
                axes[channel], lookups[channel] = _labels(axis, title, found.labels.get(channel))
            case "bins":
                edges = _edges(axis, defaults, found.extents.get(channel))
                axes[channel] = Bins(axis.column, title, edges, axis.log)
            case "part":
                titled = axis.title or str(axis.part)
                axes[channel] = Labels(axis.column, titled, _PART_LABELS[str(axis.part)], True)
            case "periods":
                assert span
                unit = axis.unit or defaults.unit
                first, last = period_of(span[0], unit), period_of(day_end(span[1]), unit)
                axes[channel] = Periods(axis.column, title, unit, first, last - first + 1)
        if len(axes[channel]) > MAX_BINS + 2:
            raise LimitError(f"{name}: {channel} has over {MAX_BINS:,} bins. Make them wider.")
    grid = Grid(axes)
    if grid.size > MAX_CELLS:
        raise LimitError(
            f"{name}: the grid has {grid.size:,} cells, and the limit is {MAX_CELLS:,}. "
            "Use fewer bins or fewer channels."
        )
    return Layout(grid, lookups, days)


def day_end(moment: date) -> datetime:
    """A time as it is, and a date as its last instant."""
    return moment if isinstance(moment, datetime) else datetime.combine(moment, datetime.max.time())


def period_of(moment: date, unit: Unit) -> int:
    base, length, before = PERIODS[unit]
    return (int(np.datetime64(moment).astype(f"M8[{base}]").astype(int)) + before) // length


def _labels(axis: AxisSpec, title: str, counts: Mapping[str, int] | None) -> tuple[Labels, Lookup]:
    renames, otherwise = renames_of(axis), OUTSIDE if axis.categories else RARE
    if counts is None:
        stated = [renamed(label_text(category), renames) for category in axis.categories or ()]
        labels, ordered = list({label_key(label): label for label in stated}.values()), True
    else:
        largest = sorted(counts, key=lambda label: (-counts[label], label_key(label)))[: axis.top]
        order = _in_stated_order(largest, list(renames.values()))
        order = order or (None if axis.top else natural_order(largest))
        labels, ordered = order or largest, order is not None
    indices = {label_key(label): index for index, label in enumerate(labels)}
    if axis.top:
        other = "Other"
        while label_key(other) in indices:
            other += " (the rest)"
        otherwise, labels = len(labels), [*labels, other]
    laid_out = Labels(axis.column, title, tuple(labels), ordered, has_other=bool(axis.top))
    return laid_out, Lookup(renames, indices, otherwise)


def _in_stated_order(labels: list[str], names: Sequence[str]) -> list[str] | None:
    keys = [label_key(name) for name in names]
    if all(label_key(label) in keys for label in labels):
        return sorted(labels, key=lambda label: keys.index(label_key(label)))
    return None


def _edges(axis: AxisSpec, defaults: Channel, extent: Extent | None) -> tuple[float, ...]:
    if axis.edges:
        return axis.edges
    if axis.numbers:
        edges = _within(*axis.numbers, axis, defaults.bins)
    else:
        assert extent
        edges = _around(extent, axis, defaults.bins)
        if defaults.open and not axis.log:
            edges = with_tails(edges)
    open_ends = axis.open or ("both" if defaults.open else None)
    below = (-math.inf,) if open_ends in ("low", "both") else ()
    above = (math.inf,) if open_ends in ("high", "both") else ()
    return (*below, *edges, *above)


def _within(low: float, high: float, axis: AxisSpec, usual_bins: int) -> tuple[float, ...]:
    if axis.log:
        return log_edges(low, high, axis.bins or usual_bins)
    if axis.width:
        if (high - low) / axis.width > MAX_BINS:
            raise LimitError(f"{axis.column}: that width gives over {MAX_BINS:,} bins. Widen it.")
        return stepped_edges(low, high, axis.width)
    steps = (written(high) - written(low)) / round_step((high - low) / usual_bins / 1.5)
    return even_edges(
        low, high, axis.bins or (int(steps) if steps.denominator == 1 else usual_bins)
    )


def _around(extent: Extent, axis: AxisSpec, usual_bins: int) -> tuple[float, ...]:
    """Round edges that hold an extent."""
    low, high = extent.low, extent.high
    if axis.log:
        return _within(float(1 / round_step(1 / low)), float(round_step(high)), axis, usual_bins)
    if axis.bins:
        step = round_step((high - low) / axis.bins, _FINE_STEPS)
        while True:
            if extent.whole and step.denominator > 1:  # or some bins would hold one value more
                step = written(math.ceil(step))
            start = written(round_out(low, high, round_step(float(step) * axis.bins / 50))[0])
            if start + step * axis.bins >= written(high):
                return even_edges(float(start), float(start + step * axis.bins), axis.bins)
            step = round_step(float(step) * 1.01, _FINE_STEPS)
    width = axis.width or float(round_step(max((high - low) / usual_bins / 1.5, extent.whole)))
    stepped = axis.model_copy(update={"width": width})
    return _within(*round_out(low, high, written(width)), stepped, usual_bins)
