"""Opening a file as text, and saying why that failed."""

import glob
import io
import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import quote_text
from tasks.reading.formats.compression import open_bytes
from tasks.reading.scratch import cannot_write
from tasks.reading.source import setting

_PIECE_LENGTH = 1 << 16  # longer ones would each be fresh memory from the system


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        expected = getattr(error, "encoding", "the given encoding")
        raise DataError(
            f"{name} is not text in {expected}. Name its encoding with "
            f"{setting('encoding', 'NAME')}: often cp1252 in Western Europe and the Americas, "
            "gbk in mainland China, big5 in Taiwan and Hong Kong, cp932 in Japan, cp949 in Korea. "
            "Or save it as UTF-8."
        ) from None
    except OSError as error:
        cause = error.strerror or error
        raise DataError(f"cannot read {name}: {cause}. Check the file.") from None


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    with read_errors(str(path)), open_bytes(path) as file:
        start = file.peek(4)[:4]
        encoding = encoding or json.detect_encoding(start)
        with io.TextIOWrapper(file, encoding, newline="") as text:
            if start.decode(encoding, "ignore").startswith("\ufeff"):
                text.read(1)
            yield text


def copy_as_utf8(path: Path, encoding: str | None, folder: Path) -> Path:
    def pieces() -> Iterator[bytes]:
        with open_text(path, encoding) as text:
            while piece := text.read(_PIECE_LENGTH):
                yield piece.encode()

    copy = folder / "utf-8.csv"
    try:
        folder.mkdir()
        with copy.open("wb") as file:
            file.writelines(pieces())
    except OSError as error:
        raise cannot_write(error) from None
    return copy


def duckdb_can_open(path: Path) -> bool:
    """It takes only Unicode names, and in a pattern it takes a backslash for a separator."""
    name = path.absolute().as_posix()
    return not (
        path.suffix.lower() in (".bz2", ".xz")
        or re.search("[\\ud800-\\udfff]", name)
        or ("\\" in name and name != glob.escape(name))
    )


def path_sql(path: Path) -> str:
    """A path that DuckDB takes for neither a pattern nor an address."""
    return quote_text(glob.escape(os.fsencode(path.absolute()).decode(errors="replace")))
