"""Single cells as text, and the spellings of missing."""

import math
import re
from collections.abc import Iterable
from datetime import date, time, timedelta
from decimal import Decimal
from typing import Any

from tasks.reading.source import Kind

# Patterns here are read by both Python and DuckDB.
SPACE = "[\\s\u00a0\u3000]*"
_SHEET_ERRORS = (
    r"#(?:N/[ABD]|NV|GETTING_DATA|[¡¿]?(?:NULL?|NULO|DIV/0|VALUE|VALEUR|VALORE?|WERT|WAARDE|REF|RIF"
    r"|BEZUG|VERW|NAME|NAAM|NOME?|NOMBRE|N[UÚ]M|ZAHL|GETAL|SPILL|CALC|FIELD|BLOCKED|CONNECT|BUSY"
    r"|UNKNOWN|PYTHON|ERROR)[!?])|Err:5\d\d"
)
# Few, since NA is Namibia, Nan a province and None an answer.
_NO_LABEL = rf"|NULL|null|N/A|n/a|NaN|nan|NaT|<NA>|\\N|{_SHEET_ERRORS}"
_NO_VALUE = (
    rf"{_NO_LABEL}|(?i:n\.?[ad]\.?|n/[ad]|[-+]?nan(?:\(\w*\))?|nat|null|\(null\)|none|nil|missing|k\.a\.)"
    r"|[-–—.…?:]+|0000-00-00(?: 00:00:00)?"
)


class StoredNumber(str):
    """The text of a cell that was stored as a number, so its point is a decimal point."""


class StoredDuration(StoredNumber):
    """The seconds of a cell that was stored as a duration, or as a time of day past 24:00."""


class UnsavedFormula(str):
    """A workbook's cell that has a formula but no result. Its text, 0, is only a placeholder."""


def cell_text(value: object) -> str:
    """A spreadsheet's, a database's or a frame's cell, as a CSV file would hold it."""
    if isinstance(value, str):
        return value
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return StoredNumber(str(value).removesuffix(".0")) if math.isfinite(value) else str(value)
    if isinstance(value, int):
        return str(value)
    if isinstance(value, date | time):
        return str(value).removesuffix(" 00:00:00")
    return _rarer_text(value)


def _rarer_text(value: Any) -> str:
    if isinstance(value, Decimal):
        return StoredNumber(re.sub(r"\.0*$|(\.\d*[1-9])0+$", r"\1", f"{value:f}"))
    if isinstance(value, timedelta):
        return StoredDuration(cell_text(value / timedelta(seconds=1)))
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if type(value).__module__ == "numpy":
        match value.dtype.kind:
            case "f":
                return cell_text(float(str(value)))  # widened directly, 0.7 would be 0.69999999
            case "m":
                return StoredDuration(cell_text(float(value / type(value)(1, "s"))))
            case "M":
                return cell_text(value.astype("M8[us]").item())
            case "b":
                return cell_text(bool(value))
    return str(value)


def for_kind(cell: str, kind: Kind) -> str:
    """A stored 1.234 is wanted as 1234e-3, which is the same under either decimal mark."""
    if kind == "time" and isinstance(cell, StoredDuration) and cell != "nan":
        minutes, second = divmod(math.floor(float(cell)), 60)
        return f"{minutes // 60:02}:{minutes % 60:02}:{second:02}"
    if kind != "number" or not isinstance(cell, StoredNumber) or "." not in cell:
        return cell
    digits, _, exponent = cell.lower().partition("e")
    whole, _, fraction = digits.partition(".")
    return f"{whole}{fraction}e{int(exponent or 0) - len(fraction)}"


def missing_pattern(kind: Kind) -> str:
    return f"{SPACE}(?:{_NO_LABEL if kind == 'label' else _NO_VALUE}){SPACE}"


def any_of(values: Iterable[object]) -> str:
    """A pattern for these values, in any case and with outer spaces."""
    texts = (re.sub(r"([!-/:-@\[-`{-~])", r"\\\1", cell_text(value).strip()) for value in values)
    return f"{SPACE}(?i:{'|'.join(texts)})(?:\\.0+)?{SPACE}"


is_missing = re.compile(missing_pattern("number")).fullmatch
