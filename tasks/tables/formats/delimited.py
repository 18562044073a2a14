"""CSV and its kin. DuckDB reads the regular ones; Python's `csv` reads any, more slowly."""

import codecs
import csv
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from tasks.errors import DataError
from tasks.tables.database import quote_text
from tasks.tables.formats.footer import CREDIT, PROSE, REMARK, TOTAL
from tasks.tables.formats.header import HEADER_ROWS, filled, find_header
from tasks.tables.formats.sheet import Sheet
from tasks.tables.formats.text import open_text, path_sql
from tasks.tables.part import Field, Part, Record, Request, Scan
from tasks.tables.source import ReadOptions, setting

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas belong to its values
_LONGEST_CELL = 1 << 24
_COMPRESSIONS = {".gz": "gzip", ".bz2": None, ".xz": None}


def open_delimited(path: Path, request: Request) -> Part:
    options = request.options
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, HEADER_ROWS))
        is_utf8 = codecs.lookup(text.encoding).name.startswith("utf-8")
    separator = options.separator or _find_separator(lines, request)

    def records() -> Iterator[Record]:
        with open_text(path, options.encoding) as text:
            yield from _parse(text, separator, options, str(path))

    sheet = Sheet(str(path), records, request)
    scan = _scan(path, separator, sheet, request) if is_utf8 and _is_regular(lines, sheet) else None
    return sheet.part(scan, presumed={",": ".,", _NO_SEPARATOR: "."}.get(separator, ""))


def _parse(
    lines: Iterable[str], separator: str, options: ReadOptions, name: str
) -> Iterator[Record]:
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_NONE if options.quotes == "none" else csv.QUOTE_MINIMAL,
        escapechar="\\" if options.quotes == "backslash" else None,
        skipinitialspace=True,
        strict=True,  # or else a stray quote would swallow the rows after it
    )
    number = 1
    try:
        for cells in reader:
            yield number, cells
            number = reader.line_num + 1
    except csv.Error as error:
        raise DataError(
            f"{name}, row {number}: a quote is not closed where its cell ends ({error}). Correct "
            f"it, or use {setting('quotes', 'none', 'backslash')}."
        ) from None


def _find_separator(lines: list[str], request: Request) -> str:
    """The one that gives a header with the most wanted names, and then the most columns."""

    def merit(separator: str) -> tuple[int, int]:
        head: list[Record] = []
        with suppress(DataError):
            head.extend(_parse(lines, separator, request.options, ""))
        head = [record for record in head if record[0] not in request.options.skip]
        header = head[find_header(head, request)][1] if head else []
        if names := request.options.header:
            return -abs(len(header) - len(names)), 0
        return request.matches(header), len(header) if filled(header) else 0

    text = "".join(lines)
    present = [separator for separator in _SEPARATORS if separator in text]
    return max([_NO_SEPARATOR, *present], key=merit)


def _is_regular(lines: list[str], sheet: Sheet) -> bool:
    """Whether the first rows give DuckDB a chance, and it would count and unquote them alike."""
    return (
        all(len(cells) == len(sheet.header) for cells in sheet.first_rows)
        and not any('  "' in line for line in lines)
        and (sheet.start <= 1 or not any('"' in line for line in lines[: sheet.start - 1]))
    )


def _scan(path: Path, separator: str, sheet: Sheet, request: Request) -> Scan | None:
    options = request.options
    compression = _COMPRESSIONS.get(path.suffix.lower(), "none")
    if not compression or options.skip or options.quotes == "backslash" or separator == " ":
        return None
    quote = quote_text("" if options.quotes == "none" else '"')
    columns = ", ".join(f"f{i}: 'VARCHAR'" for i in range(len(sheet.header)))
    arguments = (
        f"columns = {{{columns}}}, delim = {quote_text(separator)}, quote = {quote}, "
        f"escape = {quote}, skip = {sheet.start}, compression = '{compression}', header = false, "
        "auto_detect = false, strict_mode = true, hive_partitioning = false, buffer_size = 4194304"
    )
    fields = tuple(Field(f"f{i}") for i in sheet.positions)
    return Scan(path_sql(path), fields, "read_csv", arguments, *_unusual_rows(sheet, request))


def _unusual_rows(sheet: Sheet, request: Request) -> tuple[str, str]:
    """SQL for the rows that are surely empty, and for all others that `Sheet` may leave out.

    It looks at few columns, and tries a cheap comparison before each pattern.
    """

    def starts(*patterns: str) -> str:
        return f"regexp_full_match(f0, {quote_text('|'.join(patterns))})"

    def is_blank(i: int) -> str:
        return f"(f{i} IS NULL OR (f{i} < '!' AND regexp_full_match(f{i}, '\\s*')))"

    name = sheet.header[0].strip()
    repeated = f"f0 = {quote_text(sheet.header[0])}"
    if len(sheet.header) == 1:
        return is_blank(0), f"{repeated} OR f0 = '```' OR (f0 >= 'A' AND {starts(CREDIT)})"
    others = sorted(set(sheet.positions) - {0}) or [1]
    alone = " AND ".join(map(is_blank, others))
    totals = [] if request.options.totals == "keep" else [TOTAL]
    doubts = [
        f"{repeated} OR f0 = {quote_text(name)} OR prefix(f0, chr(65279))",
        f"(f0 >= 'A' OR f0 < '!') AND {starts(CREDIT, *totals)}",
        f"{alone} AND ({is_blank(0)} OR {starts(REMARK, PROSE)})",
    ]
    if totals:
        unnamed = sheet.always_starts_filled and 0 not in sheet.positions
        doubts.append(
            is_blank(0) if unnamed else f"f0 IS NULL AND regexp_full_match(f1, '{TOTAL}')"
        )
    doubt = " OR ".join(f"({each})" for each in doubts)
    if not "-" <= name < ":":  # a row that starts like a number or a date is beyond doubt
        doubt = f"CASE WHEN f0 >= '-' AND f0 < ':' THEN false ELSE {doubt} END"
    sees_all = len(others) == len(sheet.header) - 1
    return f"{is_blank(0)} AND {alone}" if sees_all else "", doubt
