"""The largest flows from x to y, as bars."""

from dataclasses import replace

import numpy as np

from tasks.charts.bars import draw_bars, stacking
from tasks.charts.cells import adds_up, along
from tasks.charts.colours import with_few_colours
from tasks.charts.panels import chart_type
from tasks.charts.rulers import bands, by_value
from tasks.charts.text import wrapped
from tasks.grid.axes import Labels
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel, Figure

PLACE = Channel(codes=True)
FLOWS = 20


def draw(chart: Chart) -> Figure:
    start, end = chart.grid.axes["x"], chart.grid.axes["y"]
    pairs, flow = np.unique_inverse(along(chart, "x") * len(end) + along(chart, "y"))
    sizes = np.bincount(flow, chart.values).astype(float)
    if not adds_up(chart, "color"):
        sizes = sizes / np.bincount(flow)
    order = np.argsort(-sizes, kind="stable")
    rank = np.argsort(order)[flow]
    if len(pairs) > FLOWS:
        chart = chart.noted(f"These are the {FLOWS} largest of {len(pairs):,} shown flows.")
    ends = [divmod(int(pair), len(end)) for pair in pairs[order[:FLOWS]]]
    routes = [(start.names[origin], end.names[destination]) for origin, destination in ends]
    labels = Labels("flow", f"{start.title} → {end.title}", tuple(map(" → ".join, routes)))

    chart = chart.select(rank < FLOWS)
    axes = {channel: axis for channel, axis in chart.grid.axes.items() if channel != "y"}
    positions = chart.grid.positions(chart.cells) | {"x": rank[rank < FLOWS]}
    chart = chart.moved(axes | {"x": labels}, positions)
    chart = replace(chart, spec=chart.spec.model_copy(update={"horizontal": True}))
    chart, stacked = stacking(with_few_colours(chart), default=True)
    ticks = [f"{wrapped(a, 24, 1)}<br>→ {wrapped(b, 22, 1)}" for a, b in routes]
    return draw_bars(chart, bands(chart, "x", by_value(chart, "x"), ticks), stacked=stacked)


chart_type("flow-ranking", {"x": PLACE, "y": PLACE, "color": OPTIONAL}, draw)
