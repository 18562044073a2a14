"""Formulas, errors and damage in workbooks."""

import re
import struct
import zipfile

import openpyxl
import pytest
import xlwt

from tasks.errors import DataError
from tasks.reading.formats import workbook as workbook_format
from tests.reading.reading import label, number, read, refusal

UNSAVED = "a formula has no saved result"


@pytest.fixture
def workbook(tmp_path):
    """A workbook whose formulas have no results, until its XML is rewritten."""

    def workbook(rows, *rewrites):
        book = openpyxl.Workbook()
        sheet = book.create_sheet("data")
        book.active["B3"] = "=1+1"
        for row in rows:
            sheet.append(row)
        book.save(tmp_path / "plain.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "plain.xlsx") as plain,
            zipfile.ZipFile(tmp_path / "a.xlsx", "w") as rewritten,
        ):
            for name in plain.namelist():
                xml = re.sub("<v ?/>", "<v></v>", plain.read(name).decode())
                for old, new in rewrites:
                    xml = xml.replace(old, new)
                rewritten.writestr(name, xml)
        return tmp_path / "a.xlsx"

    return workbook


TABLE = [["x", "y"], [1, 2], [3, "=A3*2"]]


@pytest.mark.parametrize(
    "formula",
    [
        "<f>A3*2</f><v></v>",
        "<f>A3*2</f><v/>",
        "<f>A3*2</f>",
        '<f t="shared" si="0"/>',
        "\n <f>A3*2</f>\n <v/>\n",
        "<f>A3*2</f><v>0</v>",
    ],
)
def test_a_formula_with_no_result_is_refused_only_if_wanted(workbook, formula):
    path = workbook(TABLE, ("<f>A3*2</f><v></v>", formula))
    for column in (number("y"), label("y")):
        assert f"sheet 'data', row 3, column 'y': {UNSAVED}" in refusal(path, column)
    assert read(path, number()) == [1, 3]


def test_such_formulas_are_found_below_the_last_value_and_far_to_the_right(workbook):
    margin = [None] * 27
    path = workbook([[], [*margin, "x"], [*margin, 1], [*margin, "=AB3+1"]])
    assert f"row 4, column 'x': {UNSAVED}" in refusal(path, number())


def test_a_saved_result_is_read(workbook):
    assert read(workbook(TABLE, ("<v></v>", "<v>6</v>")), number("y")) == [2, 6]
    computed = ('fullCalcOnLoad="1"', ""), ("<v></v>", "<v>0</v>")
    assert read(workbook(TABLE, *computed), number("y")) == [2, 0]
    assert read(workbook(TABLE, ('r="B3"', 'r="B3" t="str"')), number("y")) == [2, None]
    one_zero = ("2</f><v></v>", "2</f><v>0</v>"), ("3</f><v></v>", "3</f><v>9</v>")
    assert read(workbook([*TABLE, [3, "=A4*3"]], *one_zero), number("y")) == [2, 0, 9]


def test_a_total_needs_no_result(workbook):
    path = workbook([["x", "y"], ["a", 1], ["b", 2], ["Total", "=SUM(B2:B3)"]])
    assert read(path, label(), number("y")) == [("a", 1), ("b", 2)]


@pytest.mark.parametrize("error", ["#N/A", "#DIV/0!", "#REF!", "#SPILL!", "#CALC!"])
def test_an_error_is_missing_and_its_row_is_kept(workbook, error):
    path = workbook([["x", "y"], ["#N/A", "#N/A"], ["a", 1], ["#N/A", 1]], ("#N/A", error))
    assert read(path, label(), number("y")) == [(None, None), ("a", 1), (None, 1)]


def test_a_changed_digit_fails_the_archives_checksum(workbook):
    path = workbook([["x"], [12345]])
    path.write_bytes(path.read_bytes().replace(b"<v>12345", b"<v>12344"))
    assert "fails its checksum" in refusal(path, number())


@pytest.mark.parametrize(
    ("attributes", "value"),
    [('office:value-type="float" office:value="4"', 4), ("", UNSAVED)],
)
def test_an_opendocument_formula_needs_its_result(tmp_path, attributes, value):
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    cells = [
        '<table:table-cell office:value-type="string"><text:p>x</text:p></table:table-cell>',
        f'<table:table-cell table:formula="of:=2*2" {attributes}/>',
    ]
    margin = '<table:table-cell table:number-columns-repeated="2"/>'
    rows = "".join(f"<table:table-row>{margin}{cell}</table:table-row>" for cell in cells)
    path = tmp_path / "a.ods"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        file.writestr("META-INF/manifest.xml", "<manifest/>")
        file.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="a">{rows}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    if value == UNSAVED:
        assert f"row 2, column 'x': {UNSAVED}" in refusal(path, number())
    else:
        assert read(path, number()) == [value]


EMPTY_TEXT = b"\3\0\0\0\0\0\xff\xff"


