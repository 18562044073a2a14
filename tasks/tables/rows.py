"""Opening a source as the table `rows`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.tables.source import Column, Source


class Rows:
    def __init__(self, connection: Any) -> None:
        self._connection = connection

    def query(self, sql: str, parameters: Mapping[str, Any] | None = None) -> dict[str, Any]:
        import duckdb

        try:
            return dict(self._connection.execute(sql, parameters).fetchnumpy())
        except duckdb.Error as error:
            raise DataError(str(error)) from None


def _text(value: object) -> str:
    return "'" + str(value).replace("'", "''") + "'"


def _name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


@contextmanager
def open_rows(
    source: Source, columns: Sequence[Column], *, timezone: str | None = None, reuse: bool = False
) -> Iterator[Rows]:
    import duckdb

    types = {"number": "DOUBLE", "label": "VARCHAR", "time": "TIMESTAMP"}
    with duckdb.connect(config={"autoinstall_known_extensions": False}) as connection:
        if isinstance(source.data, str | Path):
            scan = _text(source.data)
        else:
            scan = "frame"
            connection.register(scan, source.data)
        values = []
        for index, column in enumerate(columns):
            value = f"{_name(column.name)}::{types[column.kind]}"
            for missing in ("nan",) * (column.kind == "number") + column.missing:
                value = f"nullif({value}, {_text(missing)})"
            values.append(f"{value} AS c{index}")
        only = source.only
        where = f"{_name(only[0])}::VARCHAR = {_text(only[1])}" if only else "true"
        try:
            connection.execute(
                f"CREATE {'TABLE' if reuse else 'VIEW'} rows AS "
                f"SELECT {', '.join(values) or 1} FROM {scan} WHERE {where}"
            )
        except duckdb.Error as error:
            raise DataError(str(error)) from None
        yield Rows(connection)


def check_source(source: Source, columns: Sequence[Column]) -> None:
    with open_rows(source, columns):
        pass


def split(source: Source, column: str) -> dict[str, Source]:
    with open_rows(source, [Column(column, "label")]) as rows:
        names = rows.query("SELECT DISTINCT c0 FROM rows ORDER BY 1")["c0"]
    return {name: replace(source, only=(column, name)) for name in names}
