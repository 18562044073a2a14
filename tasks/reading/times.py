"""Dates and times as people write them. There is a parser for each order of day and month.

    text                    day-first             month-first
    03/04/2020              2020-04-03            2020-03-04
    13/04/2020 5 PM         2020-04-13 17:00      fails
    2020-Q2, 2020-W14       2020-04-01 and 2020-03-30, the days on which they start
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

Parser = Callable[[str], datetime | None]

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
_QUARTER = re.compile(r"(\d{4})[-/ ]?q([1-4])|(?:q([1-4])|([1-4])q)[-/ ]?(\d{4})")
_WEEK = re.compile(r"(\d{4})[- ]?w(\d\d?)(?:-?([1-7]))?")
_MONTH = re.compile(r"(\d{4})-?m(\d\d?)")
_TIME_OF_DAY = re.compile(r"(?P<hour>\d\d?)(?P<rest>:\d\d.*|\s?[apAP]\.?[mM]\.?)")
_OFFSET = re.compile(r"(?:Z|UTC|GMT)?(?:([-+])(\d\d?):?(\d\d)?)?")
_ISO_DAY = r"\d{4}-\d\d-\d\d"
_LAST_HOUR = 48  # 59:30 is more likely minutes and seconds
_YEARS_AHEAD = 10  # how far into the future a year of two digits may lie


def latest_year() -> int:
    """That two digits may mean."""
    return date.today().year + _YEARS_AHEAD


def _year(digits: str) -> int:
    if len(digits) == 2:
        latest = latest_year()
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


def _start_of_period(text: str) -> datetime | None:
    """Of 2020-Q1 or Q1 2020, of the ISO week 2020-W05 or its day 2020-W05-3, or of 2020M01."""
    if quarter := _QUARTER.fullmatch(text):
        number, year = sorted(filter(None, quarter.groups()), key=len)
        return datetime(int(year), 3 * int(number) - 2, 1)
    if week := _WEEK.fullmatch(text):
        return datetime.fromisocalendar(int(week[1]), int(week[2]), int(week[3] or 1))
    month = _MONTH.fullmatch(text)
    return datetime(int(month[1]), int(month[2]), 1) if month else None


@lru_cache(maxsize=1 << 16)
def _read_day(text: str, order: str) -> datetime | None:
    if re.fullmatch(r"\d{4}[.,]\d+|-.*", text):
        return None  # 2020.5 is a number
    words = re.findall(r"\d+|[a-z]+|\S", _FILLER.sub(" ", _WEEKDAY.sub("", text.lower())))
    try:
        if start := _start_of_period(text.lower()):
            return start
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


def read_time_of_day(text: str, zone: str | None = None) -> datetime | None:
    """A time with no date, on a day that means nothing. Timetables go on past 24:00."""
    clock = _TIME_OF_DAY.fullmatch(text.strip())
    if not clock or int(clock["hour"]) >= _LAST_HOUR:
        return None
    moment = read_time(f"1970-01-01 {int(clock['hour']) % 24}{clock['rest']}", "year-first", zone)
    # An offset cannot be converted to a zone without the date.
    return None if moment and moment.tzinfo else moment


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


def parsers(dates: str | None, zone: str | None, hour_only: bool = False) -> dict[str, Parser]:
    """The parsers that the `dates` setting leaves open."""
    orders = [dates] if dates in DATE_ORDERS else DATE_ORDERS
    dated: dict[str, Parser] = {o: partial(read_time, order=o, zone=zone) for o in orders}
    if dates and "%" in dates:
        dated = {dates: partial(_read_formatted, pattern=dates, zone=zone)}

    def or_time_of_day(parse: Parser) -> Parser:
        return lambda text: read_time_of_day(text, zone) or parse(text)

    return {name: or_time_of_day(parse) for name, parse in dated.items()} if hour_only else dated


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
    # The commonest layout goes first, as a glob, which is three times as quick as a pattern.
    iso = f"""CASE
        WHEN {text} GLOB '[1-9]???-??-?[0-9][ T][0-9]?:[0-9][0-9]:[0-9][0-9]' THEN {as_written}
        WHEN regexp_full_match({text}, '{day}({clock}|[ T]\\d\\d:\\d\\d)?') THEN {as_written}
        WHEN regexp_full_match({text}, '{day}{clock}(Z|[-+]\\d\\d(:?\\d\\d)?)') THEN {converted}
    END"""
    if dates in DATE_NUMBERS:
        return f"coalesce({_counted_time_sql(text, dates, zone)}, {iso})"
    return iso
