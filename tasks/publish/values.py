"""From the features of the cells that may be shown to the values that a chart draws."""

from dataclasses import replace

import numpy as np

from tasks.arrays import Floats
from tasks.publish.chart import Chart, Method
from tasks.publish.days import counted_span, days_in_cells
from tasks.spec import Spec
from tasks.statistics.features import Tally


def make_chart(
    spec: Spec,
    name: str,
    shown: Tally,
    method: Method,
    interval: tuple[Floats, Floats] | None = None,
) -> Chart:
    """Sees no hidden cell, so no total or percentage that it works out can give one away."""
    stated = spec.charts[name]
    finished = stated.statistic.finish(shown)
    low, high = interval or finished.interval or (None, None)
    cells = shown.grid, shown.cells, finished.values
    chart = Chart(
        name, stated, *cells, _value_title(spec, name), method, low, high, finished.digits
    )
    if (undefined := np.isnan(chart.values)).any():
        chart = chart.select(~undefined)
    if stated.per:
        first, last = counted_span(stated, shown.grid)
        chart = _divided(chart, days_in_cells(stated, shown.grid, chart.cells))
        chart = chart.noted(f"Per calendar day from {first:%Y-%m-%d} to {last:%Y-%m-%d}.")
    if stated.groups is not None:
        group = chart.grid.groups(chart.cells, stated.groups)
        chart = _divided(chart, np.bincount(group, chart.values).astype(float)[group])
    return chart


def _divided(chart: Chart, divisors: Floats) -> Chart:
    """A cell whose divisor is zero has no value, and is left out."""
    keep = divisors != 0
    low = high = None
    if chart.low is not None and chart.high is not None:
        low, high = np.sort(np.array([chart.low, chart.high])[:, keep] / divisors[keep], axis=0)
    values = chart.values[keep] / divisors[keep]
    return replace(chart, cells=chart.cells[keep], values=values, low=low, high=high, digits=None)


def _value_title(spec: Spec, name: str) -> str:
    chart = spec.charts[name]
    title = chart.statistic.title(spec.column_title)
    if chart.per:
        title += " per day"
    if chart.groups is not None:
        title = f"share of {title}"
    return title[0].upper() + title[1:]
