"""Bars along an axis: side by side, stacked or overlaid."""

import numpy as np

from tasks.arrays import Floats
from tasks.charts.absent import STRIP_LAYOUT, needs_marks, strips
from tasks.charts.arrange import Size
from tasks.charts.cells import adds_up, stack_ends
from tasks.charts.colours import Series
from tasks.charts.no_change import contrast_axis
from tasks.charts.panels import compose, downwards, label_room, lying_down, picture_count
from tasks.charts.remainder import is_withheld
from tasks.charts.rulers import Ruler, value_axis
from tasks.charts.text import amounts, hover
from tasks.charts.theme import INK, MUTED, WITHHELD, Trace, hatching, tinted
from tasks.publish.chart import Chart
from tasks.registry import Figure

MAX_LABELLED = 32  # bars that have their value written on them


def stacking(chart: Chart, default: bool) -> tuple[Chart, bool]:
    """Whether to stack the colours, which is done only where their sum means something."""
    possible = adds_up(chart, "color") and chart.spec.scale != "log"
    if chart.spec.stack and not possible:
        chart = chart.noted("The colours are not stacked, because their heights do not add up.")
    wanted = default if chart.spec.stack is None else chart.spec.stack
    return chart, wanted and possible and "color" in chart.grid.axes


def draw_bars(chart: Chart, x: Ruler, *, stacked: bool, touching: bool = False) -> Figure:
    series = Series(chart)
    abreast = 1 if stacked or touching else len(series)
    horizontal = x.edges is None and not touching and _reads_better_lying(chart, x)
    labelled = not (stacked or touching) and chart.low is None and x.edges is None
    labelled &= len(x) * abreast <= (2 * MAX_LABELLED if horizontal else MAX_LABELLED // 2)
    overlaid = touching and not stacked and len(series) > 1
    base = chart.spec.compare.no_change if chart.spec.compare else 0
    fill = 1 if touching else 0.76

    def traces(panel: Chart) -> list[Trace]:
        drawn = []
        for index, (part, colour, legend) in enumerate(series.of(panel)):
            slots = x.of(part)
            widths = x.widths[slots]
            to_edge = x.to_edges[slots]
            trace: Trace = legend | {
                "type": "bar",
                "x": x.centres[slots],
                "y": part.values,
                "width": widths * fill / abreast,
                "offset": to_edge + widths * ((1 - fill) / 2 + fill * (index % abreast) / abreast),
                "marker": {
                    "color": colour if chart.low is None else tinted(colour, 0.25),
                    "opacity": 0.5 if overlaid else 1,
                    "line": {
                        "color": colour if overlaid else "#ffffff",
                        "width": 0.6 if len(x) * abreast <= 100 else 0,
                    },
                },
                "hovertext": hover(part),
                "hoverinfo": "text",
            }
            if base:
                trace |= {"base": base, "y": part.values - base}
            if (withheld := is_withheld(part)).any():
                trace["marker"]["pattern"] = hatching(withheld.tolist())
                if not series.axis:
                    trace["marker"]["color"] = np.where(withheld, WITHHELD, colour).tolist()
            if labelled:
                trace["text"] = amounts(chart, part.values.tolist(), 3)
                trace |= {"textposition": "outside", "cliponaxis": False, "constraintext": "none"}
                trace |= {"textfont": {"size": 11, "color": MUTED}}
            drawn.append(trace if stacked else trace | error_bars(part, len(x) * abreast <= 40))
        if stacked or touching:
            gaps = strips(panel, x, series, y, floors=_heights(panel, x, stacked))
        else:
            gaps = strips(panel, x, series, y, abreast=fill)
        drawn.append(gaps)
        return lying_down(drawn) if horizontal else drawn

    reach = stack_ends(chart) if stacked else chart.values
    if labelled:
        room = (0.25 if "facet" in chart.grid.axes else 0.12) if horizontal else 0.05
        reach = reach + np.sign(reach - base) * np.ptp(np.append(reach, base)) * room
    has_gaps = len(chart.cells) < len(x) * len(series) * picture_count(chart)
    if stacked and has_gaps and needs_marks(chart) and not chart.wholes:
        reach = reach * 1.15  # room to say that even the highest stack lacks a part
    y = (contrast_axis if chart.spec.compare else value_axis)(chart, reach)
    layout = series.layout | STRIP_LAYOUT | {"barmode": "relative" if stacked else "overlay"}
    if not horizontal:
        return compose(chart, traces, layout | {"xaxis": x.layout, "yaxis": y})
    row = max(
        (22 if abreast <= 3 else 16) * abreast + 8,
        34 if any("<br>" in name for name in x.centres) or len(x) <= 10 else 24,
    )
    side = label_room(x.layout)
    size = Size(max(90, len(x) * row), narrowest=200, rigid=True, side=side, right=36)
    labels = downwards(x.layout) | ({"title": {"text": ""}} if side > 70 else {}) | {"dtick": 1}
    return compose(chart, traces, layout | {"xaxis": y, "yaxis": labels}, size)


def _heights(panel: Chart, x: Ruler, stacked: bool) -> Floats:
    """How high the bars of each slot reach."""
    heights = np.zeros(len(x))
    (np.add if stacked else np.maximum).at(heights, x.of(panel), np.maximum(panel.values, 0))
    return heights


def error_bars(chart: Chart, capped: bool = True) -> Trace:
    if chart.low is None or chart.high is None:
        return {}
    above = np.where(np.isnan(chart.low), np.nan, chart.high - chart.values)
    lengths = {"array": above, "arrayminus": chart.values - chart.low}
    return {"error_y": lengths | {"color": INK, "thickness": 1, "width": 3 if capped else 0}}


def _reads_better_lying(chart: Chart, x: Ruler) -> bool:
    if chart.spec.horizontal is not None:
        return chart.spec.horizontal
    ordered = not chart.grid.axes["x"].is_ranked
    room = label_room(x.layout)
    return len(x) <= 60 and room * len(x) > 330 and room > (90 if ordered else 20)
