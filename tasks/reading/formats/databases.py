"""A table or view in an SQLite or DuckDB file, which is opened read-only."""

import hashlib
import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text
from tasks.reading.database import Connection, QueryError, quote_name, quote_text
from tasks.reading.formats.choice import choose
from tasks.reading.formats.listing import changed, version
from tasks.reading.formats.logical_types import logical_column
from tasks.reading.formats.structs import struct_fields
from tasks.reading.part import FileScan, Part, ReadRequest, Record, StoredColumn


def _read_only(path: Path) -> str:
    """In WAL mode even a reader must make a log if there is none, which a read-only folder forbids.

    With no log the file is whole, so it is read as it stands, and a change meanwhile is an error.
    """
    with path.open("rb") as file:
        is_wal = file.read(19)[18:] == b"\2"
    is_idle = is_wal and not Path(f"{path.resolve()}-wal").exists()
    return f"{path.absolute().as_uri()}?mode=ro{'&immutable=1' * is_idle}"


def _remedy(path: Path) -> str:
    log, index = (Path(f"{path.resolve()}{suffix}") for suffix in ("-wal", "-shm"))
    if not log.exists() or (os.access(log, os.R_OK) and os.access(index, os.R_OK)):
        return "Check the database."
    return (
        f"Its newest rows are in {log.name}, which is read through {index.name}. Let this user "
        "read both, or as the database's owner fold them in with `PRAGMA wal_checkpoint`."
    )


def open_sqlite(path: Path, request: ReadRequest) -> Part:
    def select(sql: str, *parameters: str) -> Iterator[tuple[object, ...]]:
        try:
            with closing(sqlite3.connect(_read_only(path), uri=True)) as file:
                [(journal,)] = file.execute("PRAGMA journal_mode")
                file.execute("BEGIN")
                rows = file.execute(sql, parameters)
                # The transaction now keeps SQLite's own writers out of the file, unless it has a
                # write-ahead log. It cannot keep out a program that copies over the file.
                before = version(path)
                yield from rows
                if journal != "wal" and version(path) != before:
                    raise changed(path)
        except sqlite3.Error as error:
            raise DataError(f"cannot read {path}: {error}. {_remedy(path)}") from None

    def header_of(table: str) -> list[str]:
        columns = select("SELECT name FROM pragma_table_xinfo(?)", table)
        return [str(name) for (name,) in columns]

    listing = "FROM sqlite_master WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'"
    names = [str(name) for (name,) in select(f"SELECT name {listing}")]
    table = choose(path, "table", request, names, lambda t: request.is_met_by(header_of(t)))
    name, header = f"{path}, table {table!r}", header_of(table)
    wanted = ", ".join(quote_name(header[i]) for i in request.positions(header, name)) or "1"

    def records() -> Iterator[Record]:
        for number, row in enumerate(select(f"SELECT {wanted} FROM {quote_name(table)}"), 1):
            yield number, [cell_text(value) for value in row]

    return Part(name, records=records)


def open_duckdb(connection: Connection, path: Path, request: ReadRequest) -> Part:
    file = str(path.resolve())
    # Sites that share a file must attach it under one name, but a replaced file under a new one.
    alias = "file_" + hashlib.sha256(repr((file, version(path))).encode()).hexdigest()[:16]
    try:
        connection.run(
            f"ATTACH IF NOT EXISTS {quote_text(file)} AS {alias} (READ_ONLY, TYPE duckdb)"
        )
        listed = connection.run(
            "SELECT schema_name, table_name, list(column_name ORDER BY column_index), "
            "list(data_type ORDER BY column_index) FROM duckdb_columns() "
            f"WHERE database_name = '{alias}' AND NOT internal GROUP BY ALL ORDER BY ALL"
        )
    except QueryError as error:
        raise DataError(f"cannot read {path}: {error}. Close any program that writes it.") from None
    tables = {row[1] if row[0] == "main" else f"{row[0]}.{row[1]}": row for row in listed}

    def target(table: str) -> str:
        return ".".join([alias, *map(quote_name, tables[table][:2])])

    def columns(table: str) -> dict[str, StoredColumn]:
        described = zip(*tables[table][2:], strict=True)
        own = {name: StoredColumn(quote_name(name), stored) for name, stored in described}
        return dict(struct_fields(connection, target(table), own.items(), request)) | own

    chosen = choose(
        path, "table", request, list(tables), lambda t: request.is_met_by([*columns(t)])
    )
    name, stored = f"{path}, table {chosen!r}", columns(chosen)
    header = list(stored)
    fields = tuple(
        logical_column(stored[header[i]], column, name)
        for i, column in zip(request.positions(header, name), request.columns, strict=True)
    )
    return Part(name, FileScan(target(chosen), fields))
