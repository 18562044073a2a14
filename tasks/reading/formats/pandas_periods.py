"""SQL for pandas' periods, which Arrow and Parquet store as a count of periods since 1970.

frequency   count   label                   start
M           648     2024-01                 2024-01-01
Q-MAR       216     2024Q1                  2023-04-01, in a fiscal year that ends in March
W-SUN       2819    2024-01-01/2024-01-07   2024-01-01
"""

from tasks.spec.spelling import MONTHS, WEEKDAYS

_DAY = "%Y-%m-%d"
_SECOND = f"{_DAY} %H:%M:%S"
# Microseconds in a period, and its label. The capitals are those of pandas before 2.2.
_CLOCK_UNITS = {
    name: unit
    for names, unit in {
        ("D",): (86_400_000_000, _DAY),
        ("h", "H"): (3_600_000_000, f"{_DAY} %H:%M"),
        ("min", "T"): (60_000_000, f"{_DAY} %H:%M"),
        ("s", "S"): (1_000_000, _SECOND),
        ("ms", "L"): (1000, f"{_SECOND}.%g"),
        ("us", "U"): (1, f"{_SECOND}.%f"),
    }.items()
    for name in names
}


def period_sql(count: str, frequency: str) -> tuple[str, str] | None:
    """A period's start, and its label as pandas prints it. None for an unknown frequency."""
    unit, _, last = frequency.lstrip("0123456789").partition("-")  # 2M still counts months
    if unit in ("Y", "A", "Q"):
        early = 12 - _position(last or "DEC", MONTHS)
        if unit != "Q":
            return _month(f"12 * {count} - {early}"), f"({count} + 1970)::VARCHAR"
        nominal = _month(f"3 * {count}")
        return _month(f"3 * {count} - {early}"), f"year({nominal}) || 'Q' || quarter({nominal})"
    if unit == "M":
        return _month(count), f"strftime({_month(count)}, '%Y-%m')"
    if unit == "W":
        end = f"7 * {count} - 4 + {_position(last or 'SUN', WEEKDAYS) % 7}"
        first, final = (f"strftime({_day(day)}, '{_DAY}')" for day in (f"{end} - 6", end))
        return _day(f"{end} - 6"), f"{first} || '/' || {final}"
    if unit == "B":  # weekdays, counted from Thursday, 1 January 1970
        start = _day(f"{count} + 2 * floor(({count} + 3) / 5)::BIGINT")
        return start, f"strftime({start}, '{_DAY}')"
    if unit in ("ns", "N"):
        start = f"make_timestamp_ns({count})"
        return (
            f"make_timestamp(({count} - ({count} % 1000 + 1000) % 1000) // 1000)",
            f"strftime({start}, '{_SECOND}.%n')",
        )
    if unit not in _CLOCK_UNITS:
        return None
    microseconds, layout = _CLOCK_UNITS[unit]
    start = f"make_timestamp({count} * {microseconds})"
    return start, f"strftime({start}, '{layout}')"


def _position(abbreviation: str, names: tuple[str, ...]) -> int:
    return [name[:3].upper() for name in names].index(abbreviation) + 1


def _month(count: str) -> str:
    return f"(TIMESTAMP '1970-01-01' + to_months(({count})::INTEGER))"


def _day(count: str) -> str:
    return f"(TIMESTAMP '1970-01-01' + to_days(({count})::INTEGER))"
