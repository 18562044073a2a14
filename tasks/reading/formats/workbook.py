"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from tasks.errors import DataError
from tasks.reading.cell_text import cell_text
from tasks.reading.formats.choice import choose
from tasks.reading.formats.header import HEADER_ROWS
from tasks.reading.formats.sheet import Sheet
from tasks.reading.part import Part, ReadRequest, Record, Records


def open_workbook(path: Path, request: ReadRequest) -> Part:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    has_merges = path.suffix.lower() != ".ods"  # calamine does not read them there

    def records_of(name: str) -> Records:
        sheet = book.get_sheet_by_name(name, load_merged_cells=has_merges)
        return partial(_records, sheet, sheet.merged_cell_ranges if has_merges else [])

    def holds_columns(name: str) -> bool:
        head = islice(records_of(name)(), HEADER_ROWS)
        return any(any(cells) and request.is_met_by(cells) for _, cells in head)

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
        records = records_of(name)
    except CalamineError as error:
        raise DataError(
            f"cannot read {path} as a workbook: {error}. Unpack it if it is an archive; "
            "otherwise save it again, without a password."
        ) from None
    return Sheet(f"{path}, sheet {name!r}", records, request).part(english_marks="")


def _records(sheet: Any, merges: list[tuple[tuple[int, int], tuple[int, int]]]) -> Iterator[Record]:
    """Text that is merged down a column holds for each of its rows."""
    if sheet.start is None:
        return
    left = sheet.start[1]
    merged: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, right) in merges:
        if column == right:
            merged.setdefault(top, []).append((column - left, bottom))
    running: dict[int, tuple[str, int]] = {}
    for index, values in enumerate(sheet.iter_rows()):
        for column, bottom in merged.get(index, ()):
            if 0 <= column < len(values) and isinstance(values[column], str):
                running[column] = values[column], bottom
        cells = [cell_text(value) for value in values]
        for column, (text, bottom) in running.items():
            if index <= bottom:
                cells[column] = text
        yield index + 1, cells
