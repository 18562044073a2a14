"""The table is found however a text file was laid out, and no row of data is lost."""

import csv
import io

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tasks.reading import Source, open_rows, rows
from tasks.reading.formats import delimited
from tests.reading.reading import MANY, label, number, read, refusal

PLAIN = "name,kind,fare\nAnn,bus,1.5\nZoë,taxi,20\nBo,bus,3\n"
ROWS = [("Ann", 1.5), ("Zoë", 20), ("Bo", 3)]
WANTED = label("name"), number("fare")
HEADER, _, BODY = PLAIN.partition("\n")

LAYOUTS = {
    "semicolons": PLAIN.replace(",", ";"),
    "tabs": PLAIN.replace(",", "\t"),
    "pipes": PLAIN.replace(",", "|"),
    "CR": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2),
    "BOM": "\ufeff" + PLAIN,
    "header in another case": PLAIN.replace("name,kind,fare", " NAME ,Kind,Fare "),
    "titles": "Fares\n\nMade,today\n" + PLAIN,
    "padded title": "Fares,,\n,,\n" + PLAIN,
    "title that names the columns": "name,fare\n\nname,kind,fare,a,b\n" + BODY,
    "title of two lines": '"Fares\nof May"\n' + PLAIN,
    "groups above the header": "Who,What,Price\n" + PLAIN,
    "header as a comment": "# " + PLAIN,
    "separator line": "sep=;\n" + PLAIN.replace(",", ";"),
    "units": f"{HEADER}\n,,[EUR]\n{BODY}",
    "signs as units": f"{HEADER}\n,-,$\n{BODY}",
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "trailing separators below the header": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "spaces before quotes": PLAIN.replace("bus", '  "b,s"'),
    "joined files": PLAIN.replace("Bo,", f"\ufeff{HEADER}\nBo,"),
    "comment": PLAIN.replace("Bo,", "# checked\nBo,"),
    "total that adds up": PLAIN + "Total,all,24.5\n",
    "total in the second column": PLAIN + ",Total,24.5\n",
}
ENDINGS = [
    "\n\n",
    "   \n",
    ",,\n , ,\n",
    "Total,,99\n",
    "合计,,99\nas of May 2020,,\n",
    "Source: the city, 2020,\n",
    ",,\nMade by the city,,\n",
    "Made by the city\n",
    "(3 rows)\n",
    "\x1a",
    HEADER + "\n",
]


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_layout_does_not_change_the_rows(write, layout):
    assert read(write(LAYOUTS[layout]), *WANTED) == ROWS


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("copies", [1, MANY])
def test_what_follows_the_table_is_no_row_of_it(write, ending, copies):
    path = write(f"{HEADER}\n{BODY * copies}{ending}")
    assert read(path, *WANTED) == ROWS * copies
    assert len(read(path, label("kind"))) == len(read(path, label("name"))) == 3 * copies


def test_an_unnamed_last_row_is_a_total_only_if_it_adds_up(write):
    table = f"{HEADER}\n{BODY * MANY}"
    assert len(read(write(f"{table},,{24.5 * MANY}\n"), number("fare"))) == 3 * MANY
    assert read(write(f"{table},,7\n"), number("fare"))[-1] == 7


@pytest.mark.parametrize("text", [PLAIN + "Total,bus,7\n", f"{HEADER}\nTotal,,7\n{BODY}"])
def test_a_row_that_may_be_a_total_needs_the_setting(write, text):
    assert "totals=skip or totals=keep" in refusal(write(text), *WANTED)
    assert read(write(text), *WANTED, totals="skip") == ROWS
    assert ("Total", 7) in read(write(text), *WANTED, totals="keep")


@pytest.mark.parametrize("last", ["Cy", "Cy,bus", "Mary Ann Lee,,", "name,bus,"])
def test_a_short_row_is_data(write, last):
    assert read(write(PLAIN + last), *WANTED) == [*ROWS, (last.split(",")[0], None)]


def test_a_label_in_brackets_is_no_unit(write):
    assert read(write("x,y\n(none),\nb,2\n"), label()) == ["(none)", "b"]


def test_words_above_columns_of_values_need_a_setting(write):
    path = write("name,x,y\nwho,east,north\nAnn,1,2\n")
    assert "skip=2" in refusal(path, label("name"))
    assert read(path, label("name"), skip="2") == ["Ann"]
    assert read(path, label("name"), missing="east,north") == ["who", "Ann"]
    assert "skip=2" in refusal(write("name,id,x,y\n-,-,kg,cm\nAnn,7,1,2\n"), label("name"))


@pytest.mark.parametrize(
    ("last", "message"),
    [
        ("Cy,bus,1,5\n", "4 cells under a header of 3"),
        ('"Cy,bus,1\nDi,bus,2\n', "a quote is not closed"),
        ("kind,name,fare\n", "a second header"),
    ],
)
def test_a_broken_row_is_refused_by_its_number(write, last, message):
    path = write(f"{HEADER}\n{BODY * MANY}{last}")
    assert f"row {3 * MANY + 2}: {message}" in refusal(path, *WANTED)


