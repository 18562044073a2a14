"""Where an axis's positions, and the values, lie along the side of a panel."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.charts.cells import along, at_most, drawn, is_ranking, ranked_by_value
from tasks.charts.text import (
    amount,
    axis_title,
    capitalised,
    distinct,
    is_fraction,
    number,
    value_title,
    wrapped,
)
from tasks.charts.theme import Layout
from tasks.grid.axis import Axis, Scale
from tasks.publish.chart import Chart
from tasks.registry import MINUTES

MAX_BANDS = 600
_MINUTES_A_DAY, _FEW_REGIONS = 1440, 60


@dataclass(frozen=True)
class Ruler:
    """An axis as slots: named bands of one width, or stretches of numbers or time."""

    channel: str
    slots: Ints  # by position on the axis; -1 where it is not drawn
    centres: NDArray[Any]  # by slot, in plotly's terms
    edges: NDArray[Any] | None  # none for bands
    widths: Floats
    layout: Layout

    def __len__(self) -> int:
        return len(self.centres)

    def of(self, chart: Chart) -> Ints:
        """Each cell's slot."""
        return self.slots[along(chart, self.channel)]

    @cached_property
    def positions(self) -> Ints:
        """Each slot's position on the axis."""
        return np.argsort(self.slots, kind="stable")[len(self.slots) - len(self) :]

    @cached_property
    def to_edges(self) -> Floats:
        """From each slot's centre to its start. On a log axis that is not half of its width."""
        if self.edges is not None and self.layout["type"] == "log":
            return np.asarray(self.edges[:-1] - self.centres)
        return -self.widths / 2


