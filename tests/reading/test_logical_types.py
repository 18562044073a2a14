"""A typed column means the same in a frame, in its Parquet file, and in another process."""

import subprocess
import sys
from datetime import datetime, timedelta
from datetime import time as clock
from decimal import Decimal

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
import pytest

import fedvis_app
from fedvis_app.engines import portable
from tasks.errors import DataError, SpecError
from tasks.reading import ReadOptions, Source, split
from tasks.spec import load_spec
from tests.reading.reading import label, number, read, refusal, time


@pytest.fixture
def everywhere(tmp_path):
    """A frame's values, after checking that its Parquet files give the same."""

    def everywhere(frame, *columns, has_parquet=True, **options):
        values = read(frame, *columns, **options)
        [saved] = portable({"a": Source(frame)}, columns, tmp_path).values()
        assert read(saved, *columns, **options) == values
        if has_parquet:
            path = tmp_path / "own.parquet"
            if isinstance(frame, pl.DataFrame):
                frame.write_parquet(path)
            else:
                pq.write_table(pa.table(frame), path)
            assert read(path, *columns, **options) == values
        return values

    return everywhere


LENGTHS = [timedelta(seconds=90), None, timedelta(days=-2)]
DURATIONS = {
    **{
        unit: pa.table({"x": pa.array(LENGTHS, pa.duration(unit))})
        for unit in ("s", "ms", "us", "ns")
    },
    "pandas": pd.DataFrame({"x": LENGTHS}),
    "objects": pd.DataFrame({"x": LENGTHS}, dtype=object),
    "categories": pd.DataFrame({"x": pd.Categorical(LENGTHS)}),
    "polars": pl.DataFrame({"x": LENGTHS}),
}
SECONDS = [(90, "90"), (None, None), (-172800, "-172800")]


@pytest.mark.parametrize("name", DURATIONS)
def test_durations_are_seconds(everywhere, name):
    assert everywhere(DURATIONS[name], number(), label()) == SECONDS


def test_a_duration_keeps_its_nanoseconds_and_is_no_date(everywhere):
    frame = pa.table({"x": pa.array([1500, 2020 * 10**9], pa.duration("ns"))})
    assert everywhere(frame, number()) == [1.5e-6, 2020]
    assert "or a duration, with no date" in refusal(frame, time())


def test_sql_intervals_are_seconds_unless_they_count_months(tmp_path, everywhere):
    with duckdb.connect(tmp_path / "a.db") as file:
        file.execute("CREATE TABLE t AS SELECT unnest($1) x, INTERVAL 1 MONTH y", [LENGTHS])
        file.execute(f"COPY (SELECT to_milliseconds(1234) x) TO '{tmp_path}/a.parquet'")
        arrow = file.sql("FROM t").to_arrow_table()
    assert read(tmp_path / "a.db", number(), label()) == SECONDS
    assert everywhere(arrow, number(), label(), has_parquet=False) == SECONDS
    assert read(tmp_path / "a.parquet", number(), decimal=",") == [1.234]
    for data in (tmp_path / "a.db", arrow):
        assert "'1 month" in refusal(data, number("y"))


