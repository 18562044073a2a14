"""What a chart measures in each cell, and the conditions that pick rows."""

import math
from datetime import date, datetime
from operator import ge, gt, le, lt
from typing import Annotated, Any, Literal, NamedTuple, Self, cast, get_args

from pydantic import BeforeValidator, Field, model_validator

from tasks.errors import suggest
from tasks.spec.toml_table import TomlTable

Scalar = bool | int | float | str
Operator = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in"]
Operand = Scalar | datetime | date

ORDERINGS = {"<": lt, "<=": le, ">": gt, ">=": ge}


def as_moment(value: Any) -> date | None:
    """A date or a time, also when it is written as ISO text."""
    if isinstance(value, str) and value[4:5] == "-":
        try:
            value = (date if len(value) == 10 else datetime).fromisoformat(value)
        except ValueError:
            return None
    if isinstance(value, datetime) and value.tzinfo:
        raise ValueError(f"write {value} without an offset, and set the spec's timezone.")
    return value if isinstance(value, date) else None


class Condition(NamedTuple):
    column: str
    operator: Operator
    operand: Operand | tuple[Operand, ...]

    @property
    def operands(self) -> tuple[Operand, ...]:
        return self.operand if isinstance(self.operand, tuple) else (self.operand,)

    @property
    def kind(self) -> Literal["number", "label", "time"]:
        """How the column is read, which the operands decide."""
        if all(isinstance(operand, date) for operand in self.operands):
            return "time"
        if any(isinstance(operand, bool | str | date) for operand in self.operands):
            return "label"
        return "number"


def _triple(given: Any) -> Condition:
    if not isinstance(given, list | tuple) or len(given) != 3:
        raise ValueError('write a list of conditions, as in [["hour", ">=", 7]].')
    column, operator, operand = given
    if operator == "=":
        operator = cast(Any, "==")
    if operator not in get_args(Operator):
        remedy = suggest(str(operator), get_args(Operator))
        raise ValueError(f"unknown operator {operator!r}. {remedy}")
    several = isinstance(operand, list | tuple)
    if several != (operator in ("in", "not in")) or (several and not operand):
        raise ValueError('"in" and "not in" take a list of values; other operators take one.')
    operands = tuple(as_moment(item) or item for item in (operand if several else [operand]))
    if any(isinstance(item, float) and math.isnan(item) for item in operands):
        raise ValueError("nothing equals nan. Rows with a missing value meet no condition.")
    condition = Condition(column, operator, operands if several else operands[0])
    if condition.kind == "label" and operator[0] in "<>":
        raise ValueError(f"{operator!r} compares numbers or dates. Write {operand!r} unquoted.")
    return condition


def _triples(given: Any) -> list[Condition]:
    return [_triple(item) for item in (given if isinstance(given, list | tuple) else [given])]


Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_triples)]


class ValueSpec(TomlTable):
    sum: str | None = None
    mean: str | None = None
    share: Conditions | None = Field(None, min_length=1)
    missing: tuple[Scalar, ...] = ()
    decimals: int = Field(9, ge=0, le=12)
    bounds: tuple[float, float] | None = None  # values beyond them count as the nearer one

    @property
    def kind(self) -> Literal["count", "sum", "mean", "share"]:
        return "sum" if self.sum else "mean" if self.mean else "share" if self.share else "count"

    @property
    def column(self) -> str | None:
        return self.sum or self.mean

    @model_validator(mode="before")
    @classmethod
    def _from_word(cls, given: Any) -> Any:
        if isinstance(given, str) and given != "count":
            raise ValueError(
                'write "count", { sum = "COLUMN" }, { mean = ... } or { share = ... }.'
            )
        return {} if given == "count" else given

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if sum(map(bool, (self.sum, self.mean, self.share))) > 1:
            raise ValueError("a chart has one value. Keep one of sum, mean and share.")
        if self.bounds and not -math.inf < self.bounds[0] < self.bounds[1] < math.inf:
            raise ValueError("bounds are two finite numbers, the lower one first.")
        if self.bounds and not self.column:
            raise ValueError("bounds go with a sum or a mean. Remove them.")
        return self
