"""Touching bars over numeric bins. Colours are stacked, or overlaid where they do not add up."""

from tasks.charts.bars import draw_bars, stacking
from tasks.charts.colours import with_few_colours
from tasks.charts.panels import chart_type
from tasks.charts.rulers import fitted, ruler
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure


def draw(chart: Chart) -> Figure:
    chart, stacked = stacking(with_few_colours(fitted(chart)), default=True)
    return draw_bars(chart, ruler(chart, "x"), stacked=stacked, touching=True)


chart_type(
    "histogram",
    {"x": Channel(kinds=("bins", "periods", "part")), "color": OPTIONAL},
    draw,
    remainder=lambda chart: ["color"],
)
