"""Opening a source as the table `rows`, whole or as one of the sites that it is split into."""

import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Protocol
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from tasks.errors import DataError
from tasks.reading.careful import load_carefully
from tasks.reading.conversion import SQL_TYPES, streaming_selects
from tasks.reading.database import Connection, QueryError
from tasks.reading.formats import open_parts
from tasks.reading.part import ReadRequest
from tasks.reading.source import Column, SharedFile, Source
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


class _Whole:
    """All rows of a source: streamed while that works, and otherwise loaded."""

    def __init__(
        self, session: Connection, source: Source, request: ReadRequest, reuse: bool
    ) -> None:
        self._session, self._request = session, request
        self._parts = open_parts(session, source.data, request)
        self._views = iter(()) if reuse else self._streaming_views()
        self._is_loaded = False
        self._next_way(streamed=False)

    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        while not self._is_loaded:
            with suppress(QueryError):
                return self._session.arrays(sql, parameters)
            self._next_way(streamed=True)
        return self._session.arrays(sql, parameters)

    def _streaming_views(self) -> Iterator[str]:
        if not all(part.scan for part in self._parts):
            return
        for attempt in (0, -1) if any(part.typed_scan for part in self._parts) else (0,):
            selects = streaming_selects(self._request, ((p, p.scans[attempt]) for p in self._parts))
            if len(selects) <= _MAX_STREAMED_LAYOUTS:
                yield " UNION ALL ".join(selects)

    def _next_way(self, streamed: bool) -> None:
        session, request = self._session, self._request
        if any(self._runs(f"CREATE OR REPLACE TEMP VIEW rows AS {view}") for view in self._views):
            return
        types = (f"c{i} {SQL_TYPES[column.kind]}" for i, column in enumerate(request.columns))
        session.run(f"CREATE OR REPLACE TEMP TABLE loaded ({', '.join(types) or 'present BOOL'})")
        for part in self._parts:
            # Of several files, most may be regular; a single one is known not to be.
            scans = [] if streamed and len(self._parts) == 1 else part.scans
            selects = (streaming_selects(request, [(part, scan)])[0] for scan in scans)
            if not any(self._runs(f"INSERT INTO loaded {select}") for select in selects):
                try:
                    load_carefully(session, request, part, "loaded")
                except QueryError as error:
                    raise DataError(f"cannot read {part.name}: {error}") from None
        session.run("CREATE OR REPLACE TEMP VIEW rows AS FROM loaded")
        self._is_loaded = True

    def _runs(self, statement: str) -> bool:
        with suppress(QueryError):
            self._session.run(statement)
            return True
        return False


class _Divided:
    """A source loaded once, with each row's site; the request's last column names it."""

    def __init__(self, session: Connection, source: Source, request: ReadRequest) -> None:
        _Whole(session, source, request, reuse=True)
        self._session, self._turn = session, threading.Lock()
        last = f"c{len(request.columns) - 1}"
        self._numbers: dict[str, int] = {}
        found = session.run(f"SELECT DISTINCT {last} FROM loaded WHERE {last} IS NOT NULL")
        spellings = [text for (text,) in found]
        sites = [self._numbers.setdefault(label_key(s), len(self._numbers)) for s in spellings]
        session.run("CREATE TEMP TABLE sites (spelling VARCHAR, site INTEGER)")
        session.append("sites", [spellings, list(map(str, sites))])
        rows = f"SELECT loaded.* EXCLUDE ({last}), site FROM loaded JOIN sites ON spelling = {last}"
        if len(self._numbers) > _SITES_WORTH_SORTING:
            # Sorted, a site's query skips the other sites' blocks.
            session.run(f"CREATE TEMP TABLE divided AS {rows} ORDER BY site")
            session.run("DROP TABLE loaded")
        else:
            session.run(f"CREATE TEMP VIEW divided AS {rows}")

    def query(self, site: str, sql: str, parameters: Parameters) -> "dict[str, NDArray[Any]]":
        number = self._numbers.get(label_key(site), -1)
        with self._turn:
            self._session.run(
                f"CREATE OR REPLACE TEMP VIEW rows AS FROM divided WHERE site = {number}"
            )
            return self._session.arrays(sql, parameters)


class _Site:
    def __init__(self, divided: _Divided, name: str) -> None:
        self._divided, self._name = divided, name

    def query(self, sql: str, parameters: Parameters = None) -> "dict[str, NDArray[Any]]":
        return self._divided.query(self._name, sql, parameters)


def _request(source: Source, columns: Sequence[Column], timezone: str | None = None) -> ReadRequest:
    try:
        ZoneInfo(timezone) if timezone else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise DataError(f"unknown time zone {timezone!r}. Use a name like Asia/Tokyo.") from None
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
                source.shared.loaded = {key: _Divided(Connection(), source, request)}
            divided = source.shared.loaded[key]
        yield _Site(divided, source.only[1])
        return
    with closing(Connection()) as session:
        if source.only:
            yield _Site(_Divided(session, source, request), source.only[1])
        else:
            yield _Whole(session, source, request, reuse)


def check_source(source: Source, columns: Sequence[Column]) -> None:
    """Check that every file opens and has the columns, without reading its values."""
    with closing(Connection()) as session:
        open_parts(session, source.data, _request(source, columns))


def split(source: Source, column: str) -> dict[str, Source]:
    """One source played as several sites, by the labels in a column."""
    names: dict[str, str] = {}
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
    shared = SharedFile()
    return {
        name: replace(source, only=(column, name), shared=shared) for name in sorted(names.values())
    }
