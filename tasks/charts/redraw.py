"""A finished chart with another look, or cut down. Both start from its shown cells alone."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.publish.chart import Chart
from tasks.spec.look import Look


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
    if chart.analysis:
        raise SpecError(
            f"{chart.name}: a {chart.spec.type} is read as a whole. Slice another chart."
        )
    if channel == chart.spec.summarised:
        raise SpecError(f"{chart.name}: {channel} holds statistics. Slice another channel.")
    positions = axis.window(wanted)
    extent = axis.heading(positions[0]) if len(positions) == 1 else f"{axis.title} {wanted}"
    note = f"This is a slice of the chart ({extent.replace('..', ' to ')})."
    if chart.wholes and channel not in chart.wholes[0].grid.axes:
        note += " Its percentages are those of the whole chart, and the rest counts as withheld."
    return chart.taken(channel, positions).noted(note)
