"""How DuckDB reads a regular CSV file, and notices any row that `Sheet` might leave out."""

import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

from tasks.reading.database import quote_text
from tasks.reading.formats.csv_bytes import survey_bytes
from tasks.reading.formats.footer import CREDIT, PROSE, REMARK, TOTAL
from tasks.reading.formats.sheet import Sheet
from tasks.reading.formats.text_file import path_sql
from tasks.reading.inference import decimal_mark
from tasks.reading.numbers import is_number
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn

_COMPRESSIONS = {".gz": "gzip", ".bz2": None, ".xz": None}
# False of a row that starts like a number or a date, which spares it every pattern.
_STARTS_WITH_TEXT = "(f0 >= ':' OR f0 < '-' OR f0 IS NULL)"
_is_plain = re.compile(r"(-?[\d.]+([eE][-+]?\d+)?)?").fullmatch


def with_scans(part: Part, path: Path, separator: str, sheet: Sheet, request: ReadRequest) -> Part:
    options = request.options
    compression = _COMPRESSIONS.get(path.suffix.lower(), "none")
    if not compression or options.skip or options.quotes == "backslash" or separator == " ":
        return part
    quote = quote_text("" if options.quotes == "none" else '"')
    survey = survey_bytes(path, any(column.kind == "number" for column in request.columns))

    def scan(numbers: Collection[int], blank: str, irregular: str) -> FileScan:
        types = ["DOUBLE" if i in numbers else "VARCHAR" for i in range(len(sheet.header))]
        columns = ", ".join(f"f{i}: '{stored}'" for i, stored in enumerate(types))
        arguments = (
            f"columns = {{{columns}}}, delim = {quote_text(separator)}, quote = {quote}, "
            f"escape = {quote}, skip = {sheet.start}, compression = '{compression}', "
            "header = false, auto_detect = false, strict_mode = true, hive_partitioning = false, "
            "buffer_size = 16777216"
        )
        fields = tuple(
            StoredColumn(f"f{i}", types[i], casts_safely=survey.casts_safely)
            for i in sheet.positions
        )
        return FileScan(path_sql(path), fields, "read_csv", arguments, blank, irregular)

    marked = [CREDIT] if options.totals == "keep" else [CREDIT, TOTAL]
    numbers = _plain_numbers(part, sheet, request) if survey.casts_safely else []
    return replace(
        part,
        scan=scan((), _surely_blank(sheet), _doubt(sheet, marked)),
        typed_scan=scan(numbers, "", _typed_doubt(numbers, marked)) if numbers else None,
    )


def _plain_numbers(part: Part, sheet: Sheet, request: ReadRequest) -> list[int]:
    """The columns that are wanted only as numbers, and start as a program would write them."""
    plain = set(sheet.positions)
    for index, (column, place) in enumerate(zip(request.columns, sheet.positions, strict=True)):
        if not (
            column.kind == "number"
            and all(map(_is_plain, sheet.sample[place]))
            and (request.options.decimal or decimal_mark(part, index, ".")) == "."
            and not is_number(sheet.header[place])
        ):
            plain.discard(place)
    return sorted(plain)


def _starts(*patterns: str) -> str:
    return f"regexp_full_match(f0, {quote_text('|'.join(patterns))})"


def _blank(*places: int) -> str:
    tests = (f"(f{i} IS NULL OR (f{i} < '!' AND regexp_full_match(f{i}, '\\s*')))" for i in places)
    return " AND ".join(tests)


def _surely_blank(sheet: Sheet) -> str:
    """A test for empty rows, if it takes no column that would not be read anyway."""
    places = range(len(sheet.header))
    return _blank(*places) if {0, *_later_columns(sheet)} >= set(places) else ""


def _later_columns(sheet: Sheet) -> list[int]:
    return sorted(set(sheet.positions) - {0}) or [1]


def _typed_doubt(numbers: list[int], marked: list[str]) -> str:
    """A repeated header is no number, so fails by itself; a note leaves the numbers empty."""
    if numbers[0] == 0:
        return "f0 IS NULL"
    return f"{_STARTS_WITH_TEXT} AND ({_blank(0)} OR f{numbers[0]} IS NULL OR {_starts(*marked)})"


def _doubt(sheet: Sheet, marked: list[str]) -> str:
    name = sheet.header[0].strip()
    repeated = f"f0 IN ({quote_text(sheet.header[0])}, {quote_text(name)}) OR prefix(f0, '\ufeff')"
    if len(sheet.header) == 1:
        return f"{repeated} OR ({_STARTS_WITH_TEXT} AND {_starts(CREDIT, '```')})"
    doubts = [
        _starts(*marked),
        f"{_blank(*_later_columns(sheet))} AND ({_blank(0)} OR {_starts(REMARK, PROSE)})",
    ]
    if TOTAL in marked:
        # Where first cells are often empty, only a total that the second one names.
        named = "true" if sheet.always_starts_filled else f"regexp_full_match(f1, '{TOTAL}')"
        doubts.append(f"{_blank(0)} AND {named}")
    if name[:1].isdigit():
        return f"{repeated} OR ({_STARTS_WITH_TEXT} AND ({' OR '.join(doubts)}))"
    return f"{_STARTS_WITH_TEXT} AND ({repeated} OR {' OR '.join(doubts)})"
