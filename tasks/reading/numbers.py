"""Numbers as people write them. There is a parser for each decimal mark.

text        point     comma
1.234       1.234     1234
($1,200.5)  -1200.5   fails
1_2         fails     fails
"""

import re
import unicodedata
from collections.abc import Callable
from functools import partial

_SIGNS = str.maketrans("−–‐’", "---'")
_UNIT = r"(?:[A-Z]{0,2}\$|[€£¥₹₩₽₺₪₫฿₱₦元円%]|USD|EUR|GBP|CHF|CNY|RMB|JPY|CAD|AUD|INR|kr\.?|zł)"
_FORMATTED = re.compile(
    rf"(?P<before>[-+(]?) ?(?P<prefix>{_UNIT})? ?(?P<after>[-+(]?)"
    r"(?P<digits>[\d.,][\d.,' ]*?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?(?P<suffix>{_UNIT})?(?P<end>[-)]?)"
)
_DIGITS = {
    ".": re.compile(
        r"(\d*|[1-9]\d{0,2}([,' ]\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?"  # also 12,34,567
    ),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}([.' ]\d{3})+)(,\d*)?"),
}
_TO_PLAIN = {".": str.maketrans("", "", ",' "), ",": str.maketrans(",", ".", ".' ")}
_SIGN_OF = {"": "", "+": "", "-": "-", "()": "-"}
_WORDS = {"true": 1.0, "false": 0.0} | {
    sign + word: float(sign + "inf") for sign in ("", "+", "-") for word in ("inf", "infinity", "∞")
}


def _pieces(text: str) -> re.Match[str] | None:
    if not text.isascii():
        if any(unicodedata.category(letter) == "No" for letter in text):
            return None  # 10² would be normalised to 102
        text = unicodedata.normalize("NFKC", text).translate(_SIGNS)
    return _FORMATTED.fullmatch(text.strip()) if len(text) < 400 else None


def read_number(text: str, mark: str) -> float | None:
    """The number that a text is, given its decimal mark; None if it is not one."""
    pieces = _pieces(text)
    if not pieces:
        return _WORDS.get(text.strip().lower())
    sign = _SIGN_OF.get(pieces["before"] + pieces["after"] + pieces["end"])
    digits = pieces["digits"]
    if sign is None or digits == mark or not _DIGITS[mark].fullmatch(digits):
        return None
    if pieces["prefix"] and pieces["suffix"] == "%":
        return None
    return float(sign + digits.translate(_TO_PLAIN[mark]) + (pieces["exponent"] or ""))


def unit_of(text: str) -> str:
    """A number's currency or percent sign, if it has one."""
    pieces = _pieces(text)
    return (pieces["prefix"] or pieces["suffix"] or "") if pieces else ""


PARSERS: dict[str, Callable[[str], float | None]] = {
    mark: partial(read_number, mark=mark) for mark in ".,"
}


def is_number(text: str) -> bool:
    return any(read(text) is not None for read in PARSERS.values())


def may_be_miscast(data: bytes) -> bool:
    """Whether bytes hold what DuckDB casts but is no number: 1_2 would be 12, and +-1 be -1."""
    import numpy as np

    codes = np.frombuffer(data, np.uint8)
    if b"+" in data and (codes[np.flatnonzero(codes[:-1] == ord("+")) + 1] == ord("-")).any():
        return True
    if b"_" not in data:
        return False
    is_digit = codes - ord("0") < 10
    return bool((is_digit[:-2] & (codes[1:-1] == ord("_")) & is_digit[2:]).any())


def cast_sql(text: str, casts_safely: bool = False) -> str:
    """SQL for a number with a decimal point, or NULL. See `may_be_miscast`."""
    cast = f"TRY_CAST({text} AS DOUBLE)"
    if casts_safely:
        return cast
    # Only spaces and a plus sort before a minus, so most values are spared the second search.
    miscast = f"contains({text}, '_') OR ({text} < '-' AND contains({text}, '+-'))"
    return f"CASE WHEN {miscast} THEN NULL ELSE {cast} END"


def plain_number_sql(text: str, mark: str | None, casts_safely: bool) -> str:
    """SQL for the numbers that it can cast, NULL for the rest. With no mark, only whole ones."""
    if mark == ".":
        return cast_sql(text, casts_safely)
    pointed = f"replace({text}, ',', '.')" if mark else text
    return f"CASE WHEN NOT contains({text}, '.') THEN {cast_sql(pointed, casts_safely)} END"
