"""What calamine does not check in a workbook that is a zip archive: its CRCs, and its formulas.

A program that writes a workbook cannot compute its formulas. In a sheet's XML,

    <c r="B2"><f>A2*2</f><v>14</v></c>          has the result 14
    <c r="B3"><f>A3*2</f><v/></c>               has none, and calamine calls it empty
    <c r="B4" t="str"><f>""</f><v></v></c>      has the result "", so it is empty

Some writers store 0 for every result, and ask for all to be computed when the file is opened.
"""

import re
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from tasks.errors import DataError
from tasks.reading.formats.binary_formulas import Cell, unsaved_in_xlsb, xlsb_sheet_link
from tasks.reading.formats.compression import CHUNK_BYTES, damaged

_FORMULA_END = re.compile(rb"f(?:>(?<=[/:]f>)| (?<=[<:]f )[^>]*/>|/>(?<=[<:]f/>))\s*(?=<)")
_RESULT = re.compile(rb"<(?:\w+:)?(?:v|is)(?: [^>]*)?(?:/>|>(<\w|[^<]*))")
_CELL_START = re.compile(rb"<(?:\w+:)?c(?: [^>]*)?>")
_REFERENCE = re.compile(rb""" r=["']([A-Z]+)(\d+)""")
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def verify_archive(path: Path) -> bool:
    """Also whether it may have merged cells, for which calamine would parse a sheet again."""
    try:
        with zipfile.ZipFile(path) as archive:
            has_merges = "xl/workbook.bin" in archive.namelist()
            for member in archive.infolist():
                has_merges |= _mentions(archive, member, b"mergeCell")
            return has_merges and "content.xml" not in archive.namelist()  # not read in .ods
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError) as error:
        raise damaged(path, str(error).replace("Bad CRC-32", "it fails its checksum")) from None


def _mentions(archive: zipfile.ZipFile, member: zipfile.ZipInfo, word: bytes) -> bool:
    """The member is read to its end, which verifies its checksum."""
    is_found, end = False, b""
    with archive.open(member) as file:
        while chunk := file.read(CHUNK_BYTES):
            is_found = is_found or word in chunk or word in end + chunk[: len(word)]
            end = chunk[-len(word) :]
    return is_found


def unsaved_formulas(path: Path, sheet: int) -> list[Cell]:
    """The cells of a sheet, given by its index, that have a formula and no result."""
    with zipfile.ZipFile(path) as archive:
        if "xl/workbook.xml" in archive.namelist():
            return _in_xlsx(archive, sheet)
        if "xl/workbook.bin" in archive.namelist():
            link = xlsb_sheet_link(archive, sheet)
            return unsaved_in_xlsb(archive.read(_linked(archive, "bin", link))) if link else []
        return list(_in_ods(archive, sheet)) if "content.xml" in archive.namelist() else []


def _linked(archive: zipfile.ZipFile, form: str, link: str) -> str:
    """The member that a link of workbook.xml or workbook.bin leads to."""
    links = ElementTree.fromstring(archive.read(f"xl/_rels/workbook.{form}.rels"))
    target = next(each.attrib["Target"] for each in links if each.get("Id") == link)
    ending = target.lower().removeprefix("/").removeprefix("xl/")  # writers differ in all three
    return next(name for name in archive.namelist() if name.lower() in (ending, f"xl/{ending}"))


def _in_xlsx(archive: zipfile.ZipFile, sheet: int) -> list[Cell]:
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    entry = book.findall("{*}sheets/{*}sheet")[sheet]
    link = next(value for key, value in entry.items() if key.endswith("}id"))
    member = _linked(archive, "xml", link)
    may_be_placeholders = any(
        each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr")
    )
    unsaved, zeros = [], []
    for xml in _whole_rows(archive, member):
        for formula in _FORMULA_END.finditer(xml):
            result = _RESULT.match(xml, formula.end())
            if not (result and result[1]):
                tag = _cell_tag(xml, formula.start())
                if tag and not (result and re.search(rb""" t=["']str""", tag)):
                    unsaved.append(tag)
            elif may_be_placeholders and result[1] == b"0":
                zeros.append(_cell_tag(xml, formula.start()))
            else:
                may_be_placeholders = False
    return [_position(tag, archive) for tag in unsaved + (zeros if may_be_placeholders else [])]


def _whole_rows(archive: zipfile.ZipFile, member: str) -> Iterator[bytes]:
    """A sheet's XML, in pieces that end where a row does."""
    rest = b""
    with archive.open(member) as file:
        while chunk := file.read(CHUNK_BYTES):
            rows, end, rest = (rest + chunk).rpartition(b"row>")
            yield rows + end


def _cell_tag(xml: bytes, position: int) -> bytes:
    """The opening tag of the cell whose formula ends here, or nothing if it is no cell's."""
    for _ in range(3):  # back past </f> and <f>
        position = max(xml.rfind(b"<", 0, position), 0)
        if tag := _CELL_START.match(xml, position):
            return tag[0]
    return b""


def _position(tag: bytes, archive: zipfile.ZipFile) -> Cell:
    reference = _REFERENCE.search(tag)
    if not reference:
        raise unsaved_error(str(archive.filename))
    column = 0
    for letter in reference[1]:
        column = 26 * column + letter - ord("A") + 1
    return int(reference[2]) - 1, column - 1


def _in_ods(archive: zipfile.ZipFile, sheet: int) -> Iterator[Cell]:
    xml = archive.read("content.xml")
    # Most files have no such cell, and are spared the parsing.
    tags = (
        xml[xml.rfind(b"<", 0, found.start()) : xml.find(b">", found.end()) + 1]
        for found in re.finditer(rb""":formula=(?:"[^"]*"|'[^']*')""", xml)
    )
    if all(re.search(rb"[:-]value=", tag) for tag in tags):
        return
    table = ElementTree.fromstring(xml).findall(f".//{_TABLE}table")[sheet]
    top = 0
    for row in table.iter(f"{_TABLE}table-row"):
        left = 0
        for cell in row:
            width = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
            has_result = len(cell) or any(re.search("[-}]value$", key) for key in cell.attrib)
            if cell.get(f"{_TABLE}formula") and not has_result:
                yield from ((top, column) for column in range(left, left + width))
            left += width
        top += int(row.get(f"{_TABLE}number-rows-repeated", 1))


def unsaved_error(place: str) -> DataError:
    return DataError(
        f"{place}: a formula has no saved result. Open the workbook in a spreadsheet program, let "
        "it compute every formula, and save it."
    )
