"""When two labels are the same label, and when labels have an order."""

import re
import unicodedata
from collections.abc import Mapping

MAX_LABELS = 10_000

TRUTHS = {"true": ("1", "yes", "y", "t"), "false": ("0", "no", "n", "f")}  # in a condition
WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
MONTHS = (
    *("January", "February", "March", "April", "May", "June"),
    *("July", "August", "September", "October", "November", "December"),
)

_NUMBER = re.compile(r"-?\d+(\.\d+)?")
_ISO_DATE = re.compile(r"\d{4}-\d\d(-\d\d|$)")
_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")


def label_text(value: object) -> str:
    """A label as it is shown: trimmed and composed, with 1.0 written as 1."""
    if isinstance(value, bool):
        return str(value).lower()
    text = unicodedata.normalize("NFC", str(value)).rstrip("\0").strip()  # fixed-width padding
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def label_key(text: str) -> str:
    """Equal for labels that differ only in case, outer spaces or Unicode form."""
    return label_text(unicodedata.normalize("NFKC", text).casefold())


def code_key(text: str) -> str:
    """Equal also for 1 and 01: a table and a file of shapes seldom agree on that."""
    return re.sub(r"^0+(?=\d+$)", "", label_key(text))


def renamed(label: str, renames: Mapping[str, str]) -> str:
    return label_text(renames.get(label_key(label), label) if renames else label)


def natural_order(labels: list[str]) -> list[str] | None:
    """Sorted, if the labels are all numbers, all ISO dates, all weekdays or all months."""
    if all(_NUMBER.fullmatch(label) for label in labels):
        return sorted(labels, key=lambda label: (float(label), label))
    if all(_ISO_DATE.match(label) for label in labels):
        return sorted(labels)
    for names in (WEEKDAYS, MONTHS):
        rank = {name[:cut].lower(): at for at, name in enumerate(names) for cut in (3, None)}
        if all(label.lower() in rank for label in labels):
            return sorted(labels, key=lambda label: rank[label.lower()])
    return None
