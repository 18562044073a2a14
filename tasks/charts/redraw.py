"""A finished chart with another look, or cut down. Both start from its shown cells alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tasks.charts.cells import along, keep, moved, noted
from tasks.charts.text import heading, names
from tasks.errors import SpecError, suggest
from tasks.grid.axes import Axis, Bins, Grid, Labels
from tasks.publish.chart import Chart
from tasks.spec.look import Look
from tasks.spec.spelling import label_key


def restyled(chart: Chart, keys: Mapping[str, Any]) -> Chart:
    """With other presentation keys. `x-title` and its like rename an axis."""
    look, axes = dict(keys), dict(chart.grid.axes)
    for channel, axis in chart.grid.axes.items():
        if (title := look.pop(f"{channel}-title", None)) is not None:
            axes[channel] = replace(axis, title=str(title))
    before = chart.spec.model_dump(include=set(Look.model_fields), exclude_unset=True)
    checked = Look.parse(before | look, chart.name)
    update = {key: getattr(checked, key) for key in checked.model_fields_set}
    return replace(chart, grid=Grid(axes), spec=chart.spec.model_copy(update=update))


def sliced(chart: Chart, channel: str, wanted: str) -> Chart:
    """Only one label, number or date of an axis, or all of them in LOW..HIGH."""
    axis = chart.grid.axes[channel]
    if chart.spec.task.summarise and channel not in ("x", "color", "facet", "frame"):
        raise SpecError(f"{chart.name}: {channel} holds statistics. Slice another channel.")
    first, end = _window(axis, wanted)
    where = along(chart, channel)
    part = keep(chart, (first <= where) & (where < end))
    positions = part.grid.positions(part.cells) | {channel: along(part, channel) - first}
    part = moved(part, part.grid.axes | {channel: _cut(axis, first, end)}, positions)
    extent = heading(axis, first) if end - first == 1 else f"{axis.title} {wanted}"
    return noted(part, f"This is a slice of the chart ({extent.replace('..', ' to ')}).")


def _window(axis: Axis, wanted: str) -> tuple[int, int]:
    """The first position that is wanted, and the one after the last."""
    low, dots, high = wanted.partition("..")
    ends = (low, high if dots else low)
    if isinstance(axis, Labels):
        known = [label_key(label) for label in axis.labels]
        ends = (wanted, wanted) if label_key(wanted) in known else ends
        for label in ends:
            if label_key(label) not in known:
                raise SpecError(f"{axis.title} has no {label!r}. {suggest(label, axis.labels)}")
        first, last = sorted(known.index(label_key(label)) for label in ends)
        return first, last + 1
    edges: Any = np.array(axis.edges) if isinstance(axis, Bins) else axis.edges()
    start: Any
    stop: Any
    try:
        start, stop = map(float if isinstance(axis, Bins) else np.datetime64, ends)
    except ValueError:
        first = end = 0
    else:
        if isinstance(stop, np.datetime64):
            stop += 1  # the whole of the last day, or month
        first = max(0, int((edges <= start).sum()) - 1)
        end = min(len(axis), max(int((edges < stop).sum()), int((edges <= start).sum())))
        end *= bool(start <= stop)
    if first >= end:
        called = names(axis)
        raise SpecError(
            f"{axis.title} has nothing at {wanted!r}. Give a value or LOW..HIGH, with dates in "
            f"ISO form; the axis runs from {called[0]!r} to {called[-1]!r}."
        )
    return first, end


def _cut(axis: Axis, first: int, end: int) -> Axis:
    if isinstance(axis, Bins):
        return replace(axis, edges=axis.edges[first : end + 1])
    if isinstance(axis, Labels):
        has_other = axis.has_other and end == len(axis)
        return replace(axis, labels=axis.labels[first:end], has_other=has_other)
    return replace(axis, first=axis.first + first, count=end - first)
