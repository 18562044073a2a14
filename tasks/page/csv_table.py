"""A chart's shown cells as a CSV table."""

import re
from collections.abc import Iterable
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.charts.cells import used
from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")


def chart_csv(chart: Chart) -> str:
    """A header, then a row for each shown cell: one column for each axis, and the value last."""
    columns: list[Iterable[str]] = [
        _keys(chart.grid.axes[channel])[positions].tolist()
        for channel, positions in chart.grid.positions(chart.cells).items()
    ]
    values, codes = _coded(chart)
    rows = map(",".join, zip(*columns, values[codes].tolist(), strict=True))
    return "\n".join([_header(chart), *rows, ""])


def packed(chart: Chart) -> dict[str, Any]:
    """The same table for the page, small once compressed. It names only what has a shown cell."""
    values, codes = _coded(chart)
    fields = {}
    for channel, axis in chart.grid.axes.items():
        in_use = np.isin(np.arange(len(axis)), used(chart, channel))
        fields[channel] = np.where(in_use, _keys(axis), "")
    steps = np.diff(chart.cells, prepend=0)
    return {
        "header": _header(chart),
        "fields": fields,
        "steps": steps,
        "values": values,
        "codes": codes,
    }


def _header(chart: Chart) -> str:
    name = chart.spec.statistic.csv_name
    if chart.spec.task.summarise:
        name = "value"
    elif chart.spec.groups is not None:
        name = f"{name}_fraction"
    elif chart.spec.per:
        name = f"{name}_per_{chart.spec.per}"
    names: list[str] = []
    for wanted in [*(axis.column for axis in chart.grid.axes.values()), name]:
        spellings = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
        names.append(next(spelling for spelling in spellings if spelling not in names))
    return ",".join(map(_field, names))


def _keys(axis: Axis) -> NDArray[Any]:
    return np.array(axis.keys() if axis.scale else [*map(_field, axis.keys())], object)


def _coded(chart: Chart) -> tuple[NDArray[Any], Ints]:
    """The distinct values as text, and which of them each cell has."""
    if chart.digits is not None:
        return np.array(chart.digits, object), np.arange(len(chart.digits))
    distinct, which = np.unique(chart.values, return_inverse=True)
    texts = [repr(value + 0.0).removesuffix(".0") for value in distinct.tolist()]
    return np.array(texts, object), which


def _field(text: str) -> str:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"{}"'.format(text.replace('"', '""')) if re.search(r'[",;\t\r\n]', text) else text
