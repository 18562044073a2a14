"""Rows that this process has read, kept for later runs until their files or frames change.

They are kept for exactly the columns and settings that they were read with, since which rows count
as a footer, or how dates are read, can depend on those. Whatever could change unseen is not kept:
a server's table, a database with a journal, a file written a moment ago, and a lazy frame.
"""

import hashlib
import os
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from tasks.errors import DataError
from tasks.reading import Column, Rows, Source, open_rows
from tasks.reading.database import Connection, new_name
from tasks.reading.formats.frames import wanted_table
from tasks.reading.formats.listing import Listing, version
from tasks.reading.join import second_source
from tasks.reading.part import ReadRequest
from tasks.reading.rows import Parameters

MOST_BYTES, MOST_ENTRIES = 128 * 2**20, 64
SETTLED_SECONDS = 2.0  # some file systems give two writes within this the same time
_JOURNALS = ("-wal", "-journal", ".wal")

Versions = dict[Path, tuple[int, ...]] | bytes  # of files, or the digest of a frame


class _Kept:
    """A copy in a connection of its own, so that no unpacked file has to stay on disk."""

    def __init__(
        self, rows: Rows, columns: Sequence[Column], versions: Versions, size: int
    ) -> None:
        self.versions, self.size, self._columns = versions, size, list(columns)
        self._connection, self._table = Connection(), new_name()
        rows.query(f"CREATE TABLE {self._table} AS FROM rows")

    def arrange(self, columns: Sequence[Column]) -> None:
        """Its own columns, in the order that a run has them."""
        names = [f"c{self._columns.index(column)} AS c{at}" for at, column in enumerate(columns)]
        select = f"SELECT {', '.join(names) or '*'} FROM {self._table}"
        self._connection.run(f"CREATE OR REPLACE TEMP VIEW rows AS {select}")

    def query(self, sql: str, parameters: Parameters = None) -> dict[str, NDArray[Any]]:
        return self._connection.arrays(sql, parameters)

    def close(self) -> None:
        with closing(self._connection):
            self._connection.run(f"DROP TABLE {self._table}")


# The least recently used first. None marks rows that were wanted once, and not kept.
_idle: dict[str, _Kept | None] = {}
_lock = threading.Lock()
_keeping = True


@contextmanager
def keeping_nothing() -> Iterator[None]:
    """For a process that ends after this run."""
    global _keeping
    _keeping = False
    try:
        yield
    finally:
        _keeping = True


@contextmanager
def open_kept(
    source: Source, columns: Sequence[Column], timezone: str | None, *, reuse: bool
) -> Iterator[Rows]:
    """As `open_rows`. A frame, or rows that could stream, are kept only when wanted again."""
    request = ReadRequest(tuple(columns), source.options, timezone)
    is_files = isinstance(source.data, str | os.PathLike)

    def present() -> Versions | None:
        if source.only or source.options.postgres:
            return None
        return _versions(source) if is_files else _digest(source.data, request)

    identity = source.data if is_files else id(source.data)
    wanted = sorted(map(repr, columns))
    key = repr((os.getpid(), identity, source.only, source.options, wanted, timezone))
    with _lock:
        # Taken out while in use, since a connection serves one thread.
        again, kept = key in _idle, _idle.pop(key, None)
    # Before reading, so that no change is missed.
    versions = present() if _keeping and (again or (reuse and is_files)) else None
    if kept and kept.versions != versions:
        kept.close()
        kept = None
    if kept:
        kept.arrange(columns)
        yield kept
    else:
        with open_rows(source, columns, timezone=timezone, reuse=reuse or bool(versions)) as rows:
            yield rows
            with suppress(DataError):  # the run has its answers, with or without a copy
                size = _size(rows, columns) if versions else 0
                if versions and size <= MOST_BYTES and present() == versions:
                    kept = _Kept(rows, columns, versions, size)
        if versions and not kept:
            return  # so that the next run may stream them
    _put_back(key, kept)


def _put_back(key: str, kept: _Kept | None) -> None:
    with _lock:
        dropped = [_idle.pop(key, None)]  # another run may have read the same meanwhile
        _idle[key] = kept
        while len(_idle) > MOST_ENTRIES or sum(e.size for e in _idle.values() if e) > MOST_BYTES:
            dropped.append(_idle.pop(next(iter(_idle))))
    for each in filter(None, dropped):
        each.close()


def _size(rows: Rows, columns: Sequence[Column]) -> int:
    """DuckDB holds a number or a time in 8 bytes, and a text in 16 plus all of a long one."""
    sizes = [
        f"16 + if(strlen(c{at}) > 12, strlen(c{at}), 0)" if column.kind == "label" else "8"
        for at, column in enumerate(columns)
    ]
    total = f"coalesce(sum({' + '.join(sizes) or 1}), 0)::BIGINT"
    return int(rows.query(f"SELECT {total} AS size FROM rows")["size"][0])


def _versions(source: Source) -> Versions | None:
    """Of every file that the rows depend on; none if they could change unseen."""
    try:
        sources = [source, second_source(source)] if source.options.join else [source]
        if any(each.options.postgres for each in sources):
            return None
        files = [path.absolute() for each in sources for path in Listing(each.data).paths]
        if any(Path(f"{path}{suffix}").exists() for path in files for suffix in _JOURNALS):
            return None
        folders = {path.parent for path in files if path.suffix.lower() == ".sas7bdat"}
        files += [catalog for each in folders for catalog in each.glob("*.[sS][aA][sS]7*")]
        versions = {}
        for path in files:
            with path.open("rb") as file:  # which makes a network file system ask its server
                versions[path], status = version(path), os.fstat(file.fileno())
            if max(status.st_mtime, status.st_ctime) > time.time() - SETTLED_SECONDS:
                return None
    except (DataError, OSError):
        return None  # reading says what is wrong
    return versions


def _digest(frame: Any, request: ReadRequest) -> bytes | None:
    """Of all that would be read, since a frame can be changed in place."""
    import pyarrow

    if hasattr(type(frame), "collect"):
        return None  # a lazy frame would be computed twice
    with suppress(DataError, pyarrow.ArrowException):
        if (table := wanted_table(frame, request)).nbytes <= MOST_BYTES:
            sink = pyarrow.BufferOutputStream()
            with pyarrow.ipc.new_stream(sink, table.schema) as stream:
                stream.write_table(table)
            return hashlib.sha256(sink.getvalue()).digest()
    return None
