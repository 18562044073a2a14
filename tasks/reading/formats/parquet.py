"""Parquet files, with the columns that folders such as `year=2020` give them."""

import base64
from functools import cache, partial
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from tasks.errors import DataError
from tasks.reading.database import Connection, QueryError, quote_name, quote_text
from tasks.reading.formats.logical_types import logical_column, needs_arrow_type
from tasks.reading.formats.parquet_pages import verify_pages
from tasks.reading.formats.structs import struct_fields
from tasks.reading.formats.text_file import path_sql
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn, name_key

_ARGUMENTS = "hive_partitioning = false"


def open_parquet(connection: Connection, path: Path, request: ReadRequest) -> Part:
    target = path_sql(path)
    table = f"read_parquet({target}, {_ARGUMENTS})"
    try:
        schema = connection.run(f"DESCRIBE FROM {table}")
    except QueryError as error:
        raise DataError(f"cannot read {path} as Parquet: {error}. Export it again.") from None
    header = [name for name, *_ in schema]
    fields = [StoredColumn(quote_name(name), stored) for name, stored, *_ in schema]
    if any(f"{name}_1".lower() in map(str.lower, header) for name in request.names):
        header = _names_as_written(path)  # DuckDB renames the second of two like names
    for name, field in list(
        struct_fields(connection, table, zip(header, fields, strict=True), request)
    ):
        header.append(name)
        fields.append(field)

    for folder in reversed(path.parent.parts):
        name, equals, value = map(unquote, folder.partition("="))
        if equals and name_key(name) not in map(name_key, header):
            header.append(name)
            fields.append(StoredColumn(quote_text(value.replace("__HIVE_DEFAULT_PARTITION__", ""))))

    positions = request.positions(header, str(path))
    verify_pages(connection, path, {header[index] for index in positions})
    arrow_fields = cache(partial(_arrow_fields, connection, path))
    wanted = []
    for index, column in zip(positions, request.columns, strict=True):
        stored = fields[index]
        arrow_field = (
            arrow_fields().get(header[index]) if needs_arrow_type(stored, column) else None
        )
        wanted.append(logical_column(stored, column, str(path), arrow_field))
    return Part(str(path), FileScan(target, tuple(wanted), "read_parquet", _ARGUMENTS))


def _names_as_written(path: Path) -> list[str]:
    import pyarrow.parquet

    with path.open("rb") as file:
        return list(pyarrow.parquet.read_schema(file).names)


def _arrow_fields(connection: Connection, path: Path) -> dict[str, Any]:
    """The schema that pandas, Polars and Arrow keep in the footer, and DuckDB does not read."""
    kept = connection.run(
        f"SELECT value FROM parquet_kv_metadata({path_sql(path)}) WHERE key = 'ARROW:schema'"
    )
    if not kept:
        return {}
    import pyarrow

    try:
        schema = pyarrow.ipc.read_schema(pyarrow.py_buffer(base64.b64decode(kept[0][0])))
    except (pyarrow.ArrowException, OSError, ValueError) as error:
        raise DataError(
            f"cannot read the column types of {path}: {error}. Export it again, without such "
            "columns."
        ) from None
    fields = list(schema)
    for field in fields:  # which grows by each struct's fields
        if pyarrow.types.is_struct(field.type):
            fields += field.flatten()
    return {field.name: field for field in fields}
