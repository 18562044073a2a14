"""CSV and other delimited text.

Python's `csv` can read any such file, and always reads the first rows, to find the separator and
the header. A file also gets DuckDB's faster scans if it is regular: with only full rows of data at
its start and its end. Those scans still reject it if a row in between is irregular. DuckDB takes
only UTF-8, plain or gzipped, so it scans a temporary copy of any other text.
"""

import codecs
import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from tasks.errors import DataError
from tasks.reading.database import Connection
from tasks.reading.formats.bare_na import MISSING, NA, columns_with_missing_na
from tasks.reading.formats.csv_bytes import ByteSurvey, CsvBytes
from tasks.reading.formats.csv_scan import CsvDialect, with_scans
from tasks.reading.formats.footer import YEAR
from tasks.reading.formats.header import HEADER_ROWS, filled, find_header, is_value
from tasks.reading.formats.sheet import TAIL_ROWS, Sheet
from tasks.reading.formats.text_file import copy_as_utf8, duckdb_can_open, open_text
from tasks.reading.part import Part, ReadRequest, Record
from tasks.reading.source import ReadOptions, setting

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\x1f"  # for a single column, whose commas belong to its values
_LONGEST_CELL = 1 << 24
_WORTH_A_COPY = 1 << 16  # bytes
_PLAIN_VALUE = r"(?:\d+(?:[.,]\d+)?|\d{4}-\d\d-\d\d[ T\d:.]*)"


def open_delimited(connection: Connection, path: Path, request: ReadRequest) -> Part:
    options = request.options
    csv.field_size_limit(max(csv.field_size_limit(), _LONGEST_CELL))
    with open_text(path, options.encoding) as text:
        lines = list(islice(text, HEADER_ROWS))
        is_utf8 = codecs.lookup(text.encoding).name.startswith("utf-8")
    separator = options.separator or _find_separator(lines, request, str(path))

    def sheet_with(missing_na: Collection[int]) -> Sheet:
        def records() -> Iterator[Record]:
            with open_text(path, options.encoding) as text:
                parse = partial(_parse, separator=separator, options=options, name=str(path))
                yield from _marking_na(parse, text, missing_na) if missing_na else parse(text)

        return Sheet(str(path), records, request)

    sheet = sheet_with(())
    if missing_na := _missing_na(lines, sheet, request):
        sheet = sheet_with(missing_na)
    part = sheet.part(english_marks={",": ".,", _NO_SEPARATOR: "."}.get(separator, ""))
    if not (_duckdb_parses(separator, options) and _is_regular(lines, sheet)):
        return part
    scanned = path
    if not (is_utf8 and duckdb_can_open(path)):
        if path.stat().st_size < _WORTH_A_COPY:
            return part
        scanned = copy_as_utf8(path, options.encoding, connection.folder_for_copy(str(path)))
    file = CsvBytes(
        scanned,
        separator.encode(),
        ends_lines_with_cr=not any(line.endswith("\n") for line in lines),
        has_quotes=options.quotes != "none",
        head_size=len("".join(lines[: sheet.start]).encode()),
    )
    survey = file.survey(any(column.kind == "number" for column in request.columns))
    if not sheet.are_plain_rows(_last_rows(survey, sheet, separator, options)):
        return part
    if survey.has_gaps and not _are_stray_gaps(file, sheet, separator, options):
        return part
    dialect = CsvDialect(separator, missing_na, survey.casts_safely, survey.starts_with_digits)
    return with_scans(part, scanned, dialect, sheet, request)


def _parse(
    lines: Iterable[str],
    separator: str,
    options: ReadOptions,
    name: str,
    strict: bool = True,
    skips: bool = True,
) -> Iterator[Record]:
    if skips and (skip := set(options.skip)):  # these may not even parse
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


def _missing_na(lines: list[str], sheet: Sheet, request: ReadRequest) -> set[int]:
    wanted = zip(sheet.positions, request.columns, strict=True)
    labels = [place for place, column in wanted if column.kind == "label"]
    return columns_with_missing_na("".join(lines), sheet.header, sheet.sample, labels)


def _marking_na(
    parse: Callable[..., Iterator[Record]], lines: Iterable[str], places: Collection[int]
) -> Iterator[Record]:
    """Python's `csv` does not tell which cells were quoted, so a row with "NA" is parsed twice."""
    consumed: list[str] = []

    def noting() -> Iterator[str]:
        for line in lines:
            consumed.append(line)
            yield line

    for number, cells in parse(noting()):
        if NA in cells:
            unquoted, raw = cells, "".join(consumed)
            if f'"{NA}"' in raw:
                [(_, unquoted)] = parse([raw.replace(f'"{NA}"', f'"{NA}."')], skips=False)
            for place in places:
                if unquoted[place : place + 1] == [NA]:
                    cells[place] = MISSING
        consumed.clear()
        yield number, cells


def _duckdb_parses(separator: str, options: ReadOptions) -> bool:
    is_plain = separator.isascii() and separator != " "
    return is_plain and not options.skip and options.quotes != "backslash"


def _is_regular(lines: list[str], sheet: Sheet) -> bool:
    """Whether the first rows are plain, and DuckDB would count and unquote them as Python does."""
    return (
        sheet.are_plain_rows()
        and not any('  "' in line for line in lines)
        and (sheet.start <= 1 or not any('"' in line for line in lines[: sheet.start - 1]))
    )


def _are_stray_gaps(file: CsvBytes, sheet: Sheet, separator: str, options: ReadOptions) -> bool:
    """Whether the same table goes on below each empty line."""

    def rows(lines: Iterable[bytes]) -> Iterator[list[str]]:
        texts = (line.decode(errors="replace") for line in lines)
        return (cells for _, cells in _parse(texts, separator, options, sheet.name, strict=False))

    # Spares most rows the parsing: a header has no number or date but a year, or one of its own.
    end = rf'"?(?:{re.escape(separator)}|\r|\n)'
    names = "|".join([YEAR, *map(re.escape, filter(is_value, sheet.header))])
    value = rf'(?:[^\n]*?{re.escape(separator)})??"?(?!(?:{names}){end})-?{_PLAIN_VALUE}{end}'
    return len(sheet.header) == 1 or all(
        sheet.goes_on(rows([above]), rows(below))
        for above, below in file.around_gaps(re.compile(value.encode()))
    )


def _last_rows(
    survey: ByteSurvey, sheet: Sheet, separator: str, options: ReadOptions
) -> list[list[str]]:
    lines = list(io.StringIO(survey.tail.decode(errors="replace"), newline=""))
    first = max(len(lines) - TAIL_ROWS, 1)  # the tail starts inside a line, or at its end
    # A line starts a row, and is not inside a quoted cell, if an even number of quotes follow.
    quotes = sum(line.count('"') for line in lines[first:]) if options.quotes != "none" else 0
    while quotes % 2:
        quotes -= lines[first].count('"')
        first += 1
    return [cells for _, cells in _parse(lines[first:], separator, options, sheet.name, False)]
