"""`fedvis columns` on files, and one chart in one call."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest

import fedvis_app.express as fx

ROWS = pd.DataFrame(
    {
        "age": [61, 47, 55] * 12,
        "admitted": ["2024-01-31", "2024-02-01", None] * 12,
        "ward": ["A", "7"] * 18,
        "note": None,
    }
)


def to_sqlite_in_wal_mode(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA journal_mode = wal")
        ROWS.to_sql("stays", database, index=False)


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.csv", lambda path: ROWS.to_csv(path, index=False, sep=";")),
        ("a.parquet", ROWS.to_parquet),
        ("a.jsonl", lambda path: ROWS.to_json(path, orient="records", lines=True)),
        ("a.db", to_sqlite_in_wal_mode),
    ],
)
def test_a_files_columns_and_kinds(fedvis, tmp_path, name, write):
    write(tmp_path / name)
    status, text = fedvis("columns", tmp_path / name)
    kinds = dict(line.split() for line in text.splitlines()[1:])
    assert status == 0
    assert kinds == {"age": "numbers", "admitted": "times", "ward": "labels", "note": "empty"}
    assert [file.name for file in tmp_path.iterdir()] == [name]  # so the folder may be read-only


@pytest.mark.parametrize("name", ["a.parquet", "a.jsonl"])
def test_nested_late_and_ambiguous_columns(fedvis, tmp_path, name):
    records = [{"trip": {"km": 3}}, {"trip": {"km": 4}, "fare": "1,250", "day": "01/02/2024"}]
    pd.DataFrame(records).to_parquet(tmp_path / "a.parquet")
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, records)))
    lines = fedvis("columns", tmp_path / name)[1].splitlines()[1:]
    kinds = dict(line.split(maxsplit=1) for line in lines)
    assert kinds.keys() == {"trip.km", "fare", "day"} and kinds["trip.km"] == "numbers"
    assert kinds["day"].startswith("times, given --read dates=")
    assert kinds["fare"].startswith("numbers")


def test_one_call_draws_one_chart():
    expected = ROWS.groupby("ward").age.mean().to_dict()
    one_table = ROWS.assign(site=list("aaaaaabbbbbbcccccc") * 2)
    for chart in (
        fx.bar([ROWS[:12], ROWS[12:24], ROWS[24:]], x="ward", value={"mean": "age"}),
        fx.bar(one_table, split_by="site", x="ward", value={"mean": "age"}),
    ):
        drawn = dict(zip(chart.table["x"], chart.table["value"], strict=True))
        assert drawn == pytest.approx(expected) and chart.figure.data
    with pytest.raises(AttributeError, match="Did you mean 'histogram'"):
        fx.histogramm()
