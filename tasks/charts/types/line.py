"""A line for each colour, broken where a cell is not shown, with its interval as a band."""

from tasks.charts.absent import STRIP_LAYOUT, strips
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.lines import CHANNELS, band, line
from tasks.charts.panels import chart_type, compose
from tasks.charts.rulers import fitted, ruler, value_axis
from tasks.charts.text import is_fraction
from tasks.charts.theme import Trace
from tasks.publish.chart import Chart
from tasks.registry import Figure


def draw(chart: Chart) -> Figure:
    chart = with_few_colours(fitted(chart))
    x, series = ruler(chart, "x"), Series(chart)

    def traces(panel: Chart) -> list[Trace]:
        drawn = []
        for part, colour, legend in series.of(panel):
            if part.low is not None and part.high is not None:
                drawn.append(legend | band(part, x, part.low, part.high, colour, 0.16))
            drawn.append(legend | line(part, x, part.values, colour))
        return [*drawn, strips(panel, x, series, y) | {"insidetextanchor": "end"}]

    y = value_axis(chart, from_zero=chart.spec.statistic.adds_up or is_fraction(chart))
    layout = {"xaxis": x.layout, "yaxis": y, "hoverdistance": 60} | STRIP_LAYOUT
    return compose(chart, traces, series.layout | layout)


chart_type("line", CHANNELS, draw)
