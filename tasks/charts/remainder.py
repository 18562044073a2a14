"""Draws what a total holds beyond its shown cells, as one more label: "Withheld".

A stack of 85% that should reach 100% gets a cell of 15% in that colour. In a tree, a parent's
remainder is withheld at every level below it.
"""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tasks.arrays import Bools
from tasks.grid.axes.labels import Labels, unused_label
from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

_ROUNDING = 1e-9


def with_remainders(chart: Chart, channels: Collection[str]) -> Chart:
    """If each lies along these channels alone. One that spans panels, say, has no place."""
    wholes, axes = chart.wholes, chart.grid.axes
    summed = [name for name in axes if wholes and name not in wholes[0].grid.axes]
    if (
        not summed
        or not set(summed) <= set(channels)
        or not any(len(_beyond(whole, chart).cells) for whole in wholes)
    ):
        return chart
    label = "Withheld" if chart.method.min_count > 1 else "Not shown"
    axes = axes | {name: _with_label(axes[name], label, name) for name in summed}
    wider = chart.moved(axes, chart.grid.positions(chart.cells))
    for whole in reversed(wholes):
        positions = whole.grid.positions(whole.cells)
        whole = whole.moved({name: axes[name] for name in whole.grid.axes}, positions)
        rest = _beyond(whole, wider)
        last = {name: np.full_like(rest.cells, len(axis) - 1) for name, axis in axes.items()}
        wider = wider.joined(rest.moved(axes, last | rest.grid.positions(rest.cells)))
    colours = chart.grid.axes.get("color")
    if colours and colours.scale and not chart.spec.palette:  # keep the steps of an order
        return replace(wider, spec=chart.spec.model_copy(update={"palette": "ocean"}))
    return wider


def is_withheld(chart: Chart) -> Bools:
    """By cell."""
    return chart.grid.lies_at(chart.cells, lambda axis: axis.withheld)


def _beyond(whole: Chart, chart: Chart) -> Chart:
    """The totals less the chart's cells, where anything is left. A withheld group counts as 1."""
    places = chart.grid.project(chart.cells, whole.grid.axes)[1]
    at = np.searchsorted(whole.cells, places)
    shown = np.bincount(at, chart.values, len(whole.cells))
    rest = np.nan_to_num(whole.values - shown, nan=1)
    return replace(whole, values=rest).select(np.abs(rest) > _ROUNDING * np.abs(shown))


def _with_label(axis: Axis, label: str, channel: str) -> Labels:
    # A level of a tree stands without its axis's title.
    names = map(axis.heading, range(len(axis))) if "path" in channel else axis.names
    labels = (*names, unused_label(label, axis.names))
    shape = not axis.is_ranked, axis.other is not None
    return Labels(axis.column, axis.title, labels, *shape, has_withheld=True)
