"""Flows from x to y as a matrix, with origins and destinations in the same order."""

from tasks.charts.cells import highest
from tasks.charts.panels import chart_type
from tasks.charts.raster import draw_squares
from tasks.charts.rulers import bands, by_value
from tasks.publish.chart import Chart
from tasks.registry import Channel, Figure

PLACE = Channel(codes=True)
MAX_PLACES = 60


def draw(chart: Chart) -> Figure:
    chart = highest(highest(chart, "x", MAX_PLACES), "y", MAX_PLACES)
    origins, destinations = by_value(chart, "x"), by_value(chart, "y")
    start, end = (chart.grid.axes[channel].names for channel in "xy")
    rank = {start[at]: place for place, at in enumerate(origins)}
    if chart.grid.axes["y"].is_ranked:
        other = chart.grid.axes["y"].other
        destinations.sort(key=lambda at: (at == other, rank.get(end[at], len(rank))))
    x, y = bands(chart, "x", origins), bands(chart, "y", destinations)
    return draw_squares(chart, x, y, log=True)


chart_type("flow-matrix", {"x": PLACE, "y": PLACE}, draw)
