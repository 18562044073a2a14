"""Quarters, ISO weeks, and times of day with no date."""

import datetime as dt

import duckdb
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.reading.reading import hour, read, refusal, time


@pytest.mark.parametrize(
    ("day", "spellings"),
    [
        ("2020-04-01", ["2020-Q2", "2020Q2", "2020 q2", "Q2 2020", "Q2/2020", "2Q2020", "2020M04"]),
        ("2019-12-30", ["2020-W01", "2020W01", "2020-w1", "2020-W01-1"]),
        ("2021-01-03", ["2020-W53-7", "2020W537"]),
    ],
)
def test_a_period_is_its_first_day(column, day, spellings):
    assert read(column(*spellings), time()) == [f"{day} 00:00:00"] * len(spellings)


@pytest.mark.parametrize("text", ["2020-Q5", "2021-W53", "2020-W00", "2020M13", "Q1"])
def test_a_period_that_does_not_exist_is_refused(column, text):
    assert f"{text!r} is not a date" in refusal(column(text), time())


def clocks(data, **options):
    return [moment and moment[11:16] for moment in read(data, hour(), **options)]


def test_times_of_day_as_text(column):
    path = column("08:05:00", " 8:05", "5:40 PM", "12 am", "24:10:00", "47:59:59.5", "NA")
    expected = ["08:05", "08:05", "17:40", "00:00", "00:10", "23:59", None]
    assert clocks(path) == clocks(path, timezone="Asia/Tokyo") == expected
    assert clocks(path, dates="%H:%M:%S") == expected
    for text in ("59:30", "08:60", "13:00 PM", "-01:00", "805"):
        assert f"{text!r} is not a date" in refusal(column(text), hour())
    assert "has an offset but no date" in refusal(column("08:05Z"), hour(), timezone="UTC")


def test_times_of_day_as_they_are_stored(tmp_path):
    times = [dt.time(8), dt.time(17, 40), dt.time(0)]
    lengths = [dt.timedelta(hours=8), dt.timedelta(minutes=1060), dt.timedelta(hours=24)]
    for cells in (times, lengths):
        book, table = openpyxl.Workbook(), pa.table({"x": cells})
        for cell in ("x", *cells):
            book.active.append([cell])
        book.save(tmp_path / "a.xlsx")
        pq.write_table(table, tmp_path / "a.parquet")
        duckdb.from_arrow(table).write_parquet(str(tmp_path / "b.parquet"))
        files = [tmp_path / name for name in ("a.xlsx", "a.parquet", "b.parquet")]
        for data in (*files, table, pd.DataFrame({"x": cells}, dtype=object)):
            assert clocks(data) == ["08:00", "17:40", "00:00"]
            assert 'with no date. Chart it by part = "hour"' in refusal(data, time())
