"""Formulas with no saved result in the binary workbooks, .xls and .xlsb.

A formula's record always has room for a result, so a script fills it with a placeholder:

    writer of the .xls            result    names a calculation engine    asks to compute on load
    xlwt                          ""        no                            no
    Spreadsheet::WriteExcel, POI  0         no                            yes
    Excel, LibreOffice            its own   yes                           no

So the results are taken for placeholders if no spreadsheet program computed them, and all of them
are 0 or "". No library gives a formula's record, so they are walked here.
"""

import struct
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path

Cell = tuple[int, int]  # its row and column, from 0

# The numbers of records, as in Microsoft's specifications MS-XLS and MS-XLSB.
_FORMULA, _EOF, _BOUND_SHEET, _RECALC_ID = 0x06, 0x0A, 0x85, 0x1C1
_ROW, _TEXT_FORMULA, _NUMBER_FORMULA, _BUNDLE_SHEET, _CALC_PROP = 0, 8, 9, 156, 157
_XLSB_FORMULAS = range(8, 12)

_ZERO, _EMPTY_TEXT = bytes(8), b"\3\0\0\0\0\0\xff\xff"
_COMPUTE_ON_LOAD = 2


def unsaved_in_xls(path: Path, sheet: int) -> list[Cell]:
    import olefile

    with path.open("rb") as file, olefile.OleFileIO(file) as container:
        data = container.openstream("Workbook" if container.exists("Workbook") else "Book").read()
    book = list(_xls_records(data, 0))
    has_engine = any(kind == _RECALC_ID for kind, _ in book)
    starts = [int.from_bytes(body[:4], "little") for kind, body in book if kind == _BOUND_SHEET]
    return _if_all_placeholders(
        (struct.unpack_from("<HH", body), body[6:14] in (_ZERO, _EMPTY_TEXT))
        for kind, body in _xls_records(data, starts[sheet])
        if kind == _FORMULA and (not has_engine or body[14] & _COMPUTE_ON_LOAD)
    )


def xlsb_sheet_link(archive: zipfile.ZipFile, sheet: int) -> str | None:
    """The id of the link to a sheet's part, or None if a spreadsheet program computed the book."""
    book = list(_xlsb_records(archive.read("xl/workbook.bin")))
    for kind, body in book:
        if kind == _CALC_PROP:
            engine, computes_on_load = any(body[:4]), any(flag & 1 for flag in body[24:25])
            if engine and not computes_on_load:
                return None
    entry = [body for kind, body in book if kind == _BUNDLE_SHEET][sheet]
    [length] = struct.unpack_from("<I", entry, 8)
    return entry[12 : 12 + 2 * length].decode("utf-16-le")


def unsaved_in_xlsb(sheet: bytes) -> list[Cell]:
    def formulas() -> Iterator[tuple[Cell, bool]]:
        row = 0
        for kind, body in _xlsb_records(sheet):
            if kind == _ROW:
                row = int.from_bytes(body[:4], "little")
            elif kind in _XLSB_FORMULAS:
                # A column and a style come first, then a number or the length of a text.
                size = {_NUMBER_FORMULA: 8, _TEXT_FORMULA: 4}.get(kind)
                cell = row, int.from_bytes(body[:4], "little")
                yield cell, size is not None and not any(body[8 : 8 + size])

    return _if_all_placeholders(formulas())


def _if_all_placeholders(formulas: Iterable[tuple[Cell, bool]]) -> list[Cell]:
    cells = []
    for cell, is_placeholder in formulas:
        if not is_placeholder:
            return []
        cells.append(cell)
    return cells


def _xls_records(data: bytes, position: int) -> Iterator[tuple[int, bytes]]:
    """The number and the body of each record, up to the end of the book's or a sheet's own."""
    while position + 4 <= len(data):
        kind, size = struct.unpack_from("<HH", data, position)
        if kind == _EOF:
            return
        position += 4 + size
        yield kind, data[position - size : position]


def _xlsb_records(data: bytes) -> Iterator[tuple[int, bytes]]:
    position = 0

    def varint() -> int:
        nonlocal position
        position += 1
        byte = data[position - 1]
        return byte if byte < 0x80 else byte - 0x80 + (varint() << 7)

    while position < len(data):
        kind, size = varint(), varint()
        position += size
        yield kind, data[position - size : position]
