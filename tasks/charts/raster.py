"""Cells as coloured squares. A grid too fine to draw is shown in blocks of cells."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.charts.absent import absent_hover, absent_key, needs_marks
from tasks.charts.arrange import Size
from tasks.charts.cells import used
from tasks.charts.colours import Shading
from tasks.charts.dated import DAGGER, STYLE, is_mixed
from tasks.charts.maps import is_map, map_frame
from tasks.charts.panels import compose, downwards, label_room, picture_count
from tasks.charts.peaks import Traces, with_peaks
from tasks.charts.rulers import Ruler
from tasks.charts.text import (
    amounts,
    capitalised,
    hover,
    interval_title,
    is_fraction,
    literal,
    place,
    value_title,
)
from tasks.charts.theme import GROUND, Layout, Trace, merged
from tasks.publish.chart import Chart
from tasks.registry import Figure

MAX_SIDE = 700  # blocks along one side: no more than it has pixels
MAX_SIDE_OF_STRIP = 750  # a month of hours, when the other side has names
MAX_SIDE_OF_MANY = 400  # when there are several panels
MAX_SQUARES = 2_000_000  # in all panels and frames together
MAX_DESCRIBED = 20_000  # squares that each carry their own hover text
MAX_WRITTEN = 120  # squares of a panel that have their value written on them
MAX_DAGGERED = 48  # squares a side that each have room for a dagger
STROKE = "#00a0b0"  # shows on the darkest squares and on the palest


def plane(chart: Chart, x: Ruler, y: Ruler) -> tuple[Layout, Size]:
    """The layout of a panel with both sides taken by axes."""
    if is_map(chart):
        return map_frame(x.layout, y.layout)
    layout = {"xaxis": x.layout, "yaxis": y.layout, "plot_bgcolor": GROUND}
    if y.edges is not None:
        return layout, Size(420)
    row = 34 if any("<br>" in name for name in y.centres) else 15
    height = min(max(34 * len(y), 120), max(420, row * len(y)), 900)
    size = Size(height, rigid=True, side=label_room(y.layout) + 25, narrowest=320)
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
    at = y.of(panel) // high * grid.shape[1] + x.of(panel) // wide
    if wide * high == 1:
        grid.flat[at] = panel.values
        return grid
    lowest = grid.copy()
    np.fmax.at(grid.ravel(), at, panel.values)
    np.fmin.at(lowest.ravel(), at, panel.values)
    return np.where(-lowest > grid, lowest, grid)


def value_template(chart: Chart) -> str:
    """Hover text for a figure outside the page. On it, squares.js describes each square."""
    x, y = (literal(capitalised(chart.grid.axes[channel].title)) for channel in "xy")
    digits = ",.6~r" if np.abs(chart.values).max() < 1e5 else ",.0f"
    value = f"%{{customdata:{'.3~%' if is_fraction(chart) else digits}}}"
    title = literal(value_title(chart))
    return f"{x}: %{{x}}<br>{y}: %{{y}}<br>{title}: <b>{value}</b><extra></extra>"


def draw_squares(chart: Chart, x: Ruler, y: Ruler, log: bool = False) -> Figure:
    side = MAX_SIDE_OF_STRIP if y.edges is None else MAX_SIDE
    side = side if len(used(chart, "facet")) == 1 else MAX_SIDE_OF_MANY
    shading, block = shading_of(chart, log), blocks(chart, x, y, side)
    places, mapped = len(x) * len(y), is_map(chart)
    described = block == (1, 1) and places * picture_count(chart) <= MAX_DESCRIBED
    written = described and places <= MAX_WRITTEN and len(x) <= 8 and not mapped
    template, gap = value_template(chart), int(max(len(x), len(y)) <= 60 and not mapped)
    overlaid = is_mixed(chart) and not written

    def traces(panel: Chart) -> list[Trace]:
        values = squares(panel, x, y, block)
        trace = square_trace(values, x, y, block, shading) | {"xgap": gap, "ygap": gap}
        if described:
            texts = _laid_out(panel, x, y, hover(panel), unshown_hover(panel, x, y))
            trace |= {"hovertext": texts, "hoverinfo": "text"}
        else:
            trace |= {"customdata": values, "hovertemplate": template, "hoverongaps": False}
        if written:
            figures = amounts(chart, panel.values.tolist(), 3)
            blank = np.full(values.shape, "", object)
            trace |= {"text": _laid_out(panel, x, y, figures, blank), "texttemplate": "%{text}"}
        return [trace, date_marks(panel, x, y, block)] if overlaid else [trace]

    if any(len(r) > side and r.edges is not None for r in (x, y)):
        chart = chart.noted("Zoomed out, each block of cells takes the colour of its largest.")
    filled = None if described and not mapped else side
    return compose_squares(chart, traces, (x, y), shading, block, filled)


def square_trace(
    values: Floats, x: Ruler, y: Ruler, block: tuple[int, int], shading: Shading
) -> Trace:
    bounds = {"x": _bounds(x, block[0]), "y": _bounds(y, block[1])}
    return bounds | {"type": "heatmap", "z": shading(values), "coloraxis": "coloraxis"}


def compose_squares(
    chart: Chart,
    traces: Traces,
    sides: tuple[Ruler, Ruler],
    shading: Shading,
    block: tuple[int, int],
    filled: int | None,
) -> Figure:
    """The page fills in up to `filled` squares a side from the chart's table, at each zoom."""
    x, y = sides
    layout, size = plane(chart, x, y)
    meta: Layout = {}
    if needs_marks(chart) and len(chart.cells) < len(x) * len(y) * picture_count(chart):
        meta |= {"hatched": True, "keys": [absent_key(chart)]}
    if is_mixed(chart) and _is_stroked(x, y):
        meta["date mark"] = "Struck through:"
    if filled:
        raster: Layout = {
            r.channel: {"slots": r.slots, "log": r.layout["type"] == "log"}
            | ({"bands": r.centres} if r.edges is None else {"edges": r.edges})
            for r in sides
        }
        raster |= {"log": shading.log, "knee": shading.knee, "side": filled}
        raster |= {"absent": absent_hover(chart), "interval": interval_title(chart)}
        meta |= {"raster": raster, "block": block}
    layout = merged(layout, {"meta": meta}) | shading.layout
    return compose(chart, *with_peaks(chart, traces, layout), size)


