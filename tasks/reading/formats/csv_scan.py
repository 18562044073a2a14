"""The SQL with which DuckDB reads a regular CSV file.

The file's columns are f0, f1, ... For the file

    name,fare
    Ann,1.5

the typed scan is `read_csv(..., columns = {f0: 'VARCHAR', f1: 'DOUBLE'}, skip = 1)`, and the text
scan reads both as VARCHAR. Each comes with a test for rows that `Sheet` must judge, such as
"Total,9" or the header again. Only the first cell and the wanted ones are looked at, since DuckDB
skips the others faster than it reads them. If every line starts with a digit, not even those are.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path

from tasks.reading.database import quote_text
from tasks.reading.formats.bare_na import MISSING, NA
from tasks.reading.formats.footer import MARKED_LONE_CELL, marked_row
from tasks.reading.formats.sheet import Sheet
from tasks.reading.formats.text_file import path_sql
from tasks.reading.inference import decimal_mark
from tasks.reading.numbers import is_number
from tasks.reading.part import FileScan, Part, ReadRequest, StoredColumn

_is_plain = re.compile(r"(-?[\d.]+([eE][-+]?\d+)?)?").fullmatch


@dataclass(frozen=True)
class CsvDialect:
    separator: str
    missing_na: Collection[int]  # the columns in which an unquoted NA is missing
    casts_safely: bool
    starts_with_digits: bool  # every row does


def with_scans(
    part: Part, path: Path, dialect: CsvDialect, sheet: Sheet, request: ReadRequest
) -> Part:
    quote = quote_text("" if request.options.quotes == "none" else '"')
    compression = "gzip" if path.suffix.lower() == ".gz" else "none"
    nulls = (
        f", nullstr = ['{NA}', ' {NA}'], allow_quoted_nulls = false" if dialect.missing_na else ""
    )

    def scan(numbers: Collection[int]) -> FileScan:
        types = ["DOUBLE" if i in numbers else "VARCHAR" for i in range(len(sheet.header))]
        columns = ", ".join(f"f{i}: '{stored}'" for i, stored in enumerate(types))
        arguments = (
            f"columns = {{{columns}}}, delim = {quote_text(dialect.separator)}, quote = {quote}, "
            f"escape = {quote}, skip = {sheet.start}, compression = '{compression}', "
            "header = false, auto_detect = false, strict_mode = true, hive_partitioning = false, "
            f"buffer_size = 16777216{nulls}"
        )
        cells = [_cell(i, stored, dialect) for i, stored in enumerate(types)]
        fields = tuple(cells[i] for i in sheet.positions)
        # Empty rows are left out here if telling them takes no column that is not read anyway.
        sees_all = not numbers and len({0, *_later_columns(sheet)}) >= len(cells)
        blank = _blank(*cells) if sees_all else ""
        irregular = _needs_judging(sheet, cells)
        if dialect.starts_with_digits and not sheet.header[0].strip()[:1].isdigit():
            # No row needs it. Any test keeps DuckDB from skipping numbers that a query leaves out.
            blank, irregular = "", f"isinf(f{min(numbers)})" if numbers else ""
        return FileScan(path_sql(path), fields, "read_csv", arguments, blank, irregular)

    numbers = _plain_numbers(part, sheet, request) if dialect.casts_safely else []
    return replace(part, scan=scan(()), typed_scan=scan(numbers) if numbers else None)


def _cell(place: int, stored: str, dialect: CsvDialect) -> StoredColumn:
    sql = f"f{place}"
    if dialect.missing_na and stored == "VARCHAR":  # then only an unquoted NA is NULL
        sql = f"coalesce({sql}, '{MISSING if place in dialect.missing_na else NA}')"
    return StoredColumn(sql, stored, casts_safely=dialect.casts_safely)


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


def _later_columns(sheet: Sheet) -> list[int]:
    return sorted(set(sheet.positions) - {0}) or [1]


def _blank(*cells: StoredColumn) -> str:
    def is_blank(cell: StoredColumn) -> str:
        spaces = f" OR ({cell.sql} < '!' AND regexp_full_match({cell.sql}, '\\s*'))"
        return f"({cell.sql} IS NULL{spaces if cell.type == 'VARCHAR' else ''})"

    return " AND ".join(map(is_blank, cells))


def _matches(cell: StoredColumn, pattern: str) -> str:
    return f"regexp_full_match({cell.sql}, {quote_text(pattern)}, 's')"


def _needs_judging(sheet: Sheet, cells: list[StoredColumn]) -> str:
    """True of at least the rows that `Sheet` would leave out from the middle of a file."""
    first, name = cells[0], sheet.header[0]
    if first.type == "DOUBLE":
        return _blank(first)  # any text makes the scan fail by itself
    names = f"{quote_text(name)}, {quote_text(name.strip())}"
    is_header = f"{first.sql} IN ({names}) OR prefix({first.sql}, '\ufeff')"
    marked = marked_row(totals=sheet.may_have_totals and len(cells) > 1)
    tests = [_matches(first, marked)]
    if len(cells) > 1:
        later = _blank(*(cells[i] for i in _later_columns(sheet)))
        tests.append(f"{later} AND ({_blank(first)} OR {_matches(first, MARKED_LONE_CELL)})")
        # Where first cells are often empty, the second one must carry the mark.
        if sheet.always_starts_filled and sheet.may_have_totals:
            tests.append(_blank(first))
        elif cells[1].type == "VARCHAR":
            tests.append(f"{_blank(first)} AND {_matches(cells[1], marked)}")
    # False of a row that starts like a number or a date, which spares it every pattern.
    is_text = f"({first.sql} >= ':' OR {first.sql} < '-' OR {first.sql} IS NULL)"
    if name.strip()[:1].isdigit():
        return f"{is_header} OR ({is_text} AND ({' OR '.join(tests)}))"
    return f"{is_text} AND ({is_header} OR {' OR '.join(tests)})"
