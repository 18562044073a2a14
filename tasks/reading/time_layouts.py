"""Times in a common layout, parsed in SQL, which is ten times as fast as `times` in Python.

A column's first value gives the layout, and each order of day and month a format for it:

    1/31/2020 5:07 PM     month-first   %m/%d/%Y %I:%M %p
                          day-first     %d/%m/%Y %I:%M %p

A text of any other layout is NULL, and is left to Python.
"""

import re

from tasks.reading.database import quote_text
from tasks.reading.times import latest_year

_LAYOUT = re.compile(
    r"(?P<first>\d\d?|\d{4})(?P<mark>[-/. ])(?P<second>\d\d?|[A-Za-z]{3})(?P=mark)"
    r"(?P<third>\d\d?|\d{4})"
    r"(?:(?P<gap>,? |T)\d\d?:\d\d(?P<seconds>:\d\d)?(?P<half> ?[AaPp][Mm])?)?"
)
_FIELDS = {"day-first": "dmy", "month-first": "mdy", "year-first": "ymd"}
# What each directive may match. By itself, `strptime` would take 20 for a year of four digits.
_PATTERNS = {
    "%Y": r"[12]\d{3}",
    "%b": "[A-Za-z]{3}",
    "%p": "[AaPp][Mm]",
    ".": r"\.",
    **dict.fromkeys(["%d", "%m", "%H", "%I"], r"\d\d?"),
    **dict.fromkeys(["%y", "%M", "%S"], r"\d\d"),
}


def format_like(example: str, order: str) -> str | None:
    """The `strptime` format of a text, as `times.read_time` would take it."""
    layout = _LAYOUT.fullmatch(example)
    if not layout or order not in _FIELDS:
        return None
    is_named = layout["second"].isalpha()
    fields = "ymd" if len(layout["first"]) == 4 else "dmy" if is_named else _FIELDS[order]
    year = layout["first" if fields == "ymd" else "third"]
    directives = {"d": "%d", "m": "%b" if is_named else "%m", "y": "%Y" if len(year) == 4 else "%y"}
    day = layout["mark"].join(directives[field] for field in fields)
    if not layout["gap"]:
        return day
    clock = "%M:%S" if layout["seconds"] else "%M"
    clock = f"%I:{clock}{layout['half'][:-2]}%p" if layout["half"] else f"%H:{clock}"
    return day + layout["gap"] + clock


def formatted_time_sql(text: str, form: str) -> str:
    pattern = re.sub(r"%.|\.", lambda directive: _PATTERNS[directive[0]], form)
    time = f"try_strptime({text}, {quote_text(form)})"
    if "%y" in form:
        time = f"{time} + to_years(100 * fdiv({latest_year()} - year({time}), 100)::INT)"
    return f"CASE WHEN regexp_full_match({text}, {quote_text(pattern)}) THEN {time} END"
