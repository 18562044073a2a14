"""A table or view in PostgreSQL. Its wanted columns are copied in one read-only transaction."""

import re
from typing import Any

from tasks.errors import DataError
from tasks.reading.database import Connection, new_name, quote_name
from tasks.reading.formats.choice import choose
from tasks.reading.formats.logical_types import logical_column
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn
from tasks.reading.source import Column, setting

SERVER = "the PostgreSQL database"

# The columns that the role may read. A table on the search path goes without its schema.
_COLUMNS = """
SELECT CASE WHEN pg_table_is_visible(c.oid) THEN '' ELSE n.nspname || '.' END || c.relname AS key,
    n.nspname::text AS schema, c.relname::text AS relation, a.attname::text AS name,
    coalesce(base.typname, t.typname)::text AS type
FROM pg_class c
    JOIN pg_namespace n ON n.oid = c.relnamespace
    JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
    JOIN pg_type t ON t.oid = a.atttypid
    LEFT JOIN pg_type base ON base.oid = t.typbasetype
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'
    AND has_schema_privilege(n.oid, 'USAGE') AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 1, a.attnum
"""
_AS_STORED = ("bool", "int2", "int4", "int8", "float4", "float8", "time", "interval")
_MAY_BE_INFINITE = ("date", "timestamp", "timestamptz")


def open_postgres(connection: Connection, request: ReadRequest) -> Part:
    from adbc_driver_postgresql import dbapi

    address = str(request.options.postgres)
    try:
        with dbapi.connect(address) as server, server.cursor() as cursor:
            cursor.execute("SET TRANSACTION READ ONLY")
            name, select = _select(cursor, request)
            cursor.execute(select)
            table = _copy(connection, cursor.fetch_record_batch())
    except (dbapi.Error, OSError, ValueError) as error:
        raise DataError(
            f"cannot read {SERVER}: {_without_secrets(str(error), address)}. Check the server, and "
            f"{setting('postgres', 'postgresql://USER@HOST/DATABASE')}."
        ) from None
    described = zip(connection.run(f"DESCRIBE {table}"), request.columns, strict=False)
    fields = (logical_column(StoredColumn(*row[:2]), column, name) for row, column in described)
    return Part(name, FileScan(table, tuple(fields)))


def _select(cursor: Any, request: ReadRequest) -> tuple[str, str]:
    """The table's name for messages, and its query. Every name in that is from the catalog."""
    cursor.execute(_COLUMNS)
    tables: dict[str, list[dict[str, str]]] = {}
    for row in cursor.fetch_arrow_table().to_pylist():
        tables.setdefault(row["key"], []).append(row)
    if not request.options.table or not tables:
        raise DataError(
            f"name a table or view of {SERVER} with {setting('table', 'NAME')}. This role may "
            f"read: {', '.join(tables) or 'none'}."
        )
    in_full = {f"{rows[0]['schema']}.{rows[0]['relation']}": key for key, rows in tables.items()}
    chosen = in_full.get(request.options.table) or choose(SERVER, "table", request, [*tables], bool)
    name, rows = f"{SERVER}, table {chosen!r}", tables[chosen]
    places = request.positions([row["name"] for row in rows], name)
    values = (
        f"{_value(quote_name(rows[place]['name']), rows[place]['type'], column)} AS f{index}"
        for index, (place, column) in enumerate(zip(places, request.columns, strict=True))
    )
    target = f"{quote_name(rows[0]['schema'])}.{quote_name(rows[0]['relation'])}"
    return name, f"SELECT {', '.join(values) or 'true AS present'} FROM {target}"


def _value(name: str, stored: str, column: Column) -> str:
    """A column in a type that Arrow has. Any other, such as an enum or a UUID, is its text."""
    if stored in _AS_STORED:
        return f"{name}::{stored}"
    if stored in _MAY_BE_INFINITE:
        return f"CASE WHEN isfinite({name}) THEN {name} END"
    if stored in ("numeric", "money"):
        is_number = column.kind == "number"
        return f"{name}::numeric::float8" if is_number else f"trim_scale({name}::numeric)::text"
    return f"{name}::text"


def _copy(connection: Connection, batches: Any) -> str:
    table = new_name()
    connection.register("batch", batches.schema.empty_table())
    connection.run(f"CREATE TEMP TABLE {table} AS FROM batch")
    for batch in batches:
        connection.register("batch", batch)
        connection.run(f"INSERT INTO {table} FROM batch")
    return table


def _without_secrets(message: str, address: str) -> str:
    """libpq quotes the address, or a piece of it, if it cannot parse it."""
    if re.search(r"password|://[^/]*:.*@", address):
        message = re.sub(r'"[^"]*"', '"..."', message.replace(address, "..."))
    return " ".join(message.rpartition("[libpq]")[2].split()).rstrip(".")
