"""The levels of a `path` as a tree. A parent is the sum of its leaves, and of what is withheld."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from tasks.charts.arrange import Size
from tasks.charts.cells import along, folded
from tasks.charts.colours import Series
from tasks.charts.dated import DOTTED
from tasks.charts.panels import Draw, chart_type, compose
from tasks.charts.remainder import is_withheld
from tasks.charts.text import amount, as_of, literal, number, value_title, wrapped
from tasks.charts.theme import INK, WITHHELD, Trace, hatching, tinted
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure, Task

MAX_LEAVES = 4000

Route = tuple[int, ...]


def levels(chart: Chart) -> list[str]:
    return [channel for channel in chart.grid.axes if channel.startswith("path")]


def path_type(name: str, draw: Draw) -> Task:
    channels = {"path": Channel(bins=6)}
    return chart_type(name, channels, draw, sizes=True, parts_of_whole=True, remainder=levels)


def totals(chart: Chart, channels: list[str]) -> dict[Route, float]:
    """The sum of the shown cells at each combination of these channels."""
    sums: dict[Route, float] = defaultdict(float)
    routes = zip(*(along(chart, channel).tolist() for channel in channels), strict=True)
    for route, value in zip(routes, chart.values.tolist(), strict=True):
        sums[route] += value
    return sums


def dates_of(chart: Chart, channels: list[str]) -> dict[Route, str]:
    """The line that dates each combination of these channels: by its earliest figure."""
    if chart.dates is None:
        return defaultdict(str)
    days: dict[Route, list[float]] = defaultdict(list)
    routes = zip(*(along(chart, channel).tolist() for channel in channels), strict=True)
    for route, day in zip(routes, chart.dates.tolist(), strict=True):
        days[route].append(day)
    return {
        route: as_of(np.fmin.reduce(each), in_part=len(np.unique(each)) > 1)
        for route, each in days.items()
    }


def part_hover(panel: Chart) -> Callable[..., str]:
    """Gives the hover text of a part of this panel, from its names and its value."""
    title, whole = literal(value_title(panel)), panel.values.sum()
    has_size = not is_withheld(panel).all()

    def text(names: list[str], value: float, at_least: bool = False) -> str:
        reading = f"<br>{title}: {'at least ' * at_least}<b>{amount(panel, value, 6)}</b>"
        share = "" if at_least else f"<br>{number(100 * value / whole, 3)}% of the whole"
        return wrapped(" → ".join(names), 48, 6) + (reading + share) * has_size

    return text


def draw_tree(chart: Chart, style: Trace, size: Size) -> Figure:
    path = levels(chart)
    for most in (1000, 100, 30, 10, 4):
        for channel in path if len(chart.cells) > MAX_LEAVES else ():
            chart = folded(chart, channel, most)
    top = Series(chart, path[0])
    colours = dict(zip(top.positions, top.colours, strict=True))
    axes = [chart.grid.axes[channel] for channel in path]

    def is_remainder(route: Route) -> bool:
        return bool(route) and route[-1] == axes[len(route) - 1].withheld

    def traces(panel: Chart) -> list[Trace]:
        nodes: dict[Route, float] = {}
        dates: dict[Route, str] = {}
        for depth in range(len(path)):
            nodes |= totals(panel, path[: depth + 1])
            dates |= dates_of(panel, path[: depth + 1])
        # What is withheld is drawn once, at the level where it starts.
        nodes = {route: value for route, value in nodes.items() if not is_remainder(route[:-1])}
        withheld = list(map(is_remainder, nodes))
        named = [
            [axis.heading(at) for axis, at in zip(axes, route, strict=False)] for route in nodes
        ]
        shades = [tinted(colours[route[0]], 0.5 + 0.16 * min(len(route) - 1, 2)) for route in nodes]
        shades = np.where(withheld, WITHHELD, shades).tolist()
        sized = not is_withheld(panel).all()
        hovers = map(part_hover(panel), named, nodes.values())
        return [
            style
            | {
                "ids": [_id(route) for route in nodes],
                "parents": [_id(route[:-1]) for route in nodes],
                "labels": [
                    wrapped(names[-1], *((18, 3) if len(names) == len(path) else (24, 1)))
                    for names in named  # a parent's name has one line to stand on
                ],
                "values": list(nodes.values()),
                "branchvalues": "total",
                "text": [amount(chart, value, 3) * sized for value in nodes.values()],
                "textinfo": "label+text",
                "textfont": {"color": INK},
                "hovertext": [
                    text + dates.get(at, "") for text, at in zip(hovers, nodes, strict=True)
                ],
                "hoverinfo": "text",
                "marker": style.get("marker", {})
                | {"colors": shades, "line": {"color": "#ffffff", "width": 1}}
                | {"pattern": hatching(withheld)},
                "maxdepth": 4,
            }
        ]

    layout = {"uniformtext": {"minsize": 10, "mode": "hide"}, "meta": {"date mark": DOTTED}}
    return compose(chart, traces, layout, size)


def _id(route: Route) -> str:
    return "".join(f"/{position}" for position in route)
