"""Filled lines of equal value, which stop where cells are not shown."""

import numpy as np

from tasks.charts.panels import chart_type, compose
from tasks.charts.raster import blocks, draw_squares, plane, shading_of, squares, value_template
from tasks.charts.rulers import fitted, ruler
from tasks.charts.theme import Trace
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure

SIDE = Channel(kinds=("bins", "periods", "part"), bins=24)
MAX_SIDE = 120
LEVELS = 9


def draw(chart: Chart) -> Figure:
    chart = fitted(chart)
    x, y = ruler(chart, "x"), ruler(chart, "y")
    if min(len(x), len(y)) < 2:
        return draw_squares(chart, x, y)
    shading, block = shading_of(chart), blocks(chart, x, y, MAX_SIDE)
    if block != (1, 1):
        chart = chart.noted(f"Each {block[0]} by {block[1]} cells are drawn as their largest.")
    low, high = shading(np.array([shading.low, shading.high]))
    step = (high - low) / LEVELS
    across, up = (
        side.centres[np.minimum(np.arange(0, len(side), span) + span // 2, len(side) - 1)]
        for side, span in zip((x, y), block, strict=True)
    )

    def traces(panel: Chart) -> list[Trace]:
        values = squares(panel, x, y, block)
        cells: Trace = {"x": across, "y": up, "z": shading(values)}
        cells |= {"hoverongaps": False, "connectgaps": False}
        # Contours need neighbours, so the cells show beneath them where they have none.
        beneath = {"type": "heatmap", "coloraxis": "coloraxis", "customdata": values}
        beneath["hovertemplate"] = value_template(chart)
        contours = {
            "type": "contour",
            "contours": {"start": low + step, "end": high - step / 2, "size": step},
            "line": {"color": "rgba(255,255,255,0.6)", "width": 0.7},
            "colorscale": shading.layout["coloraxis"]["colorscale"],
            "zmin": low + step / 2,
            "zmax": high - step / 2,
            "showscale": False,
            "hoverinfo": "skip",
            "visible": bool(len(panel.cells)),
        }
        return [cells | beneath, cells | contours]

    layout, size = plane(chart, x, y)
    return compose(chart, traces, layout | shading.layout, size)


chart_type("contour", {"x": SIDE, "y": SIDE}, draw)
