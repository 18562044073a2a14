"""A binned scatter plot: a dot for each cell, with an area in proportion to its value."""

import numpy as np

from tasks.charts.cells import largest
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.maps import is_map
from tasks.charts.panels import chart_type, compose
from tasks.charts.raster import plane
from tasks.charts.rulers import fitted, ruler
from tasks.charts.text import amount, hover
from tasks.charts.theme import Trace, merged
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

SIDE = Channel(kinds=("bins", "labels", "periods", "part"), bins=24)
MAX_DOTS = 5000


def draw(chart: Chart) -> Figure:
    chart = largest(with_few_colours(fitted(chart)), MAX_DOTS, "dots")
    x, y, series = ruler(chart, "x"), ruler(chart, "y"), Series(chart)
    most = float(chart.values.max())
    chart = chart.noted(f"A dot's area shows its value; the largest is {amount(chart, most)}.")
    room = 300 if "facet" in chart.grid.axes else 560
    widest = float(np.clip(room / max(len(x), len(y)), 8, 30))

    def traces(panel: Chart) -> list[Trace]:
        return [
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
                "hovertext": hover(part),
                "hoverinfo": "text",
            }
            for part, colour, legend in series.of(panel)
        ]

    layout, size = plane(chart, x, y)
    if not is_map(chart):
        ruled = {"showgrid": True}
        layout = merged(layout, {"xaxis": ruled, "yaxis": ruled, "plot_bgcolor": "#ffffff"})
    legend = merged(series.layout, {"legend": {"itemsizing": "constant"}})
    return compose(chart, traces, merged(layout, legend), size)


chart_type("scatter", {"x": SIDE, "y": SIDE, "color": OPTIONAL}, draw, sizes=True)
