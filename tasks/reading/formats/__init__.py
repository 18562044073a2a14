"""The reader for each of a source's files, or for its data frame."""

import re
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats import databases, delimited, frames, json_lines, parquet, workbook
from tasks.reading.formats.listing import SQLITE_MAGIC, Listing
from tasks.reading.formats.text_file import read_errors
from tasks.reading.part import Part, ReadRequest

_NOT_READ = re.compile(r"\.(tar|tgz|7z|rar|zst|arrow|feather|orc|avro|rds|sav|dta|pkl|h5|shp|dbf)")


def open_parts(
    connection: Connection, data: object, listing: Listing, request: ReadRequest
) -> list[Part]:
    if not listing.paths:
        return [frames.open_frame(connection, data, request)]
    return [_open_file(connection, path, request) for path in listing.paths]


def _open_file(connection: Connection, path: Path, request: ReadRequest) -> Part:
    with read_errors(str(path)):
        if path.exists() and not path.is_file():
            raise DataError(f"{path} is a pipe or a device. Save its rows to a file.")
        with path.open("rb") as file:
            start = file.read(16)
        suffixes = [suffix.lower() for suffix in path.suffixes[-2:]]
        if not start:
            raise DataError(
                f"{path} is empty. Export it again; a file with no rows needs a header."
            )
        if other := next(filter(_NOT_READ.fullmatch, suffixes[-1 - (".gz" in suffixes) :]), None):
            raise DataError(f"cannot read {other} files: {path}. Save its rows as CSV or Parquet.")
        if start.startswith(b"PAR1\x15") or suffixes[-1:] == [".parquet"]:
            return parquet.open_parquet(connection, path, request)
        if start.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            return workbook.open_workbook(path, request, is_archive=start.startswith(b"PK"))
        if start == SQLITE_MAGIC:
            return databases.open_sqlite(path, request)
        if start[8:12] == b"DUCK" and b"\0" in start:
            return databases.open_duckdb(connection, path, request)
        if {".jsonl", ".ndjson", ".json"}.intersection(suffixes):
            return json_lines.open_json_lines(path, request)
        return delimited.open_delimited(path, request)
