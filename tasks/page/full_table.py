"""A chart's shown cells with all that the page says of them, under the page's own titles.

    Age             Age, from   Age, to   Share ill   Rows   95% interval, from   …, to   As of
    50 to under 60  50          60        0.25        40     0.142                0.402

A column holds each of its texts once, and an index for each row. So the table of a million cells
stays small on a page, whose table.js shows it and writes the same CSV as `full_csv`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.charts.cells import along, drawn, gaps_before
from tasks.charts.text import capitalised, distinct, is_fraction, rows_title, value_title
from tasks.grid.axis import Axis
from tasks.page.csv_table import coded, csv_field
from tasks.publish.chart import Chart

Role = Literal["name", "edge", "value", "low", "high", "other", "date"]


@dataclass(frozen=True)
class TableColumn:
    title: str
    role: Role
    entries: NDArray[Any]  # by position if it has a channel, and else by cell
    channel: str | None = None
    is_fraction: bool = False


def table_columns(chart: Chart) -> list[TableColumn]:
    columns = [each for channel in chart.grid.axes for each in _of_axis(chart, channel)]
    columns += value_columns(chart, value_title(chart), "95% interval")
    columns += [TableColumn(name, "other", each) for name, each in chart.extras.items()]
    if chart.spec.cumulative and (gaps := gaps_before(chart)).any():
        columns.append(TableColumn("Periods left out", "other", gaps.astype(float)))
    if chart.counts is not None:
        columns.append(TableColumn(rows_title(chart), "other", chart.counts))
    if chart.dates is not None and not np.isnan(chart.dates).all():
        columns.append(TableColumn("As of", "date", chart.dates))
    titles = distinct([column.title for column in columns])
    return [replace(column, title=title) for column, title in zip(columns, titles, strict=True)]


def value_columns(chart: Chart, title: str, interval: str) -> list[TableColumn]:
    fraction = is_fraction(chart)
    columns = [TableColumn(title, "value", chart.values, None, fraction)]
    if chart.low is not None and chart.high is not None:
        columns.append(TableColumn(f"{interval}, from", "low", chart.low, None, fraction))
        columns.append(TableColumn(f"{interval}, to", "high", chart.high, None, fraction))
    return columns


def full_table(chart: Chart) -> dict[str, NDArray[Any]]:
    def by_cell(column: TableColumn) -> NDArray[Any]:
        if column.channel:
            return np.asarray(column.entries[along(chart, column.channel)])
        return _days(column.entries) if column.role == "date" else column.entries

    return {column.title: by_cell(column) for column in table_columns(chart)}


def full_csv(chart: Chart) -> str:
    columns = table_columns(chart)
    fields = []
    for column in columns:
        texts, codes = _texts(chart, column)
        which = along(chart, column.channel) if column.channel else codes
        fields.append(np.array(_fields(column, texts), object)[which].tolist())
    return "\n".join([_header(columns), *map(",".join, zip(*fields, strict=True)), ""])


def packed(chart: Chart) -> dict[str, Any]:
    """For the page, as `PackedTable` in page.d.ts."""
    columns, parts = table_columns(chart), []
    for column in columns:
        part: dict[str, Any] = {"title": column.title, "role": column.role}
        part |= {"fraction": column.is_fraction, "fields": None}
        if _is_of_floats(chart, column):  # as JSON at once, with no string for each
            numbers, which = _numbers(column.entries)
            quoted = msgspec.Raw('["{}"]'.format(numbers.replace(",", '","')))
            parts.append(part | {"codes": _as_json(which), "texts": quoted})
            continue
        texts, codes = _texts(chart, column)
        fields = _fields(column, texts)
        where = {"channel": column.channel} if codes is None else {"codes": _as_json(codes)}
        parts.append(part | where | {"texts": texts, "fields": None if fields == texts else fields})
    return {
        "header": _header(columns),
        "lengths": {channel: len(axis) for channel, axis in chart.grid.axes.items()},
        "steps": _as_json(np.diff(chart.cells, prepend=0)),
        "columns": parts,
    }


def _as_json(numbers: Ints) -> msgspec.Raw:
    """In pieces, since a list of them all would take five times the array's memory."""
    pieces = np.array_split(numbers, len(numbers) // 2**16 + 1)
    texts = (msgspec.json.encode(piece.tolist())[1:-1] for piece in pieces)
    return msgspec.Raw(b"[%b]" % b",".join(texts))


def _of_axis(chart: Chart, channel: str) -> Iterable[TableColumn]:
    axis = chart.grid.axes[channel]
    title, names = capitalised(axis.title), np.array(axis.names, object)
    if axis.is_ranked:  # a label that was found in the data is named only with a shown cell
        names = np.where(np.isin(np.arange(len(axis)), drawn(chart, channel, len(axis))), names, "")
    yield TableColumn(title, "name", names, channel)
    if axis.scale:
        edges = _edges(axis)
        yield TableColumn(f"{title}, from", "edge", edges[:-1], channel)
        yield TableColumn(f"{title}, to", "edge", edges[1:], channel)


def _edges(axis: Axis) -> NDArray[Any]:
    assert axis.scale
    edges = axis.scale.edges.copy()
    for at in axis.open_ends if axis.scale.type == "date" else ():
        edges[-1 if at else 0] = np.datetime64("NaT")
    return edges


def _days(days: Floats) -> NDArray[np.datetime64]:
    return days.astype("m8[D]").astype("M8[D]")


def _texts(chart: Chart, column: TableColumn) -> tuple[list[str], Ints | None]:
    """Its distinct texts, and which of them each cell has unless its position tells."""
    entries, codes = column.entries, None
    if column.role == "name":
        return entries.tolist(), None
    if column.role == "date":
        days, codes = np.unique_inverse(np.nan_to_num(entries, nan=np.inf))
        texts = _days(np.where(np.isinf(days), np.nan, days)).astype(str).tolist()
    elif column.role == "edge" and entries.dtype.kind == "M":
        texts = entries.astype(str).tolist()
    elif column.role == "edge":
        texts = [f"{edge:.15g}" for edge in entries.tolist()]
    elif _is_of_floats(chart, column):
        numbers, codes = _numbers(entries)
        return numbers.split(","), codes
    else:
        return list(chart.digits or ()), np.arange(len(entries))
    return ["" if text in ("NaT", "inf", "-inf") else text for text in texts], codes


def _is_of_floats(chart: Chart, column: TableColumn) -> bool:
    is_exact = column.role == "value" and chart.digits is not None
    return column.role not in ("name", "date", "edge") and not is_exact


def _numbers(entries: Floats) -> tuple[str, Ints]:
    """The distinct ones between commas, and which of them each cell has."""
    distinct, codes = coded(entries)  # as JSON, which is ten times as quick as `repr`
    numbers = msgspec.json.encode(distinct)[1:-1].decode() + ","
    return numbers.replace(".0,", ",").replace("null", "")[:-1], codes


def _fields(column: TableColumn, texts: list[str]) -> list[str]:
    return list(map(csv_field, texts)) if column.role == "name" else texts


def _header(columns: list[TableColumn]) -> str:
    return ",".join(csv_field(column.title) for column in columns)
