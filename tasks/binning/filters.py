"""Conditions as SQL."""

from collections.abc import Callable, Iterable
from datetime import date

from tasks.grid import sql
from tasks.spec import Condition
from tasks.spec.spelling import TRUTHS, label_key, label_text


def condition_sql(condition: Condition, column: str, labels: Callable[[], Iterable[str]]) -> str:
    """True of the values that meet it, and null of missing ones. `labels` lists the column's."""
    if condition.kind == "label":
        wanted = wanted_keys(condition)
        spellings = sorted(sql.text(label) for label in labels() if label_key(label) in wanted)
        test = f"{column} IN ({', '.join(spellings)})" if spellings else f"{column} != {column}"
    else:
        operator = condition.operator if condition.operator[0] in "<>" else "="
        test = " OR ".join(
            sql.moment(column, operator, operand)
            if isinstance(operand, date)
            else f"{column} {operator} {sql.number(float(operand))}"
            for operand in condition.operands
        )
    return f"(NOT ({test}))" if condition.is_negated else f"({test})"


def wanted_keys(condition: Condition) -> set[str]:
    """The `label_key` of each label that it names. True is also 1 and yes."""
    truths = (TRUTHS[label_text(each)] for each in condition.operands if isinstance(each, bool))
    return {label_key(label_text(operand)) for operand in condition.operands}.union(*truths)
