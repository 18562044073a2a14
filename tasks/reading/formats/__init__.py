"""Finding a source's files, and the reader for each."""

import glob
import os
import re
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats import databases, delimited, frames, json_lines, parquet, workbook
from tasks.reading.formats.text_file import read_errors
from tasks.reading.part import Part, ReadRequest

# Any other file in a folder is read or refused, so that no data is passed over unnoticed.
_NOT_DATA = re.compile(
    r"[.~].*|(readme|licen[sc]e)(\.\w+)?|_success|_(common_)?metadata|thumbs\.db|desktop\.ini"
    r"|__macosx|.*\.(md|pdf|docx?|html?|png|jpe?g|svg|toml|ya?ml|py|r|ipynb|crc|wal)|.*-(wal|shm)",
    re.IGNORECASE,
)
_NOT_READ = re.compile(r"\.(tar|tgz|7z|rar|zst|arrow|feather|orc|avro|rds|sav|dta|pkl|h5|shp|dbf)")


def open_parts(connection: Connection, data: object, request: ReadRequest) -> list[Part]:
    if not isinstance(data, str | os.PathLike):
        return [frames.open_frame(connection, data, request)]
    with read_errors(str(data)):
        files = _files(Path(data).expanduser())
    return [_open_file(connection, path, request) for path in files]


def _files(given: Path) -> list[Path]:
    if given.is_file():
        return [given]
    if given.is_dir():
        found = _inside(given)
    else:
        # Brackets in the name of a folder that exists are no pattern.
        root = next(parent for parent in (*given.parents, Path()) if parent.is_dir())
        matches = glob.glob(str(given.relative_to(root)), root_dir=root, recursive=True)  # noqa: PTH207
        found = _data_among([root / match for match in matches])
    if not found:
        raise DataError(f"found no data file at {given}. Check the path.")
    return sorted({path.resolve(): path for path in found}.values())


def _inside(folder: Path) -> list[Path]:
    return _data_among(list(folder.iterdir()))


def _data_among(paths: list[Path]) -> list[Path]:
    wanted = [path for path in paths if not _NOT_DATA.fullmatch(path.name)]
    return [file for path in wanted for file in (_inside(path) if path.is_dir() else [path])]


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
            return workbook.open_workbook(path, request)
        if start == b"SQLite format 3\0":
            return databases.open_sqlite(path, request)
        if start[8:12] == b"DUCK" and b"\0" in start:
            return databases.open_duckdb(connection, path, request)
        if {".jsonl", ".ndjson", ".json"}.intersection(suffixes):
            return json_lines.open_json_lines(path, request)
        return delimited.open_delimited(path, request)
