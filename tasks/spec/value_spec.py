"""What a chart measures in each cell."""

import math
from decimal import Decimal
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self, cast

from pydantic import Field, model_validator

from tasks.spec.conditions import Conditions, Scalar
from tasks.spec.toml_table import TomlTable

if TYPE_CHECKING:
    from tasks.statistics.statistic import Statistic


class _Statistics(TomlTable):
    """A key here registers the module of that name in `tasks.statistics`."""

    sum: str | None = None
    mean: str | None = None
    sd: str | None = None
    share: Conditions | None = Field(None, min_length=1)


USUAL_DECIMALS, MAX_DECIMALS = 9, 290
STATISTICS = ("count", *_Statistics.model_fields)


@cache
def statistic_type(name: str) -> type["Statistic"]:
    module = import_module(f"tasks.statistics.{name}")
    return cast(type["Statistic"], getattr(module, name.capitalize()))


class ValueSpec(_Statistics):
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
        if isinstance(given, str) and given != "count":
            others = " or ".join(f"{{ {name} = ... }}" for name in STATISTICS[2:])
            raise ValueError(f'write "count", {{ sum = "COLUMN" }}, {others}.')
        return {} if given == "count" else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if len(given := [name for name in STATISTICS[1:] if getattr(self, name)]) > 1:
            raise ValueError(f"a chart has one value. Keep one of {' and '.join(given)}.")
        if self.bounds and not -math.inf < self.bounds[0] < self.bounds[1] < math.inf:
            raise ValueError("bounds are two finite numbers, the lower one first.")
        if self.bounds and not self.statistic.column:
            raise ValueError("bounds go with a value of a column, such as a mean. Remove them.")
        if self.interval is not None and not self.mean:
            raise ValueError("interval goes with a mean. Remove it.")
        return self
