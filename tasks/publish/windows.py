"""Rolling and cumulative lines, from a finished chart's shown cells.

day              1     2      3      4     5
rows             4     6   (hidden)  8    10
rolling = 2      .     5      .      .     9
cumulative       4    10      .     18    28        the last two are drawn as lacking a day
"""

from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tasks.arrays import Floats
from tasks.charts.absent import hides_cells
from tasks.publish.chart import Chart
from tasks.publish.contrasts import at_cells, comparable, stride


def rolling(chart: Chart, width: int) -> Chart:
    """The average of each period and those before it. A mean or a share is of all their rows."""
    length, whole = len(chart.grid.axes["x"]), _with_every_period(chart)
    if width > length:
        note = f"There are fewer periods than the {width:,} to roll over. Lower `rolling`."
        return whole.select(np.zeros(0, np.int64)).noted(note)
    values, weights = whole.values, np.ones(len(whole.cells))
    if not chart.spec.statistic.adds_up and whole.counts is not None:
        weights = whole.counts
        values = values if hides_cells(chart) else np.nan_to_num(values)
    values = np.where(comparable(chart, "x")[whole.grid.along(whole.cells, "x")], values, np.nan)

    def windows(array: Floats) -> Floats:
        return sliding_window_view(array.reshape(length, -1), width, axis=0)

    totals, sizes = (windows(each).sum(axis=2).ravel() for each in (values * weights, weights))
    dates = None if whole.dates is None else np.fmin.reduce(windows(whole.dates), axis=2).ravel()
    later = whole.select(whole.grid.along(whole.cells, "x") >= width - 1)
    averages = totals / np.where(sizes > 0, sizes, np.nan)
    result = replace(later, values=averages, dates=dates, counts=None).select(np.isfinite(averages))
    return result.taken("x", np.arange(width - 1, length)).noted(
        "Each point ends its window, and has no value if a period in that is partial or not shown."
    )


def cumulative(chart: Chart) -> Chart:
    length, whole = len(chart.grid.axes["x"]), _with_every_period(chart)
    totals, dates = np.nancumsum(whole.values.reshape(length, -1), axis=0).ravel(), None
    if whole.dates is not None:
        dates = np.fmin.accumulate(whole.dates.reshape(length, -1)).ravel()
    shown = np.isfinite(whole.values)
    note = "From its first gap on, a total leaves out the periods that are not shown."
    return (
        replace(whole, values=totals, dates=dates).select(shown).noted(*[note] * (not shown.all()))
    )


def _with_every_period(chart: Chart) -> Chart:
    """Of each line in use. Its arrays are (periods, lines), flat, since x comes first."""
    step = stride(chart, "x")
    cells = np.add.outer(np.arange(len(chart.grid.axes["x"])) * step, np.unique(chart.cells % step))
    whole = at_cells(chart, cells.ravel())
    return replace(whole, low=None, high=None, method=replace(chart.method, interval=None))
