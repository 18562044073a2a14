"""A map's largest cells: ringed and numbered on it, and listed below it."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np

from tasks.arrays import Floats
from tasks.charts.areas import middles
from tasks.charts.cells import along, used
from tasks.charts.rulers import closed
from tasks.charts.text import amounts, day_text
from tasks.charts.theme import HALO, INK, Layout, Trace, merged
from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

Traces = Callable[[Chart], list[Trace]]

MOST_IN_A_PANEL = 5
MOST_IN_ALL = 8
_MAP_PIXELS = 500  # about its size, when labels are placed
_SIDES = {
    f"{row} {column}": 15 * complex(east, north)
    for row, north in (("top", 1), ("bottom", -1), ("middle", 0))
    for column, east in (("right", 1), ("left", -1), ("center", 0))
    if north or east
}


def with_peaks(
    chart: Chart, traces: Traces, layout: Layout, mark_at: Callable[[Chart], Floats] | None = None
) -> tuple[Traces, Layout]:
    """If the layout is a map's. `mark_at` places the numbers of marks that a ring would hide."""
    if "map" not in layout.get("meta", {}):
        return traces, layout
    west, east, south, north = layout["meta"]["map"]
    most = max(1, min(MOST_IN_A_PANEL, MOST_IN_ALL // len(used(chart, "facet"))))

    def marked(panel: Chart) -> list[Trace]:
        top = _highest(panel, most)
        ends = ends_of(top)
        points = mark_at(top) if mark_at else ends[:, 0]
        on_screen = (points / (east - west, north - south) * _MAP_PIXELS) @ (1, 1j)
        twice, count = np.tile(points, (2, 1)), len(points)  # a white ring under each dark one
        ring = {"color": ["#ffffff"] * count + [INK] * count, "width": [4] * count + [1.5] * count}
        marks = {
            "type": "scatter",
            "mode": "markers+text",
            "x": twice[:, 0],
            "y": twice[:, 1],
            "marker": {
                "size": 13,
                "color": "rgba(0,0,0,0)",
                "line": {"width": 0} if mark_at else ring,
            },
            "text": [""] * count + [str(rank + 1) for rank in range(count)],
            "textposition": _apart(on_screen.tolist()) * 2,
            "textfont": {"size": 13, "weight": 700, "color": INK, "shadow": HALO},
            "hoverinfo": "skip",
            "showlegend": False,
            "meta": {"listed": _listed(top, ends)},
        }
        return [*traces(panel), marks]

    things = "flows" if ends_of(chart).shape[1] > 1 else "values" if _areas(chart) else "cells"
    heading = "The largest changes" if chart.spec.compare else f"The highest {things}"
    return marked, merged(layout, {"meta": {"largest": heading}})


def listed_in(trace: Trace) -> list[dict[str, Any]]:
    meta = trace.get("meta")
    return list(meta.get("listed", ())) if isinstance(meta, dict) else []


def centres(chart: Chart, channel: str) -> Floats:
    edges, at = _closed_edges(chart.grid.axes[channel]), along(chart, channel)
    return (edges[at] + edges[at + 1]) / 2


@lru_cache(maxsize=8)
def _closed_edges(axis: Axis) -> Floats:
    assert axis.scale
    return closed(axis.scale.edges)


def _highest(panel: Chart, most: int) -> Chart:
    left, found = panel.values.copy(), []
    if compare := panel.spec.compare:  # a fall counts as much as a rise
        left = np.abs(np.log(np.maximum(left, 1e-300)) if compare.is_ratio else left)
    for _ in range(min(most, len(left))):  # quicker than sorting a million cells
        found.append(left.argmax())
        left[found[-1]] = -np.inf
    return panel.select(np.array(found, np.int64))


def ends_of(chart: Chart) -> Floats:
    """Of shape (cells, ends, 2): a cell has one end, and a flow two."""
    if areas := _areas(chart):
        return np.stack([middles(axis)[along(chart, c)] for c, axis in areas.items()], axis=1)
    ends = [end for end in ("", "2") if f"x{end}" in chart.grid.axes]
    return np.array([[centres(chart, side + end) for side in "xy"] for end in ends]).transpose(
        2, 0, 1
    )


def _areas(chart: Chart) -> dict[str, Axis]:
    return {c: a for c, a in chart.grid.axes.items() if c in ("x", "y") and a.shapes is not None}


def _listed(top: Chart, ends: Floats) -> list[dict[str, Any]]:
    """As `Listed` in page.d.ts."""
    axis, areas = top.grid.axes["x"], _areas(top)
    if areas:  # a few of them fill the view that so many cells would
        width = float(np.ptp(middles(axis)[:, 0]) / len(axis) ** 0.5 / 8) or 1.0
    else:
        width = float(np.ptp(_closed_edges(axis)[:2]))
    decimals = max(0, 1 - math.floor(math.log10(width * 1.001)))
    splits = {c: axis for c, axis in top.grid.axes.items() if c in ("facet", "color")}
    names = [
        [f"{axis.heading(at)}: " for at in along(top, c).tolist()] for c, axis in splits.items()
    ]
    values, listed = amounts(top, top.values.tolist()), []
    for at, points in enumerate(ends.round(9).tolist()):
        places = [f"{x:.{decimals}f}°, {y:.{decimals}f}°".replace("-", "−") for x, y in points]
        places = [each.names[along(top, c)[at]] for c, each in areas.items()] or places
        whose = "".join(each[at] for each in names)
        word = "from" if len(points) > 1 else "in" if areas and top.spec.axes["x"].regions else "at"
        text = f"{whose}{values[at]} {word} "
        text += " to ".join(places)
        if top.dates is not None and not math.isnan(top.dates[at]):
            text += f", as of {day_text(top.dates[at])}"
        listed.append({"rank": at + 1, "text": text, "points": points, "width": width})
    return listed


def _apart(marks: list[complex]) -> list[str]:
    """A side for each mark's number, as far as can be from the other marks and numbers."""
    sides: list[str] = []
    taken = list(marks)
    for index, mark in enumerate(marks):
        others = taken[:index] + taken[index + 1 :]
        near = [other for other in others if abs(other - mark) < 45]
        room = [
            min((abs(mark + step - other) for other in near), default=0) for step in _SIDES.values()
        ]
        sides.append(list(_SIDES)[room.index(max(room))])
        taken.append(mark + _SIDES[sides[-1]])
    return sides
