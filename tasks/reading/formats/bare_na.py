"""Telling R's `NA`, which means missing, from the label NA, which may be Namibia.

    "smoker","age"      smoker,age      country,age
    "yes",61            yes,NA          DE,NA
    NA,54               NA,54           NA,54
    missing             missing         a label

R's `write.csv` quotes every label, so an unquoted NA is none. Other writers quote nothing, but
show their spelling of missing among the numbers. A quoted "NA" is always a label.
"""

import re
from collections.abc import Iterable, Sequence

from tasks.reading.cell_text import is_missing
from tasks.reading.formats.header import is_value
from tasks.reading.inference import holds_only

NA = "NA"
MISSING = "<NA>"  # what an unquoted NA is replaced by

_is_code = re.compile(r"[A-Z]{2,3}|0\d+").fullmatch
_needs_no_quotes = re.compile(r'[^\s,;|"]([^\t\r\n,;|"]*[^\s,;|"])?').fullmatch


def columns_with_missing_na(
    text: str, header: Sequence[str], columns: Sequence[Sequence[str]], labels: Sequence[int]
) -> set[int]:
    """Those of the label columns in which an unquoted NA is missing, by the file's first text."""

    def quoting(cells: Iterable[str]) -> set[bool]:
        """Whether each label that needs no quotes has them. Numbers and dates may go without."""
        plain = (c for c in set(cells) if c in text and _needs_no_quotes(c) and not is_missing(c))
        return {f'"{cell}"' in text for cell in plain if f'"{cell}"' in text or not is_value(cell)}

    def is_quoted(place: int) -> bool:
        everywhere = (cell for column in (header, *columns) for cell in column)
        return '"' in text and (quoting(columns[place]) or quoting(everywhere)) == {True}

    def holds_no_codes(place: int) -> bool:
        others = [cell for cell in columns[place] if cell.strip() and cell != NA]
        return bool(others) and not any(map(_is_code, others))

    among_values = bool(labels) and any(
        NA in column and holds_only(column, is_value) for column in columns
    )
    return {i for i in labels if is_quoted(i) or (among_values and holds_no_codes(i))}
