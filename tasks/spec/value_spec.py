"""What a chart measures in each cell."""

import math
from decimal import Decimal
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import Field, model_validator

from tasks.spec.axis_spec import AxisSpec
from tasks.spec.conditions import Conditions, Scalar
from tasks.spec.toml_table import TomlTable

if TYPE_CHECKING:
    from tasks.statistics.statistic import Statistic


class _Statistics(TomlTable):
    """A key here registers the module of that name in `tasks.statistics`."""

    sum: str | None = None
    mean: str | None = None
    sd: str | None = None
    median: AxisSpec | None = None
    percentile: int | None = Field(None, ge=1, le=99)
    ratio: tuple[str, str] | None = None
    people: bool = False
    share: Conditions | None = Field(None, min_length=1)


USUAL_DECIMALS, MAX_DECIMALS = 9, 290
STATISTICS = ("count", *_Statistics.model_fields)
_WORDS: dict[str, dict[str, bool]] = {"count": {}, "people": {"people": True}}
_PERCENTILE = 'write a percentile as { percentile = 90, of = "COLUMN" }.'


@cache
def statistic_type(name: str) -> type["Statistic"]:
    module = import_module(f"tasks.statistics.{name}")
    return cast(type["Statistic"], getattr(module, name.capitalize()))


class ValueSpec(_Statistics):
    of: AxisSpec | None = None  # the column of a percentile
    missing: tuple[Scalar, ...] = ()
    decimals: int | None = Field(None, ge=0, le=MAX_DECIMALS)  # by default they follow the data
    bounds: tuple[float, float] | None = None  # values beyond them count as the nearer one
    interval: bool | None = None  # of a mean; see `ChartSpec.has_interval`

    @property
    def precision(self) -> int:
        """The decimals to which each row is rounded."""
        if self.decimals is not None:
            return self.decimals
        width = self.bounds[1] - self.bounds[0] if self.bounds else 1
        return min(max(USUAL_DECIMALS, 6 - Decimal(repr(width)).adjusted()), MAX_DECIMALS)

    @property
    def statistic(self) -> "Statistic":
        name = next((name for name in STATISTICS[1:] if getattr(self, name)), "count")
        return statistic_type(name)(self, name)

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given not in _WORDS:
            others = " or ".join(f"{{ {n} = ... }}" for n in STATISTICS[2:] if n not in _WORDS)
            raise ValueError(f'write "count", "people", {{ sum = "COLUMN" }}, {others}.')
        if isinstance(given, dict) and isinstance(given.get("people"), str):
            raise ValueError('write value = "people", and name their column as `person`.')
        if isinstance(given, dict) and isinstance(given.get("ratio"), str):
            raise ValueError('write ratio = ["NUMERATOR", "DENOMINATOR"].')
        if isinstance(given, dict) and isinstance(given.get("percentile"), str):
            raise ValueError(_PERCENTILE)
        return _WORDS[given] if isinstance(given, str) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(given := [name for name in STATISTICS[1:] if getattr(self, name)]) > 1:
            raise ValueError(f"a chart has one value. Keep one of {' and '.join(given)}.")
        if bool(self.percentile) != bool(self.of):
            raise ValueError(_PERCENTILE)
        if self.bounds and not -math.inf < self.bounds[0] < self.bounds[1] < math.inf:
            raise ValueError("bounds are two finite numbers, the lower one first.")
        if self.bounds and not self.statistic.column:
            raise ValueError("bounds go with a sum, a mean or an sd. Remove them.")
        if self.interval is not None and not self.mean:
            raise ValueError("interval goes with a mean. Remove it.")
        return self
