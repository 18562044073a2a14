"""Parquet files, with the columns that folders such as `year=2020` give them."""

from pathlib import Path
from urllib.parse import unquote

from tasks.errors import DataError
from tasks.reading.database import Connection, QueryError, quote_name, quote_text
from tasks.reading.formats.parquet_pages import verify_pages
from tasks.reading.formats.text_file import path_sql
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn, name_key

_ARGUMENTS = "hive_partitioning = false"


def open_parquet(connection: Connection, path: Path, request: ReadRequest) -> Part:
    target = path_sql(path)
    try:
        schema = connection.run(f"DESCRIBE FROM read_parquet({target}, {_ARGUMENTS})")
    except QueryError as error:
        raise DataError(f"cannot read {path} as Parquet: {error}. Export it again.") from None
    header = [name for name, *_ in schema]
    fields = [StoredColumn(quote_name(name), stored) for name, stored, *_ in schema]
    if any(f"{name}_1".lower() in map(str.lower, header) for name in request.names):
        header = _arrow_schema(path)[0]  # DuckDB renames the second of two like names

    for folder in reversed(path.parent.parts):
        name, equals, value = map(unquote, folder.partition("="))
        if equals and name_key(name) not in map(name_key, header):
            header.append(name)
            fields.append(StoredColumn(quote_text(value.replace("__HIVE_DEFAULT_PARTITION__", ""))))

    positions = request.positions(header, str(path))
    verify_pages(connection, path, {header[index] for index in positions})
    wanted = []
    for index in positions:
        field = fields[index]
        if field.is_zoned and not request.timezone:
            field = StoredColumn(field.sql, field.type, _arrow_schema(path)[1][index])
        wanted.append(field)
    return Part(str(path), FileScan(target, tuple(wanted), "read_parquet", _ARGUMENTS))


def _arrow_schema(path: Path) -> tuple[list[str], list[str | None]]:
    """The columns' names as written, and their time zones, which DuckDB does not read."""
    import pyarrow.parquet

    with path.open("rb") as file:
        schema = pyarrow.parquet.read_schema(file)
    return list(schema.names), [getattr(stored, "tz", None) for stored in schema.types]
