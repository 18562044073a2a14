"""Filled lines, stacked by colour, and broken where a cell is not shown.

Each slot has three points: its left edge, its centre and its right edge. Where a colour stops, the
whole stack steps at the edge, so that no wedge opens under the colours above it:

    upper   3  3  3   3  3  3     tops   13 13 13   3  3  3
    lower  10 10 10   .  .  .            10 10 10   .  .  .

Arrays have the shape (series, slots, 3).
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Floats
from tasks.charts.absent import STRIP_LAYOUT, absences, absent_word, strips
from tasks.charts.bars import stacking
from tasks.charts.cells import stack_ends
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.lines import CHANNELS, runs
from tasks.charts.panels import chart_type, compose
from tasks.charts.rulers import Ruler, fitted, numbered, ruler, value_axis
from tasks.charts.text import hover, literal, place, readings, value_title
from tasks.charts.theme import Trace, faded, merged
from tasks.publish.chart import Chart
from tasks.registry import Figure


def draw(chart: Chart) -> Figure:
    chart, stacked = stacking(with_few_colours(fitted(chart)), default=True)
    x, series = ruler(chart, "x"), Series(chart)
    if x.edges is None:
        x = numbered(x)
    y = value_axis(chart, stack_ends(chart) if stacked else None)
    floor = 10 ** y["range"][0] if y["type"] == "log" else 0.0
    edges = np.arange(len(x) + 1) - 0.5 if x.edges is None else x.edges
    across = np.stack([edges[:-1], x.centres, edges[1:]], axis=1)

    # Plotly's own stacking would fill a gap with zero.
    def traces(panel: Chart) -> list[Trace]:
        parts = series.of(panel)
        values = np.full((len(series), len(x)), np.nan)
        for index, (part, *_) in enumerate(parts):
            values[index, x.of(part)] = part.values
        thickness, needed = _at_three_points(values)
        tops = _stacked(thickness) if stacked else thickness
        bases = tops - thickness if stacked else np.full_like(tops, floor)
        drawn = []
        for (part, colour, legend), base, top in zip(parts, bases, tops, strict=True):
            texts = np.full(across.shape, "", object)
            texts[x.of(part), 1] = hover(part)
            stretches = [x.of(part)[run] for run in runs(x.of(part))]
            xs, lows, highs, hovers = (
                [each[slots][needed[slots]].tolist() for slots in stretches]
                for each in (across, base, top, texts)
            )
            shape = {"type": "scatter", "mode": "lines", "hoverinfo": "skip"}
            fill = {
                "x": _joined([each + each[::-1] for each in xs]),
                "y": _joined([high + low[::-1] for high, low in zip(highs, lows, strict=True)]),
                "fill": "toself",
                "fillcolor": faded(colour, 0.7 if stacked else 0.25),
                "line": {"width": 0},
                "showlegend": False,
            }
            edge: Trace = {"x": _joined(xs), "y": _joined(highs), "hovertext": _joined(hovers)}
            edge_style = {"line": {"color": colour, "width": 2 if len(x) <= 200 else 1.2}}
            edge["textposition"] = "bottom center"  # a dagger belongs inside its own layer
            drawn += [legend | shape | fill, legend | shape | edge | edge_style]
        reached = np.fmax.reduce(tops[:, :, 1], axis=0, initial=floor)
        gaps = strips(panel, x, series, y, floors=reached) | {"hoverinfo": "skip"}
        return [*drawn, _column_hover(panel, x, series, reached), gaps]

    layout = {"xaxis": x.layout, "yaxis": y, "hovermode": "x", "hoverdistance": -1} | STRIP_LAYOUT
    layout["legend"] = {"itemclick": False, "itemdoubleclick": False}
    return compose(chart, traces, merged(series.layout, layout))


def _at_three_points(values: Floats) -> tuple[Floats, Bools]:
    """Each series' thickness, and by slot the points that are needed: edges only at a step."""
    padded = np.pad(values, ((0, 0), (1, 1)), mode="edge")
    points, needed = [], []
    for neighbour in (padded[:, :-2], values, padded[:, 2:]):
        breaks = (np.isnan(values) != np.isnan(neighbour)) | (values * neighbour < 0)
        points.append(np.where(breaks, values, (values + neighbour) / 2))
        needed.append(breaks.any(axis=0) | (neighbour is values) | (values.shape[1] == 1))
    return np.stack(points, axis=-1), np.stack(needed, axis=-1)


def _stacked(thickness: Floats) -> Floats:
    """Upwards from zero, and downwards for what is negative."""
    up, down = (np.nancumsum(side(thickness, 0), axis=0) for side in (np.maximum, np.minimum))
    return np.where(thickness < 0, down, up)


def _joined(stretches: list[list[Any]]) -> list[Any]:
    return [point for stretch in stretches for point in (*stretch, None)][:-1]


def _column_hover(panel: Chart, x: Ruler, series: Series, heights: Floats) -> Trace:
    """One label for all the colours at an x. The nearest line is often another colour's."""
    lines: NDArray[Any] = np.full((len(x), len(series)), "", object)
    absent, title = absences(panel, x, series), literal(value_title(panel))
    for index, (part, colour, _) in enumerate(series.of(panel)):
        name = series.names[index].replace("<br>", " ")
        swatch = f'<span style="color:{colour}">■</span> '
        lines[absent[:, index], index] = f"{swatch}{name}: {absent_word(panel)}"
        texts = readings(replace(part, counts=None) if series.axis else part)
        lines[x.of(part), index] = [swatch + name + text.removeprefix(title) for text in texts]
    axis, heading = panel.grid.axes["x"], f"{title}<br>" * bool(series.axis)
    return {
        "type": "scatter",
        "mode": "none",
        "x": x.centres,
        "y": heights,
        "showlegend": False,
        "hoverinfo": "text",
        "hovertemplate": "%{customdata}<extra></extra>",
        "customdata": [
            place(axis, axis.names[at]) + heading + "<br>".join(filter(None, column[::-1]))
            for at, column in zip(x.positions, lines, strict=True)
        ],
    }


chart_type("area", CHANNELS, draw, remainder=lambda chart: ["color"])
