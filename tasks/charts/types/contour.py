"""Filled lines of equal value, which stop where cells are not shown."""

import numpy as np

from tasks.charts.dated import is_mixed
from tasks.charts.panels import chart_type
from tasks.charts.raster import (
    blocks,
    compose_squares,
    date_marks,
    draw_squares,
    shading_of,
    square_trace,
    squares,
    value_template,
)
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
    template, mixed = value_template(chart), is_mixed(chart)
    step = (high - low) / LEVELS
    across, up = (
        side.centres[np.minimum(np.arange(0, len(side), span) + span // 2, len(side) - 1)]
        for side, span in zip((x, y), block, strict=True)
    )

    def traces(panel: Chart) -> list[Trace]:
        values = squares(panel, x, y, block)
        # Contours need neighbours, so the cells show beneath them where they have none.
        beneath = square_trace(values, x, y, block, shading)
        beneath |= {"customdata": values, "hovertemplate": template, "hoverongaps": False}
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
        cells = {"x": across, "y": up, "z": beneath["z"], "connectgaps": False}
        return [beneath, cells | contours, *([date_marks(panel, x, y, block)] if mixed else [])]

    return compose_squares(chart, traces, (x, y), shading, block, MAX_SIDE)


chart_type("contour", {"x": SIDE, "y": SIDE}, draw)
