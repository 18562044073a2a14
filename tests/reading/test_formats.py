"""Every format gives the same rows."""

import bz2
import gzip
import json
import sqlite3
import zipfile
from contextlib import closing
from datetime import date, datetime
from decimal import Decimal

import duckdb
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import ipc

from tasks.errors import DataError
from tasks.reading import Source, open_rows
from tests.reading.reading import label, number, read, refusal, time

TABLE = pa.table(
    {
        "Code": ["007", "NA", None],
        "fare": [1.234, None, -2.0],
        "paid": [True, False, None],
        "day": [date(2020, 3, 4), None, date(2020, 1, 2)],
        "at": [datetime(2020, 3, 4, 5, 6, 7), datetime(2020, 1, 2), None],
    }
)
WANTED = label("code"), number("fare"), label("fare"), label("paid"), label("day"), time("at")
ROWS = [
    ("007", 1.234, "1.234", "true", "2020-03-04", "2020-03-04 05:06:07"),
    ("NA", None, None, "false", None, "2020-01-02 00:00:00"),
    (None, -2, "-2", None, "2020-01-02", None),
]
CSV = (
    b"Code,fare,paid,day,at\n007,1.234,true,2020-03-04,2020-03-04 05:06:07\n"
    b"NA,,false,,2020-01-02\n,-2,,2020-01-02,\n"
)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def in_duckdb(path, *names):
    with duckdb.connect(path) as file:
        file.register("given", TABLE)
        for name in names:
            file.execute(f'CREATE TABLE "{name}" AS FROM given').fetchall()


def in_sqlite(path, *names):
    with closing(sqlite3.connect(path)) as file:
        for name in names:
            TABLE.to_pandas().astype({"day": "str", "paid": "str"}).apply(
                lambda cells: cells.str.lower() if cells.name == "paid" else cells
            ).to_sql(name, file)