@pytest.mark.parametrize(
    ("results", "flags", "has_engine", "values"),
    [
        pytest.param((None, None), 0, False, UNSAVED, id="xlwt"),
        pytest.param((0, 0), 3, False, UNSAVED, id="WriteExcel"),
        pytest.param((0, 0), 2, True, UNSAVED, id="POI on a template"),
        pytest.param((0, 6), 2, False, [0, 6], id="POI with its evaluator"),
        pytest.param((0, 0), 0, True, [0, 0], id="Excel's zeros"),
        pytest.param((None, None), 0, True, [None, None], id="Excel's empty texts"),
    ],
)
def test_an_xls_formula_needs_its_result(tmp_path, results, flags, has_engine, values):
    book, path = xlwt.Workbook(), tmp_path / "a.xls"
    book.add_sheet("other").write(5, 0, xlwt.Formula("1+1"))
    sheet = book.add_sheet("data")
    sheet.write(0, 0, "x")
    sheet.write(0, 1, "y")
    for row in (1, 2):
        sheet.write(row, 0, row)
        sheet.write(row, 1, xlwt.Formula("A2*2"))
    book.save(path)
    before, other, *rests = path.read_bytes().split(EMPTY_TEXT + b"\0")
    data = before + EMPTY_TEXT + b"\0" + other
    for result, rest in zip(results, rests, strict=True):
        data += (
            (EMPTY_TEXT if result is None else struct.pack("<d", result)) + bytes([flags]) + rest
        )
    if has_engine:  # in place of a record that says nothing of the cells
        data = data.replace(b"\x5c\0\x70\0None", b"\xc1\1\x70\0None")
    path.write_bytes(data)
    assert read(path, number()) == [1, 2]
    if values == UNSAVED:
        assert f"sheet 'data', row 2, column 'y': {UNSAVED}" in refusal(path, number("y"))
    else:
        assert read(path, number("y")) == values


@pytest.mark.parametrize(
    ("result", "engine", "flags", "values"),
    [
        (0, None, 0, UNSAVED),
        ("", 0, 0x6A, UNSAVED),
        (0, 191029, 0x6B, UNSAVED),
        (0, 191029, 0x6A, [0]),
        ("", 191029, 0x6A, []),
        (6, None, 0, [6]),
    ],
)
def test_an_xlsb_formula_needs_its_result(tmp_path, result, engine, flags, values):
    def record(kind, *fields):
        body = b"".join(struct.pack("<I", f) if isinstance(f, int) else f for f in fields)
        return bytes([kind] if kind < 128 else [kind % 128 + 128, kind // 128]) + bytes(
            [len(body), *body]
        )

    def text(value):
        return struct.pack("<I", len(value)) + value.encode("utf-16-le")

    book = record(131) + record(143) + record(156, 0, 1, text("rId1"), text("data")) + record(144)
    if engine is not None:
        book += record(157, engine, bytes(20), bytes([flags, 0]))
    kind, stored = (8, text(result)) if result == "" else (9, struct.pack("<d", result))
    cells = [record(0, 0, bytes(21)), record(6, 1, 0, text("x")), record(0, 1, bytes(21))]
    cells.append(record(kind, 1, 0, stored, bytes(2), 3, b"\x1e\6\0", 0))
    sheet = record(129) + record(148, 0, 1, 1, 1) + record(145) + b"".join(cells) + record(146)
    path = tmp_path / "a.xlsb"
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("xl/workbook.bin", book + record(132))
        file.writestr("xl/worksheets/sheet1.bin", sheet + record(130))
        link = '<Relationship Id="rId1" Type="/worksheet" Target="worksheets/sheet1.bin"/>'
        file.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
    if values == UNSAVED:
        assert f"sheet 'data', row 2, column 'x': {UNSAVED}" in refusal(path, number())
    else:
        assert read(path, number()) == values


@pytest.mark.parametrize(
    ("middle", "is_copied"),
    [
        ([["a", 0.1 + 0.2, 1e20], [None, 1.234, True], ["b", None, "1,5"], ["#N/A", 2, 3]], True),
        ([["Only a name"], ["*", 1, 2], [7, 1, 1.234]], True),
        ([["x", "y", "z"]], False),
        ([["Source: the office"]], False),
        ([["# a comment"]], False),
        ([[]], False),
        ([["Total", 400, 800]], False),
        ([[None, "Total", 800]], False),
        ([[":", "no figure"]], False),
    ],
)
def test_a_copied_sheet_gives_what_its_judged_rows_give(workbook, monkeypatch, middle, is_copied):
    path = workbook(
        [["Fares"], ["x", "y", "z"], *[["a", 1, 2]] * 310, *middle, *[["b", 3, 4]] * 110]
    )
    columns = label(), number("y"), label("y"), number("z"), label("z")

    def outcome():
        try:
            return read(path, *columns)
        except DataError as error:
            return str(error)

    scans, copy = [], workbook_format.copied_scan
    monkeypatch.setattr(workbook_format, "copied_scan", lambda *given: scans.append(copy(*given)))
    judged = outcome()
    monkeypatch.undo()
    assert bool(scans[0]) == is_copied and outcome() == judged


def test_a_last_row_of_sums_is_left_out_of_a_long_sheet(workbook):
    path = workbook([["x", "y"], *[["a", 1]] * 400, [None, 400]])
    assert read(path, number("y")) == [1] * 400
