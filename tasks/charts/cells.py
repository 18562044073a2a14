"""Picking, splitting and merging a chart's shown cells. Nothing here makes a grid dense."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from tasks.arrays import Floats, Ints, distinct
from tasks.grid.axes import Labels
from tasks.publish.chart import Chart


def along(chart: Chart, channel: str) -> Ints:
    """Each cell's position on one axis; 0 if the chart has no such axis."""
    return chart.grid.along(chart.cells, channel)


def split(chart: Chart, channel: str, positions: Sequence[int]) -> list[Chart]:
    """The cells at each of these positions, each part still on the whole grid."""
    if channel not in chart.grid.axes:
        return [chart]
    chart = replace(chart, digits=None)
    where = along(chart, channel)
    narrow = np.min_scalar_type(len(chart.grid.axes[channel]))  # which numpy sorts by radix
    order = np.argsort(where.astype(narrow), kind="stable")
    starts, ends = np.searchsorted(where[order], np.add.outer((0, 1), positions))
    return [chart.select(order[start:end]) for start, end in zip(starts, ends, strict=True)]


def adds_up(chart: Chart, channel: str) -> bool:
    """Whether a sum of values along this axis means anything."""
    spec = chart.spec
    daily = spec.per and channel in spec.axes and spec.is_time(channel)
    is_rate = channel in spec.axes and spec.axes[channel].per
    return spec.is_amount and not (daily or is_rate or channel in (spec.groups or ()))


def used(chart: Chart, channel: str) -> Ints:
    """The positions that have a shown cell."""
    if channel not in chart.grid.axes:
        return np.zeros(min(1, len(chart.cells)), np.int64)
    return distinct(along(chart, channel))


def drawn(chart: Chart, channel: str, limit: int) -> list[int]:
    """The positions that get a place: all of an ordered axis if they fit, else those in use."""
    axis = chart.grid.axes.get(channel)
    if axis is not None and not axis.is_ranked and len(axis) <= limit:
        return list(range(len(axis)))
    return list(map(int, used(chart, channel)[:limit]))


def at_most(chart: Chart, channel: str, limit: int) -> Chart:
    """Only the first positions of an axis, which for discovered labels are the commonest."""
    if channel not in chart.grid.axes or len(chart.grid.axes[channel]) <= limit:
        return chart
    positions, axis = used(chart, channel), chart.grid.axes[channel]
    if len(positions) <= limit:
        return chart
    which = "commonest" if axis.is_ranked else "first"
    return chart.select(along(chart, channel) < positions[limit]).noted(
        f"Only the {which} {limit:,} of {len(positions):,} values of {axis.title} are drawn; "
        "the table has them all."
    )


def ranked_by_value(chart: Chart, channel: str) -> list[int]:
    """The positions in use, largest value first. "Other" and "Withheld" come last."""
    axis, where = chart.grid.axes[channel], along(chart, channel)
    size = np.bincount(where, chart.values, len(axis)).astype(float)
    if not adds_up(chart, "color"):
        size = size / np.maximum(np.bincount(where, minlength=len(axis)), 1)
    return sorted(
        used(chart, channel).tolist(),
        key=lambda at: (at == axis.withheld, at == axis.other, -float(f"{size[at]:.9g}")),
    )


def highest(chart: Chart, channel: str, limit: int, by: Chart | None = None) -> Chart:
    """Only the top of the order in which an axis is drawn. `by` has the values that rank it."""
    axis, by = chart.grid.axes[channel], by or chart
    if not is_ranking(chart, channel):
        note = f"These are the commonest values of {axis.title}, in that order. It is no ranking."
        return at_most(chart.noted(note) if axis.is_ranked else chart, channel, limit)
    order = [at for at in ranked_by_value(by, channel) if at != axis.withheld]
    if len(order) <= limit:
        return chart
    kept = order[:limit] + ([] if axis.withheld is None else [axis.withheld])
    return chart.select(np.isin(along(chart, channel), kept)).noted(
        f"Only the top {limit:,} of {len(order):,} values of {axis.title} are drawn; "
        "the table has them all."
    )


def is_ranking(chart: Chart, channel: str) -> bool:
    """Whether an axis is drawn by value. `top` picks labels by their rows, so it ranks by those."""
    axis, spec = chart.grid.axes[channel], chart.spec
    picked_by_value = spec.statistic.counts_rows and spec.is_amount
    return axis.is_ranked and (axis.other is None or picked_by_value)


def folded(chart: Chart, channel: str, limit: int) -> Chart:
    """At most `limit` positions, beside the withheld. If values add up, one stands for the rest."""
    axis, where = chart.grid.axes[channel], along(chart, channel)
    withheld = [] if axis.withheld is None else [axis.withheld]
    positions = np.setdiff1d(used(chart, channel), withheld).astype(np.int64)
    if len(positions) <= limit:
        return chart
    if not adds_up(chart, channel):
        return at_most(chart, channel, limit)
    weight = np.bincount(where, np.abs(chart.values), len(axis))
    has_other = axis.other is not None
    if has_other:
        weight[axis.other] = 0
    kept = np.sort(positions[np.argsort(-weight[positions], kind="stable")[: limit - 1]])
    slots = np.full(len(axis), limit - 1)
    slots[kept], slots[withheld] = np.arange(limit - 1), limit
    rest = "All others" if has_other else f"{len(positions) - len(kept):,} others"
    labels = (*(axis.names[at] for at in kept), rest, *(axis.names[at] for at in withheld))
    few = Labels(axis.column, axis.title, labels, has_other=True, has_withheld=bool(withheld))
    axes = chart.grid.axes | {channel: few}
    chart = chart.moved(axes, chart.grid.positions(chart.cells) | {channel: slots[where]})
    _, first, group, sizes = np.unique_all(chart.cells)
    merged = replace(chart.select(first), values=_sums(group, chart.values), digits=None)
    if chart.counts is not None:
        merged = replace(merged, counts=_sums(group, chart.counts))
    if chart.dates is not None:
        earliest = np.full(len(first), np.nan)
        np.fmin.at(earliest, group, chart.dates)
        merged = replace(merged, dates=earliest)
    if merged.low is None:
        return merged
    return replace(merged, low=np.where(sizes > 1, np.nan, merged.low))


def views(chart: Chart, *channels: str) -> Ints:
    """A number for each cell, the same for cells of one panel, one frame and these channels."""
    return chart.grid.groups(chart.cells, {*channels, "facet", "frame"})


def gaps_before(chart: Chart) -> Ints:
    """By cell, how many earlier positions on x its line does not show."""
    line = chart.grid.groups(chart.cells, chart.grid.axes.keys() - {"x"})
    order = np.argsort(line, kind="stable")
    shown = np.arange(len(line)) - np.searchsorted(line[order], line[order])
    return np.asarray(along(chart, "x") - shown[np.argsort(order)])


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
    return chart.select(np.sort(order[rank < limit])).noted(note)


def _sums(group: Ints, values: Floats) -> Floats:
    return np.bincount(group, values).astype(float)
