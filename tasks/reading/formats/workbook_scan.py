"""Copying a plain sheet to DuckDB column by column, without judging each of its rows.

As in a CSV file's scan, only a row's first cells are looked at. If they might be a total's, a
note's or a header's, `Sheet` is asked. A sheet with any row that is not data gets no scan.
"""

from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

from tasks.reading.cell_text import cell_text, for_kind
from tasks.reading.database import Connection, new_name
from tasks.reading.formats.sheet import TAIL_ROWS, Sheet
from tasks.reading.part import FileScan, ReadRequest, StoredColumn
from tasks.reading.source import Kind

_BATCH = 50_000


def row_text(values: Sequence[Any]) -> list[str]:
    return [_text(value) for value in values]


def _text(value: Any) -> str:
    return "#N/A" if type(value).__name__ == "CellError" else cell_text(value)


def copied_scan(
    connection: Connection, rows: Iterator[list[Any]], sheet: Sheet, request: ReadRequest
) -> FileScan | None:
    """`rows` are calamine's, from the first of the sheet."""
    columns = _wanted_columns(islice(rows, sheet.start, None), sheet)
    if not columns:
        return None
    fields = []
    for index, column in enumerate(request.columns):
        stored, columns[index] = _stored(columns[index], column.kind)
        fields.append(StoredColumn(f"f{index}", stored))
    table = new_name()
    connection.run(f"CREATE TEMP TABLE {table} ({', '.join(f'{f.sql} {f.type}' for f in fields)})")
    for start in range(0, len(columns[0]), _BATCH):
        connection.append(table, [values[start : start + _BATCH] for values in columns])
    return FileScan(table, tuple(fields))


def _wanted_columns(rows: Iterator[list[Any]], sheet: Sheet) -> list[list[Any]] | None:
    columns: list[list[Any]] = [[] for _ in sheet.positions]
    last: deque[list[Any]] = deque(maxlen=TAIL_ROWS)
    second = min(1, len(sheet.header) - 1)
    while batch := list(islice(rows, _BATCH)):
        worded = [row for row in batch if type(row[0]) is str]
        marks = set(filter(sheet.may_mark_a_row, {row[0] for row in worded}))
        doubtful = (row for row in worded if row[0] in marks or row[second] == "")
        if not all(sheet.is_data(row_text(row)) for row in doubtful):
            return None
        for values, place in zip(columns, sheet.positions, strict=True):
            values += map(itemgetter(place), batch)
        last.extend(batch[-TAIL_ROWS:])
    may_end_in_sums = last and sheet.always_starts_filled and not _text(last[-1][0]).strip()
    return columns if not may_end_in_sums and sheet.are_plain_rows([*map(row_text, last)]) else None


def _stored(values: list[Any], kind: Kind) -> tuple[str, list[Any]]:
    """A column's SQL type and its values. Only one of mixed types is converted cell by cell."""
    types = {type(value) for value in values if value != ""}
    if kind == "number" and types <= {int, float}:
        return "DOUBLE", [None if value == "" else value for value in values]
    return "VARCHAR", values if types <= {str} else [for_kind(_text(v), kind) for v in values]
