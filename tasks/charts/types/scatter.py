"""A binned scatter plot: a dot for each cell, with an area in proportion to its value."""

import math
from dataclasses import replace

import numpy as np

from tasks.charts.absent import absent_key, as_marks, needs_marks
from tasks.charts.cells import largest
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.maps import is_map
from tasks.charts.panels import chart_type, compose, picture_count
from tasks.charts.peaks import with_peaks
from tasks.charts.raster import MAX_DESCRIBED, plane, unshown_hover
from tasks.charts.rulers import Ruler, fitted, log_ticks, ruler
from tasks.charts.text import amount, hover, pixels
from tasks.charts.theme import INK, MUTED, OTHERS, Layout, Trace, faded, merged
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

SIDE = Channel(kinds=("bins", "labels", "periods", "part"), bins=24)
MAX_DOTS = 5000
MAX_CROSSES = 1500  # places in a panel
KEY_HEIGHT = 44


def draw(chart: Chart) -> Figure:
    chart = largest(with_few_colours(fitted(chart)), MAX_DOTS, "dots")
    x, y, series = ruler(chart, "x"), ruler(chart, "y"), Series(chart)
    most = float(chart.values.max())
    has_line = "slope" in chart.figures and x.edges is not None and y.edges is not None
    if "slope" in chart.figures and not has_line:
        chart = chart.noted("These bins are not to scale, so the line is left out. Use more bins.")
    room = 300 if "facet" in chart.grid.axes else 560
    widest = float(np.clip(room / max(len(x), len(y)), 8, 30))
    places = len(x) * len(y)
    crossed = needs_marks(chart) and places <= min(
        MAX_CROSSES, MAX_DESCRIBED / picture_count(chart)
    )

    def traces(panel: Chart) -> list[Trace]:
        dots = [
            legend
            | {
                "type": "scatter",
                "mode": "markers",
                "x": x.centres[x.of(part)],
                "y": y.centres[y.of(part)],
                "marker": {
                    "size": part.values,
                    "sizemode": "area",
                    "sizeref": 2 * most / widest**2,
                    "sizemin": 1,
                    "color": colour,
                    "opacity": 0.75 if len(series) == 1 else 0.5,
                    "line": {"color": colour, "width": 1},
                },
                "textposition": "middle center",  # of a dagger
                "hovertext": hover(part),
                "hoverinfo": "text",
            }
            for part, colour, legend in series.of(panel)
        ]
        dots += [_crosses(panel, x, y)] if crossed else []
        return [*dots, _trend(panel, x)] if has_line else dots

    layout, size = plane(chart, x, y)
    if not is_map(chart):
        ruled = {"showgrid": True}
        layout = merged(layout, {"xaxis": ruled, "yaxis": ruled, "plot_bgcolor": "#ffffff"})
    legend = merged(series.layout, {"legend": {"itemsizing": "constant"}})
    layout = merged(layout, legend)
    layout["shapes"] = [*layout.get("shapes", []), *_size_key(chart, most, widest)]
    if needs_marks(chart) and not crossed:
        layout = merged(layout, {"meta": {"keys": [absent_key(chart, "No dot:")]}})
    return compose(chart, *with_peaks(chart, traces, layout), replace(size, key=KEY_HEIGHT))


def _trend(panel: Chart, x: Ruler) -> Trace:
    """Across the dots, and no further."""
    figures, across = panel.figures, x.centres[x.of(panel)]
    ends = np.array([across.min(), across.max()])
    line = {"x": ends, "y": figures["intercept"] + figures["slope"] * ends, "showlegend": False}
    look = {"mode": "lines", "line": {"color": INK, "width": 2}, "hoverinfo": "skip"}
    return {"type": "scatter"} | line | look


def _crosses(panel: Chart, x: Ruler, y: Ruler) -> Trace:
    absent = np.ones((len(x), len(y)), bool)
    absent[x.of(panel), y.of(panel)] = False
    across, up = np.nonzero(absent)
    return {
        "type": "scatter",
        "mode": "markers",
        "x": x.centres[across],
        "y": y.centres[up],
        "marker": {"symbol": "x-thin", "size": 5, "line": {"color": OTHERS, "width": 1}},
        "hovertext": unshown_hover(panel, x, y)[up, across],
    } | as_marks(panel, len(across), "×")


def _size_key(chart: Chart, most: float, widest: float) -> list[Layout]:
    """Three dots at their true size, above the panels. A legend would shrink them."""
    values = log_ticks(max(most / 30, float(chart.values.min()) * 0.999), most, 3)
    anchored: Layout = {"xref": "paper", "xanchor": 0, "xsizemode": "pixel", "name": "size key"}
    anchored |= {"yref": "paper", "yanchor": 1, "ysizemode": "pixel"}
    shapes, left, level = [], 0.0, -KEY_HEIGHT / 2 + 6

    def add(width: float, height: float, look: Layout) -> None:
        nonlocal left
        box = {"x0": left, "x1": left + width, "y0": level - height / 2, "y1": level + height / 2}
        shapes.append(anchored | box | look | {"line": {"width": 0}})
        left += width

    def write(text: str) -> None:
        label = {"text": text, "font": {"size": 11, "color": MUTED}, "textposition": "middle left"}
        add(pixels(text) + 12, 12, {"type": "rect", "label": label})

    write("Dot area")
    for value in dict.fromkeys(float(f"{value:.2g}") for value in values):
        across = widest * math.sqrt(value / most)
        add(across, across, {"type": "circle", "fillcolor": faded(MUTED, 0.45)})
        write(amount(chart, value))
    return shapes


chart_type("scatter", {"x": SIDE, "y": SIDE, "color": OPTIONAL}, draw, sizes=True)
