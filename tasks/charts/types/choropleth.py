"""Regions or hexagons, each in the colour of its value."""

import numpy as np

from tasks.arrays import Floats
from tasks.charts.absent import absent_hover, absent_key, needs_marks
from tasks.charts.areas import filled, frame_around, middles
from tasks.charts.cells import along, used
from tasks.charts.colours import Shading
from tasks.charts.panels import chart_type, compose, picture_count
from tasks.charts.peaks import with_peaks
from tasks.charts.text import hover, place
from tasks.charts.theme import GROUND, MUTED, Layout, Trace, merged, ramp
from tasks.publish.chart import Chart
from tasks.registry import AREAS, Channel, Figure
from tasks.spec import ChartSpec

MAX_TRACES = 1500  # beyond, areas of one shade share a trace, and hover is at their middles
SHADES = 48
_LOG_BEYOND = 50  # amounts whose largest is so many times their smallest
_BORDER = {"color": "#ffffff", "width": 0.6}
_HATCHING = {"shape": "/", "fgcolor": MUTED, "bgcolor": "#ffffff", "size": 5, "solidity": 0.15}


def draw(chart: Chart) -> Figure:
    axis, is_tiling = chart.grid.axes["x"], bool(chart.spec.axes["x"].hexagons)
    lowest, highest = chart.values.min(), chart.values.max()
    is_skewed = chart.spec.is_amount and 0 < lowest < highest / _LOG_BEYOND
    shading = Shading.of(chart, log=is_skewed)
    one_each = not is_tiling and len(axis) * len(used(chart, "facet")) <= MAX_TRACES
    hatched = needs_marks(chart)

    def traces(panel: Chart) -> list[Trace]:
        at, texts = along(panel, "x"), hover(panel)
        absent = [] if is_tiling else np.setdiff1d(np.arange(len(axis)), at).tolist()
        texts += [place(axis, axis.names[each]) + _why_absent(chart, each) for each in absent]
        positions = [*at.tolist(), *absent]
        shades = _fractions(shading, panel.values)
        if one_each:
            colours = ramp(shading.stops, shades)
            areas = [filled(axis, [each], c, _BORDER) for each, c in zip(at, colours, strict=True)]
            areas += [_blank(chart, [each]) for each in absent]
            told = {"hoveron": "fills", "hoverinfo": "text"}
            areas = [area | told | {"text": text} for area, text in zip(areas, texts, strict=True)]
            areas = [areas[index] for index in np.argsort(positions)]  # as in every frame
        else:
            grade = np.rint(shades * (SHADES - 1))
            colours = ramp(shading.stops, np.linspace(0, 1, SHADES))
            areas = [_blank(chart, absent)] + [
                filled(axis, at[grade == index], colour, {"color": colour, "width": 0.3})
                for index, colour in enumerate(colours)
            ]
        x, y = middles(axis)[positions].T
        marker = {"color": shading(panel.values), "coloraxis": "coloraxis", "opacity": 0}
        points = {"type": "scatter", "mode": "markers", "x": x, "y": y, "marker": marker}
        return [*areas, points | {"hovertext": texts, "hoverinfo": "skip" if one_each else "text"}]

    layout, size = frame_around(axis)
    meta: Layout = {"hatched": is_tiling and hatched}
    if is_tiling or len(chart.cells) < len(axis) * picture_count(chart):
        meta["keys"] = [
            absent_key(chart) if hatched else ("White:" if not is_tiling else "Blank:", "No rows")
        ]
    layout = merged(layout, {"meta": meta, "showlegend": False}) | shading.layout
    layout["plot_bgcolor"] = GROUND
    figure = compose(chart, *with_peaks(chart, traces, layout), size)
    for frame in figure.get("frames", ()) if one_each else ():  # only their colours change
        frame["data"] = [
            {key: value for key, value in trace.items() if "fill" not in trace or key not in "xy"}
            for trace in frame["data"]
        ]
    return figure


def _fractions(shading: Shading, values: Floats) -> Floats:
    low, high = shading(np.array([shading.low, shading.high]))
    return np.asarray(np.clip((shading(values) - low) / (high - low), 0, 1))


def _why_absent(chart: Chart, position: int) -> str:
    divisors = chart.grid.axes["x"].divisors
    has_no_rate = divisors is not None and not divisors[position]
    return "<b>No value</b>: nothing to divide by" if has_no_rate else absent_hover(chart)


def _blank(chart: Chart, positions: list[int]) -> Trace:
    trace = filled(chart.grid.axes["x"], positions, "#ffffff", {"color": MUTED, "width": 0.4})
    return trace | {"fillpattern": _HATCHING} if needs_marks(chart) else trace


def check(chart: ChartSpec) -> None:
    if not chart.axes["x"].is_of_areas:
        raise ValueError(
            'a choropleth needs shapes, as in x = { regions = "FILE", name = "PROPERTY", '
            'lon = "COLUMN", lat = "COLUMN" }.'
        )


chart_type("choropleth", {"x": Channel(kinds=AREAS)}, draw, check=check)
