"""Picking, splitting and merging a chart's shown cells. Nothing here makes a grid dense."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.charts.text import names
from tasks.grid.axes import Axis, Grid, Labels
from tasks.publish.chart import Chart


def along(chart: Chart, channel: str) -> Ints:
    """Each cell's position on one axis; 0 if the chart has no such axis."""
    if channel not in chart.grid.axes or not len(chart.cells):
        return np.zeros_like(chart.cells)
    length, *later = chart.grid.shape[list(chart.grid.axes).index(channel) :]
    return chart.cells // math.prod(later) % length


def keep(chart: Chart, which: Bools | Ints) -> Chart:
    return replace(
        chart,
        cells=chart.cells[which],
        values=chart.values[which],
        low=None if chart.low is None else chart.low[which],
        high=None if chart.high is None else chart.high[which],
        digits=chart.digits and tuple(np.array(chart.digits, object)[which]),
    )


def moved(chart: Chart, axes: dict[str, Axis], positions: dict[str, Ints]) -> Chart:
    """The same values on another grid."""
    cells = np.zeros_like(chart.cells)
    for channel, axis in axes.items():
        cells = cells * len(axis) + positions[channel]
    return keep(replace(chart, grid=Grid(axes), cells=cells), np.argsort(cells, kind="stable"))


def split(chart: Chart, channel: str, positions: Sequence[int]) -> list[Chart]:
    """The cells at each of these positions, each part still on the whole grid."""
    if channel not in chart.grid.axes:
        return [chart]
    chart = replace(chart, digits=None)
    where = along(chart, channel)
    order = np.argsort(where, kind="stable")
    starts, ends = np.searchsorted(where[order], np.add.outer((0, 1), positions))
    return [keep(chart, order[start:end]) for start, end in zip(starts, ends, strict=True)]


def noted(chart: Chart, note: str) -> Chart:
    """With one more sentence for the line under the chart."""
    return replace(chart, method=replace(chart.method, notes=(*chart.method.notes, note)))


def is_ranked(axis: Axis) -> bool:
    """Whether the axis has no order of its own."""
    return isinstance(axis, Labels) and not axis.ordered


def adds_up(chart: Chart, channel: str) -> bool:
    """Whether a sum of values along this axis means anything."""
    spec = chart.spec
    daily = spec.per and channel in spec.axes and spec.is_time(channel)
    apart = spec.task.summarise or daily or channel in (spec.groups or ())
    return spec.value.kind in ("count", "sum") and not apart


def used(chart: Chart, channel: str) -> Ints:
    """The positions that have a shown cell."""
    return np.flatnonzero(np.bincount(along(chart, channel)))


def drawn(chart: Chart, channel: str, limit: int) -> list[int]:
    """The positions that get a place: all of an ordered axis if they fit, else those in use."""
    axis = chart.grid.axes.get(channel)
    if axis is not None and not is_ranked(axis) and len(axis) <= limit:
        return list(range(len(axis)))
    return list(map(int, used(chart, channel)[:limit]))


def at_most(chart: Chart, channel: str, limit: int) -> Chart:
    """Only the first positions of an axis, which for discovered labels are the commonest."""
    if channel not in chart.grid.axes or len(chart.grid.axes[channel]) <= limit:
        return chart
    positions, axis = used(chart, channel), chart.grid.axes[channel]
    if len(positions) <= limit:
        return chart
    which = "commonest" if is_ranked(axis) else "first"
    return noted(
        keep(chart, along(chart, channel) < positions[limit]),
        f"Only the {which} {limit:,} of {len(positions):,} values of {axis.title} are drawn; "
        "the table has them all.",
    )


def folded(chart: Chart, channel: str, limit: int) -> Chart:
    """At most `limit` positions. Where values add up, the last stands for all the smaller ones."""
    positions = used(chart, channel)
    if len(positions) <= limit or not adds_up(chart, channel):
        return at_most(chart, channel, limit)
    axis, where = chart.grid.axes[channel], along(chart, channel)
    weight = np.bincount(where, np.abs(chart.values), len(axis))
    has_other = isinstance(axis, Labels) and axis.has_other
    weight[-1] *= not has_other
    kept = np.sort(positions[np.argsort(-weight[positions], kind="stable")[: limit - 1]])
    slots = np.full(len(axis), limit - 1)
    slots[kept] = np.arange(limit - 1)
    rest = "All others" if has_other else f"{len(positions) - len(kept):,} others"
    labels = (*(names(axis)[at] for at in kept), rest)
    axes = chart.grid.axes | {channel: Labels(axis.column, axis.title, labels, has_other=True)}
    chart = moved(chart, axes, chart.grid.positions(chart.cells) | {channel: slots[where]})
    _, first, group, sizes = np.unique_all(chart.cells)
    merged = replace(keep(chart, first), values=_sums(group, chart.values), digits=None)
    if merged.low is None:
        return merged
    return replace(merged, low=np.where(sizes > 1, np.nan, merged.low))


def views(chart: Chart, *channels: str) -> Ints:
    """A number for each cell, the same for cells of one panel, one frame and these channels."""
    key = np.zeros_like(chart.cells)
    for channel in {*channels, "facet", "frame"} & set(chart.grid.axes):
        key = key * len(chart.grid.axes[channel]) + along(chart, channel)
    return np.unique_inverse(key).inverse_indices


def stack_ends(chart: Chart) -> Floats:
    """How far up and down the stacks at each x reach."""
    stack = views(chart, "x")
    return np.concatenate(
        [_sums(stack, side(chart.values, 0)) for side in (np.minimum, np.maximum)]
    )


def largest(chart: Chart, limit: int, things: str) -> Chart:
    """The largest values of each panel and frame."""
    view = views(chart)
    order = np.lexsort((-np.abs(chart.values), view))
    rank = np.arange(len(order)) - np.searchsorted(view[order], view[order])
    if rank.max() < limit:
        return chart
    note = f"Only the {limit:,} largest {things} are drawn; the table has them all."
    return noted(keep(chart, np.sort(order[rank < limit])), note)


def _sums(group: Ints, values: Floats) -> Floats:
    return np.bincount(group, values).astype(float)
