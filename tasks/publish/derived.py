"""The last step from a pooled chart to the one that is drawn. It reads shown cells only."""

from dataclasses import replace

from tasks.grid.cell_grid import Grid
from tasks.publish.chart import Chart
from tasks.publish.contrasts import contrasted
from tasks.publish.windows import cumulative, rolling
from tasks.spec.chart_spec import RANKED


def derived(chart: Chart, independent: bool = True) -> Chart:
    """`independent` says that no one has several rows in a cell."""
    spec, axes = chart.spec, chart.grid.axes
    if RANKED in axes:  # it has one position, so the cells keep their numbers
        chart = replace(chart, grid=Grid({name: axes[name] for name in axes if name != RANKED}))
    if spec.compare:
        return contrasted(chart, independent)
    if spec.rolling and len(chart.cells):
        return rolling(chart, spec.rolling)
    return cumulative(chart) if spec.cumulative and len(chart.cells) else chart
