"""Cells as coloured squares. A grid too fine to draw is shown in blocks of cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.charts.arrange import Size
from tasks.charts.cells import used
from tasks.charts.colours import Shading
from tasks.charts.maps import is_map, map_frame
from tasks.charts.panels import compose, downwards, label_room
from tasks.charts.rulers import Ruler
from tasks.charts.text import amount, hover, is_fraction, literal, value_title
from tasks.charts.theme import GROUND, Layout, Trace
from tasks.publish.chart import Chart
from tasks.registry import Figure

MAX_SIDE = 700  # blocks along one side: no more than it has pixels
MAX_SIDE_OF_STRIP = 750  # a month of hours, when the other side has names
MAX_SIDE_OF_MANY = 400  # when there are several panels
MAX_SQUARES = 2_000_000  # in all panels and frames together
MAX_DESCRIBED = 20_000  # squares that each carry their own hover text
MAX_WRITTEN = 120  # squares of a panel that have their value written on them


def plane(chart: Chart, x: Ruler, y: Ruler) -> tuple[Layout, Size]:
    """The layout of a panel with both sides taken by axes."""
    if is_map(chart):
        return map_frame(x.layout, y.layout)
    layout = {"xaxis": x.layout, "yaxis": y.layout, "plot_bgcolor": GROUND}
    if y.edges is not None:
        return layout, Size(420)
    across = label_room(x.layout)
    foot = 54 + (across * 2 // 3 if x.edges is None and across * len(x) > 760 else 0)
    row = 34 if any("<br>" in name for name in y.centres) else 15
    height = min(max(34 * len(y), 120), max(420, row * len(y)), 900)
    size = Size(height, rigid=True, side=label_room(y.layout) + 25, foot=foot, narrowest=320)
    return layout | {"yaxis": downwards(y.layout)}, size


def shading_of(chart: Chart, log: bool = False) -> Shading:
    """Log on a map of amounts, which crowd into a few places."""
    amounts = chart.spec.statistic.adds_up
    return Shading.of(chart, log=amounts and (log or is_map(chart)))


def blocks(chart: Chart, x: Ruler, y: Ruler, side: int) -> tuple[int, int]:
    """How many slots a block spans each way. Named bands are never merged."""
    views = len(used(chart, "facet")) * len(used(chart, "frame"))
    while True:
        wide, high = (1 if r.edges is None else math.ceil(len(r) / side) for r in (x, y))
        if side <= 16 or views * (len(x) // wide) * (len(y) // high) <= MAX_SQUARES:
            return wide, high
        side = side * 3 // 4


def squares(panel: Chart, x: Ruler, y: Ruler, block: tuple[int, int]) -> Floats:
    """Rows of blocks, each with its value farthest from zero, or NaN if it shows none."""
    wide, high = block
    grid = np.full((math.ceil(len(y) / high), math.ceil(len(x) / wide)), np.nan)
    order = np.argsort(np.abs(panel.values)) if wide * high > 1 else slice(None)
    grid[y.of(panel)[order] // high, x.of(panel)[order] // wide] = panel.values[order]
    return grid


def value_template(chart: Chart) -> str:
    x, y = (literal(chart.grid.axes[channel].title) for channel in "xy")
    value = f"%{{customdata:{'.3~%' if is_fraction(chart) else ',.10~r'}}}"
    title = literal(value_title(chart))
    return f"{x}: %{{x}}<br>{y}: %{{y}}<br>{title}: <b>{value}</b><extra></extra>"


def draw_squares(chart: Chart, x: Ruler, y: Ruler, log: bool = False) -> Figure:
    side = MAX_SIDE_OF_STRIP if y.edges is None else MAX_SIDE
    side = side if len(used(chart, "facet")) == 1 else MAX_SIDE_OF_MANY
    shading, block = shading_of(chart, log), blocks(chart, x, y, side)
    layout, size = plane(chart, x, y)
    views = len(used(chart, "facet")) * len(used(chart, "frame"))
    described = block == (1, 1) and len(x) * len(y) * views <= MAX_DESCRIBED
    gap = 1 if max(len(x), len(y)) <= 60 and not is_map(chart) else 0

    def traces(panel: Chart) -> list[Trace]:
        values = squares(panel, x, y, block)
        trace = {
            "type": "heatmap",
            "x": _bounds(x, block[0]),
            "y": _bounds(y, block[1]),
            "z": shading(values),
            "coloraxis": "coloraxis",
            "hoverongaps": False,
            "xgap": gap,
            "ygap": gap,
        }
        if not described:
            return [trace | {"customdata": values, "hovertemplate": value_template(chart)}]
        trace |= {"hovertext": _laid_out(panel, x, y, hover(panel)), "hoverinfo": "text"}
        if len(x) * len(y) <= MAX_WRITTEN and len(x) <= 8:
            written = [amount(chart, value, 3) for value in panel.values.tolist()]
            trace |= {"text": _laid_out(panel, x, y, written), "texttemplate": "%{text}"}
        return [trace]

    if any(len(r) > side and r.edges is not None for r in (x, y)):
        chart = chart.noted("Zoomed out, each block of cells takes the colour of its largest.")
    if not described:
        # With this the page fills the squares from the chart's table, again at each zoom.
        sides = {
            r.channel: {"slots": r.slots}
            | ({"bands": r.centres} if r.edges is None else {"edges": r.edges})
            for r in (x, y)
        }
        raster = sides | {"log": shading.log, "knee": shading.knee, "side": side}
        layout["meta"] = layout.get("meta", {}) | {"raster": raster, "block": block}
    return compose(chart, traces, layout | shading.layout, size)


def _bounds(ruler: Ruler, step: int) -> NDArray[Any]:
    if ruler.edges is None:
        return ruler.centres
    return np.append(ruler.edges[:-1:step], ruler.edges[-1:])


def _laid_out(panel: Chart, x: Ruler, y: Ruler, texts: list[str]) -> NDArray[Any]:
    grid = np.full((len(y), len(x)), "", object)
    grid[y.of(panel), x.of(panel)] = texts
    return grid
