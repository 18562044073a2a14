"""A column that an analysis takes either as a number or as labels."""

import math
from typing import Any, Literal, Self

from pydantic import Field, model_validator

from tasks.spec.axis_spec import AxisSpec
from tasks.spec.conditions import Condition, Scalar
from tasks.spec.toml_table import TomlTable

_OF_LABELS, _OF_NUMBERS = ("categories", "labels", "edges"), ("range", "width")


class Variable(TomlTable):
    column: str = Field(min_length=1)
    title: str | None = None
    missing: tuple[Scalar, ...] = ()
    kind: Literal["number", "labels"] | None = None  # by default its values decide

    categories: tuple[Scalar, ...] | None = None
    labels: dict[Scalar, str] | None = None
    edges: tuple[float, ...] | None = None  # bands of a number, which are then its levels

    range: tuple[float, float] | None = None  # of the histogram that percentiles are read from
    width: float | None = None

    @property
    def name(self) -> str:
        return self.title or self.column

    @property
    def is_number(self) -> bool:
        return self.kind == "number" or self._states(_OF_NUMBERS)

    @property
    def is_undecided(self) -> bool:
        """Until the sites have looked, it is read as labels, as every column can be."""
        return not (self.kind or self._states(_OF_LABELS + _OF_NUMBERS))

    def axis(self, **keys: Any) -> AxisSpec:
        """Of its levels, or of a number's bins."""
        shared = {"column", "title", "missing", *_OF_LABELS, *_OF_NUMBERS}
        kind = "bins" if self.is_number or self.edges else "labels"
        stated = self.model_dump(include=shared, exclude_unset=True)
        return AxisSpec.model_validate(stated | {"kind": kind} | keys)

    def value(self, statistic: str) -> dict[str, Any]:
        """A chart's `value`, such as its "sd"."""
        return {statistic: self.column, "missing": self.missing}

    @property
    def present(self) -> Condition:
        """Met by the rows that have a value."""
        absent = math.inf if self.is_number or self.edges else ""
        if self.missing:
            return Condition(self.column, "not in", (absent, *self.missing))
        return Condition(self.column, "!=", absent)

    def _states(self, keys: tuple[str, ...]) -> bool:
        return any(getattr(self, key) for key in keys)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, given: Any) -> Any:
        return {"column": given} if isinstance(given, str) else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.is_number and (self.kind == "labels" or self._states(_OF_LABELS)):
            raise ValueError(
                f"{self.column!r} has keys of a number (kind, range, width) and of labels "
                "(categories, labels, edges). Keep those of one."
            )
        self.axis()
        return self