def date_marks(panel: Chart, x: Ruler, y: Ruler, block: tuple[int, int]) -> Trace:
    """Over a panel's squares that keep an earlier figure: daggers, or strokes on a fine grid."""
    assert panel.dates is not None
    dated = panel.select(~np.isnan(panel.dates))
    marks = {"type": "scatter", "hoverinfo": "skip", "showlegend": False}
    if not _is_stroked(x, y):
        at = {"x": x.centres[x.of(dated)], "y": y.centres[y.of(dated)]}
        return marks | at | {"mode": "text", "text": DAGGER, "textfont": STYLE}
    up, across = np.nonzero(~np.isnan(squares(dated, x, y, block)))

    def ends(bounds: NDArray[Any], at: Ints) -> NDArray[Any]:
        return np.stack([bounds[at], bounds[at + 1], np.full(len(at), None)], axis=1).ravel()

    at = {"x": ends(_bounds(x, block[0]), across), "y": ends(_bounds(y, block[1]), up)}
    return marks | at | {"mode": "lines", "line": {"color": STROKE, "width": 1}}


def unshown_hover(panel: Chart, x: Ruler, y: Ruler) -> NDArray[Any]:
    """By row and column, the hover text that a square has if it is not shown."""
    across, up = (
        np.array([place(axis, axis.names[at]) for at in side.positions], object)
        for side in (x, y)
        for axis in [panel.grid.axes[side.channel]]
    )
    return np.asarray(across + up[:, None] + absent_hover(panel))


def _is_stroked(x: Ruler, y: Ruler) -> bool:
    return x.edges is not None and y.edges is not None and max(len(x), len(y)) > MAX_DAGGERED


def _bounds(ruler: Ruler, step: int) -> NDArray[Any]:
    if ruler.edges is None:
        return ruler.centres
    return np.append(ruler.edges[:-1:step], ruler.edges[-1:])


def _laid_out(
    panel: Chart, x: Ruler, y: Ruler, texts: list[str], grid: NDArray[Any]
) -> NDArray[Any]:
    grid[y.of(panel), x.of(panel)] = texts
    return grid
