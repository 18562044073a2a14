"""A site's rows with their formula columns, which SQL computes from the stored ones.

For the wanted columns `sex` and `bmi`, the stored ones are sex, weight and height. Each query gets

    WITH rows AS (SELECT c0 AS c0, c1 / pow(c2 / 100, 2) AS c1 FROM <the stored rows>)

with whatever makes an undefined result null.
"""

from collections.abc import Sequence
from functools import cache, partial
from typing import Any

from numpy.typing import NDArray

from tasks.binning.filters import condition_sql
from tasks.formula.expression import COLUMN, CONSTANT, TEST, WITHOUT, Formula
from tasks.formula.operations import OPERATIONS
from tasks.grid import sql
from tasks.reading import Column, ReadOptions, Rows
from tasks.reading.numbers import read_number
from tasks.reading.rows import Parameters
from tasks.reading.site_formulas import site_formula, stored_columns
from tasks.spec import Condition
from tasks.spec.conditions import ColumnKind, Scalar

_SHORT = 200  # characters of SQL that may be repeated

_AS_LABEL = {
    "label": "{0}",
    "truth": "{0}::VARCHAR",
    "number": r"regexp_replace(({0} + 0)::VARCHAR, '\.0$', '')",
    "time": "regexp_replace({0}::VARCHAR, ' 00:00:00$', '')",
}


class ComputedRows:
    def __init__(self, stored: Rows, columns: Sequence[Column], options: ReadOptions) -> None:
        """`stored` has the `stored_columns` of these."""
        self._stored, self._options = stored, options
        self._places = stored_columns(columns, options)
        self._spellings = cache(self._distinct)
        self._select = ", ".join(f"{self._column(each)} AS c{i}" for i, each in enumerate(columns))

    def query(self, sql: str, parameters: Parameters = None) -> dict[str, NDArray[Any]]:
        computed = f"NOT MATERIALIZED (SELECT {self._select} FROM temp.main.rows)"
        return self._stored.query(f"WITH rows AS {computed} FROM ({sql})", parameters)

    def _column(self, column: Column, *, of_site: bool = False) -> str:
        """The columns in a site's own formula are all stored ones."""
        formula = column.formula
        if not formula and not of_site:
            formula, of_site = site_formula(column, self._options), True
        if not formula:
            return f"c{self._places.index(column)}"
        value = self._as(column.kind, formula, of_site)
        return self._without(value, column.kind, column.missing)

    def _as(self, kind: ColumnKind, formula: Formula, of_site: bool) -> str:
        value = self._defined(formula, of_site)
        if kind == "label":
            return _filled(_AS_LABEL[formula.type], value)
        return f"{value}::DOUBLE" if formula.type == "truth" else value

    def _defined(self, formula: Formula, of_site: bool) -> str:
        value = self._value(formula, of_site)
        if formula.type != "number" or formula.operation == CONSTANT:
            return value
        return _filled("CASE WHEN isfinite({0}) THEN {0} END", value)

    def _value(self, formula: Formula, of_site: bool) -> str:
        """An undefined number may still be infinite or NaN."""
        if formula.operation == COLUMN:
            return self._column(Column.read_by(formula), of_site=of_site)
        if formula.operation == CONSTANT:
            return f"({sql.number(formula.number)})"
        first = formula.operands[0]
        if formula.operation == TEST:
            assert formula.condition
            return self._meets(self._as(formula.condition.kind, first, of_site), formula.condition)
        if formula.operation == WITHOUT:
            return self._without(self._defined(first, of_site), first.type, formula.missing)
        operation = OPERATIONS[formula.operation]
        operand = self._value if operation.keeps_undefined else self._defined
        return _filled(operation.sql, *(operand(each, of_site) for each in formula.operands))

    def _meets(self, value: str, condition: Condition) -> str:
        return _filled(condition_sql(condition, "{0}", partial(self._spellings, value)), value)

    def _without(self, value: str, kind: str, missing: tuple[Scalar, ...]) -> str:
        if not missing:
            return value
        if kind == "number":
            numbers = (read_number(str(each), ".") for each in missing)
            absent = tuple(each for each in numbers if each is not None)
            test = condition_sql(Condition("", "in", absent), "{0}", list) if absent else "false"
        else:
            spellings = partial(self._spellings, _filled(_AS_LABEL[kind], value))
            test = condition_sql(Condition("", "in", (*missing, "")), _AS_LABEL[kind], spellings)
        return _filled(f"CASE WHEN NOT {test} THEN {{0}} END", value)

    def _distinct(self, label: str) -> list[str]:
        found = self._stored.query(f"SELECT DISTINCT {label} AS v FROM rows WHERE v NOTNULL")
        return list(found["v"].tolist())


def _filled(template: str, *operands: str) -> str:
    """Long operands are named once, or each level of a formula would double its SQL."""
    repeated = (each for at, each in enumerate(operands) if template.count(f"{{{at}}}") > 1)
    if all(len(each) <= _SHORT for each in repeated):
        return f"({template.format(*operands)})"
    members = ", ".join(f"v{at}: {each}" for at, each in enumerate(operands))
    body = template.format(*(f"operands.v{at}" for at in range(len(operands))))
    return f"(list_transform([{{{members}}}], lambda operands: {body})[1])"
