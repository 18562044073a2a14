"""Numbers, labels and times are read as they were meant, or refused."""

from contextlib import closing
from itertools import product

import pyarrow as pa
import pytest

from tasks.errors import DataError, SpecError
from tasks.reading import ReadOptions, Source, open_rows, rows
from tasks.reading.database import Connection
from tasks.reading.formats import csv_bytes
from tasks.reading.numbers import cast_sql, may_be_miscast, read_number
from tests.reading.reading import MANY, label, number, read, refusal, time


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.5", " -2 ", "1e3", "+.5"], [1.5, -2, 1000, 0.5]),
        (["1,5", "-0,125", "1,5E3"], [1.5, -0.125, 1500]),
        (["1,234", "1,234.5", "12,34,567"], [1234, 1234.5, 1234567]),
        (["1.234", "1.234,5"], [1234, 1234.5]),
        (["1.234", "1.234.567"], [1234, 1234567]),
        (["1.234", "0.123"], [1.234, 0.123]),
        (["1\u00a0234,5", "1\u202f000", "2 000"], [1234.5, 1000, 2000]),
        (["1'234.50", "1’000"], [1234.5, 1000]),
        (["−1.5", "(2.5)", "3.5-", "１２．５"], [-1.5, -2.5, -3.5, 12.5]),
        (["$1,200.50", "-$3", "($4)", "$ -5", "6"], [1200.5, -3, -4, -5, 6]),
        (["12,5 €", "3 €"], [12.5, 3]),
        (["12.5%", "7 %"], [12.5, 7]),
        (["TRUE", "false"], [1, 0]),
        (["", " ", "NA", "n/a", "NULL", "NaN", "None", "-", "?", ".", "#DIV/0!"], [None] * 11),
    ],
)
def test_numbers_are_read_as_people_write_them(column, cells, values):
    assert read(column(*cells), number()) == values


@pytest.mark.parametrize(
    "cell", ["about 3", "<5", "1,23,4", "1.2.3", "10²", "1 2", "(3", "-3-", "5 kg", "2020-01-02"]
)
def test_what_is_not_a_number_is_named_by_file_row_and_column(column, cell):
    path = column("1", "2", cell)
    assert f"{path}, row 4, column 'x': {cell!r} is not a number" in refusal(path, number())


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1.234", 1.234, 1234), ("1,234", 1234, 1.234)]
)
def test_an_ambiguous_number_needs_the_setting(column, cell, point, comma):
    path = column("7", cell)
    assert "decimal=point or decimal=comma" in refusal(path, number())
    assert read(path, number(), decimal="point") == [7, point]
    assert read(path, number(), decimal=",") == [7, comma]


def test_an_ambiguous_number_is_noticed_deep_in_a_file(column):
    assert f"row {MANY + 2}" in refusal(column(*["7"] * MANY, "1.234"), number())


def test_a_late_value_settles_the_decimal_mark(column):
    assert read(column(*["1.234"] * MANY, "0,5"), number())[0] == 1234
    assert read(column(*["1.234"] * MANY, "0,5", separator=","), number())[0] == 1234


def test_another_column_settles_the_decimal_mark(write):
    assert read(write("x;y\n1.234;0,5\n"), number()) == [1234]
    assert read(write('x,y\n"1,234","0,5"\n'), number()) == [1.234]
    assert "decimal=" in refusal(write("x;y;z\n1.234;0,5;0.5\n"), number())


def test_a_comma_separated_file_writes_numbers_as_english_does(column):
    assert read(column("1.234", separator=","), number()) == [1.234]
    assert read(column("1,234", separator=","), number()) == [1234]


def test_a_column_has_one_decimal_mark_and_one_unit(column):
    assert "'2.5' is unlike the rows above" in refusal(column("1,5", "2.5"), number())
    assert "decimal=," in refusal(column("2.5"), number(), decimal=",")
    assert "another unit" in refusal(column("$1", "2 €"), number())


def test_declared_values_are_missing(column):
    path = column("0", "0.0", "-9.5", "Unknown (?)", "3")
    assert read(path, number("x", 0, "-9.5", "unknown (?)")) == [None] * 4 + [3]
    assert read(path, label("x", 0), missing="unknown (?)") == [None, None, "-9.5", None, "3"]
    path = column("1900-01-01 00:00:00", "0", "2020-01-02")
    assert read(path, time("x", "1900-01-01", 0)) == [None, None, "2020-01-02 00:00:00"]


def test_labels_are_as_written(column):
    cells = ["007", "NA", "None", "Nan", "1.50", "1,5", "O'Hara; DROP TABLE rows", "北京"]
    assert read(column(*cells), label()) == cells
    assert read(column("", "  ", "NULL", "N/A", "#N/A", "NaN"), label()) == [None] * 6


def test_a_decimal_comma_in_a_label_becomes_a_point(column):
    assert read(column("1,5", "2", "007"), label()) == ["1.5", "2", "007"]


