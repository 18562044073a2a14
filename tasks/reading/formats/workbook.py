"""Excel and OpenDocument workbooks."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import UnsavedFormula
from tasks.reading.database import Connection
from tasks.reading.formats.binary_formulas import Cell, unsaved_in_xls
from tasks.reading.formats.choice import choose
from tasks.reading.formats.header import HEADER_ROWS
from tasks.reading.formats.sheet import Sheet
from tasks.reading.formats.workbook_archive import (
    unsaved_error,
    unsaved_formulas,
    verify_archive,
)
from tasks.reading.formats.workbook_scan import copied_scan, row_text
from tasks.reading.part import Part, ReadRequest, Record


def open_workbook(
    connection: Connection, path: Path, request: ReadRequest, is_archive: bool
) -> Part:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = verify_archive(path) if is_archive else True
    fitting: dict[str, Any] = {}  # so that the chosen sheet is not parsed again

    def load(name: str) -> Any:
        return book.get_sheet_by_name(name, load_merged_cells=has_merges)

    def holds_columns(name: str) -> bool:
        head = islice(_records(sheet := load(name), [], []), HEADER_ROWS)
        if any(any(cells) and request.is_met_by(cells) for _, cells in head):
            fitting[name] = sheet
        return name in fitting

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        names = [
            sheet.name
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet
            and (request.options.sheet or sheet.visible == SheetVisibleEnum.Visible)
        ]
        name = choose(path, "sheet", request, names, holds_columns)
        find_unsaved = unsaved_formulas if is_archive else unsaved_in_xls
        unsaved = find_unsaved(path, book.sheet_names.index(name))
        cells = fitting[name] if name in fitting else load(name)
    except (CalamineError, LookupError, struct.error) as error:
        raise DataError(
            f"cannot read {path} as a workbook: {error}. Save it again, without a password."
        ) from None
    merges = cells.merged_cell_ranges if has_merges else []
    sheet = Sheet(f"{path}, sheet {name!r}", partial(_records, cells, merges, unsaved), request)
    part = sheet.part(english_marks="")
    if unsaved:
        return replace(part, records=partial(_with_results, part, request))
    if (
        cells.start is None
        or request.options.skip
        or any(bottom >= sheet.start for _, (bottom, _) in merges)
    ):
        return part
    rows = cells.iter_rows(preserve_errors=True)
    return replace(part, scan=copied_scan(connection, rows, sheet, request))


def _with_results(part: Part, request: ReadRequest) -> Iterator[Record]:
    """The same records. A formula with no result matters only in a wanted cell."""
    assert part.records
    for number, cells in part.records():
        for name, cell in zip(request.names, cells, strict=True):
            if isinstance(cell, UnsavedFormula):
                raise unsaved_error(f"{part.name}, row {number}, column {name!r}")
        yield number, cells


def _records(
    sheet: Any, merges: list[tuple[Cell, Cell]], unsaved: Sequence[Cell]
) -> Iterator[Record]:
    """Text in cells that are merged down a column is repeated in each of their rows."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in merges:
        if column == right:
            merged.setdefault(top, []).append((column - left, bottom))
    formulas: dict[int, list[int]] = {}
    for row, column in unsaved:
        if 0 <= column - left < sheet.width:
            formulas.setdefault(row, []).append(column - left)
    # calamine's rows end with the last value, but formulas may follow.
    below = repeat([""] * sheet.width, max(formulas, default=0) - sheet.end[0])
    running: dict[int, tuple[str, int]] = {}
    for index, values in enumerate(chain(sheet.iter_rows(preserve_errors=True), below)):
        for column, bottom in merged.get(index, ()):
            if 0 <= column < len(values) and isinstance(values[column], str):
                running[column] = values[column], bottom
        cells = row_text(values)
        for column, (text, bottom) in running.items():
            if index <= bottom:
                cells[column] = text
        for column in formulas.get(index, ()):
            cells[column] = UnsavedFormula("0")
        yield index + 1, cells
