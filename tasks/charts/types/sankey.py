"""Flows from each level of `path` to the next, summed over shown cells only."""

from itertools import cycle, pairwise

from tasks.chart import Chart
from tasks.charts.arrange import Size
from tasks.charts.cells import folded, used
from tasks.charts.colours import Series
from tasks.charts.hierarchy import levels, part_hover, totals
from tasks.charts.panels import chart_type, compose
from tasks.charts.text import heading, wrapped
from tasks.charts.theme import INK, MUTED, Trace, faded
from tasks.registry import Channel, Figure

MAX_NODES = 20  # of one level
ALL = ("", 0)  # where the flows of a single level start


def draw(chart: Chart) -> Figure:
    path = levels(chart)
    for channel in path:
        chart = folded(chart, channel, MAX_NODES)
    first = Series(chart, path[0])
    colours = dict(zip(((path[0], at) for at in first.positions), cycle(first.colours)))

    def traces(panel: Chart) -> list[Trace]:
        nodes = {(c, at): value for c in path for (at,), value in totals(panel, [c]).items()}
        names = {(c, at): heading(chart.grid.axes[c], at) for c, at in nodes}
        # A link is split by where it began, so that a colour can be followed to the end.
        links = [
            ((left, route[-2]), (right, route[-1]), (path[0], route[0]), value)
            for left, right in pairwise(path)
            for route, value in totals(panel, [path[0], left, right]).items()
        ]
        if len(path) == 1:
            links = [(ALL, node, node, value) for node, value in nodes.items()]
            nodes[ALL], names[ALL] = float(panel.values.sum()), "All shown"
        index = {node: at for at, node in enumerate(nodes)}
        hovering = {"hovertemplate": "%{customdata}<extra></extra>"}
        return [
            {
                "type": "sankey",
                "textfont": {"color": INK, "size": 12},
                "node": hovering
                | {
                    "label": [wrapped(names[node], 24, 1) for node in nodes],
                    "color": [colours.get(node, MUTED) for node in nodes],
                    "customdata": [
                        part_hover(panel, [names[node]], value) for node, value in nodes.items()
                    ],
                    "line": {"width": 0},
                    "thickness": 12,
                    "pad": 14,
                },
                "link": hovering
                | {
                    "source": [index[link[0]] for link in links],
                    "target": [index[link[1]] for link in links],
                    "value": [link[3] for link in links],
                    "color": [faded(colours[link[2]], 0.35) for link in links],
                    "customdata": [
                        part_hover(panel, [names[n] for n in dict.fromkeys((start, a, b))], value)
                        for a, b, start, value in links
                    ],
                },
            }
        ]

    height = max(360, 30 * max(len(used(chart, channel)) for channel in path))
    return compose(chart, traces, {}, Size(height, narrowest=400, side=0, foot=24))


chart_type("sankey", {"path": Channel(bins=6)}, draw, sizes=True)
