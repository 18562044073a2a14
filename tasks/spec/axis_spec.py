"""An axis as the spec states it. What it leaves out is discovered from pooled data."""

import math
from datetime import date, datetime
from decimal import Decimal
from itertools import pairwise
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, field_validator, model_validator

from tasks.registry import AxisKind, Unit
from tasks.spec.column_names import is_longitude
from tasks.spec.conditions import ColumnKind, Scalar, as_moment
from tasks.spec.spelling import MAX_LABELS, label_key, label_text
from tasks.spec.toml_table import TomlTable

MAX_BINS = 65_536
MAX_UNEVEN_BINS = 2048


class Kind(NamedTuple):
    """A kind of axis, as a spec chooses it. `tasks.grid.axes` has its class."""

    keys: tuple[str, ...]
    reads: ColumnKind
    described: str


KINDS: dict[AxisKind, Kind] = {
    "part": Kind(("part",), "time", "a part of time"),
    "periods": Kind(("unit",), "time", "a unit of time"),
    "bins": Kind(
        ("bins", "width", "edges", "log", "open"), "number", "numeric bins (bins, width or edges)"
    ),
    "labels": Kind(
        ("categories", "labels", "top"), "label", "labels (a bare column or categories)"
    ),
}


class AxisSpec(TomlTable):
    column: str = Field(min_length=1)
    title: str | None = None
    missing: tuple[Scalar, ...] = ()
    kind: Literal["labels", "bins"] | None = None  # for a bare column

    range: tuple[float, float] | tuple[datetime | date, datetime | date] | None = None
    bins: int | None = Field(None, ge=1, le=MAX_BINS)
    width: float | None = Field(None, gt=0, allow_inf_nan=False)
    edges: tuple[float, ...] | None = Field(None, min_length=2, max_length=MAX_UNEVEN_BINS + 1)
    log: bool = False
    open: Literal["low", "high", "both"] | None = None

    categories: tuple[Scalar, ...] | None = Field(None, min_length=1, max_length=MAX_LABELS)
    labels: dict[str, str] | None = None
    top: int | None = Field(None, ge=1)

    unit: Unit | None = None
    part: Literal["hour", "weekday", "month"] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads."""
        return (self.column,)

    @property
    def stated_kind(self) -> AxisKind | None:
        """None for a bare column, where the chart type and the values decide."""
        return self.kind or self._implied_kind

    @property
    def _implied_kind(self) -> AxisKind | None:
        for kind, (keys, *_) in KINDS.items():
            if any(getattr(self, key) for key in keys):
                return kind
        if self.range:
            return "periods" if isinstance(self.range[0], date) else "bins"
        return None

    @property
    def renames(self) -> dict[str, str]:
        """The names in `labels`, by the `label_key` of their codes."""
        return {label_key(code): name for code, name in (self.labels or {}).items()}

    @property
    def numbers(self) -> tuple[float, float] | None:
        match self.range:
            case (float(low), float(high)):
                # From 178 east to -179 is from 178 to 181.
                crosses = low - high > 180 and is_longitude(self.column, self.title)
                return low, float(Decimal(repr(high)) + 360) if crosses else high
        return None

    @property
    def dates(self) -> tuple[date, date] | None:
        match self.range:
            case (date() as low, date() as high):
                return low, high
        return None

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @field_validator("range", mode="before")
    @classmethod
    def _two_ends(cls, given: Any) -> Any:
        if given is None:
            return None
        if isinstance(given, list | tuple) and len(given) == 2:
            ends = [as_moment(end) or end for end in given]
            if all(isinstance(end, date) for end in ends):
                return ends
            if all(hasattr(end, "__float__") and math.isfinite(end) for end in ends):
                return ends
        raise ValueError("write two finite numbers or two dates, as in [0, 100].")

    @field_validator("labels", mode="before")
    @classmethod
    def _codes_as_text(cls, given: Any) -> Any:
        if isinstance(given, dict):
            return {label_text(code): name for code, name in given.items()}
        return given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        used = [
            next((key for key in keys if getattr(self, key)), "") for keys, *_ in KINDS.values()
        ]
        clashes = [
            [key for key in used if key],
            [key for key in ("bins", "width", "edges") if getattr(self, key)],
            [key for key in ("range", "edges", "categories") if getattr(self, key)],
            [key for key in ("log", "width") if getattr(self, key)],
            [key for key in ("open", "edges") if getattr(self, key)],
            [key for key in ("categories", "top") if getattr(self, key)],
        ]
        for keys in clashes:
            if len(keys) > 1:
                raise ValueError(f"{keys[0]!r} and {keys[1]!r} do not go together. Keep one.")
        if self.log and (self.bins or 0) > MAX_UNEVEN_BINS:
            raise ValueError(f"an axis has at most {MAX_UNEVEN_BINS:,} log bins. Use fewer.")
        if self.range:
            self._check_range(*(self.numbers or self.range))
        if self.kind and self._implied_kind not in (None, self.kind):
            raise ValueError(f"the other keys do not go with kind = {self.kind!r}. Remove it.")
        if self.edges and not all(low < high for low, high in pairwise(self.edges)):
            raise ValueError("edges must rise from each to the next. Sort them.")
        if self.categories:
            keys = [label_key(label_text(category)) for category in self.categories]
            if len(set(keys)) < len(keys):
                raise ValueError("two categories differ only in case or spaces. Remove one.")
        return self

    def _check_range(self, low: Any, high: Any) -> None:
        dated = isinstance(low, date)
        if self.stated_kind not in (("periods", "part") if dated else ("bins",)):
            raise ValueError("a range of numbers goes with bins, a range of dates with a unit.")
        if (str(low) > str(high) + "~") if dated else (low >= high):
            raise ValueError(f"the range from {low} to {high} is empty. Put the lower end first.")
        if self.log and low <= 0:
            raise ValueError("log bins need a range above zero. Raise its lower end.")
        if self.width and (high - low) / self.width > MAX_BINS:
            raise ValueError(f"that width gives over {MAX_BINS:,} bins. Widen it.")
