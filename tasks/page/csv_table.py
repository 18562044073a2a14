"""NAME.csv: a chart's shown cells under the data's own column names, for programs to read."""

import re
from collections.abc import Iterable
from itertools import chain, count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.charts.cells import gaps_before
from tasks.grid.axis import Axis
from tasks.publish.chart import Chart

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')


def chart_csv(chart: Chart) -> str:
    """A header, then a row for each shown cell: one column for each axis, and the value last."""
    columns: list[Iterable[str]] = [
        _keys(chart.grid.axes[channel])[positions].tolist()
        for channel, positions in chart.grid.positions(chart.cells).items()
    ]
    columns += map(_numbers, further_columns(chart).values())
    rows = map(",".join, zip(*columns, chart.digits or _numbers(chart.values), strict=True))
    return "\n".join([_header(chart), *rows, ""])


def further_columns(chart: Chart) -> dict[str, Floats]:
    """What an analysis lists before its value."""
    arrays = {"low": chart.low, "high": chart.high} | chart.extras
    names = chart.analysis.csv_columns if chart.analysis else ()
    return {name: np.asarray(arrays[name]) for name in names}


def _header(chart: Chart) -> str:
    name = chart.analysis.csv_value if chart.analysis else chart.spec.value_name
    if chart.spec.cumulative and gaps_before(chart).any():
        name += "_of_shown"
    name += "".join(axis.per_in_a_name for axis in chart.spec.axes.values())
    names: list[str] = []
    for wanted in [
        *(axis.column for axis in chart.grid.axes.values()),
        *further_columns(chart),
        name,
    ]:
        spellings = chain([wanted], (f"{wanted}_{number}" for number in count(2)))
        names.append(next(spelling for spelling in spellings if spelling not in names))
    return ",".join(map(csv_field, names))


def _keys(axis: Axis) -> NDArray[Any]:
    return np.array(axis.keys() if axis.scale else [*map(csv_field, axis.keys())], object)


def coded(values: Floats) -> tuple[list[float], Ints]:
    """The values with few repeats, and which of them each cell has.

    Each value's leading bits are sorted together with its index, which is quicker than an argsort.
    """
    bits, low = (
        (np.asarray(values, np.float64) + 0.0).view(np.int64),
        (1 << len(values).bit_length()) - 1,
    )
    order = np.sort(bits & ~low | np.arange(len(values))) & low
    is_new = np.diff(bits[order], prepend=~bits[order[:1]]) != 0
    which = np.empty_like(order)
    which[order] = np.cumsum(is_new) - 1
    return bits[order[is_new]].view(np.float64).tolist(), which


def _numbers(values: Floats) -> Iterable[str]:
    distinct, which = coded(values)
    texts = [repr(value).removesuffix(".0").replace("nan", "") for value in distinct]
    return list(np.array(texts, object)[which])


def csv_field(text: str) -> str:
    """Quoted where CSV needs it, and behind an apostrophe where a spreadsheet would run it."""
    if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not _NUMBER.fullmatch(text):
        text = "'" + text
    return '"{}"'.format(text.replace('"', '""')) if _NEEDS_QUOTES.search(text) else text
