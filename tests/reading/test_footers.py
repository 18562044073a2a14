"""Notes and legends are no rows, in a small file or a large one, and no row is taken for one."""

import csv
import gzip
import io

import openpyxl
import pytest

from tasks.reading import rows
from tests.reading.reading import MANY, label, number, read, refusal, time

TABLES = {
    "years": ("Year,Rate", "2019,:\n2020,5.5\n2021,6.5\n"),
    "regions": ("Region,Rate,Cases", "North,1.5,3\nSouth,:,4\nEast,2,5\n"),
    "words": ("Ward,Outcome", "A,home\nB,moved\nC,home\n"),
}
LEGENDS = [
    "\nKey to signs\n:,no figure\n",
    "\nLegend:\np,provisional\ne,estimated by the office\n",
    "\nSpecial value\n:,not available\n\nAvailable flags:\nb,break in time series\n",
    "\n:,no figure\n*,revised\n",
    "\nNotes\n1,Excludes private clinics\n2,Revised\n",
    "\nZeichenerklärung\n-,nichts vorhanden\n",
    "\n[x],not available\n[c],confidential\n",
    "__________\n(1) Excludes Wales\n© The office\n",
    "p = provisional\n",
    "*Provisional\n",
    "1) Without private clinics\n",
    "\n1. Excludes private clinics\n",
    '\n"Figures are rounded,\nand may not add up."\n',
    "\nFootnotes\n" + "".join(f"Figure {i} was revised in May.\n" for i in range(1500)),
]


@pytest.fixture(params=["csv", "padded csv", "large csv", "large gz", "xlsx"])
def saved(request, write, tmp_path):
    """A file of a table and what follows it, and how many copies of the table's rows it has."""

    def saved(table, ending):
        header, body = TABLES[table]
        copies = 3 * MANY if "large" in request.param else 1
        cells = list(csv.reader(io.StringIO(f"{header}\n{body * copies}{ending}")))
        if request.param == "xlsx":
            book = openpyxl.Workbook()
            for row in cells:
                book.active.append(row)
            book.save(tmp_path / "a.xlsx")
            return tmp_path / "a.xlsx", copies
        if request.param != "csv":
            cells = [row and row + [""] * (len(cells[0]) - len(row)) for row in cells]
        text = io.StringIO()
        csv.writer(text).writerows(cells)
        if request.param == "large gz":
            return write(gzip.compress(text.getvalue().encode()), "a.csv.gz"), copies
        return write(text.getvalue()), copies

    return saved


def first_column(table):
    header, body = TABLES[table]
    return label(header.split(",")[0]), [row.split(",")[0] for row in body.splitlines()]


@pytest.mark.parametrize("table", TABLES)
def test_a_legend_is_no_row(saved, table):
    column, values = first_column(table)
    for legend in LEGENDS:
        path, copies = saved(table, legend)
        assert read(path, column) == values * copies, legend[:60]


def test_the_values_above_a_legend_are_read(saved):
    path, copies = saved("years", LEGENDS[0])
    assert read(path, number("Rate")) == [None, 5.5, 6.5] * copies
    assert read(path, time("Year"))[-1] == "2021-01-01 00:00:00"


@pytest.mark.parametrize(
    ("table", "ending", "first_cells"),
    [
        ("regions", "\nWest,3,1\n", ["West"]),
        ("regions", "\nWest,pending,1\nMid,3,1\n", ["West", "Mid"]),
        ("regions", "\nIslands\nSkye,3,1\n", ["Islands", "Skye"]),
        ("regions", "Key,3,1\n*,2,2\n", ["Key", "*"]),
        ("regions", "Source: the office\nWest,3,1\n", ["West"]),
        ("years", "\n2022,:\n", ["2022"]),
        ("words", "\nD,home\nKey,moved\n", ["D", "Key"]),
        ("words", "?,home\n", ["?"]),
    ],
)
def test_rows_that_fit_the_table_are_data(saved, table, ending, first_cells):
    column, values = first_column(table)
    path, copies = saved(table, ending)
    assert read(path, column) == values * copies + first_cells


@pytest.mark.parametrize(
    ("table", "ending", "if_skipped", "if_kept"),
    [
        ("regions", "\nWest,unknown,\n", [], ["West"]),
        ("regions", "\nProvisional\n", [], ["Provisional"]),
        ("years", "\nAge,Count\n40,7\n", ["40"], ["Age", "40"]),
        ("years", "\nKey\n:,no figure\n2022,7\n", ["2022"], ["Key", ":", "2022"]),
    ],
)
def test_a_row_that_may_be_either_needs_the_setting(saved, table, ending, if_skipped, if_kept):
    column, values = first_column(table)
    path, copies = saved(table, ending)
    message = refusal(path, column)
    assert f"row {3 * copies + 3}: " in message and "notes=skip or notes=keep" in message
    assert read(path, column, notes="skip") == values * copies + if_skipped
    assert read(path, column, notes="keep") == values * copies + if_kept


def test_a_legend_is_noticed_in_the_middle_of_a_large_file(write):
    header, body = TABLES["regions"]
    path = write(f"{header}\n{body * MANY}\nLegend,,\n:,no figure,\n{body * MANY}")
    for column in (label("Region"), number("Cases")):
        assert "'Legend' is unlike the rows above" in refusal(path, column)


def test_a_label_like_a_footnote_is_data_among_its_like(write):
    assert read(write("x,y\n1) Agree,5\n2) Disagree,\n"), label()) == ["1) Agree", "2) Disagree"]


def test_a_single_column_may_have_a_legend(write):
    assert read(write("x\nyes\nno\n\nKey\np = provisional\n"), label()) == ["yes", "no"]
    assert read(write("x\n1\n2\n\nFigures are rounded up\n"), number()) == [1, 2]
    assert read(write("x\nyes\n\nI do not know\n"), label()) == ["yes", "I do not know"]


@pytest.mark.parametrize(
    "row", ['"two\nlines",1.5,"a ""b""\nc"', "1) Agree,,2", "Mary Ann Lee,,", "Key,1,1"]
)
def test_unusual_data_is_still_streamed(write, monkeypatch, row):
    monkeypatch.delattr(rows, "load_parsed")
    path = write("Region,Rate,Cases\n" + f"North,1.5,3\n{row}\n" * MANY + "South,2,4\n")
    assert len(read(path, number("Rate"), label("Cases"))) == 2 * MANY + 1
