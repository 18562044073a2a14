"""Percentiles from a fine pooled histogram: all that a box, a violin or a median publishes.

With k = min-count, a group's percentiles must cut it into slices of at least k rows, so no
extreme is ever among them. Each is the mean of the k rows around its rank, so none is one row's
value. It is then rounded to a bin edge, and which percentiles a group gets changes in a few large
steps, so that the group's size, which would give away a hidden cell of another chart, stays open.
"""

from dataclasses import replace

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.charts.cells import along
from tasks.charts.text import capitalised, number
from tasks.grid.axes import Labels
from tasks.grid.axis import Scale
from tasks.publish.chart import Chart

STEPS = (1, 5, 25, 50)  # between a group's percentiles: the finest that its size allows


def percentiles(chart: Chart, wanted: range | tuple[int, ...]) -> Chart:
    """The chart with its axis of fine bins replaced by one of these percentiles."""
    channel = str(chart.spec.summarised)
    axis = chart.grid.axes[channel]
    assert axis.scale
    rows = max(chart.method.min_count, 1)
    # Under noise, a slice must also stand clear of it.
    least = max(rows, 3 * (chart.method.noise or 0))
    chart = chart.select(chart.values > 0)
    group = chart.grid.groups(chart.cells, chart.grid.axes.keys() - {channel})
    bins, edges = along(chart, channel), axis.scale.edges
    order = np.argsort(group, kind="stable")
    sources, levels, values, beyond = [], [], [], False
    for members in np.split(order, np.flatnonzero(np.diff(group[order])) + 1):
        counts = chart.values[members]
        step = next((step for step in STEPS if counts.sum() * step >= least * 100), None)
        if not (allowed := [level for level in wanted if step and level % step == 0]):
            continue
        found = _around(edges, bins[members], counts, np.array(allowed) / 100, rows)
        for level, value in zip(allowed, found, strict=True):
            beyond |= not np.isfinite(value)
            if np.isfinite(value):
                sources.append(members[0])
                levels.append(wanted.index(level))
                values.append(value)

    is_value = chart.spec.statistic.ranked
    title = chart.value_title if is_value else capitalised(axis.title)
    summary = replace(chart, low=None, high=None, digits=None, counts=None, value_title=title)
    summary = replace(summary.select(np.array(sources, int)), values=np.array(values, float))
    labels = Labels("percentile", "Percentile", tuple(map(str, wanted)), ordered=True)
    positions = summary.grid.positions(summary.cells) | {channel: np.array(levels, int)}
    summary = summary.moved(chart.grid.axes | {channel: labels}, positions)
    averaged = f", each averaged over the {rows} rows around it" * (rows > 1)
    needs = f"A median needs {2 * least:,.0f} rows, a box {4 * least:,.0f} "
    needs += f"and whiskers {20 * least:,.0f}."
    if is_value:
        needs = f"A cell needs {least * rows_for(wanted[0]):,.0f} rows."
    summary = summary.noted(
        f"Percentiles are read from the histogram to a resolution of "
        f"{_resolution(axis.scale, summary.values)}{averaged}. {needs}"
    )
    if beyond:
        return summary.noted(f"Percentiles beyond the range of {axis.title} are missing; widen it.")
    return summary


def rows_for(level: int) -> int:
    """How many times min-count a group must have for that percentile."""
    return 100 // max(step for step in STEPS if level % step == 0)


def _around(edges: Floats, bins: Ints, counts: Floats, levels: Floats, rows: int) -> Floats:
    """The mean lower edge of the rows around each level; NaN if one is in an endless bin."""
    endless = np.isinf(edges[bins]) | np.isinf(edges[bins + 1])
    ranks = np.append(0, np.cumsum(counts))

    def mean(of: Floats) -> Floats:
        integral = np.append(0, np.cumsum(of * counts))
        middle = levels * ranks[-1]
        low, high = (np.interp(middle + side * rows / 2, ranks, integral) for side in (-1, 1))
        return np.asarray((high - low) / rows)

    means = mean(np.where(endless, 0, edges[bins]))
    finite = edges[np.isfinite(edges)]
    if not len(finite):
        return np.full(len(levels), np.nan)
    nearest = finite[np.searchsorted((finite[:-1] + finite[1:]) / 2, means)]
    return np.where(mean(endless.astype(float)) > 1e-9, np.nan, nearest)


def _resolution(scale: Scale, values: Floats) -> str:
    """The usual width of a bin, and the widest that one of these values fell in."""
    edges = scale.edges[np.isfinite(scale.edges)]
    if len(edges) < 2 or not len(values):
        return "its bins"
    if scale.type == "log":
        return f"{number(100 * float(edges[-1] / edges[-2] - 1), 2)}%"
    widths = np.diff(edges)
    widest = widths[np.searchsorted(edges[1:-1], values, side="right")].max()
    usual, worst = number(float(widths.min()), 3), number(float(widest), 3)
    return usual if usual == worst else f"{usual} (at worst {worst})"
