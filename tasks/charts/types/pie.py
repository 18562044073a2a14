"""A ring of the shown cells, and of what is withheld."""

import numpy as np

from tasks.charts.arrange import Size
from tasks.charts.cells import along
from tasks.charts.colours import Series, with_few_colours
from tasks.charts.dated import DOTTED
from tasks.charts.panels import chart_type, compose
from tasks.charts.remainder import is_withheld
from tasks.charts.text import amount, hover, is_fraction
from tasks.charts.theme import Trace, hatching, merged
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure


def draw(chart: Chart) -> Figure:
    chart = with_few_colours(chart, "x")
    slices = Series(chart, "x")

    def traces(panel: Chart) -> list[Trace]:
        which = np.searchsorted(slices.positions, along(panel, "x"))
        total = float(panel.values.sum())
        shares = [f"{value / total:.1%}" for value in panel.values.tolist()]
        withheld = is_withheld(panel)
        of = "in all" if withheld.any() else "shown"
        middle = "" if is_fraction(chart) else f"<b>{amount(chart, total)}</b><br>{of}"
        texts = [
            f"{text}<br>{share} of the ring"
            for text, share in zip(hover(panel), shares, strict=True)
        ]
        if len(withheld) == 1 and withheld.all():  # its size is not known
            middle, shares, texts = "Withheld", [""], ["Withheld"]
        return [
            {
                "type": "pie",
                "labels": [slices.names[index] for index in which],
                "values": panel.values,
                "marker": {
                    "colors": [slices.colours[index] for index in which],
                    "line": {"color": "#ffffff", "width": 2},
                    "pattern": hatching(withheld.tolist()),
                },
                "hole": 0.52,
                "sort": False,
                "direction": "clockwise",
                "title": {"text": middle, "position": "middle center", "font": {"size": 14}},
                "text": shares,
                "textinfo": "text",
                "textfont": {"size": 12},
                "textposition": "inside",
                "insidetextorientation": "horizontal",
                "hovertext": texts,
                "hoverinfo": "text",
            }
        ]

    layout = {
        "uniformtext": {"minsize": 11, "mode": "hide"},
        "meta": {"date mark": DOTTED},
        "legend": {"itemclick": False, "itemdoubleclick": False},
    }
    size = Size(320, aspect=1, narrowest=190, rigid=True, side=0, foot=16, legend_beside=True)
    return compose(chart, traces, merged(slices.layout, layout), size)


chart_type(
    "pie",
    {"x": Channel(bins=6)},
    draw,
    sizes=True,
    parts_of_whole=True,
    remainder=lambda chart: ["x"],
)
