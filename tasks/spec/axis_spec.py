"""An axis as the spec states it. What it leaves out is discovered from pooled data."""

import math
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from itertools import pairwise
from os import PathLike
from typing import Any, Literal, NamedTuple, Self

from pydantic import Field, ValidationInfo, field_validator, model_validator

from tasks.registry import MINUTES, AxisKind, Minutes, Unit
from tasks.spec.column_names import is_longitude
from tasks.spec.conditions import ColumnKind, Scalar, as_moment
from tasks.spec.region_set import RegionSet, unpack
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
    "regions": Kind(("regions",), "number", "regions"),
    "coded": Kind((), "label", "codes of regions"),  # regions, with a column in place of a point
    "hexagons": Kind(("hexagons",), "number", "hexagons"),
}


class AxisSpec(TomlTable):
    lon: str | None = Field(None, min_length=1)
    lat: str | None = Field(None, min_length=1)
    column: str = Field(default_factory=lambda earlier: earlier.get("lon") or "", min_length=1)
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
    part: Literal[Minutes, "hour", "weekday", "month"] | None = None  # minutes are of the day

    regions: RegionSet | None = None
    name: str | None = None  # this and the next two are properties and parts of the file
    code: str | None = None
    layer: str | None = None
    hexagons: float | None = Field(None, ge=1, le=2_000_000)  # metres between two centres
    within: tuple[float, float, float, float] | None = None  # west, south, east, north
    per: str | tuple[float, str] | None = None

    @property
    def columns(self) -> tuple[str, ...]:
        """All that it reads."""
        return (self.column, self.lat) if self.lat else (self.column,)

    @property
    def in_words(self) -> str:
        """What rows are grouped by, for `fedvis check`."""
        columns = " and ".join(self.columns)
        if self.regions:
            return f"{columns} in the {self.regions.count:,} regions of {self.regions.file}"
        return f"{columns} in hexagons of {self.hexagons:,g} m" if self.hexagons else columns

    @property
    def is_time_of_day(self) -> bool:
        return self.part == "hour" or self.part in MINUTES

    @property
    def is_of_areas(self) -> bool:
        return bool(self.regions or self.hexagons)

    @property
    def divisor(self) -> tuple[float, str] | None:
        """So many of "area", in square kilometres, or of a property."""
        return (1, self.per) if isinstance(self.per, str) else self.per

    @property
    def per_in_words(self) -> str:
        """Such as " per 1,000 residents"."""
        if not self.divisor:
            return ""
        count, of = self.divisor
        return " per " + f"{count:,.12g} " * (count != 1) + ("km²" if of == "area" else of)

    @property
    def per_in_a_name(self) -> str:
        return self.per_in_words.replace(" ", "_").replace(",", "").replace("²", "2")

    @cached_property
    def stated_kind(self) -> AxisKind | None:
        """None for a bare column, where the chart type and the values decide."""
        return self.kind or self._implied_kind

    @property
    def _implied_kind(self) -> AxisKind | None:
        if self.regions and not self.lat:
            return "coded"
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

    @model_validator(mode="before")
    @classmethod
    def _load_regions(cls, given: Any, info: ValidationInfo) -> Any:
        source: Any = given.get("regions") if isinstance(given, Mapping) else None
        source = getattr(source, "__geo_interface__", source)
        is_document = isinstance(source, Mapping) and "type" in source
        if not (is_document or isinstance(source, str | PathLike)):
            return given
        if not (folder := (info.context or {}).get("folder")):
            raise ValueError(
                "a site opens no file that a spec names. Load the spec, and send that."
            )
        name, code, layer, per = map(given.get, ("name", "code", "layer", "per"))
        if not name:
            raise ValueError('add name = "PROPERTY", for the property that names each region.')
        per = per[-1] if isinstance(per, list | tuple) and per else per
        code = None if "lon" in given else code or name
        texts: list[Any] = [
            each and str(each) for each in (name, code, per != "area" and per, layer)
        ]
        return {**given, "regions": RegionSet.load(source, folder, *texts).model_dump()}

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
        self._check_areas()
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

    def _check_areas(self) -> None:
        has_point, has_column = bool(self.lon and self.lat), "column" in self.model_fields_set
        for keys, owner, has in (
            (("lon", "lat", "per"), "regions or hexagons", self.is_of_areas),
            (("name", "code", "layer"), "regions", self.regions),
            (("within",), "hexagons", self.hexagons),
            (("code",), "a column of codes", not has_point),
        ):
            for key in (key for key in keys if getattr(self, key) is not None and not has):
                raise ValueError(f"{key!r} goes with {owner}. Add that, or remove it.")
        if not self.is_of_areas:
            if not self.column:
                raise ValueError("add the key 'column'.")
            return
        by_point = has_point and self.column == self.lon != self.lat
        if not (by_point or (self.regions and has_column and not (self.lon or self.lat))):
            codes = ', or else column = "COLUMN" for the codes of the regions' * bool(self.regions)
            raise ValueError(f'give lon = "COLUMN" and lat = "COLUMN"{codes}.')
        if self.regions and not self.name:
            raise ValueError("add the key 'name'.")
        if self.within:
            west, south, east, north = self.within
            if not (-360 <= west < east <= 360 and -90 <= south < north <= 90):
                raise ValueError("write within = [WEST, SOUTH, EAST, NORTH], in degrees.")
        if self.divisor:
            count, of = self.divisor
            packed = self.regions and self.regions.packed
            is_known = of == "area" or (len(unpack(packed).numbers) if packed else self.regions)
            if not (is_known and 0 < count < math.inf):
                raise ValueError('write per = "area", or for regions per = [1000, "PROPERTY"].')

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
