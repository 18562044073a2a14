"""Dates and times as people write them. There is a parser for each order of day and month.

    text                    day-first             month-first
    03/04/2020              2020-04-03            2020-03-04
    13/04/2020 5 PM         2020-04-13 17:00      fails
    1 May 2020 12:00+02     2020-05-01 12:00, or 10:00 UTC if the spec has a time zone

Only DuckDB moves an instant to a named zone. Its zone database comes with it on every platform, and
the system's may be absent or of another year.
"""

import re
import unicodedata
from collections.abc import Callable
from datetime import UTC, date, datetime, timedelta, timezone
from functools import lru_cache, partial

from tasks.reading.database import quote_text
from tasks.reading.numbers import cast_sql
from tasks.reading.source import DATE_NUMBERS, DATE_ORDERS

_MONTH_NAMES = (
    "january february march april may june july august september october november december"
)
_MONTHS = {
    spelling: number
    for number, name in enumerate(_MONTH_NAMES.split(), 1)
    for spelling in (name, name[:3], name[:4])
}
_WEEKDAY = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_FILLER = re.compile(r"(?<=\d)(st|nd|rd|th)\b|\b(of|at)\b|[-/.,\s年月日년월일]")
_CLOCK = re.compile(
    r"(?P<day>.+?)(?-i:[ T_,:日]+)(?P<hour>\d\d?)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?|(?= ?[ap]\.?m))"
    r" ?(?:(?P<half>[ap])\.?m\.?)?"
    r" ?(?P<zone>(?:UTC|GMT)?[-+]\d\d?(?::?\d\d)?|Z|(?-i:[A-Z]{2,5}))?(?P<year> \d{4})?",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"(\d{8})[T _]?(\d\d)(\d\d)(\d\d)?(Z|[-+]\d{4})?")
_OFFSET = re.compile(r"(?:Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?")
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_YEARS_AHEAD = 10  # how far into the future a year of two digits may lie


def _year(digits: str) -> int:
    if len(digits) == 2:
        latest = date.today().year + _YEARS_AHEAD
        return latest - (latest - int(digits)) % 100
    if len(digits) != 4:
        raise ValueError(digits)
    return int(digits)


def _year_month_day(words: list[str], order: str) -> tuple[str, str, str]:
    match words:
        case [year] if re.fullmatch(r"[12]\d{3}", year):
            return year, "1", "1"
        case [digits] if re.fullmatch(r"(1[89]|2[01])\d{6}", digits):
            return digits[:4], digits[4:6], digits[6:]
        case [year, month] if len(year) == 4 and year.isdigit():
            return year, month, "1"
        case [month, year] if len(year) == 4:
            return year, month, "1"
        case [year, month, day] if len(year) == 4 and year.isdigit():
            return year, month, day
        case [day, month, year] if month in _MONTHS or (order == "day-first" and day.isdigit()):
            return year, month, day
        case [month, day, year] if month in _MONTHS or order == "month-first":
            return year, month, day
        case [year, month, day]:
            return year, month, day
    raise ValueError(words)


@lru_cache(maxsize=1 << 16)
def _read_day(text: str, order: str) -> datetime | None:
    if re.fullmatch(r"\d{4}[.,]\d+|-.*", text):
        return None  # 2020.5 is a number
    words = re.findall(r"\d+|[a-z]+|\S", _FILLER.sub(" ", _WEEKDAY.sub("", text.lower())))
    try:
        year, month, day = _year_month_day(words, order)
        return datetime(_year(year), _MONTHS.get(month) or int(month), int(day))
    except (ValueError, OverflowError):
        return None


def offset_of(zone: str) -> timedelta | None:
    """The offset that a zone spells out. EST or IST could be one of several, so has none."""
    offset = _OFFSET.fullmatch(zone.upper())
    if not offset:
        return None
    size = timedelta(hours=int(offset[2] or 0), minutes=int(offset[3] or 0))
    return -size if offset[1] == "-" else size


