"""A value with no axis, written large, with its interval below it."""

from tasks.charts.absent import absent_hover, absent_word, needs_marks
from tasks.charts.arrange import Size
from tasks.charts.panels import chart_type, compose
from tasks.charts.text import amounts, hover, interval_lines, literal, value_title
from tasks.charts.theme import INK, MUTED, Trace
from tasks.publish.chart import Chart
from tasks.registry import Figure

_UNSEEN = {"visible": False, "fixedrange": True, "range": [0, 1], "title": {"text": ""}}


def _written(text: str, height: float, size: int, colour: str) -> Trace:
    """From the panel's left edge, under its title."""
    place = {"x": [0], "y": [height], "textposition": "middle right", "cliponaxis": False}
    font = {"textfont": {"size": size, "color": colour}, "hoverinfo": "skip"}
    return {"type": "scatter", "mode": "text", "text": [text]} | place | font


def draw(chart: Chart) -> Figure:
    unit = f" {literal(chart.spec.unit)}" if chart.spec.unit else ""
    unit *= value_title(chart).endswith(f"({chart.spec.unit})")  # a ratio has none
    longest = max(map(len, amounts(chart, chart.values.tolist()))) + len(unit)
    size = min(30 if "facet" in chart.grid.axes else 52, 400 // longest)

    def traces(panel: Chart) -> list[Trace]:
        if len(panel.cells):
            (text,), (below,) = amounts(chart, panel.values.tolist()), interval_lines(panel)
            large = _written(text + unit, 0.62, size, INK) | {"hovertext": hover(panel)}
        else:
            text, below = absent_word(panel).capitalize() if needs_marks(panel) else "0", ""
            large = _written(text, 0.62, 20, MUTED) | {"hovertext": [absent_hover(panel)]}
        return [large | {"hoverinfo": "text"}, _written(below, 0.1, 12, MUTED)]

    layout = {"xaxis": _UNSEEN, "yaxis": _UNSEEN, "showlegend": False, "hoverdistance": 200}
    return compose(chart, traces, layout, Size(size + 36, rigid=True, side=4, foot=12, top=10))


chart_type("number", {}, draw)
