"""The largest flows from (x, y) to (x2, y2), or from the area x to the area y, as arcs."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.charts.absent import absent_key, hides_cells
from tasks.charts.areas import filled, middles, outlines
from tasks.charts.arrange import Size
from tasks.charts.cells import largest
from tasks.charts.colours import Shading
from tasks.charts.maps import is_map, map_frame, squeeze
from tasks.charts.panels import chart_type, compose
from tasks.charts.peaks import ends_of, with_peaks
from tasks.charts.text import axis_title, hover, wrapped
from tasks.charts.theme import GROUND, HALO, INK, RULE, Layout, Trace, merged, ramp
from tasks.publish.chart import Chart
from tasks.registry import AREAS, Channel, Figure
from tasks.spec import ChartSpec
from tasks.spec.look import PALETTES

START = Channel(kinds=("bins", *AREAS), bins=100)
END = Channel(required=False, kinds=("bins",), bins=100)
MAX_FLOWS = 100
MAX_NAMED = 16  # regions that are all in view, with their names
WIDTHS = (1, 1.4, 1.9, 2.5, 3.2, 4, 5, 6)  # a trace has one width and one colour
STROKES = PALETTES["ember"][1:]  # its palest is lost in a thin line
ALONG = np.linspace(0, 1, 13)


def draw(chart: Chart) -> Figure:
    chart = largest(chart, MAX_FLOWS, "flows")
    origin = chart.grid.axes["x"]
    of_areas = origin.shapes is not None
    within = "area" if of_areas else "cell"
    chart = chart.noted(f"Arrows point to the destination; a ring is a flow within one {within}.")
    shading = replace(Shading.of(chart, log=True), palette=STROKES)
    low, high = shading(np.array([shading.low, shading.high]))
    colours = ramp(shading.stops, np.linspace(0, 1, 2 * len(WIDTHS) + 1)[1::2])
    x, y = map(_extent, ends_of(chart).reshape(-1, 2).T)
    is_named = bool(chart.spec.axes["x"].regions) and len(origin) <= MAX_NAMED
    if is_named:
        borders = np.concatenate(outlines(origin))
        x, y = ([np.nanmin(side), np.nanmax(side)] for side in borders.T)
    mapped = of_areas or is_map(chart, assume=True)
    ratio = squeeze(y) if mapped else (y[1] - y[0]) / (x[1] - x[0])

    def arcs_of(panel: Chart) -> NDArray[np.complex128]:
        start, end = (ends_of(panel) @ (ratio, 1j)).T
        bent = ALONG - 0.4j * ALONG * (1 - ALONG)  # to their right
        return np.asarray(start[:, None] + (end - start)[:, None] * bent)

    def arrows_of(panel: Chart) -> Floats:
        halfway = _at(arcs_of(panel)[:, len(ALONG) // 2], ratio)
        return np.stack([halfway["x"], halfway["y"]], axis=1)

    def traces(panel: Chart) -> list[Trace]:
        panel = panel.select(np.argsort(panel.values))
        arcs = arcs_of(panel)
        start, end = arcs[:, 0], arcs[:, -1]
        strength = np.clip((shading(panel.values) - low) / (high - low), 0, 0.999)
        grade = (strength * len(WIDTHS)).astype(int)
        drawn: list[Trace] = []
        if of_areas:
            drawn += [filled(origin, range(len(origin)), "#ffffff", {"color": RULE, "width": 0.8})]
        for index, (width, colour) in enumerate(zip(WIDTHS, colours, strict=True)):
            points = np.pad(arcs[grade == index], ((0, 0), (0, 1)), constant_values=np.nan).ravel()
            stroke = {"mode": "lines", "line": {"width": width, "color": colour}, "opacity": 0.85}
            drawn.append(stroke | _at(points, ratio) | {"hoverinfo": "skip"})
        places = np.unique(np.append(start, end))
        dots = {"mode": "markers", "marker": {"size": 4, "color": INK}, "hoverinfo": "skip"}
        arrows = {
            "symbol": np.where(start == end, "circle-open", "triangle-up").tolist(),
            "angle": np.degrees(np.angle((end - start).conjugate() * 1j)),
            "size": 7 + 8 * strength + 6 * (start == end),
            "color": shading(panel.values),
            "coloraxis": "coloraxis",
            "opacity": 1,
            "line": {"width": 2 * (start == end), "color": "#ffffff"},
        }
        heads = {
            "mode": "markers",
            "marker": arrows,
            "hovertext": hover(panel),
            "hoverinfo": "text",
            "meta": {"ends": ends_of(panel).round(7)},  # for the names of their regions
        }
        if is_named:
            lon, lat = middles(origin).T
            names = {"text": [wrapped(name, 18) for name in origin.names], "x": lon, "y": lat}
            font = {"textfont": {"size": 12, "color": INK, "shadow": HALO}, "hoverinfo": "skip"}
            drawn += [
                names
                | font
                | {
                    "type": "scatter",
                    "mode": "markers+text",
                    "textposition": "bottom center",
                    "marker": {"size": 18, "opacity": 0},
                }
            ]
        return [*drawn, dots | _at(places, ratio), heads | _at(arcs[:, len(ALONG) // 2], ratio)]

    halfway = arrows_of(chart)  # which may bend out beyond the flows' ends
    x, y = (
        [min(low, _extent(along)[0]), max(high, _extent(along)[1])]
        for (low, high), along in zip((x, y), halfway.T, strict=True)
    )
    sides = [
        {"range": span, "showgrid": False, "type": "linear", "title": {"text": axis_title(axis)}}
        for span, axis in ((x, chart.grid.axes["x"]), (y, chart.grid.axes["y"]))
    ]
    layout: Layout = {"xaxis": sides[0], "yaxis": sides[1], "plot_bgcolor": GROUND}
    size = Size(700, 1)
    if mapped:
        layout, size = map_frame(*sides)
    layout |= shading.layout | {"showlegend": False}
    if hides_cells(chart):
        layout = merged(layout, {"meta": {"keys": [absent_key(chart, "No arrow:")]}})
    return compose(chart, *with_peaks(chart, traces, layout, arrows_of), size)


def _extent(points: Floats) -> list[float]:
    margin = float(np.ptp(points)) * 0.1 or 0.01
    return [float(points.min()) - margin, float(points.max()) + margin]


def _at(points: NDArray[np.complex128], ratio: float) -> Trace:
    return {"type": "scatter", "x": (points.real / ratio).round(7), "y": points.imag.round(7)}


def check(chart: ChartSpec) -> None:
    areas = [chart.axes[channel].is_of_areas for channel in "xy"]
    ends = [channel for channel in ("x2", "y2") if channel not in chart.axes]
    if any(areas) and not (all(areas) and len(ends) == 2):
        raise ValueError("between areas, x is the origin and y the destination, with no x2 or y2.")
    if ends and not any(areas):
        raise ValueError(f'a flow-map needs {ends[0]!r}. Add {ends[0]} = "COLUMN".')


CHANNELS = {"x": START, "y": START, "x2": END, "y2": END}
chart_type("flow-map", CHANNELS, draw, sizes=True, check=check)
