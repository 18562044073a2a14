"""Bars, side by side or stacked."""

from tasks.charts.bars import draw_bars, stacking
from tasks.charts.cells import at_most
from tasks.charts.colours import with_few_colours
from tasks.charts.panels import chart_type
from tasks.charts.rulers import MAX_BANDS, bands, by_value, is_continuous, ruler
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

MAX_RANKED = 60
MAX_NAMED = 12  # bins or periods; more go on a scale


def draw(chart: Chart) -> Figure:
    axis = chart.grid.axes["x"]
    scaled = is_continuous(axis) and len(axis) > MAX_NAMED and not chart.spec.horizontal
    if not scaled:
        chart = at_most(chart, "x", MAX_RANKED if axis.is_ranked else MAX_BANDS)
    chart, stacked = stacking(with_few_colours(chart), default=chart.spec.groups == ("x",))
    x = ruler(chart, "x") if scaled else bands(chart, "x", by_value(chart, "x"))
    return draw_bars(chart, x, stacked=stacked)


chart_type("bar", {"x": Channel(), "color": OPTIONAL}, draw)
