"""Arrays of JSON records, and the fields of structs."""

import gzip
import json
from datetime import datetime, timedelta

import duckdb
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import ipc

from tests.reading.reading import label, number, read, refusal, time

RECORDS = [{"x": 1.234, "at": {"y": "a"}}, {}, {"X": "2", "at": None}]


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize(
    "document",
    [
        RECORDS,
        {"ttl": 5, "data": {"stations": RECORDS}},
        {"x": 7, "at": {"y": "b"}, "errors": [], "links": [{"to": "next"}], "items": RECORDS},
    ],
)
def test_an_array_of_records_is_found(write, document, indent):
    text = json.dumps(document, indent=indent) + "\n"
    packed = gzip.compress(text.encode("utf-8-sig"))
    for path in (
        write(text, "a.json"),
        write(text, "b.json", "utf-16"),
        write(packed, "a.json.gz"),
    ):
        assert read(path, number(), label("at.y")) == [(1.234, "a"), (None, None), (2, None)]


def test_several_arrays_need_the_setting(write):
    path = write('{"may": [{"x": 1}], "later": {"june": [{"x": "two"}], "july": []}}', "a.json")
    assert "'may', 'later.june' with the read setting table=NAME" in refusal(path, number())
    assert read(path, number(), table="may") == [1]
    assert read(path, number(), table="later.july") == []
    assert "table 'later.june', row 1, column 'x'" in refusal(path, number(), table="later.june")


def test_json_lines_may_be_called_json(write):
    assert read(write('{"x": 1}\n\n{"x": 2}', "a.json"), number()) == [1, 2]
    assert read(write('{"x": 1}\n', "a.json"), number()) == [1]
    assert read(write("[]", "a.json"), number()) == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (pd.DataFrame({"x": ["a", "b"]}).to_json(), 'orient="records"'),
        ('{"x": ["a", "b"]}', 'orient="records"'),
        ('[["x"], ["a"]]', 'row 1: ["x"] is not a JSON object'),
        ('[{"x": "a"}, null]', "row 2: null is not a JSON object"),
        ('[{"x": "a"},\n{"x": "b"}', "is not valid JSON"),
        ('[{"y": "a"}]', "has no column 'x'"),
    ],
)
def test_other_json_is_refused(write, text, cause):
    assert cause in refusal(write(text, "a.json"), label())


def test_a_structs_field_is_named_by_its_path(tmp_path):
    inner = pa.struct({"Took": pa.duration("ms"), "at": pa.timestamp("us", "Asia/Tokyo")})
    leg = {"Took": timedelta(seconds=90), "at": datetime(2020, 1, 1)}
    trips = [{"kind": "red", "first leg": leg}, {"kind": "blue", "first leg": None}, None]
    stored = pa.struct({"kind": pa.string(), "first leg": inner})
    table = pa.table({"id": [1, 2, 3], "trip": pa.array(trips, stored)})
    pq.write_table(table, tmp_path / "a.parquet", write_page_checksum=True)
    with ipc.new_file(tmp_path / "a.arrow", table.schema) as file:
        file.write_table(table)
    with duckdb.connect(tmp_path / "a.db") as file:
        file.register("given", table)
        file.execute("CREATE TABLE other (id INT); CREATE TABLE t AS FROM given").fetchall()

    columns = label("trip.kind"), number("trip.first_leg.took")
    for data in (table, *(tmp_path / f"a.{suffix}" for suffix in ("parquet", "arrow", "db"))):
        assert read(data, *columns) == [("red", 90), ("blue", None), (None, None)]
    for data in (table, tmp_path / "a.parquet", tmp_path / "a.arrow"):
        assert read(data, time("trip.first leg.at"))[0] == "2020-01-01 09:00:00"
        assert "Did you mean 'trip.kind'?" in refusal(data, label("trip.knd"))
        assert "Did you mean 'id'?" in refusal(data, label("idd"))

    path = tmp_path / "a.parquet"
    path.write_bytes(path.read_bytes().replace(b"blue", b"glue", 1))
    assert "fails its checksum" in refusal(path, label("trip.kind"))


def test_an_arrow_file_with_a_wrong_offset_is_called_damaged(tmp_path):
    path, table = tmp_path / "a.arrow", pa.table({"x": ["abc", "de", "f"]})
    with ipc.new_file(path, table.schema) as file:
        file.write_table(table)
    path.write_bytes(path.read_bytes().replace(b"\3\0\0\0\5\0\0\0", b"\3\0\0\1\5\0\0\0"))
    assert "which is damaged" in refusal(path, label())