def test_one_column_can_be_asked_for_under_several_kinds(column):
    row = 2020, "2020", "2020-01-01 00:00:00"
    assert read(column("2020"), number(), label(), time()) == [row]


@pytest.mark.parametrize(
    ("cell", "moment"),
    [
        ("2020-01-31T13:45:10.5", "2020-01-31 13:45:10.5"),
        ("2020-01-31 01:45:10 PM", "2020-01-31 13:45:10"),
        ("2020/1/31 12:05 a.m.", "2020-01-31 00:05:00"),
        ("31/01/2020 13:45", "2020-01-31 13:45:00"),
        ("1/31/20 1 PM", "2020-01-31 13:00:00"),
        ("1/31/65", "1965-01-31 00:00:00"),
        ("31.1.2020, 13:45:10,5", "2020-01-31 13:45:10.5"),
        ("31-Jan-20", "2020-01-31 00:00:00"),
        ("31JAN2020:13:45:10", "2020-01-31 13:45:10"),
        ("Friday, January 31st, 2020 at 1:45pm", "2020-01-31 13:45:00"),
        ("1 August 2020", "2020-08-01 00:00:00"),
        ("Fri Jan 31 13:45:10 +0000 2020", "2020-01-31 13:45:10"),
        ("2020年1月31日 13:45", "2020-01-31 13:45:00"),
        ("2020年1月31日13:45", "2020-01-31 13:45:00"),
        ("20200131", "2020-01-31 00:00:00"),
        ("20200131T134510Z", "2020-01-31 13:45:10"),
        ("2020-02", "2020-02-01 00:00:00"),
        ("Sept 2020", "2020-09-01 00:00:00"),
        ("31/01/2020 24:00", "2020-02-01 00:00:00"),
        ("03/03/2020", "2020-03-03 00:00:00"),
        ("NaT", None),
    ],
)
def test_times_are_read_as_people_write_them(column, cell, moment):
    assert read(column(cell), time()) == [moment]


@pytest.mark.parametrize(
    "cell", ["2020-02-30", "2020-01-31 13:45 PM", "1/2/3", "Jan-20", "epoch", "soon"]
)
def test_what_is_not_a_time_is_refused(column, cell):
    assert f"row 3, column 'x': {cell!r} is not a date" in refusal(
        column("2020-01-01", cell), time()
    )


def test_an_ambiguous_date_needs_the_setting(column):
    path = column("03/04/2020")
    assert "dates=day-first or dates=month-first" in refusal(path, time())
    assert read(path, time(), dates="day-first") == ["2020-04-03 00:00:00"]
    assert read(path, time(), dates="month-first") == ["2020-03-04 00:00:00"]
    assert "dates=year-first" in refusal(column("21-02-03"), time())


def test_other_dates_settle_the_order(column, write):
    path = column(*["03/04/2020"] * MANY, "2020-05-06", "13/04/2020")
    assert read(path, time())[-3:-1] == ["2020-04-03 00:00:00", "2020-05-06 00:00:00"]
    assert read(write("x,y\n3/4/2020,3/14/2020\n"), time()) == ["2020-03-04 00:00:00"]
    assert "unlike the rows above" in refusal(column("13/04/2020", "04/13/2020"), time())


@pytest.mark.parametrize(
    ("cell", "dates"),
    [
        ("43861,5729166666", "excel"),
        ("1580478300", "unix"),
        ("1580478300000", "unix-ms"),
        ("31012020 13h45", "%d%m%Y %Hh%M"),
    ],
)
def test_a_count_or_an_unusual_format_needs_the_setting(column, cell, dates):
    assert "dates=" in refusal(column(cell), time())
    assert read(column(cell), time(), dates=dates) == ["2020-01-31 13:45:00"]


@pytest.mark.parametrize("cell", ["2020-07-01T23:30:00+02:00", "1 Jul 2020 11:30 PM GMT+2"])
def test_an_offset_is_converted_only_to_a_given_zone(column, cell):
    path = column(cell, "2020-07-01 23:30:00")
    assert read(path, time()) == ["2020-07-01 23:30:00"] * 2
    assert read(path, time(), timezone="Asia/Tokyo") == [
        "2020-07-02 06:30:00",
        "2020-07-01 23:30:00",
    ]


def test_an_abbreviated_zone_is_not_guessed(column):
    path = column("2020-07-01 23:30:00 IST")
    assert "no fixed meaning" in refusal(path, time(), timezone="UTC")


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize(
    "sql", ["SELECT count(*) FROM rows", "SELECT sum(c1) FROM rows WHERE c0 = 1"]
)
@pytest.mark.parametrize("usual", ["1", "NA"])  # parsed by the scan, and converted after it
def test_a_bad_value_stops_a_query_that_does_not_use_it(write, sql, reuse, usual):
    source = Source(write("x,y\n" + f"1,{usual}\n" * MANY + "2,oops\n"))
    with (
        pytest.raises(DataError, match=f"row {MANY + 2}, column 'y'"),
        open_rows(source, [number("x"), number("y")], reuse=reuse) as opened,
    ):
        opened.query(sql)


