"""CSV and its kin. DuckDB reads the regular ones; Python's `csv` reads any, more slowly."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.formats.csv_scan import with_scans
from tasks.reading.formats.header import HEADER_ROWS, filled, find_header
from tasks.reading.formats.sheet import Sheet
from tasks.reading.formats.text_file import duckdb_can_open, open_text
from tasks.reading.part import Part, ReadRequest, Record
from tasks.reading.source import ReadOptions, setting

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas belong to its values
_LONGEST_CELL = 1 << 24


def open_delimited(path: Path, request: ReadRequest) -> Part:
    options = request.options
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, HEADER_ROWS))
        is_utf8 = codecs.lookup(text.encoding).name.startswith("utf-8")
    separator = options.separator or _find_separator(lines, request, str(path))

    def records() -> Iterator[Record]:
        with open_text(path, options.encoding) as text:
            yield from _parse(text, separator, options, str(path))

    sheet = Sheet(str(path), records, request)
    part = sheet.part(english_marks={",": ".,", _NO_SEPARATOR: "."}.get(separator, ""))
    if is_utf8 and duckdb_can_open(path) and _is_regular(lines, sheet):
        return with_scans(part, path, separator, sheet, request)
    return part


def _parse(
    lines: Iterable[str], separator: str, options: ReadOptions, name: str, strict: bool = True
) -> Iterator[Record]:
    if skip := set(options.skip):  # these may not even parse
        lines = ("\n" if number in skip else line for number, line in enumerate(lines, 1))
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if options.quotes == "none" else csv.QUOTE_MINIMAL,
        escapechar="\\" if options.quotes == "backslash" else None,
        skipinitialspace=True,
        strict=strict,  # or else a stray quote would swallow the rows after it
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{name}, row {number}: a quote is not closed where its cell ends ({error}). Correct "
            f"it, leave it out with skip={number}, or use {setting('quotes', 'none', 'backslash')}."
        ) from None


def _find_separator(lines: list[str], request: ReadRequest, name: str) -> str:
    """The one that gives a header with the most wanted names, and then the most columns."""

    def score(separator: str) -> tuple[int, int]:
        head = list(_parse(lines, separator, request.options, name, strict=False))
        header = head[find_header(head, request)][1] if head else []
        if names := request.options.header:
            return -abs(len(header) - len(names)), 0
        return request.matches(header), len(header) if filled(header) else 0

    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text]
    return max([_NO_SEPARATOR, *present], key=score)


def _is_regular(lines: list[str], sheet: Sheet) -> bool:
    """Whether the first rows give DuckDB a chance, and it would count and unquote them alike."""
    return (
        all(len(cells) == len(sheet.header) for cells in sheet.first_rows)
        and not any('  "' in line for line in lines)
        and (sheet.start <= 1 or not any('"' in line for line in lines[: sheet.start - 1]))
    )
