"""DuckDB, kept offline and within a memory limit that all sites in a process share."""

import json
import os
import shutil
import threading
import weakref
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tasks.errors import DataError
from tasks.reading.scratch import scratch_folder

if TYPE_CHECKING:
    from numpy.typing import NDArray

_THREADS = min(os.cpu_count() or 1, 8)
_MEMORY_MB = max(512, 96 * _THREADS)
_QUERIES_AT_ONCE = 4  # each holds buffers, and one alone can use every thread

_numbers = count()

_IRREGULAR = "fedvis: irregular input"
# How DuckDB's errors begin when it is the input's form that a scan rejects.
_REJECTIONS = (
    f"Invalid Input Error: {_IRREGULAR}",
    "Invalid Input Error: CSV Error on Line",
    "Conversion Error: CSV Error on Line",
    "Invalid Input Error: The CSV Parser state machine reached an invalid state",
    # Optional header fields and trailing zeros, which the format allows.
    "IO Error: Unsupported GZIP archive",
    "IO Error: Input is not a GZIP stream",
    "IO Error: Unexpected end of GZIP stream",
)


class QueryError(DataError):
    """DuckDB could not run a query."""


class IrregularInput(QueryError):
    """A scan met a row or a value that it is not made for. A more general reader may succeed."""


def quote_text(text: str) -> str:
    return "'" + text.replace("'", "''").replace("\0", "' || chr(0) || '") + "'"


def quote_name(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def new_name() -> str:
    return f"part_{next(_numbers)}"


def raise_irregular(*mentioned: str) -> str:
    """SQL that raises `IrregularInput`. Fields that it mentions cannot be optimised away."""
    return f"error(concat({', '.join([quote_text(_IRREGULAR), *mentioned])}))"


class _Database:
    """Starting one costs more than reading a small site, so open connections share it."""

    def __init__(self) -> None:
        import duckdb

        cleanup = ExitStack()
        weakref.finalize(self, cleanup.close)
        self.folder = scratch_folder()
        cleanup.callback(shutil.rmtree, self.folder, ignore_errors=True)
        self.query_slots = threading.Semaphore(_QUERIES_AT_ONCE)
        self.for_main_thread = ThreadPoolExecutor(1)  # its thread ends when it is collected
        self.connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "enable_external_file_cache": False,
                "memory_limit": f"{_MEMORY_MB}MB",
                "temp_directory": str(self.folder),
                "threads": _THREADS,
            }
        )
        cleanup.callback(self.connection.close)
        for statement in ("SET GLOBAL TimeZone = 'UTC'", "SET GLOBAL Calendar = 'gregorian'"):
            self.connection.execute(statement).fetchall()


_by_process: weakref.WeakValueDictionary[int, _Database] = weakref.WeakValueDictionary()
_starting = threading.Lock()
querying: dict[int, Any] = {}  # by thread


class Connection:
    """A connection whose temporary tables no other sees. Use it from one thread at a time."""

    def __init__(self) -> None:
        with _starting:
            self._database = _by_process.get(os.getpid()) or _Database()
            _by_process[os.getpid()] = self._database
            self._connection = self._database.connection.cursor()
        self._copies: dict[Path, str] = {}
        self.run("SET enable_progress_bar = false")

    def close(self) -> None:
        self._connection.close()
        for folder in self._copies:
            shutil.rmtree(folder, ignore_errors=True)
        del self._database  # the last one to go removes the spill folder

    def folder_for_copy(self, original: str) -> Path:
        """A new temporary folder's path, which is removed with the connection."""
        folder = self._database.folder / new_name()
        self._copies[folder] = original
        return folder

    @contextmanager
    def naming_originals(self) -> Iterator[None]:
        """Errors then speak of a.zip/b.csv, and not of where it was unpacked."""
        try:
            yield
        except DataError as error:
            message = str(error)
            for folder, original in reversed(self._copies.items()):
                message = message.replace(f"{folder}{os.sep}", f"{original}{os.sep}")
            error.args = (message,)
            raise

    def run(self, sql: str, parameters: Mapping[str, Any] | None = None) -> list[tuple[Any, ...]]:
        return list(self._fetch("fetchall", sql, parameters))

    def arrays(self, sql: str, parameters: Mapping[str, Any] | None) -> "dict[str, NDArray[Any]]":
        return dict(self._fetch("fetchnumpy", sql, parameters))

    def register(self, name: str, arrow_table: object) -> None:
        with _as_query_error():
            self._connection.register(name, arrow_table)

    def append(self, table: str, columns: Sequence[Sequence[str | float | None]]) -> None:
        """Insert columns of text or numbers. As JSON they bind much faster than as lists."""
        parameters = {f"p{i}": json.dumps(column) for i, column in enumerate(columns)}
        lists = (f"""unnest(from_json(${name}, '["VARCHAR"]'))""" for name in parameters)
        self.run(f"INSERT INTO {table} SELECT {', '.join(lists)}", parameters)

    def _fetch(self, method: str, sql: str, parameters: Mapping[str, Any] | None) -> Any:
        connection = self._connection

        def fetch() -> Any:
            result = connection.execute(sql, dict(parameters) if parameters else None)
            return getattr(result, method)()

        with self._database.query_slots, _as_query_error():
            querying[threading.get_ident()] = connection
            try:
                is_main = threading.current_thread() is threading.main_thread()
                return self._heeding_signals(fetch) if is_main else fetch()
            finally:
                del querying[threading.get_ident()]

    def _heeding_signals(self, fetch: Callable[[], Any]) -> Any:
        """DuckDB looks for Ctrl-C only between its tasks, and one task may take minutes."""
        answer = self._database.for_main_thread.submit(fetch)
        try:
            return awaited(answer)
        finally:
            while not answer.done():
                self._connection.interrupt()
                wait([answer], timeout=0.01)


def awaited(future: Future[Any]) -> Any:
    """Its result. An unbroken wait would miss Ctrl-C on Windows, or if another thread got it."""
    while not future.done():
        wait([future], timeout=0.1)
    return future.result()


def interrupt_query(thread: int) -> None:
    """The query that a thread is running, if any, raises KeyboardInterrupt there."""
    if connection := querying.get(thread):
        with suppress(QueryError), _as_query_error():  # it may have just been closed
            connection.interrupt()


@contextmanager
def _as_query_error() -> Iterator[None]:
    import duckdb

    try:
        yield
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error as error:
        message = str(error).partition("\n")[0]
        raise (IrregularInput if message.startswith(_REJECTIONS) else QueryError)(message) from None
