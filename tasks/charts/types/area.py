"""Filled lines, stacked by colour, and broken where a cell is not shown."""

import numpy as np

from tasks.charts.bars import stacking
from tasks.charts.cells import stack_ends
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.lines import CHANNELS, band, line
from tasks.charts.panels import chart_type, compose
from tasks.charts.rulers import fitted, ruler, value_axis
from tasks.charts.theme import Trace, merged
from tasks.publish.chart import Chart
from tasks.registry import Figure


def draw(chart: Chart) -> Figure:
    chart, stacked = stacking(with_few_colours(fitted(chart)), default=True)
    x, series = ruler(chart, "x"), Series(chart)
    y = value_axis(chart, stack_ends(chart) if stacked else None)
    floor = 10 ** y["range"][0] if y["type"] == "log" else 0.0

    # Plotly's own stacking would fill a gap with zero.
    def traces(panel: Chart) -> list[Trace]:
        drawn, reached = [], np.full((2, len(x)), floor)
        for part, colour, legend in series.of(panel):
            stack = (part.values < 0).astype(int), x.of(part)
            base = reached[stack]
            top = base + part.values if stacked else part.values
            if stacked:
                reached[stack] = top
            drawn.append(legend | band(part, x, base, top, colour, 0.7 if stacked else 0.25))
            drawn.append(legend | line(part, x, top, colour, dotted=0))
        return drawn

    layout = {"xaxis": x.layout, "yaxis": y, "hoverdistance": 60}
    layout["legend"] = {"itemclick": False, "itemdoubleclick": False}
    return compose(chart, traces, merged(series.layout, layout))


chart_type("area", CHANNELS, draw, remainder=lambda chart: ["color"])
