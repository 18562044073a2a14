"""Formulas, errors and damage in workbooks."""

import re
import zipfile

import openpyxl
import pytest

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
