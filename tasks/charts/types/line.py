"""A line for each colour, broken where a cell is not shown, with its interval as a band."""

import numpy as np

from tasks.charts.absent import STRIP_LAYOUT, strips
from tasks.charts.cells import gaps_before
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.lines import CHANNELS, band, broken, line
from tasks.charts.no_change import contrast_axis
from tasks.charts.panels import chart_type, compose
from tasks.charts.rulers import Ruler, fitted, ruler, value_axis
from tasks.charts.text import hover, is_fraction
from tasks.charts.theme import Trace, merged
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
            if is_short:
                drawn[-1:] = _hollow_after_gap(drawn[-1], part, x)
        return [*drawn, strips(panel, x, series, y) | {"insidetextanchor": "end"}]

    statistic, is_short = (
        chart.spec.statistic,
        chart.spec.cumulative and bool(gaps_before(chart).any()),
    )
    from_zero = statistic.adds_up or statistic.counts_people or is_fraction(chart)
    y = contrast_axis(chart) if chart.spec.compare else value_axis(chart, from_zero=from_zero)
    layout = {"xaxis": x.layout, "yaxis": y, "hoverdistance": 60} | STRIP_LAYOUT
    keys = [("○ or dotted:", "This total leaves out the periods that are not shown")] * is_short
    return compose(chart, traces, merged(series.layout | layout, {"meta": {"keys": keys}}))


def _hollow_after_gap(whole: Trace, part: Chart, x: Ruler) -> list[Trace]:
    """A running total as two lines: while it is true, and once it lacks a period."""
    short, colour = gaps_before(part) > 0, whole["line"]["color"]
    true, rest = (
        whole | line(each, x, each.values, colour) for each in map(part.select, (~short, short))
    )
    look = {"line": {"dash": "dot"}, "marker": {"symbol": "circle-open", "line": {"width": 1}}}
    listed = {"showlegend": whole["showlegend"] and not short.all()}
    texts = broken(x.of(part)[short], np.array(hover(part), object)[short])
    return [true | listed, merged(rest, look) | {"hovertext": texts}]


chart_type("line", CHANNELS, draw)
