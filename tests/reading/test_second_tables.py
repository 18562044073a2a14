"""An empty line may set another table apart, or be a stray one. Both are told anywhere."""

import csv
import gzip
import io

import openpyxl
import pytest

from tasks.reading import rows
from tasks.reading.formats import csv_bytes
from tests.reading.reading import label, read, refusal

ROWS = 400  # beyond the first and the last rows, which are always judged
ANOTHER_TABLE = "the start of another table"

TWO_TABLES = {
    "words over numbers": ("kind,n", "a,1", "region,pop", "north,9"),
    "a title": ("kind,n", "a,1", "Population,\nregion,pop", "north,9"),
    "only words": ("kind,ward", "a,east", "region,city", "north,Oslo"),
    "numbers below words": ("kind,ward", "a,east", "region,pop", "north,9"),
    "an empty corner": ("kind,n", "a,1", ",pop", "north,9"),
    "the same years": ("kind,2020", "a,1", "region,2020", "north,9"),
    "other years": ("kind,n,m", "a,1,2", "region,2019,2020", "north,9,8"),
    "a year and a word": ("kind,n,m", "a,1,2", "region,2020,share", "north,9,8"),
    "numbers first": ("id,kind", "1,a", "code,region", "7,north"),
    "dates": ("kind,day", "a,2020-01-31", "region,since", "north,1990-01-01"),
    "quoted": ('"kind","n"', '"a",1', '"region","pop"', '"north",9'),
    "a lone quote": ("kind,n", 'a 5" nail,1', "region,pop", "north,9"),
    "narrower": ("kind,n,m", "a,1,2", "region,pop", "north,9"),
}


def two_tables(name, gap="\n", above=ROWS + 1, below=ROWS):
    header, row, other_header, other_row = (f"{line}\n" for line in TWO_TABLES[name])
    return header + row * above + gap + other_header + other_row * below


@pytest.mark.parametrize("name", TWO_TABLES)
def test_a_second_table_is_refused_wherever_it_lies(write, name):
    for above, below in [(3, 3), (3, ROWS), (150, ROWS), (ROWS + 1, ROWS), (ROWS, 3)]:
        message = refusal(write(two_tables(name, above=above, below=below)), label("kind"))
        row = above + 3 + (name == "a title")
        assert f"row {row}: " in message and ANOTHER_TABLE in message


@pytest.mark.parametrize("name", TWO_TABLES)
def test_a_second_table_in_a_workbook_is_refused(tmp_path, name):
    book = openpyxl.Workbook()
    for cells in csv.reader(io.StringIO(two_tables(name))):
        book.active.append([int(cell) if cell.isdigit() else cell for cell in cells])
    book.save(tmp_path / "a.xlsx")
    assert ANOTHER_TABLE in refusal(tmp_path / "a.xlsx", label("kind"))


@pytest.mark.parametrize("gap", ["\n", "\n\n\n", ",\n", '"",""\n', " , \n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_any_empty_line_sets_it_apart(write, gap, line_end):
    text = two_tables("words over numbers", gap).replace("\n", line_end).encode("utf-8-sig")
    for path in (write(text), write(gzip.compress(text), "a.csv.gz")):
        assert ANOTHER_TABLE in refusal(path, label("kind"))


def test_a_gap_is_found_at_every_place_in_a_block(write, monkeypatch):
    path = write(two_tables("words over numbers"))
    gap = 4 * (ROWS + 1)
    for size in range(gap - 6, gap + 14):
        monkeypatch.setattr(csv_bytes, "_BLOCK_BYTES", size)
        assert ANOTHER_TABLE in refusal(path, label("kind"))


@pytest.mark.parametrize(
    ("header", "above", "below"),
    [
        ("kind,n", "a,1", "b,2"),
        ("kind,n", "a,1", "b,NA"),
        ("kind,n", "a,1", "b,"),
        ("kind,n", "a,1", "b,2020"),
        ("kind,from,to", "a,2001,2002", "b,2019,2020"),
        ("kind,ward", "a,east", "b,west"),
        ("kind,n,note", "a,1,fine", 'b,2,"Seen.\n\nregion,pop,size\n\nKey\n"'),
        ("kind", "a", "b"),
    ],
)
def test_stray_empty_lines_change_nothing(write, monkeypatch, header, above, below):
    monkeypatch.delattr(rows, "load_parsed")  # and the file is still streamed
    first, second = f"{above}\n" * ROWS, f"{below}\n" * ROWS
    path = write(f"{header}\n{first}\n{second}\n\n{first}\n")
    assert [x for x in read(path, label("kind")) if x] == ["a"] * ROWS + ["b"] * ROWS + ["a"] * ROWS


def test_a_new_label_below_an_empty_line_is_data_among_known_ones(write):
    known = "".join(f"p{i},{'ab'[i % 2]}\n" for i in range(ROWS))
    path = write(f"id,kind\n{known}\nq,rare\n{known.replace('p', 'r')}")
    for options in ({}, {"encoding": "cp1252"}):
        assert read(path, label("kind"), **options).count("rare") == 1
