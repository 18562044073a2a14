"""Opening a source as the table `rows`, whole or as one of the sites that it is split into.

Each file is read by the first of these that accepts all of it:

1. a typed scan, in which DuckDB parses the numbers      1.5
2. a scan of text, which SQL casts                       NA, 2020-01-31
3. a scan of text, whose values Python parses            $1,200.50, 31 Jan 2020
4. records, whose rows Python parses too                 a short row, a total, cp1252

A scan rejects a file by raising `IrregularInput`. Any other error ends the read. The first two can
stream the rows through a query; the others load them into a table.
"""

import os
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from tasks.errors import DataError
from tasks.reading.conversion import SQL_TYPES, streaming_selects
from tasks.reading.database import Connection, IrregularInput, QueryError
from tasks.reading.formats import open_parts
from tasks.reading.formats.frames import FRAME, wanted_table
from tasks.reading.formats.listing import Listing
from tasks.reading.formats.postgres import SERVER
from tasks.reading.join import load_joined, second_source, taken_places
from tasks.reading.part import FileScan, Part, ReadRequest
from tasks.reading.site_formulas import stored_columns
from tasks.reading.source import Column, SharedFile, Source
from tasks.reading.value_parser import load_parsed
from tasks.spec.spelling import label_key, label_text

if TYPE_CHECKING:
    from numpy.typing import NDArray

Parameters = Mapping[str, Any] | None

MAX_SITES = 100
_MAX_SPELLINGS = 100 * MAX_SITES
_MAX_STREAMED_LAYOUTS = 16
_SITES_WORTH_SORTING = 8


class Rows(Protocol):
    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        """Run SQL that reads `FROM rows`, whose columns are c0, c1, ..."""


class _AllRows:
    """All rows of a source: streamed while a scan accepts them, and otherwise loaded."""

    def __init__(
        self, connection: Connection, source: Source, request: ReadRequest, reuse: bool
    ) -> None:
        self._connection, self._request = connection, request
        self._listing = source.shared.listing if source.shared else _listing(source)
        with self._reading(), _naming(_name_of(source)):
            self._parts = open_parts(connection, source.data, self._listing, request)
            self.name = self._parts[0].name if len(self._parts) == 1 else str(source.data)
            self._views = [] if reuse else self._streaming_views()
            if not self._views:
                self._load(scans_rejected=False)
        self._is_loaded = not self._views

    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        if self._is_loaded:
            return self._connection.arrays(sql, parameters)
        with self._reading():
            answer = self._query_files(sql, parameters)
        self._is_loaded = not self._views
        return answer

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with self._connection.naming_originals(), self._listing.verified():
            yield

    def _query_files(self, sql: str, parameters: Parameters) -> "dict[str, NDArray[Any]]":
        while self._views:
            with _naming(self.name):
                try:
                    self._connection.run(f"CREATE OR REPLACE TEMP VIEW rows AS {self._views[0]}")
                    return self._connection.arrays(sql, parameters)
                except IrregularInput:
                    del self._views[0]
        # Of several files, most may be regular; a single one is known not to be.
        self._load(scans_rejected=len(self._parts) == 1)
        return self._connection.arrays(sql, parameters)

    def _streaming_views(self) -> list[str]:
        """Queries over all the parts, with each one's fastest scan and then its most general."""
        if not all(part.scans for part in self._parts):
            return []
        attempts = (0, -1) if any(len(part.scans) > 1 for part in self._parts) else (0,)
        unions = (
            streaming_selects(self._request, ((part, part.scans[attempt]) for part in self._parts))
            for attempt in attempts
        )
        return [
            " UNION ALL ".join(union) for union in unions if len(union) <= _MAX_STREAMED_LAYOUTS
        ]

    def _load(self, scans_rejected: bool) -> None:
        connection, request = self._connection, self._request
        types = (f"c{i} {SQL_TYPES[column.kind]}" for i, column in enumerate(request.columns))
        connection.run(
            f"CREATE OR REPLACE TEMP TABLE loaded ({', '.join(types) or 'present BOOL'})"
        )
        for part in self._parts:
            with _naming(part.name):
                if scans_rejected or not any(self._insert(part, scan) for scan in part.scans):
                    load_parsed(connection, request, part, "loaded")
        connection.run("CREATE OR REPLACE TEMP VIEW rows AS FROM loaded")

    def _insert(self, part: Part, scan: FileScan) -> bool:
        """Load a part's rows, unless the scan rejects them."""
        [select] = streaming_selects(self._request, [(part, scan)])
        try:
            self._connection.run(f"INSERT INTO loaded {select}")
        except IrregularInput:
            return False
        return True


class _JoinedRows:
    def __init__(self, connection: Connection, source: Source, request: ReadRequest) -> None:
        def load(each: Source, wanted: ReadRequest) -> str:
            return _AllRows(connection, each, wanted, reuse=True).name

        self._connection = connection
        with connection.naming_originals():
            load_joined(connection, source, request, load)

    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        return self._connection.arrays(sql, parameters)


