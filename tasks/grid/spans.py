"""The spans of time that an axis admits rows from. A date stands for its whole day."""

from collections.abc import Iterable
from datetime import date, datetime, timedelta

from tasks.grid import sql
from tasks.spec import Condition

Spans = tuple[tuple[date, date], ...]  # each includes both of its ends

INSTANT = timedelta(microseconds=1)


def first_instant(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, datetime.min.time())


def last_instant(moment: date) -> datetime:
    return moment if isinstance(moment, datetime) else datetime.combine(moment, datetime.max.time())


def within(column: str, spans: Spans) -> str:
    """SQL that is true of a time in one of the spans; with none, of any time."""
    tests = [
        f"{sql.moment(column, '>=', first)} AND {sql.moment(column, '<=', last)}"
        for first, last in spans
    ]
    return f"({' OR '.join(tests)})" if spans else f"{column} NOTNULL"


def ends_of(spans: Spans) -> list[date]:
    return [end for span in spans for end in span]


def filtered_span(column: str, where: Iterable[Condition]) -> tuple[date, date]:
    """The first and the last instant that some conditions' comparisons let through."""
    first, last = datetime.min, datetime.max
    for name, operator, moment in where:
        if name == column and isinstance(moment, date):
            start, end = first_instant(moment), last_instant(moment)
            if operator in (">", ">=", "=="):
                first = max(
                    first, end + min(INSTANT, datetime.max - end) if operator == ">" else start
                )
            if operator in ("<", "<=", "=="):
                last = min(
                    last, start - min(INSTANT, start - datetime.min) if operator == "<" else end
                )
    return first, last