def test_a_workbooks_durations_are_seconds(tmp_path):
    book = openpyxl.Workbook()
    for cell in ("x", timedelta(hours=25), timedelta(seconds=90)):
        book.active.append([cell])
    book.save(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", number()) == [90_000, 90]


@pytest.mark.filterwarnings("ignore:.*(BDay|Period.*B)")
@pytest.mark.parametrize(
    "frequency",
    [
        *("Y", "Y-JUN", "Q", "Q-MAR", "M", "2M", "W", "W-WED", "W-MON", "B", "D"),
        *("h", "min", "s", "ms", "us", "ns"),
    ],
)
def test_a_period_is_labelled_and_starts_as_in_pandas(everywhere, frequency):
    starts = ("1969-12-20 23:59:58", "2024-01-01")
    periods = [p for start in starts for p in pd.period_range(start, periods=9, freq=frequency)]
    frame = pd.DataFrame({"x": [*periods, pd.NaT]})
    *found, last = everywhere(frame, label(), time())
    assert last == (None, None)
    assert [(name, pd.Timestamp(start)) for name, start in found] == [
        (str(period), period.start_time.floor("us")) for period in periods
    ]


def test_a_period_is_no_number(tmp_path):
    pd.DataFrame({"x": [pd.Period("2024-01")]}).to_parquet(tmp_path / "a.parquet")
    assert "'2024-01' is not a number" in refusal(tmp_path / "a.parquet", number())


def test_pandas_types_are_read_without_pandas(tmp_path):
    frame = pd.DataFrame({"x": [pd.Period("2024-01")], "y": pd.interval_range(0, 1)})
    frame.to_parquet(tmp_path / "a.parquet")
    script = """
import sys
from tasks.reading import Column, Source, open_rows
with open_rows(Source(sys.argv[1]), [Column("x", "label"), Column("y", "label")]) as rows:
    assert "pandas" not in sys.modules
    assert rows.query("SELECT c0 || c1 AS joined FROM rows")["joined"] == ["2024-01(0, 1]"]
"""
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.parquet"], check=True)


@pytest.mark.parametrize("closed", ["left", "right", "both", "neither"])
@pytest.mark.parametrize("breaks", [[0, 5, 10], [0.5, 1, 2], pd.date_range("2020", periods=3)])
def test_an_interval_is_labelled_as_in_pandas(everywhere, breaks, closed):
    intervals = pd.IntervalIndex.from_breaks(breaks, closed)
    assert everywhere(pd.DataFrame({"x": intervals}), label()) == list(map(str, intervals))


def arrow(values, stored):
    return pa.table({"x": pa.array(values, stored)})


def series(values, **options):
    return pd.DataFrame({"x": pd.Series(values, **options)})


TOKYO = pd.Timestamp("2020-01-01 05:00", tz="Asia/Tokyo")
# A frame, how its column is read, the values, and whether its library can save it as Parquet.
OTHERS = {
    "cut": (series(pd.cut([1, 7, 99], [0, 5, 10])), label(), ["(0, 5]", "(5, 10]", None], False),
    "quarters": (series([pd.Period("2024Q2")], dtype="category"), label(), ["2024Q2"], False),
    "zoned categories": (series([TOKYO], dtype="category"), time(), ["2020-01-01 05:00:00"], True),
    "narrow categories": (series(np.float32([0.7]), dtype="category"), number(), [0.7], True),
    "empty categories": (series([None], dtype="category"), number(), [None], True),
    "half": (series(np.float16([0.5, np.nan])), number(), [0.5, None], True),
    "sparse": (series(pd.arrays.SparseArray([np.nan, 1.5])), number(), [None, 1.5], False),
    "nullable": (series([1, None], dtype="Int64"), label(), ["1", None], True),
    "bytes": (series([b"a", None]), label(), ["a", None], True),
    "clock": (series([clock(1, 2)]), label(), ["01:02:00"], True),
    "numpy objects": (
        series([np.float32(0.7), np.timedelta64(1, "h"), np.True_, Decimal("1.50")], dtype=object),
        label(),
        ["0.7", "3600", "true", "1.5"],
        False,
    ),
    "decimal32": (arrow([Decimal("0.70")], pa.decimal32(5, 2)), label(), ["0.7"], True),
    "decimal256": (arrow([Decimal("0.7")], pa.decimal256(50, 20)), number(), [0.7], True),
    "hundreds": (arrow([Decimal(1500)], pa.decimal128(5, -2)), number(), [1500], False),
    "bool8": (arrow([1, 0], pa.bool8()), label(), ["true", "false"], True),
    "runs": (pa.table({"x": pc.run_end_encode(pa.array([2, 2]))}), number(), [2, 2], False),
    "null": (arrow([None], pa.null()), number(), [None], True),
    "enum": (pl.DataFrame({"x": ["b"]}, {"x": pl.Enum(["a", "b"])}), label(), ["b"], True),
    "int128": (pl.DataFrame({"x": [7]}, {"x": pl.Int128}), number(), [7], False),
    "polars period": (
        pl.from_arrow(pa.table(series([pd.Period("2024-01")]))),
        label(),
        ["2024-01"],
        True,
    ),
    "lazy": (pl.LazyFrame({"x": [1], "y": ["a"]}).cast({"y": pl.Int8}), number(), [1], False),
    "unused mixture": (pd.DataFrame({"x": [1, 2], "y": [1, "a"]}), number(), [1, 2], False),
    "index": (pd.DataFrame({"y": [5, 6]}).rename_axis("x"), number(), [0, 1], False),
    "numbered": (pd.DataFrame({2020: [5]}), number("2020"), [5], False),
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_type_gives_its_value(everywhere, name):
    frame, column, values, has_parquet = OTHERS[name]
    assert everywhere(frame, column, has_parquet=has_parquet) == values


def test_a_mixed_column_is_read_as_each_kind(everywhere):
    frame = series([1.234, "2,5", None])
    rows = [(1.234, "1.234"), (2.5, "2,5"), (None, None)]
    assert everywhere(frame, number(), label(), has_parquet=False) == rows


def test_a_type_that_arrow_lacks_is_refused_in_a_file(tmp_path):
    OTHERS["int128"][0].write_parquet(tmp_path / "a.parquet")
    assert "more than 64 bits" in refusal(tmp_path / "a.parquet", label())


def test_a_lazy_frames_own_error_is_reported():
    assert "cannot compute" in refusal(OTHERS["lazy"][0], number("y"))


def test_saved_frames_keep_their_settings_and_their_split(tmp_path):
    frame = pd.DataFrame({"site": ["a", "b"], "x": [1, 2], "y": [3, 4]})
    renamed = Source(frame, ReadOptions(columns={"x": "y"}))
    sources = split(Source(frame), "site") | {"c": renamed}
    saved = portable(sources, [number()], tmp_path)
    assert [read(source, number()) for source in saved.values()] == [[1], [2], [3, 4]]
    assert len(list(tmp_path.iterdir())) == 2
    with pytest.raises(DataError, match="site a: the data frame has no column 'z'"):
        portable(sources, [number("z")], tmp_path)


@pytest.mark.processes
def test_frames_give_the_same_chart_when_deployed():
    months, waits = [pd.Period("2024-01")] * 3, [timedelta(seconds=90)] * 3
    sites = [
        pd.DataFrame({"month": months, "wait": waits, "unused": [1, "a", None]}),
        pl.LazyFrame({"month": ["2024-01"] * 3, "wait": waits}),
        pa.table({"month": ["2024-01"] * 3, "wait": [30, 30, 30]}),
    ]
    spec = {"charts": {"a": {"type": "bar", "x": "month", "value": {"mean": "wait"}}}}
    local, deployed = (
        fedvis_app.run(spec, sites, engine=e)["a"].csv for e in ("local", "deployment")
    )
    assert local == deployed
    assert local.splitlines()[1].startswith("2024-01,") and "70" in local.splitlines()[1].split(",")


@pytest.fixture
def no_system_zones(monkeypatch):
    monkeypatch.setitem(sys.modules, "zoneinfo", None)


@pytest.mark.parametrize(
    ("zone", "hour"), [("Europe/Berlin", 14), ("America/Vancouver", 5), ("EST", 7), ("CET", 14)]
)
def test_every_spelling_of_an_instant_gives_one_clock_time(column, no_system_zones, zone, hour):
    load_spec({"timezone": zone, "charts": {"a": {"type": "bar", "x": "x"}}})
    cells = ["2020-07-01T12:00:00Z", "2020-07-01T12:00Z", "1 Jul 2020 2 PM +02", "20200701T1200Z"]
    expected = [str(datetime(2020, 7, 1, hour))]
    assert read(column(*cells), time(), timezone=zone) == expected * len(cells)
    assert read(column("1593604800"), time(), timezone=zone, dates="unix") == expected
    for cell, form in (("01072020 12 UTC", "%Z"), ("01072020 13 +0100", "%z")):
        assert read(column(cell), time(), timezone=zone, dates=f"%d%m%Y %H {form}") == expected


@pytest.mark.parametrize("zone", ["BST", "IST", "localtime", "Europe/Bonn", "+02:00"])
def test_a_zone_must_mean_the_same_at_every_site(zone):
    with pytest.raises(SpecError, match="unknown time zone"):
        load_spec({"timezone": zone, "charts": {"a": {"type": "bar", "x": "x"}}})