def in_zip(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("a [1].csv", CSV)


def in_arrow(path, writer, **options):
    with writer(path, TABLE.schema, options=ipc.IpcWriteOptions(**options)) as file:
        file.write_table(TABLE, max_chunksize=2)


SHEET = [TABLE.column_names, *(list(row.values()) for row in TABLE.to_pylist())]
WRITERS = {
    "csv": lambda path: path.write_bytes(CSV),
    "CSV.GZ": lambda path: path.write_bytes(gzip.compress(CSV)),
    "csv.bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "parquet": lambda path: pq.write_table(TABLE, path),
    "xlsx": lambda path: workbook(path, about=[["Notes"]], fares=[["Fares"], [], *SHEET]),
    "jsonl": lambda path: path.write_text(
        "".join(json.dumps(row, default=str) + "\n\n" for row in TABLE.to_pylist())
    ),
    "json": lambda path: path.write_text(json.dumps(TABLE.to_pylist(), default=str, indent=1)),
    "zip": in_zip,
    "feather": lambda path: in_arrow(path, ipc.new_file, compression="lz4"),
    "arrows": lambda path: in_arrow(path, ipc.new_stream),
    "sqlite": lambda path: in_sqlite(path, "it's"),
    "duckdb": lambda path: in_duckdb(path, "it's"),
}


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize("suffix", WRITERS)
def test_every_file_type_gives_the_same_rows_under_any_name(tmp_path, suffix, reuse):
    path = tmp_path / f"a [1]*? 'é'.{suffix}"
    WRITERS[suffix](path)
    WRITERS[suffix](tmp_path / f"a 1xy 'é'.{suffix}")  # matches the name as a pattern
    assert read(path, *WANTED, reuse=reuse) == ROWS


@pytest.mark.parametrize("suffix", list(WRITERS)[1:])
def test_a_truncated_file_is_refused(tmp_path, suffix):
    path = tmp_path / f"rows.{suffix}"
    WRITERS[suffix](path)
    path.write_bytes(path.read_bytes()[: min(path.stat().st_size - 20, 5000)])
    assert str(path) in refusal(path, *WANTED)


def test_a_long_gzip_file_is_read_to_its_end(write):
    member = gzip.compress("".join(f"{i},a\n" for i in range(50_000)).encode())
    whole = gzip.compress(b"x,y\n") + member * 2
    assert len(read(write(whole, "a.csv.gz"), number())) == 100_000
    for cut in (4, 8, 1000, 1003):
        assert "cannot read" in refusal(write(whole[:-cut], "a.csv.gz"), number())


@pytest.mark.parametrize(
    "frame",
    [
        TABLE,
        TABLE.to_batches()[0],
        TABLE.to_pandas(),
        TABLE.to_pandas().astype({"Code": "category"}).set_index("at"),
        TABLE.to_pandas().astype(object),
        pl.from_arrow(TABLE),
        pl.from_arrow(TABLE).lazy().with_columns(pl.col("Code").cast(pl.Categorical)),
    ],
)
def test_every_frame_gives_the_same_rows(frame):
    assert read(frame, *WANTED) == ROWS


def test_what_is_no_table_is_refused(tmp_path, write):
    assert "cannot read .tar files" in refusal(write(gzip.compress(CSV), "a.tar.gz"), number())
    (tmp_path / "a.tar.gz").unlink()
    assert "cannot read a list" in refusal([1, 2], number())
    assert "no data file" in refusal(tmp_path / "absent.csv", number())
    assert "no data file" in refusal(tmp_path, number())


def test_narrow_and_decimal_numbers_are_what_was_written():
    values = [0.3, 0.7, 116.3958]
    decimals = [Decimal(str(value)) for value in values]
    for array in (
        pa.array(values, pa.float32()),
        pa.array(decimals, pa.decimal128(9, 5)),
        pa.array(decimals, pa.decimal128(38, 30)),
    ):
        assert read(pa.table({"x": array}), number(), label()) == [(v, str(v)) for v in values]


@pytest.mark.parametrize("zone", [None, "UTC"])
@pytest.mark.parametrize("day", ["1960-01-01", "2020-01-01"])
def test_a_days_last_nanosecond_is_in_that_day(day, zone):
    frame = pd.DataFrame({"x": [pd.Timestamp(f"{day} 23:59:59.999999999", tz=zone)]})
    assert read(frame, time()) == [f"{day} 23:59:59.999999"]


def test_nan_is_missing():
    assert read(pa.table({"x": [float("nan")]}), number(), label()) == [(None, None)]


def test_text_in_a_typed_file_is_read_like_any_other():
    assert read(pa.table({"x": ["1,5", "NA"]}), number()) == [1.5, None]
    assert read(pa.table({"x": [20200131]}), time()) == ["2020-01-31 00:00:00"]
    assert "row 2, column 'x'" in refusal(pa.table({"x": ["1", "two"]}), number())
    assert "decimal=" in refusal(pa.table({"x": ["1,234"]}), number())


def test_bad_text_in_a_typed_file_stops_a_query_that_does_not_use_it():
    source = Source(pa.table({"x": ["1", "two"]}))
    with pytest.raises(DataError, match="'two'"), open_rows(source, [number()]) as rows:
        rows.query("SELECT count(*) FROM rows")


def test_a_stored_number_keeps_its_point_among_decimal_commas(tmp_path):
    cells = [1.234, "1.234", "2,5", 1.5e-7]
    path = workbook(tmp_path / "a.xlsx", a=[["x"], *([cell] for cell in cells)])
    for data in (path, pd.DataFrame({"x": cells})):
        assert read(data, number()) == [1.234, 1234, 2.5, 1.5e-7]


@pytest.mark.parametrize("zone", ["America/New_York", "-04:00"])
def test_a_zoned_column_is_on_its_own_clock_unless_a_zone_is_given(tmp_path, zone):
    table = pa.table({"x": pa.array([datetime(2020, 7, 1, 3)], pa.timestamp("ns", zone))})
    pq.write_table(table, tmp_path / "a.parquet")
    for data in (table, table.to_pandas(), tmp_path / "a.parquet"):
        assert read(data, time()) == ["2020-06-30 23:00:00"]
        assert read(data, time(), timezone="Asia/Tokyo") == ["2020-07-01 12:00:00"]


def test_several_sheets_need_the_setting(tmp_path):
    path = workbook(tmp_path / "a.xlsx", may=[["x"], [1]], june=[[], [None, "x"], [None, "two"]])
    assert "'may', 'june' with the read setting sheet=NAME" in refusal(path, number())
    assert read(path, number(), sheet="May") == [1]
    assert "sheet 'june', row 3, column 'x'" in refusal(path, number(), sheet="june")
    assert "Did you mean 'june'?" in refusal(path, number(), sheet="juni")


def test_a_merged_label_holds_for_each_of_its_rows(tmp_path):
    rows = [[], [None, "x", "n"], [None, "a", 1], [None, None, 2], [None, None, 3]]
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", a=rows))
    book["a"].merge_cells("B3:B4")
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", label()) == ["a", "a", None]


@pytest.mark.parametrize("create", [in_sqlite, in_duckdb])
def test_several_tables_need_the_setting_and_the_file_is_unchanged(tmp_path, create):
    path = tmp_path / "a.db"
    create(path, "may", "june")
    before = path.read_bytes()
    assert "table=NAME" in refusal(path, *WANTED)
    assert read(path, *WANTED, table="june") == ROWS
    assert path.read_bytes() == before


def test_json_keys_may_be_nested_late_or_in_another_case(write):
    path = write('{"y": 1}\n{"at": {"x": 1.5}}\n{"At": {"X": "2.5"}}\n', "a.jsonl")
    assert read(path, number("at.x")) == [None, 1.5, 2.5]
    assert "Did you mean 'at.x'?" in refusal(path, number("at.y"))


def test_a_folder_or_glob_may_mix_layouts(tmp_path, write):
    write("x,y\n1,a\n", "in [May]/a.csv")
    write("x,y\n2,b\n", "in [May]/b.csv")
    write("Title\nY;X\nc;3,5\n", "in [May]/more/c.csv")
    pq.write_table(pa.table({"y": ["d"], "x": [4]}), tmp_path / "in [May]/d.parquet")
    for other in ("README.md", ".DS_Store", "_SUCCESS", "~$a.xlsx"):
        write("not data", f"in [May]/{other}")
    folder, columns = tmp_path / "in [May]", (number("x"), label("y"))
    assert sorted(read(folder, *columns)) == [(1, "a"), (2, "b"), (3.5, "c"), (4, "d")]
    assert sorted(read(folder / "**", number())) == [1, 2, 3.5, 4]
    assert read(str(folder / "*.csv"), number()) == [1, 2]
    write("x,y\n5,e\nsix,f\n", "in [May]/part-0")
    assert "part-0, row 3" in refusal(folder, *columns)


def test_folder_names_are_columns_of_partitioned_parquet(tmp_path):
    pq.write_to_dataset(pa.table({"x": [1, 2], "y": ["a b", None]}), tmp_path, ["y"])
    assert sorted(read(tmp_path, number("x"), label("y"))) == [(1, "a b"), (2, None)]


def test_names_stay_text(tmp_path):
    name = "a\"; DROP TABLE rows; --'"
    pq.write_table(pa.table({name: [1], "x": [2], "X": [3]}), tmp_path / "a.parquet")
    assert read(tmp_path / "a.parquet", number(name), number("X")) == [(1, 3)]
