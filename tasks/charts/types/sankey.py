"""Flows from each level of `path` to the next, with what is withheld as a flow of its own."""

from itertools import cycle, pairwise

from tasks.charts.arrange import WIDTHS, Size
from tasks.charts.cells import folded, used
from tasks.charts.colours import palette_of
from tasks.charts.hierarchy import dates_of, levels, part_hover, path_type, totals
from tasks.charts.panels import compose
from tasks.charts.text import capitalised, pixels, wrapped
from tasks.charts.theme import INK, OTHERS, WITHHELD, Trace, faded
from tasks.publish.chart import Chart
from tasks.registry import Figure

MAX_NODES = 20  # of one level
ALL = ("", 0)  # where the flows of a single level start


def draw(chart: Chart) -> Figure:
    path = levels(chart)
    for channel in path:
        chart = folded(chart, channel, MAX_NODES)
    names = {
        (channel, at): chart.grid.axes[channel].heading(at)
        for channel in path
        for at in used(chart, channel).tolist()
    }
    names[ALL] = "All"
    # A name has one colour at every level.
    colours = dict(zip(dict.fromkeys(names.values()), cycle(palette_of(chart, len(names)))))
    for (channel, at), name in names.items():
        axis = chart.grid.axes.get(channel)
        if axis and at == axis.other:
            colours[name] = OTHERS
        if axis and at == axis.withheld:
            colours[name] = WITHHELD

    labels = {node: _label(name) for node, name in names.items()}
    pad = 28 if any("<br>" in label for label in labels.values()) else 14

    def traces(panel: Chart) -> list[Trace]:
        nodes = {(c, at): value for c in path for (at,), value in totals(panel, [c]).items()}
        links = [
            ((left, source), (right, target), value)
            for left, right in pairwise(path)
            for (source, target), value in totals(panel, [left, right]).items()
        ]
        if len(path) == 1 and nodes:
            links = [(ALL, node, value) for node, value in nodes.items()]
            nodes[ALL] = float(panel.values.sum())
        index = {node: at for at, node in enumerate(nodes)}
        # Past the first level, a node may have more rows among those that are withheld.
        unsure = {c for c, at in nodes if c in path[1:] and at == chart.grid.axes[c].withheld}
        text = part_hover(panel)
        dates = {
            tuple(zip(channels, route, strict=True)): line
            for channels in [*([c] for c in path), *map(list, pairwise(path))]
            for route, line in dates_of(panel, channels).items()
        }
        hovering = {"hovertemplate": "%{customdata}<extra></extra>"}
        return [
            {
                "type": "sankey",
                "textfont": {"color": INK, "size": 12},
                "node": hovering
                | {
                    "label": [labels[node] for node in nodes],
                    "color": [colours[names[node]] for node in nodes],
                    "customdata": [
                        text([names[node]], value, node[0] in unsure) + dates.get((node,), "")
                        for node, value in nodes.items()
                    ],
                    "line": {"width": 0},
                    "thickness": 12,
                    "pad": pad,
                },
                "link": hovering
                | {
                    "source": [index[link[0]] for link in links],
                    "target": [index[link[1]] for link in links],
                    "value": [link[2] for link in links],
                    "color": [faded(colours[names[link[0]]], 0.3) for link in links],
                    "customdata": [
                        text(
                            [names[source], names[target]],
                            value,
                            source[0] in path[1:] and target[0] in unsure,
                        )
                        + dates.get((target,) if source == ALL else (source, target), "")
                        for source, target, value in links
                    ],
                },
            }
        ]

    height = max(420, (pad + 16) * max(len(used(chart, channel)) for channel in path))
    titles = tuple(capitalised(chart.grid.axes[channel].title) for channel in path)
    size = Size(height, narrowest=400, side=0, foot=24, columns=("",) * (len(path) == 1) + titles)
    # The labels of the last two levels face each other. A phone scrolls rather than overprint them.
    facing = sum(
        max(pixels(text) for (c, _), text in labels.items() if c == at) for at in path[-2:]
    )
    least = min(WIDTHS[-1], (len(size.columns) - 1) * (facing + 12))
    return compose(chart, traces, {"meta": {"leastWidth": least}}, size)


def _label(name: str) -> str:
    """On two short lines if it fits there, so that the levels can stand close."""
    narrow = wrapped(name, 13, 2)
    return wrapped(name, 22, 2) if narrow.endswith("…") else narrow


path_type("sankey", draw)
