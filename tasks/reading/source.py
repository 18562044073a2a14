"""What to read: a site's data, the columns wanted of it, and what its files cannot tell."""

import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self

from pydantic import ConfigDict, Field, field_validator, model_validator

from tasks.formula.checking import Definitions
from tasks.formula.expression import Formula
from tasks.spec.toml_table import TomlTable

if TYPE_CHECKING:
    from tasks.reading.formats.listing import Listing

Kind = Literal["number", "label", "time"]

DATE_ORDERS = ("day-first", "month-first", "year-first")
DATE_NUMBERS = ("excel", "unix", "unix-ms")
_MARK_NAMES = {"comma": ",", "point": ".", "semicolon": ";", "tab": "\t", r"\t": "\t", "space": " "}


class TableOptions(TomlTable):
    """Settings for what cannot be known from a file. Each also takes its command-line text."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    encoding: str | None = None
    separator: str | None = Field(None, pattern='^[^"\r\n]$')
    quotes: Literal["doubled", "backslash", "none"] = "doubled"
    decimal: Literal[".", ","] | None = None
    dates: str | None = None
    missing: tuple[str, ...] = ()
    sheet: str | None = None
    table: str | None = None
    member: str | None = None
    postgres: str | None = Field(None, min_length=1)
    value_labels: Literal["apply", "ignore"] | None = None
    header: tuple[str, ...] = ()
    skip: tuple[int, ...] = ()
    totals: Literal["skip", "keep"] | None = None
    notes: Literal["skip", "keep"] | None = None
    columns: dict[str, str] = Field(default_factory=dict)

    @field_validator("separator", "decimal", mode="before")
    @classmethod
    def _mark_by_name(cls, given: Any) -> Any:
        return _MARK_NAMES.get(given, given) if isinstance(given, str) else given

    @field_validator("missing", "header", "skip", mode="before")
    @classmethod
    def _list_from_text(cls, given: Any) -> Any:
        return str(given).split(",") if isinstance(given, str | int | float) else given

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, given: str | None) -> str | None:
        try:
            "a".encode(given or "utf-8")
        except LookupError:
            raise ValueError(f"{given!r} is unknown. Use a name such as cp1252 or gbk.") from None
        return given

    @field_validator("dates")
    @classmethod
    def _known_dates(cls, given: str | None) -> str | None:
        known = DATE_ORDERS + DATE_NUMBERS
        if given is not None and given not in known and "%" not in given:
            raise ValueError(f"choose from {', '.join(known)}, or a format such as %d%m%Y.")
        return given


class Join(TableOptions):
    """A second table, with one row for each key, from which some columns are taken."""

    on: tuple[str, ...] = Field(min_length=1)
    take: tuple[str, ...] = Field(min_length=1)
    path: str | None = Field(None, min_length=1)

    @field_validator("on", "take", mode="before")
    @classmethod
    def _names_from_text(cls, given: Any) -> Any:
        return given.split(",") if isinstance(given, str) else given

    @model_validator(mode="after")
    def _names_a_table(self) -> Self:
        if not (self.path or self.table or self.sheet or self.member):
            raise ValueError("name the second table with `path`, `table`, `sheet` or `member`.")
        if self.path and self.postgres:
            raise ValueError("`path` and `postgres` do not go together. Keep one.")
        return self


class ReadOptions(TableOptions):
    """How to read a site's table, and the one that is joined to it."""

    join: Join | None = None
    formulas: dict[str, str] = Field(default_factory=dict)  # by the agreed name of what they give

    @property
    def definitions(self) -> Definitions:
        return Definitions(self.formulas, {}, of_site=True)

    @model_validator(mode="after")
    def _formulas_are_allowed(self) -> Self:
        self.definitions.check()
        return self


def setting(key: str, *values: object) -> str:
    """Names a setting for users of the command line, of Python and of site.toml alike."""
    choices = " or ".join(f"{key}={value}" for value in values)
    return f"the read setting {choices} (--read, read= in Python, or site.toml)"


class SharedFile:
    """Lets the sources of one split load their file once. Another process starts afresh."""

    def __init__(self, listing: "Listing") -> None:
        self.listing = listing  # as it was when the sites were named
        self.lock = threading.Lock()
        self.loaded: dict[str, Any] = {}

    def __reduce__(self) -> tuple[type, tuple["Listing"]]:
        return SharedFile, (self.listing,)


@dataclass(frozen=True)
class Source:
    """A file, folder, glob or data frame; `only` keeps the rows with one label in one column."""

    data: Any
    options: ReadOptions = field(default_factory=ReadOptions)
    only: tuple[str, str] | None = None
    shared: SharedFile | None = field(default=None, compare=False, repr=False)
    mixed_by: tuple[str, ...] | None = None  # what `Column.needed_in` may test; any by default


class RowTest(Protocol):
    @property
    def column(self) -> "Column": ...

    def sql(self, value: str, labels: Callable[[], Iterable[str]]) -> str:
        """True of a value that passes. `labels` lists the column's."""


Filters = tuple[tuple[RowTest, ...], ...]  # a row meets them if it passes all tests of any one


@dataclass(frozen=True)
class Column:
    """A column by its agreed name; `missing` lists further values that mean missing."""

    name: str
    kind: Kind
    missing: tuple[float | str, ...] = ()
    # Only the hour of its times is used, so they need no date.
    hour_only: bool = field(default=False, compare=False)
    formula: Formula | None = field(default=None, compare=False)
    needed_in: Filters = field(default=(), compare=False)  # with none, in every row

    @classmethod
    def computed(cls, formula: Formula, kind: Kind, missing: tuple[float | str, ...] = ()) -> Self:
        """It goes by what it computes, so that no name makes two columns of one, or one of two."""
        return cls(f"={formula.identity}", kind, missing, formula=formula)

    @classmethod
    def read_by(cls, leaf: Formula) -> Self:
        assert leaf.type != "truth"
        return cls(leaf.column, leaf.type, leaf.missing)

    @property
    def sources(self) -> list[Self]:
        """The columns that its formula reads, or else itself."""
        if not self.formula:
            return [self]
        return list(dict.fromkeys(self.read_by(leaf) for leaf, _ in self.formula.readings()))
