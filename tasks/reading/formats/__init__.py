"""The reader for each of a source's files, for its data frame, or for its server."""

import re
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats import (
    arrow_ipc,
    delimited,
    frames,
    json_records,
    parquet,
    postgres,
    statistical,
    zip_archive,
)
from tasks.reading.formats.compression import is_compressed
from tasks.reading.formats.listing import SQLITE_MAGIC, Listing
from tasks.reading.formats.text_file import read_errors
from tasks.reading.part import MissingColumn, Part, ReadRequest
from tasks.reading.source import setting

_NOT_READ = re.compile(r"\.(tar|tgz|7z|rar|zst|orc|avro|rds|pkl|h5|shp|dbf)")
_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")


def open_parts(
    connection: Connection, data: object, listing: Listing, request: ReadRequest
) -> list[Part]:
    if request.options.postgres:
        return [postgres.open_postgres(connection, request)]
    if not listing.paths:
        return [frames.open_frame(connection, data, request)]
    parts = []
    for path in listing.paths:
        with read_errors(str(path)):
            is_archive = _is_archive(path)
            parts += (
                _open_members(connection, path, request)
                if is_archive
                else [_open_file(connection, path, request)]
            )
    return parts


def _start(path: Path) -> bytes:
    if path.exists() and not path.is_file():
        raise DataError(f"{path} is a pipe or a device. Save its rows to a file.")
    with path.open("rb") as file:
        return file.read(16)


def _is_archive(path: Path) -> bool:
    return _start(path).startswith(_ZIP_MAGIC) and not zip_archive.is_workbook(path)


def _open_members(connection: Connection, path: Path, request: ReadRequest) -> list[Part]:
    members = zip_archive.unpack(connection, path, request.options.member)
    if inner := next(filter(_is_archive, members), None):
        raise DataError(f"{inner} is an archive inside an archive. Unpack the outer one.")
    try:
        return [_open_file(connection, member, request) for member in members]
    except MissingColumn as error:
        if len(members) == 1:
            raise
        names = ", ".join(repr(member.name) for member in members[:20])
        raise MissingColumn(
            f"{error} To read only some of {names}, use {setting('member', 'PATTERN')}."
        ) from None


def _open_file(connection: Connection, path: Path, request: ReadRequest) -> Part:
    start = _start(path)
    suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
    if not start:
        raise DataError(f"{path} is empty. Export it again; a file with no rows needs a header.")
    if other := next(filter(_NOT_READ.fullmatch, suffixes[-1 - (".gz" in suffixes) :]), None):
        raise DataError(f"cannot read {other} files: {path}. Save its rows as CSV or Parquet.")
    if start.startswith(b"PAR1\x15") or suffixes[-1:] == [".parquet"]:
        return parquet.open_parquet(connection, path, request)
    if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from tasks.reading.formats.workbook import open_workbook  # slow to import, as is sqlite3

        return open_workbook(connection, path, request, is_archive=start.startswith(b"PK"))
    if start == SQLITE_MAGIC:
        from tasks.reading.formats.databases import open_sqlite

        return open_sqlite(path, request)
    if start[8:12] == b"DUCK" and b"\0" in start:
        from tasks.reading.formats.databases import open_duckdb

        return open_duckdb(connection, path, request)
    if is_compressed(path) and suffixes[0] in (*statistical.READERS, *arrow_ipc.SUFFIXES):
        raise DataError(f"cannot read {path} while it is compressed. Unpack it, or zip it.")
    if path.suffix.lower() in statistical.READERS:
        return statistical.open_statistical(connection, path, request)
    if start.startswith(arrow_ipc.MAGIC) or path.suffix.lower() in arrow_ipc.SUFFIXES:
        return arrow_ipc.open_arrow(connection, path, request)
    if {".jsonl", ".ndjson", ".json", ".geojson"}.intersection(suffixes):
        return json_records.open_json(path, request)
    return delimited.open_delimited(connection, path, request)
