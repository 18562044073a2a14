from typing import TYPE_CHECKING

from tasks.registry import OPTIONAL, Figure

if TYPE_CHECKING:
    from tasks.chart import Chart

SPLITS = {"color": OPTIONAL, "facet": OPTIONAL, "frame": OPTIONAL}


def draw(chart: "Chart") -> Figure:
    keys = chart.grid.axes["x"].keys()
    x = [keys[i] for i in chart.grid.positions(chart.cells)["x"]]
    return {"data": [{"type": "bar", "x": x, "y": chart.values.tolist()}], "layout": {}}