def ruler(chart: Chart, channel: str) -> Ruler:
    axis = chart.grid.axes[channel]
    scale = axis.scale
    if not scale or not is_continuous(axis):
        return bands(chart, channel)
    ends: NDArray[Any]
    if scale.type == "date":
        moments = scale.edges.astype("M8[m]")
        widths = np.diff(moments).astype(float) * 60_000
        # A day's mark belongs on its date's tick, so each period is centred on its start.
        ends, centres = _stamps(moments - np.diff(moments).min() // 2), _stamps(moments[:-1])
        layout: Layout = {"type": "date", "range": [ends[0], ends[-1]]} | _date_ticks(scale)
        layout["title"] = {"text": wrapped(capitalised(axis.noun), 44)}
    else:
        scaled = closed(_scaled(scale))
        middles = (scaled[:-1] + scaled[1:]) / 2
        ends, centres = (10**scaled, 10**middles) if scale.type == "log" else (scaled, middles)
        widths = np.diff(ends)
        layout = {"range": [scaled[0], scaled[-1]], "exponentformat": "none", "type": "linear"}
        if not 1e-6 < np.abs(scaled).max() < 1e15:
            layout["exponentformat"] = "e"
        layout |= {"title": {"text": axis_title(axis)}}
        if scale.type == "log":
            ticks = log_ticks(ends[0], ends[-1], 9)
            layout |= {"type": "log", "tickvals": ticks, "ticktext": list(map(number, ticks))}
    layout |= {"showgrid": False, "showline": True, "ticks": "outside", "ticklen": 4}
    if axis.marks:  # `compose` draws them in every panel
        layout["marks"] = [
            (ends[at], ends[at + 1], text, at == len(axis) - 1) for at, text in axis.marks.items()
        ]
    return Ruler(channel, np.arange(len(axis)), centres, ends, widths, layout)


def bands(
    chart: Chart, channel: str, order: list[int] | None = None, ticks: list[str] | None = None
) -> Ruler:
    """Named slots for the positions in `order`. `ticks` are their labels, by position."""
    axis = chart.grid.axes[channel]
    order = drawn(chart, channel, _most_bands(axis)) if order is None else order
    slots = np.full(len(axis), -1)
    slots[order] = np.arange(len(order))
    called, room = axis.names, (22, 2) if len(order) < 25 else (24, 1)
    ticks = distinct([ticks[at] if ticks else wrapped(called[at], *room) for at in order])
    if axis.scale and len(order) <= 8:  # a few bins have room to stand upright, on two lines
        ticks = [tick if "<br>" in tick else tick.replace(" to u", " to<br>u") for tick in ticks]
    layout = {
        "type": "category",
        "categoryorder": "array",
        "categoryarray": ticks,
        "range": [-0.5, len(order) - 0.5],
        "showgrid": False,
        "autotickangles": [0, -45, -90],
        "title": {"text": axis_title(axis)},
    }
    if (stated := chart.spec.axes.get(channel)) and stated.part in MINUTES and len(order) > 24:
        del layout["autotickangles"]  # so that no arrangement adds ticks
        layout |= {"tick0": 0, "dtick": 240 // MINUTES[stated.part]}  # every four hours
    return Ruler(channel, slots, np.array(ticks, object), None, np.ones(len(order)), layout)


def _most_bands(axis: Axis) -> int:
    """Those in an order need no name each, so a whole day's minutes fit."""
    return MAX_BANDS if axis.is_ranked or len(axis) > _MINUTES_A_DAY else _MINUTES_A_DAY


def numbered(named: Ruler) -> Ruler:
    """The same bands on a line of numbers, where a mark can stand between two of them."""
    step = named.layout.get("dtick", 1)
    ticks = {"tickvals": list(range(0, len(named), step)), "ticktext": list(named.centres[::step])}
    kept = {
        key: value
        for key, value in named.layout.items()
        if not key.startswith(("category", "dtick"))
    }
    return replace(named, centres=np.arange(len(named)), layout=kept | ticks | {"type": "linear"})


def by_value(chart: Chart, channel: str) -> list[int]:
    """The drawn positions: largest value first, unless the axis has an order of its own."""
    if is_ranking(chart, channel):
        ranked, axis = ranked_by_value(chart, channel)[:MAX_BANDS], chart.grid.axes[channel]
        stated = chart.spec.axes.get(channel)
        if stated and stated.regions and axis.shapes is not None and len(axis) <= _FEW_REGIONS:
            # A reader knows the regions, and would miss one.
            ranked += [at for at in range(len(axis)) if at not in ranked]
        return ranked
    return drawn(chart, channel, _most_bands(chart.grid.axes[channel]))


@lru_cache(maxsize=32)
def is_continuous(axis: Axis) -> bool:
    """Whether to draw an axis to scale. Uneven bins, and a few with an open end, get names."""
    if not axis.scale or len(axis) < 2:
        return False
    if axis.scale.type == "date":
        return True
    scaled = _scaled(axis.scale)
    steps = np.diff(scaled[np.isfinite(scaled)])
    if len(steps) < len(axis) <= 12:
        return False
    return bool(
        np.allclose(steps[:-1], steps[0], rtol=1e-3, atol=0) and steps[-1] < 1.01 * steps[0]
    )


def fitted(chart: Chart) -> Chart:
    """Ready for `ruler`: with no more bands than fit."""
    for channel in [channel for channel in "xy" if channel in chart.grid.axes]:
        if not is_continuous(chart.grid.axes[channel]):
            chart = at_most(chart, channel, _most_bands(chart.grid.axes[channel]))
    return chart


def value_axis(chart: Chart, reach: Floats | None = None, from_zero: bool = True) -> Layout:
    """An axis that holds `reach` (the values and their intervals by default) in every panel."""
    values = chart.values if reach is None else reach
    ends = np.concatenate([values, *(end for end in (chart.low, chart.high) if end is not None)])
    layout: Layout = {"title": {"text": wrapped(value_title(chart), 44)}, "showgrid": True}
    if chart.spec.scale == "log" and chart.values.min() > 0:
        low, high = chart.spec.limits or (chart.values.min() / 1.5, np.nanmax(ends) * 1.5)
        ticks = log_ticks(low, high, 8)
        labels = {"tickvals": ticks, "ticktext": [amount(chart, tick) for tick in ticks]}
        return layout | labels | {"type": "log", "range": [math.log10(low), math.log10(high)]}
    low, high = float(np.nanmin(ends)), float(np.nanmax(ends))
    if from_zero:
        low, high = min(low, 0), max(high, 0)
    room = (high - low or abs(high) or 1) * 0.06
    span = chart.spec.limits or (low - room * (low != 0), high + room)
    layout |= {"type": "linear", "range": list(span), "zeroline": from_zero or low < 0, "nticks": 7}
    return layout | {"tickformat": tick_format(chart, low, high)}


def tick_format(chart: Chart, low: float, high: float) -> str:
    if is_fraction(chart):
        return ".4~%"
    size = max(high, -low)
    return ".6~g" if size < 1e-4 else ",.12~r" if size < 1e6 else ".9~s" if size < 1e9 else ".9~e"


def log_ticks(low: float, high: float, most: int) -> list[float]:
    """Round numbers between two positive ones, as dense as `most` allows."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    for steps in ((1, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [float(f"{step}e{power}") for power in powers for step in steps]
        ticks = [tick for tick in ticks if low <= tick <= high]
        if len(ticks) <= most:
            break
    return ticks[:: math.ceil(len(ticks) / most)] if len(ticks) > 1 else [low, high]


def _scaled(scale: Scale) -> Floats:
    if scale.type != "log":
        return scale.edges
    edges: Floats = scale.edges
    return np.log10(edges, out=np.full_like(edges, -np.inf), where=edges > 0)


def closed(edges: Floats) -> Floats:
    """With an endless bin made as wide as the others."""
    finite = edges[np.isfinite(edges)] if np.isfinite(edges).any() else np.zeros(1)
    step = finite[1] - finite[0] if len(finite) > 1 else 1
    return np.nan_to_num(edges, neginf=finite[0] - step, posinf=finite[-1] + step)


def _stamps(moments: NDArray[np.datetime64]) -> NDArray[Any]:
    return np.array([str(moment).replace("T", " ") for moment in moments], object)


def _date_ticks(scale: Scale) -> Layout:
    """Never ticks between periods, such as noon on a chart of days."""
    steps = {"day": 86_400_000, "month": "M1", "quarter": "M3", "year": "M12"}
    periods = len(scale.edges) - 1
    if scale.unit == "week" and periods <= 14:
        return {"tick0": "1970-01-05", "dtick": 7 * 86_400_000 * math.ceil(periods / 6)}
    return {"dtick": steps[scale.unit]} if periods <= 8 and scale.unit in steps else {}
