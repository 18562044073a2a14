"""The conditions that pick rows, in `where` and in a `share`."""

import math
import re
from datetime import date, datetime
from typing import Annotated, Any, Literal, NamedTuple, cast, get_args

from pydantic import BeforeValidator

from tasks.errors import suggest
from tasks.spec.spelling import label_text

Scalar = bool | int | float | str
Operator = Literal["==", "!=", "<", "<=", ">", ">=", "in", "not in"]
Operand = Scalar | datetime | date
ColumnKind = Literal["number", "label", "time"]  # how a column is read

# No row has these, so to differ from one is to have any value.
NO_VALUE: dict[ColumnKind, Operand] = {"number": math.inf, "label": "", "time": date.max}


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
    def kind(self) -> ColumnKind:
        """How the column is read, which the operands decide."""
        if all(isinstance(operand, date) for operand in self.operands):
            return "time"
        if any(isinstance(operand, bool | str | date) for operand in self.operands):
            return "label"
        return "number"

    @property
    def is_negated(self) -> bool:
        return self.operator in ("!=", "not in")

    def in_signs(self, title: str | None = None) -> str:
        """As in "age ≥ 65"."""
        if self.operator == "!=" and self.operand == NO_VALUE[self.kind]:
            return f"{title or self.column} is known"
        sign = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}.get(self.operator, self.operator)
        return f"{title or self.column} {sign} {', '.join(map(label_text, self.operands))}"


def parse_condition(given: Any) -> Condition:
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
        remedy = "A condition compares a column with a fixed value, and not with another column."
        remedy += " For that, define a column by a `formula`."
        if re.fullmatch(r"[-+\d.e ]+", str(operand)):
            remedy = f"Write {operand} without quotes."
        raise ValueError(f"{operator!r} takes a number or a date, not {operand!r}. {remedy}")
    return condition


def _triples(given: Any) -> list[Condition]:
    return list(map(parse_condition, given if isinstance(given, list | tuple) else [given]))


Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_triples)]
