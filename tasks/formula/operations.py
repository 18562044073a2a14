"""All that a formula may do, with each operation's types and its SQL.

No SQL here raises an error, whatever the rows hold: a run that stopped would tell of them.
"""

from typing import NamedTuple

from tasks.formula.expression import Type
from tasks.spec.spelling import MONTHS, WEEKDAYS

EARTH_RADIUS_KM = 6371.0088  # the mean one
NAMES = {"weekday": [day[:3] for day in WEEKDAYS], "month name": [month[:3] for month in MONTHS]}


class Operation(NamedTuple):
    takes: tuple[Type, ...]
    gives: Type
    sql: str  # with {0}, {1}, ... for its operands
    keeps_undefined: bool = False  # an infinite or NaN operand gives such a result


def _arithmetic(sql: str, operands: int = 1, *, keeps_undefined: bool = False) -> Operation:
    number: Type = "number"
    return Operation((number,) * operands, number, sql, keeps_undefined)


def _between(seconds: float) -> Operation:
    elapsed = "(epoch_us({1})::HUGEINT - epoch_us({0}))::DOUBLE"
    return Operation(("time", "time"), "number", f"{elapsed} / {seconds * 1e6:.0f}")


# As in Python, a remainder has the divisor's sign, and a half is rounded to the even number.
_REMAINDER = "({0} % {1} + if({0} % {1} != 0 AND ({0} < 0) != ({1} < 0), {1}, 0))"
_ROUNDED = "if(abs({0} - trunc({0})) = 0.5, 2 * round({0} / 2), round({0}))"
_HAVERSINE = (
    "pow(sin(radians({3} - {1}) / 2), 2) "
    "+ cos(radians({1})) * cos(radians({3})) * pow(sin(radians({2} - {0}) / 2), 2)"
)
_DISTANCE = (
    "CASE WHEN abs({0}) <= 360 AND abs({1}) <= 90 AND abs({2}) <= 360 AND abs({3}) <= 90 "
    f"THEN {2 * EARTH_RADIUS_KM} * asin(sqrt(least({_HAVERSINE}, 1))) END"
)
_LABEL_KEY = "lower(nfc_normalize(trim({})))"

FUNCTIONS = {
    "abs": _arithmetic("abs({0})", keeps_undefined=True),
    "log": _arithmetic("ln(CASE WHEN {0} > 0 THEN {0} END)"),
    "log10": _arithmetic("log10(CASE WHEN {0} > 0 THEN {0} END)"),
    "exp": _arithmetic("exp({0})"),
    "sqrt": _arithmetic("sqrt(CASE WHEN {0} >= 0 THEN {0} END)"),
    "round": _arithmetic(_ROUNDED, keeps_undefined=True),
    "floor": _arithmetic("floor({0})", keeps_undefined=True),
    "distance": _arithmetic(_DISTANCE, 4),
    **{
        part: Operation(("time",), "number", f"{part}({{0}})::DOUBLE")
        for part in ("year", "quarter", "month", "day", "hour", "minute")
    },
    "weekday": Operation(("time",), "label", f"{NAMES['weekday']}[isodow({{0}})]"),
    "date": Operation(("time",), "time", "{0}::DATE::TIMESTAMP"),
    "seconds_between": _between(1),
    "minutes_between": _between(60),
    "hours_between": _between(3600),
    "days_between": _between(86_400),
    "years_between": _between(365.25 * 86_400),
}

OPERATIONS = {
    **FUNCTIONS,
    **{sign: _arithmetic(f"{{0}} {sign} {{1}}", 2, keeps_undefined=True) for sign in "+-*"},
    "negative": _arithmetic("-{0}", keeps_undefined=True),
    "/": _arithmetic("{0} / {1}", 2),
    "//": _arithmetic(f"round(({{0}} - {_REMAINDER}) / {{1}})", 2),
    "%": _arithmetic(_REMAINDER, 2),
    "**": _arithmetic("CASE WHEN {0} != 0 OR {1} >= 0 THEN pow({0}, {1}) END", 2),
    **{
        sign: Operation(("number", "number"), "truth", f"{{0}} {sign} {{1}}")
        for sign in ("==", "!=", "<", "<=", ">", ">=")  # of two times, too
    },
    "same label": Operation(
        ("label", "label"),
        "truth",
        "coalesce(TRY_CAST({0} AS DOUBLE) = TRY_CAST({1} AS DOUBLE), "
        f"{_LABEL_KEY.format('{0}')} = {_LABEL_KEY.format('{1}')})",
    ),
    "and": Operation(("truth", "truth"), "truth", "{0} AND {1}"),
    "or": Operation(("truth", "truth"), "truth", "{0} OR {1}"),
    "not": Operation(("truth",), "truth", "NOT {0}"),
    "one or zero": Operation(("truth",), "number", "{0}::DOUBLE"),
    "month name": Operation(("time",), "label", f"{NAMES['month name']}[month({{0}})]"),
}