def read_time(text: str, order: str, zone: str | None = None) -> datetime | None:
    """The time that a text is, or None. It is in UTC if it has an offset and `zone` is given."""
    if len(text) > 80:
        return None
    text = " ".join(unicodedata.normalize("NFKC", text).split())
    if compact := _COMPACT.fullmatch(text):
        text = f"{compact[1]} {compact[2]}:{compact[3]}:{compact[4] or '00'}{compact[5] or ''}"
    clock = _CLOCK.fullmatch(text)
    if not clock:
        return _read_day(text, order)
    day = _read_day(clock["day"] + (clock["year"] or ""), order)
    hour, minute = int(clock["hour"]), int(clock["minute"] or 0)
    second = float((clock["second"] or "0").replace(",", "."))
    last_hour = 12 if clock["half"] else 23 if minute or second else 24
    if day is None or hour > last_hour or minute > 59 or second >= 61:
        return None
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] in "pP")
    try:
        moment = day + timedelta(hours=hour, minutes=minute, seconds=min(second, 59.999999))
        if not (zone and clock["zone"]):
            return moment
        offset = offset_of(clock["zone"])
        return None if offset is None else moment.replace(tzinfo=timezone(offset)).astimezone(UTC)
    except (ValueError, OverflowError):
        return None


def _read_formatted(text: str, pattern: str, zone: str | None) -> datetime | None:
    try:
        # For %Z, `strptime` gives no offset, so the time would not be converted.
        if zone and "%Z" in pattern and "%z" not in pattern:
            moment = datetime.strptime(
                re.sub("UTC|GMT", "Z", text.strip()), pattern.replace("%Z", "%z")
            )
        else:
            moment = datetime.strptime(text.strip(), pattern)
        return moment.astimezone(UTC) if zone and moment.tzinfo else moment.replace(tzinfo=None)
    except (ValueError, OverflowError, re.error):
        # A spreadsheet's own dates arrive in ISO form, whatever its text cells look like.
        return read_time(text, "year-first", zone) if re.match(_ISO_DAY, text) else None


def parsers(dates: str | None, zone: str | None) -> dict[str, Callable[[str], datetime | None]]:
    """The parsers that the `dates` setting leaves open."""
    if dates and "%" in dates:
        return {dates: partial(_read_formatted, pattern=dates, zone=zone)}
    orders = [dates] if dates in DATE_ORDERS else DATE_ORDERS
    return {order: partial(read_time, order=order, zone=zone) for order in orders}


def is_time(text: str, zone: str | None = None) -> bool:
    return any(read_time(text, order, zone) for order in DATE_ORDERS)


def on_clock_sql(instant: str, zone: str | None) -> str:
    """SQL for a TIMESTAMPTZ on the clock of a named zone or a fixed offset."""
    offset = offset_of(zone or "UTC")
    if offset is None:
        return f"timezone({quote_text(str(zone))}, {instant})"
    return f"make_timestamp(epoch_us({instant}) + {offset // timedelta(microseconds=1)})"


def parsed_time_sql(text: str, zone: str | None) -> str:
    """SQL for the clock time of what a parser returned, as `str` writes it."""
    converted = on_clock_sql(f"{text}::TIMESTAMPTZ", zone)
    return f"CASE WHEN suffix({text}, '+00:00') THEN {converted} ELSE {text}::TIMESTAMP END"


def _counted_time_sql(text: str, dates: str, zone: str | None) -> str:
    count = cast_sql(f"replace({text}, ',', '.')")
    seconds = {
        "excel": f"round(({count} - 25569) * 86400)",
        "unix": count,
        "unix-ms": f"{count} / 1000",
    }[dates]
    instant = f"CASE WHEN abs({seconds}) < 1e10 THEN to_timestamp({seconds}) END"
    return on_clock_sql(instant, None if dates == "excel" else zone)


def plain_time_sql(text: str, dates: str | None, zone: str | None) -> str:
    """SQL for the times that it can cast, NULL for the rest.

    A bare cast would not do: it drops PM, and reads 01/02/03 as a day in the year 1.
    """
    if dates and "%" in dates:
        return "NULL::TIMESTAMP"
    day, clock = _ISO_DAY, r"[ T]\d\d:\d\d:\d\d(\.\d+)?"
    as_written = f"TRY_CAST({text} AS TIMESTAMP)"
    converted = on_clock_sql(f"TRY_CAST({text} AS TIMESTAMPTZ)", zone) if zone else as_written
    iso = f"""CASE
        WHEN regexp_full_match({text}, '{day}({clock}|[ T]\\d\\d:\\d\\d)?') THEN {as_written}
        WHEN regexp_full_match({text}, '{day}{clock}(Z|[-+]\\d\\d(:?\\d\\d)?)') THEN {converted}
    END"""
    if dates in DATE_NUMBERS:
        return f"coalesce({_counted_time_sql(text, dates, zone)}, {iso})"
    return iso
