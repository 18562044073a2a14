"""Rows that this process has read, kept for later runs until their files change.

They are kept for exactly the columns and settings that they were read with, since which rows count
as a footer, or how dates are read, can depend on those. Whatever could change unseen is not kept:
a server's table, a database with a journal, a file written a moment ago, and a data frame, which
is as quick to read as to compare.
"""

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
from tasks.reading.formats.listing import Listing, version
from tasks.reading.join import second_source
from tasks.reading.rows import Parameters

MOST_BYTES, MOST_ENTRIES = 128 * 2**20, 64
SETTLED_SECONDS = 2.0  # some file systems give two writes within this the same time
_JOURNALS = ("-wal", "-journal", ".wal")

Versions = dict[Path, tuple[int, ...]]


class _Kept:
    """A copy in a connection of its own, so that no unpacked file has to stay on disk."""

    def __init__(self, rows: Rows, versions: Versions, size: int) -> None:
        self.versions, self.size = versions, size
        self._connection, self._table = Connection(), new_name()
        rows.query(f"CREATE TABLE {self._table} AS FROM rows")
        self._connection.run(f"CREATE TEMP VIEW rows AS FROM {self._table}")

    def query(self, sql: str, parameters: Parameters = None) -> dict[str, NDArray[Any]]:
        return self._connection.arrays(sql, parameters)

    def close(self) -> None:
        with closing(self._connection):
            self._connection.run(f"DROP TABLE {self._table}")


# The least recently used first. None marks rows that have streamed past once.
_idle: dict[str, _Kept | None] = {}
_lock = threading.Lock()


@contextmanager
def open_kept(
    source: Source, columns: Sequence[Column], timezone: str | None, *, reuse: bool
) -> Iterator[Rows]:
    """As `open_rows`. Rows that could stream are loaded only when they are wanted again."""
    is_files = isinstance(source.data, str | os.PathLike) and not source.only
    key = repr((os.getpid(), source, columns, timezone)) if is_files else ""
    versions = _versions(source) if is_files else None  # before reading, so no change is missed
    with _lock:
        # Taken out while in use, since a connection serves one thread.
        reuse, kept = reuse or key in _idle, _idle.pop(key, None)
    if kept and kept.versions != versions:
        kept.close()
        kept = None
    if kept:
        yield kept
    else:
        with open_rows(source, columns, timezone=timezone, reuse=reuse) as rows:
            yield rows
            if versions is None:
                return
            with suppress(DataError):  # the run has its answers, with or without room for a copy
                if reuse and (size := _size(rows, columns)) <= MOST_BYTES:
                    kept = _Kept(rows, versions, size)
        if reuse and not kept:
            return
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
