"""A spoke for each value of x. An outline closes only if all its cells are shown."""

import numpy as np

from tasks.charts.absent import STRIPES, absences, absent_lines, as_marks
from tasks.charts.arrange import Size
from tasks.charts.cells import at_most, drawn
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.panels import chart_type, compose
from tasks.charts.rulers import bands, value_axis
from tasks.charts.text import hover, place, wrapped
from tasks.charts.theme import GRID, MUTED, RULE, Trace, faded
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

MAX_SPOKES = 60


def draw(chart: Chart) -> Figure:
    chart = with_few_colours(at_most(chart, "x", MAX_SPOKES))
    order, series = drawn(chart, "x", MAX_SPOKES), Series(chart)
    x = bands(chart, "x", order)
    angles = np.arange(len(x)) * 360 / len(x)
    around = np.append(np.arange(len(x)), 0)

    def traces(panel: Chart) -> list[Trace]:
        outlines = []
        for part, colour, legend in series.of(panel):
            lengths, texts = np.full(len(x), np.nan), np.full(len(x), "", object)
            lengths[x.of(part)], texts[x.of(part)] = part.values, hover(part)
            closed = len(part.cells) == len(x) and len(series) <= 4
            outline = {
                "type": "scatterpolar",
                "mode": "lines+markers",
                "theta": angles[around],
                "r": lengths[around],
                "line": {"color": colour, "width": 2},
                "marker": {"size": 5},
                "fill": "toself" if closed else "none",
                "fillcolor": faded(colour, 0.12),
                "hovertext": texts[around],
                "hoverinfo": "text",
                "hoveron": "points",
            }
            outlines.append(legend | outline)
        absent, axis = absences(panel, x, series), chart.grid.axes["x"]
        slots = np.flatnonzero(absent.any(axis=1))
        wedges = {
            "type": "barpolar",
            "theta": angles[slots],
            "width": 360 / len(x) * 0.6,
            "base": low,
            "r": np.full(len(slots), high - low),
            "marker": STRIPES,
            "hovertext": [
                place(axis, axis.names[order[slot]]) + absent_lines(panel, series, absent[slot])
                for slot in slots
            ],
        }
        return [*outlines, wedges | as_marks(panel, len(slots))]

    ruled = {"gridcolor": GRID, "linecolor": RULE, "tickfont": {"size": 11, "color": MUTED}}
    radial = {key: value for key, value in value_axis(chart).items() if key != "zeroline"}
    low, high = 10 ** np.array(radial["range"]) if radial["type"] == "log" else radial["range"]
    lines = 3 if len(x) <= 12 else 1
    spokes = [wrapped(chart.grid.axes["x"].names[at], 11, lines) for at in order]
    polar = {
        "angularaxis": ruled
        | {"tickvals": angles, "ticktext": spokes, "direction": "clockwise", "ticks": ""},
        "radialaxis": ruled
        | radial
        | {"title": {"text": ""}, "nticks": 5, "showline": False, "ticks": ""}
        | {"angle": 90 - 180 / len(x), "tickangle": 90 - 180 / len(x)},
    }
    size = Size(380, aspect=1, narrowest=330, side=70, right=70, top=30, foot=50)
    return compose(chart, traces, series.layout | {"polar": polar}, size)


chart_type("radar", {"x": Channel(bins=8), "color": OPTIONAL}, draw)