def test_settings_cover_other_dialects(write):
    assert read(write('x\ty\n"a" b\t1\n'), label(), quotes="none") == ['"a" b']
    assert read(write('x,y\n"a\\"b",1\n'), label(), quotes="backslash") == ['a"b']
    assert read(write("y   x\n 1  2\n"), number(), separator="space") == [2]
    assert read(write("1;2\n3;4\n"), number(), header="y,x") == [2, 4]
    assert read(write("Alter,y\n7,1\n"), number("age"), columns={"age": "alter"}) == [7]


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_unicode_needs_no_setting(write, encoding):
    assert read(write(PLAIN, encoding=encoding), *WANTED) == ROWS


@pytest.mark.parametrize("before", [0, 10 * MANY])
def test_a_legacy_encoding_needs_the_setting(write, before):
    path = write(HEADER + "\n" + "Al,bus,1\n" * before + BODY, encoding="cp1252")
    assert "encoding=NAME" in refusal(path, *WANTED)
    assert read(path, *WANTED, encoding="cp1252")[before:] == ROWS


def test_a_single_column_keeps_its_commas(write):
    assert read(write("x\n1,5\n\n2,25\n"), number()) == [1.5, 2.25]
    assert read(write("Names\nx\nLee, Ann\nTotal\n"), label()) == ["Lee, Ann", "Total"]


def test_a_missing_column_suggests_the_nearest(write):
    path = write("Fares of May;;\n\n" + PLAIN.replace(",", ";"))
    assert "no column 'fares'. Did you mean 'fare'?" in refusal(path, number("fares"))


@pytest.mark.parametrize("text", [PLAIN, "name,kind\nAnn,bus\nBo,taxi\nCy,bus\n"])
@pytest.mark.parametrize("value", ["bus", "taxi"])
def test_a_value_is_not_taken_for_a_header(write, text, value):
    assert f"no column {value!r}" in refusal(write(text), label(value))


def test_a_header_that_looks_like_data_is_taken_on_request(write):
    path = write('Made by,"Ann" Lee\nname,kind\nBo,bus\n')
    assert "skip=1" in refusal(path, label("kind"))
    assert read(path, label("kind"), skip=1) == ["bus"]
    path = write("Made by,Ann\nname,kind\nBo,bus\n")
    assert "If row 2 is the header" in refusal(path, label("kind"))
    assert read(path, label("name"), label("kind")) == [("Bo", "bus")]


@pytest.mark.parametrize("row", ["Total,7", "day,fare", ",", "Source: the city,"])
def test_an_unusual_row_is_noticed_among_rows_that_start_with_numbers(write, row):
    rows = "2020-01-02,1.5\n" * MANY
    path = write(f"day,fare\n{rows}{row}\n{rows * (row[0] != 'S')}")
    assert set(read(path, number("fare"), totals="skip")) == {1.5}


def test_two_columns_of_one_name_are_refused_only_if_wanted(write):
    path = write("x,x,y,Y\n1,2,3,4\n")
    assert "columns 1 and 2 are both called 'x'" in refusal(path, number())
    assert read(path, number("Y")) == [4]


def test_a_header_alone_is_no_rows_and_an_empty_file_is_an_error(write):
    assert read(write(HEADER), *WANTED) == []
    assert "is empty" in refusal(write(""), *WANTED)
    assert "is empty" in refusal(write("\n\n"), *WANTED)


def test_rows_can_be_counted_with_no_column(write):
    for text in (PLAIN, LAYOUTS["padded title"], PLAIN + "Cy\n"):
        with open_rows(Source(write(text)), []) as opened:
            assert opened.query("SELECT count(*) AS n FROM rows")["n"] == [3 + ("Cy" in text)]


@pytest.mark.parametrize(
    "text",
    [PLAIN, PLAIN + "Cy,bus,NA\n", "Fares\n\n" + PLAIN.replace(",", ";").replace(".", ",")],
)
def test_a_regular_file_is_streamed(write, monkeypatch, text):
    monkeypatch.delattr(rows, "load_parsed")
    assert read(write(text), *WANTED)[:3] == ROWS


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    table=st.lists(
        st.tuples(st.text('ab,;"\n #é', max_size=5).map("a{}z".format), st.floats(-1e6, 1e6))
    ),
    titles=st.lists(st.sampled_from(["", " ", "Title", "a;b", "#"]), max_size=3),
    separator=st.sampled_from(",;\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    bom=st.sampled_from(["", "\ufeff"]),
)
def test_duckdb_and_python_both_read_what_was_written(
    write, monkeypatch, table, titles, separator, line_end, bom
):
    text = io.StringIO()
    writer = csv.writer(
        text, delimiter=separator, quoting=csv.QUOTE_NONNUMERIC, lineterminator=line_end
    )
    writer.writerows([("name", "fare"), *table])
    path = write(bom + "".join(title + line_end for title in titles) + text.getvalue())
    assert read(path, *WANTED, decimal=".") == table
    with monkeypatch.context() as patch:
        patch.setattr(delimited, "_is_regular", lambda *_: False)
        assert read(path, *WANTED, decimal=".") == table
