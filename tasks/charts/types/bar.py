"""Bars, side by side or stacked."""

from tasks.charts.bars import draw_bars, stacking
from tasks.charts.cells import highest
from tasks.charts.colours import with_few_colours
from tasks.charts.panels import chart_type
from tasks.charts.rulers import MAX_BANDS, bands, by_value, is_continuous, ruler
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

MAX_RANKED = 60
MAX_NAMED_BINS, MAX_NAMED_PERIODS = 8, 12  # more go on a scale


def _is_scaled(chart: Chart) -> bool:
    axis = chart.grid.axes["x"]
    most = MAX_NAMED_PERIODS if axis.scale and axis.scale.unit else MAX_NAMED_BINS
    return is_continuous(axis) and len(axis) > most and not chart.spec.horizontal


def _remainder(chart: Chart) -> tuple[str, ...]:
    return ("color",) if _is_scaled(chart) else ("x", "color")


def draw(chart: Chart) -> Figure:
    if not (scaled := _is_scaled(chart)):
        chart = highest(chart, "x", MAX_RANKED if chart.grid.axes["x"].is_ranked else MAX_BANDS)
    chart, stacked = stacking(with_few_colours(chart), default=chart.spec.groups == ("x",))
    x = ruler(chart, "x") if scaled else bands(chart, "x", by_value(chart, "x"))
    return draw_bars(chart, x, stacked=stacked)


chart_type("bar", {"x": Channel(), "color": OPTIONAL}, draw, remainder=_remainder)
