"""What to read: a site's data, the columns wanted of it, and what its files cannot tell."""

from dataclasses import dataclass, field
from typing import Any, Literal

from tasks.spec.base import Table

Kind = Literal["number", "label", "time"]


class ReadOptions(Table):
    """Settings for what cannot be known from a file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: Literal[".", ","] | None = None
    dates: str | None = None
    sheet: str | None = None
    table: str | None = None
    columns: dict[str, str] = {}  # noqa: RUF012


@dataclass(frozen=True)
class Source:
    """A file, folder, glob or data frame; `only` keeps the rows with one label in one column."""

    data: Any
    options: ReadOptions = field(default_factory=ReadOptions)
    only: tuple[str, str] | None = None


@dataclass(frozen=True)
class Column:
    """A column by its agreed name; `missing` lists further values that mean missing."""

    name: str
    kind: Kind
    missing: tuple[float | str, ...] = ()
