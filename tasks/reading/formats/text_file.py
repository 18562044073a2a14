"""Opening a file as text, and saying why that failed."""

import bz2
import glob
import gzip
import io
import json
import lzma
import os
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.database import quote_text
from tasks.reading.source import setting

_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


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
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DataError(f"cannot read {name}: {cause}. Check the file.") from None


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[io.TextIOWrapper]:
    with read_errors(str(path)), _OPENERS.get(path.suffix.lower(), open)(path, "rb") as file:
        encoding = encoding or json.detect_encoding(file.peek(4)[:4])
        with io.TextIOWrapper(file, encoding, newline="") as text:
            if text.read(1) != "\ufeff":
                text.seek(0)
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
