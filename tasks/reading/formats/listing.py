"""Which files a source has, and whether they stay as they were while they are read."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.formats.compression import is_compressed, verify_compressed
from tasks.reading.formats.text_file import read_errors

SQLITE_MAGIC = b"SQLite format 3\0"

# Any other file in a folder is read or refused, so that no data is passed over unnoticed.
_NOT_DATA = re.compile(
    r"[.~].*|(readme|licen[sc]e)(\.\w+)?|_success|_(common_)?metadata|thumbs\.db|desktop\.ini"
    r"|__macosx|.*\.(md|pdf|docx?|html?|png|jpe?g|svg|toml|ya?ml|py|r|ipynb|crc|wal|sas7bcat)"
    r"|.*-(wal|shm|journal)",
    re.IGNORECASE,
)


class Listing:
    """The files of a path, a folder or a glob at one moment. A data frame has none."""

    def __init__(self, data: object) -> None:
        self._given = Path(data).expanduser() if isinstance(data, str | os.PathLike) else None
        self._versions = self._list()
        self.paths = list(self._versions)
        if self._given and not self.paths:
            raise DataError(f"found no data file at {self._given}. Check the path.")

    @contextmanager
    def verified(self) -> Iterator[None]:
        """Around any reading. A change or damage is reported in place of its symptoms."""
        try:
            yield
        except Exception:
            self._require_unchanged()
            for path in filter(is_compressed, self.paths):
                with read_errors(str(path)):
                    verify_compressed(path)
            raise
        self._require_unchanged()

    def _list(self) -> dict[Path, tuple[int, ...]]:
        with read_errors(str(self._given)):
            return {path: version(path) for path in _files(self._given)} if self._given else {}

    def _require_unchanged(self) -> None:
        before, now = self._versions, self._list()
        for path in before | now:
            # Writers may go on beside SQLite's reader, which sees one transaction's rows.
            if before.get(path) != now.get(path) and not (path in before and _is_sqlite(path)):
                raise changed(path)


def is_data(name: str) -> bool:
    return name in (".", "..") or not _NOT_DATA.fullmatch(name)


def version(path: Path) -> tuple[int, ...]:
    """Differs after a file is written, replaced or removed, even if its old date is restored."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return ()
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def changed(path: Path) -> DataError:
    return DataError(
        f"{path} changed while it was being read. Run again when nothing writes to it, or read "
        "a copy."
    )


def _is_sqlite(path: Path) -> bool:
    if not path.is_file():
        return False
    with read_errors(str(path)), path.open("rb") as file:
        return file.read(len(SQLITE_MAGIC)) == SQLITE_MAGIC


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
    return sorted({path.resolve(): path for path in found}.values())


def _inside(folder: Path) -> list[Path]:
    return _data_among(list(folder.iterdir()))


def _data_among(paths: list[Path]) -> list[Path]:
    wanted = [path for path in paths if is_data(path.name)]
    return [file for path in wanted for file in (_inside(path) if path.is_dir() else [path])]