@pytest.mark.parametrize(
    "given", [{"encoding": "klingon"}, {"separator": "ab"}, {"dates": "us"}, {"skip": "two"}]
)
def test_a_wrong_setting_is_refused(given):
    with pytest.raises(SpecError, match=next(iter(given))):
        ReadOptions.parse(given, "read")


@pytest.mark.parametrize("cell", ["1_2", "1_000.5", "1e1_0", "+-1", " +-1.5", "0x1A", "1f", "$5%"])
@pytest.mark.parametrize("usual", ["1", "NA", "1,5"])
def test_what_only_a_program_takes_for_a_number_is_refused(column, cell, usual):
    cells = [usual] * MANY + [cell]
    for data in (column(*cells, separator="," if usual != "1,5" else ";"), pa.table({"x": cells})):
        assert f"{cell!r} is not a number" in refusal(data, number())


def test_a_counted_time_is_no_programmers_number(column):
    assert "'1_2' is not a date" in refusal(column("1_2"), time(), dates="unix")


@pytest.mark.parametrize("offset", range(4))
def test_such_text_is_found_across_two_chunks_of_a_file(write, monkeypatch, offset):
    monkeypatch.setattr(csv_bytes, "_BLOCK_BYTES", 1000)
    path = write("x,y\n" + "1,a\n" * (MANY - 3) + "1," + "a" * (2 + offset) + "\n1_2,a\n")
    assert "'1_2' is not a number" in refusal(path, number())


def test_underscores_in_other_columns_do_no_harm(write):
    assert read(write("x,y\n1.5,1_2\n+2,+-\n"), number()) == [1.5, 2]


def test_sql_casts_no_short_text_otherwise_than_python_reads_it():
    texts = ["".join(each) for size in range(6) for each in product("1_.e+- x", repeat=size)]
    with closing(Connection()) as connection:
        connection.register("texts", pa.table({"text": texts}))
        casts = connection.run(
            f"SELECT text, {cast_sql('text', True)} AS bare, {cast_sql('text')} FROM texts "
            "WHERE bare NOTNULL"
        )
    assert len(casts) > 300
    for text, bare, guarded in casts:
        assert guarded == read_number(text, ".")
        assert may_be_miscast(text.encode()) == (bare != guarded)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])  # read by DuckDB, and by Python
@pytest.mark.parametrize("before", [1, MANY])
@pytest.mark.parametrize(
    ("header", "usual", "last", "values"),
    [
        ('"y","x"', '"a","yes"', '"a",NA\nNA,NA\n"a","NA"', [None, None, "NA"]),
        ('"x","y"', '"DE",1.5', '"NA",NA\nNA,2', ["NA", None]),
        ('"";"x"', '"1";"yes"', '"NA";NA', [None]),
        ("y,x", 'a1,"yes"', 'a2,NA\n"b\n""NA""",NA', [None, None]),
        ('"y","x"', '"a",NA', '"a","yes"', ["yes"]),
        ('"y","x"', "TRUE,1", "FALSE,NA", [None]),
        ('"x"', '"yes"', 'NA\n\n"NA"', [None, "NA"]),
        ("y,x", "NA,yes\n7,no", '8,NA\n8,"NA"', [None, "NA"]),
        ("y,x", "NA,DE\n7,FR", "8,NA", ["NA"]),
        ("y,x", "7,yes", "8,NA", ["NA"]),
        ('"y","x"', "7,DE", "8,NA", ["NA"]),
        ("y,x", '"Bonn, Rhine",DE', '"Windhoek",NA', ["NA"]),
    ],
)
def test_an_unquoted_na_is_missing_where_the_file_shows_it(
    write, header, usual, last, values, before, encoding
):
    path = write(f"{header}\n" + f"{usual}\n" * before + f"{last}\n", encoding=encoding)
    found = read(path, label())
    assert found[before * len(usual.splitlines()) :] == values
    assert "NA" not in found[:before]


def test_an_r_file_is_streamed_and_each_column_has_its_own_rule(write, monkeypatch):
    monkeypatch.delattr(rows, "load_parsed")
    path = write('x,y,z\n"yes",DE,1\nNA,NA,NA\n"NA",,\n')
    expected = [("yes", "DE", 1), (None, "NA", None), ("NA", None, None)]
    assert read(path, label(), label("y"), number("z")) == expected


def test_spreadsheet_errors_in_text_are_missing(column):
    path = column("#SPILL!", "#WERT!", "#¡VALOR!", "#NOM?", "#N/D", "Err:502", "#1!")
    assert read(path, label()) == [None] * 6 + ["#1!"]
