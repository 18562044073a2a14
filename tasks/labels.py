"""When two labels are the same label."""

import re
import unicodedata

MAX_LABELS = 10_000

_WHOLE_NUMBER = re.compile(r"(-?(?:0|[1-9]\d*))\.0+")


def label_text(value: object) -> str:
    """A label as it is shown: trimmed and composed, with 1.0 written as 1."""
    if isinstance(value, bool):
        return str(value).lower()
    text = unicodedata.normalize("NFC", str(value)).strip()
    whole = _WHOLE_NUMBER.fullmatch(text)
    return whole[1] if whole else text


def label_key(text: str) -> str:
    """Equal for labels that differ only in case, outer spaces or Unicode form."""
    return label_text(unicodedata.normalize("NFKC", text).casefold())
