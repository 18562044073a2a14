"""The spans of time that an axis admits rows from. A date stands for its whole day."""

from datetime import date, datetime, timedelta

from tasks.grid import sql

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
