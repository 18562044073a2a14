"""A coloured square for each cell; a map when x and y are longitude and latitude."""

from tasks.charts.panels import chart_type
from tasks.charts.raster import draw_squares
from tasks.charts.rulers import fitted, ruler
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure

SIDE = Channel(kinds=("labels", "bins", "periods", "part"), bins=100)


def draw(chart: Chart) -> Figure:
    chart = fitted(chart)
    return draw_squares(chart, ruler(chart, "x"), ruler(chart, "y"))


chart_type("heatmap", {"x": SIDE, "y": SIDE}, draw)
