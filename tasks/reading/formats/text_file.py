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
from tasks.reading.source import setting


@contextmanager
def read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError as error:
        expected = getattr(error, "encoding", "the given encoding")
        raise DataError(
            f"{name} is not text in {expected}. Name its encoding with "
            f"{setting('encoding', 'NAME')}: often cp1252 in Western Europe and the Americas, "
            "gbk in China, cp932 in Japan. Or save it as UTF-8."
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


def duckdb_can_open(path: Path) -> bool:
    """It takes only Unicode names, and in a pattern it takes a backslash for a separator."""
    name = path.absolute().as_posix()
    return not re.search("[\\ud800-\\udfff]", name) and not (
        "\\" in name and name != glob.escape(name)
    )


def path_sql(path: Path) -> str:
    """A path that DuckDB takes for neither a pattern nor an address."""
    return quote_text(glob.escape(os.fsencode(path.absolute()).decode(errors="replace")))