def _whole(connection: Connection, source: Source, request: ReadRequest, reuse: bool) -> Rows:
    if taken_places(request):
        return _JoinedRows(connection, source, request)
    return _AllRows(connection, source, request, reuse)


def _listing(source: Source) -> Listing:
    """With a server, the source's path is only its name."""
    return Listing(None if source.options.postgres else source.data)


def _name_of(source: Source) -> str:
    if source.options.postgres:
        return SERVER
    return str(source.data) if isinstance(source.data, str | os.PathLike) else FRAME


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except QueryError as error:
        raise DataError(
            f"cannot read {name}: {error}. If it is damaged, export it again."
        ) from None


class _SplitRows:
    """A source loaded once, with each row's site; the request's last column names it."""

    def __init__(self, connection: Connection, source: Source, request: ReadRequest) -> None:
        _whole(connection, source, request, reuse=True)
        self._connection, self._lock = connection, threading.Lock()
        last = f"c{len(request.columns) - 1}"
        self._numbers: dict[str, int] = {}
        found = connection.run(f"SELECT DISTINCT {last} FROM loaded WHERE {last} IS NOT NULL")
        spellings = [text for (text,) in found]
        sites = [self._numbers.setdefault(label_key(s), len(self._numbers)) for s in spellings]
        connection.run("CREATE TEMP TABLE sites (spelling VARCHAR, site INTEGER)")
        connection.append("sites", [spellings, list(map(str, sites))])
        rows = f"SELECT loaded.* EXCLUDE ({last}), site FROM loaded JOIN sites ON spelling = {last}"
        if len(self._numbers) > _SITES_WORTH_SORTING:
            # Sorted, a site's query skips the other sites' blocks.
            connection.run(f"CREATE TEMP TABLE divided AS {rows} ORDER BY site")
            connection.run("DROP TABLE loaded")
        else:
            connection.run(f"CREATE TEMP VIEW divided AS {rows}")

    def query(self, site: str, sql: str, parameters: Parameters) -> "dict[str, NDArray[Any]]":
        number = self._numbers.get(label_key(site), -1)
        with self._lock:
            self._connection.run(
                f"CREATE OR REPLACE TEMP VIEW rows AS FROM divided WHERE site = {number}"
            )
            return self._connection.arrays(sql, parameters)


class _OneSite:
    def __init__(self, divided: _SplitRows, name: str) -> None:
        self._divided, self._name = divided, name

    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        return self._divided.query(self._name, sql, parameters)


def _request(source: Source, columns: Sequence[Column], timezone: str | None = None) -> ReadRequest:
    site = [Column(source.only[0], "label")] if source.only else []
    return ReadRequest((*columns, *site), source.options, timezone)


@contextmanager
def open_rows(
    source: Source, columns: Sequence[Column], *, timezone: str | None = None, reuse: bool = False
) -> Iterator[Rows]:
    """A source's rows. Ask for `reuse` to run more than one query without reading them again."""
    request = _request(source, columns, timezone)
    if source.only and source.shared:
        key = repr((id(source.data), request))
        with source.shared.lock:
            if key not in source.shared.loaded:
                source.shared.loaded = {key: _SplitRows(Connection(), source, request)}
            divided = source.shared.loaded[key]
        yield _OneSite(divided, source.only[1])
        return
    with closing(Connection()) as connection:
        if source.only:
            yield _OneSite(_SplitRows(connection, source, request), source.only[1])
        else:
            yield _whole(connection, source, request, reuse)


def save_frame(source: Source, columns: Sequence[Column], path: Path) -> None:
    """Save what is wanted of a frame as a Parquet file, which reads as the frame would."""
    import pyarrow.parquet

    request = _request(source, stored_columns(columns, source.options))
    if taken_places(request):
        second_source(source)  # which says that frames are not joined
    pyarrow.parquet.write_table(wanted_table(source.data, request), path)


def split(source: Source, column: str) -> dict[str, Source]:
    """One source played as several sites, by the labels in a column."""
    names: dict[str, str] = {}
    shared = SharedFile(_listing(source))
    with open_rows(source, [Column(column, "label")]) as rows:
        # The first rows are enough to refuse a column of identifiers.
        for some in ("(FROM rows LIMIT 20000)", "rows"):
            distinct = f"SELECT DISTINCT coalesce(c0, '') AS c0 FROM {some} LIMIT {_MAX_SPELLINGS}"
            spellings = sorted(map(label_text, rows.query(distinct)["c0"]), reverse=True)
            names = {label_key(spelling): spelling for spelling in spellings}
            if len(names) > MAX_SITES or len(spellings) == _MAX_SPELLINGS:
                raise DataError(
                    f"column {column!r} has more than {MAX_SITES} values, the most sites that a "
                    "run can have. Split by a column with fewer."
                )
            if "" in names:
                raise DataError(
                    f"column {column!r} is missing in some rows, which would belong to no site. "
                    "Fill it in, or split by another column."
                )
    return {
        name: replace(source, only=(column, name), shared=shared) for name in sorted(names.values())
    }
