"""What every format gives: where one file, sheet or frame keeps the wanted columns.

For the column `fare` of a.csv, whose lines are "name,fare" and "Ann,1.5", a `Part` has

    scan      read_csv(['a.csv'], ...), with the one field f1      for DuckDB
    records   (2, ["1.5"]): a row's number and its wanted cells    for Python
    sample    [["Ann"], ["1.5"]]: columns x first rows             to infer formats from
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import ClassVar

from tasks.errors import DataError, suggest
from tasks.reading.source import Column, ReadOptions, setting
from tasks.spec.spelling import label_key

# A row's number, as an editor or a spreadsheet shows it, and its cells.
Record = tuple[int, list[str]]
Records = Callable[[], Iterator[Record]]


class MissingColumn(DataError):
    """A table lacks a wanted column."""


@lru_cache(maxsize=4096)
def name_key(name: str) -> str:
    """Equal for names that differ only in case, Unicode form, spaces, underscores or a "# "."""
    return re.sub(r"[\s_\ufeff]+|^# (?=\w)", " ", label_key(name)).strip()


@dataclass(frozen=True)
class ReadRequest:
    """The columns wanted of a source, and how to read them."""

    columns: tuple[Column, ...]
    options: ReadOptions
    timezone: str | None = None
    lists_all: ClassVar[bool] = False  # every name is wanted in the header, nested ones too

    @cached_property
    def names(self) -> list[str]:
        """The columns by this site's own names."""
        return [self.options.columns.get(column.name, column.name) for column in self.columns]

    @cached_property
    def keys(self) -> set[str]:
        return set(map(name_key, self.names))

    def matches(self, header: Sequence[str]) -> int:
        return len(self.keys.intersection(map(name_key, header)))

    def is_met_by(self, header: Sequence[str]) -> bool:
        return len(header) >= len(self.keys) and self.matches(header) == len(self.keys)

    def positions(self, header: Sequence[str], where: str) -> list[int]:
        """Where each column is in a header. An exact name goes before a similar one."""
        keys = [name_key(heading) for heading in header]
        positions = []
        for column, name in zip(self.columns, self.names, strict=True):
            wanted = name_key(name)
            similar = [i for i, key in enumerate(keys) if key == wanted]
            found = [i for i in similar if header[i].strip() == name] or similar
            if not found:
                known = [heading.strip()[:60] for heading in header if heading.strip()]
                raise MissingColumn(
                    f"{where} has no column {name!r}. {suggest(name, known[:200])} If it has "
                    f"another name here, use {setting(f'columns.{column.name}', 'NAME')}."
                )
            if len(found) > 1:
                raise DataError(
                    f"{where}: columns {found[0] + 1} and {found[1] + 1} are both called "
                    f"{name!r}. Rename one of them."
                )
            positions.append(found[0])
        return positions


@dataclass(frozen=True)
class StoredColumn:
    """A wanted column as a scan gives it."""

    sql: str
    type: str = "VARCHAR"
    zone: str | None = None
    casts_safely: bool = False  # it is known to hold no text such as 1_2

    @property
    def is_zoned(self) -> bool:
        return self.type.startswith(("TIMESTAMP WITH TIME ZONE", "TIMESTAMPTZ"))


@dataclass(frozen=True)
class FileScan:
    """How DuckDB reads a part by itself: `function(target, arguments)`, or a table's name."""

    target: str
    fields: tuple[StoredColumn, ...]
    function: str = ""
    arguments: str = ""
    blank: str = ""  # true of rows to leave out
    irregular: str = ""  # true of rows that only the part's `records` can read

    @property
    def sql(self) -> str:
        if not self.function:
            return self.target
        return f"{self.function}([{self.target}], {self.arguments})"


@dataclass(frozen=True)
class Part:
    """One table of a source. It has a scan, records of the wanted cells, or both."""

    name: str
    scan: FileScan | None = None
    records: Records | None = None
    # The text of the first rows, column by column, and which of those are wanted.
    sample: Sequence[Sequence[str]] = ()
    positions: Sequence[int] = ()
    # If nothing else decides: with "." in here 1.234 is a fraction, and with "," 1,234 is 1234.
    english_marks: str = "."
    # Faster than `scan`, but it fails on more files.
    typed_scan: FileScan | None = None

    @property
    def scans(self) -> list[FileScan]:
        """In the order in which to try them."""
        return [scan for scan in (self.typed_scan, self.scan) if scan]
