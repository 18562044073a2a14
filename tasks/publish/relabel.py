"""Discovered labels as a page lists them.

They were found, and ranked, by counts that include hidden cells. Both would tell on those cells,
so a page keeps the labels that have a shown cell, and ranks them by shown rows.
"""

from dataclasses import replace

import numpy as np

from tasks.arrays import Ints
from tasks.grid.axes import Grid, Labels
from tasks.publish.chart import Chart
from tasks.statistics.features import Tally


def shown_labels(chart: Chart, shown: Tally) -> dict[str, Ints]:
    """For each discovered axis, the indices of the labels to keep, in their new order."""
    drawn, counted = chart.grid.positions(chart.cells), shown.grid.positions(shown.cells)
    kept = {}
    for channel, stated in chart.spec.axes.items():
        axis = shown.grid.axes[channel]
        if isinstance(axis, Labels) and not (stated.categories or stated.part):
            order = np.unique(drawn[channel]).tolist()
            if not axis.ordered:
                rows = np.bincount(counted[channel], shown.count, len(axis))
                if axis.has_other:
                    rows[-1] = -1
                order.sort(key=lambda index: (-rows[index], axis.labels[index]))
            kept[channel] = np.array(order, np.int64)
    return kept


def relabelled(chart: Chart, kept: dict[str, Ints]) -> Chart:
    if not kept:
        return chart
    axes, places = dict(chart.grid.axes), chart.grid.positions(chart.cells)
    for channel, order in kept.items():
        axis = axes[channel]
        assert isinstance(axis, Labels)
        moved = np.full(len(axis), -1)
        moved[order] = np.arange(len(order))
        places[channel] = moved[places[channel]]
        labels = tuple(axis.labels[index] for index in order)
        axes[channel] = replace(
            axis, labels=labels, has_other=axis.has_other and len(axis) - 1 in order
        )
    grid, stacked = Grid(axes), np.array(list(places.values()))
    rows = np.flatnonzero((stacked >= 0).all(axis=0))
    rows = rows[np.lexsort(stacked[::-1, rows])]
    return replace(
        chart,
        grid=grid,
        cells=grid.cells_at(stacked[:, rows]),
        values=chart.values[rows],
        low=None if chart.low is None else chart.low[rows],
        high=None if chart.high is None else chart.high[rows],
        digits=chart.digits and tuple(chart.digits[row] for row in rows),
    )
