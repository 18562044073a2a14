"""A chart's shown cells as a CSV table."""

import re
from collections.abc import Iterable

import numpy as np

from tasks.axes import Axis, Labels
from tasks.chart import Chart

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def chart_csv(chart: Chart) -> str:
    """A header, then a row for each shown cell: one column for each axis, and the value last."""
    columns: list[Iterable[str]] = [
        np.array(axis_fields(chart.grid.axes[channel]), object)[positions].tolist()
        for channel, positions in chart.grid.positions(chart.cells).items()
    ]
    rows = map(",".join, zip(*columns, value_fields(chart), strict=True))
    return "\n".join([header(chart), *rows, ""])


def header(chart: Chart) -> str:
    value = chart.spec.value
    name = f"{value.kind}_{value.column}" if value.column else value.kind
    if chart.spec.task.summarise:
        name = "value"
    elif chart.spec.groups is not None:
        name = f"{name}_fraction"
    elif chart.spec.per:
        name = f"{name}_per_{chart.spec.per}"
    names: list[str] = []
    for wanted in [*(axis.column for axis in chart.grid.axes.values()), name]:
        taken = sum(re.fullmatch(rf"{re.escape(wanted)}(_\d+)?", n) is not None for n in names)
        names.append(f"{wanted}_{taken + 1}" if wanted in names else wanted)
    return ",".join(map(_field, names))


def axis_fields(axis: Axis) -> list[str]:
    return list(map(_field, axis.keys())) if isinstance(axis, Labels) else axis.keys()


def value_fields(chart: Chart) -> list[str]:
    if chart.digits is not None:
        return list(chart.digits)
    distinct, which = np.unique(chart.values, return_inverse=True)
    texts = [repr(value + 0.0).removesuffix(".0") for value in distinct.tolist()]
    fields: list[str] = np.array(texts, object)[which].tolist()
    return fields


def _field(text: str) -> str:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text
