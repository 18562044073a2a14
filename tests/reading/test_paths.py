"""Only a scan's own rejection of a file sends it to a slower reader."""

import gzip
import os
import sys

import pytest

from tasks.errors import DataError
from tasks.reading import Source, open_rows, rows
from tasks.reading.database import Connection, QueryError
from tests.reading.reading import MANY, label, number, read, refusal

REGULAR = b"x,y\n" + b"1,a\n" * 30 * MANY


@pytest.mark.parametrize(
    ("sql", "cause"),
    [
        ("SELECT c7 FROM rows", "c7"),
        ("SELECT (c0 * 1000)::TINYINT FROM rows", "Conversion Error"),
        ("SELECT error('mine ' || c0) FROM rows", "mine"),
    ],
)
def test_a_querys_own_error_does_not_read_the_file_again(write, monkeypatch, sql, cause):
    monkeypatch.delattr(rows, "load_parsed")
    with open_rows(Source(write(REGULAR)), [number()]) as opened:
        with pytest.raises(DataError, match=cause):
            opened.query(sql)
        assert opened.query("SELECT count(*) AS n FROM rows")["n"] == [30 * MANY]


@pytest.mark.parametrize(("cell", "reuse"), [("1", False), ("1", True), ("$1", True)])
def test_an_unexpected_error_in_a_scan_is_reported(write, monkeypatch, cell, reuse):
    run = Connection.run

    def failing(connection, sql, *parameters):
        if "read_csv" in sql and (cell == "1" or "copied" in sql):
            raise QueryError("Out of Memory Error")
        return run(connection, sql, *parameters)

    monkeypatch.setattr(Connection, "run", failing)
    path = write(f"x,y\n{cell},a\n")
    assert f"{path}: Out of Memory" in refusal(path, number(), reuse=reuse)


@pytest.mark.parametrize("reuse", [False, True])
@pytest.mark.parametrize(
    "row",
    [b"2\n", b"2,a,\n", b"$2,a\n", b"2,a\r\n2,a\r", b"2," + b"a" * 3_000_000 + b"\n"],
    ids=["short", "long", "currency", "line ends", "long cell"],
)
def test_what_duckdb_rejects_is_read_in_python(write, row, reuse):
    values = read(write(REGULAR + row + REGULAR[4:]), number(), label("y"), reuse=reuse)
    assert {x for x, _ in values} == {1, 2}


def test_gzip_files_with_optional_fields_or_padding_are_read(write):
    member = gzip.compress(b"x,y\n1,a\n")
    commented = member[:3] + b"\x10" + member[4:10] + b"comment\0" + member[10:]
    for content in (commented, member + bytes(3), member + bytes(512)):
        assert read(write(content, "a.csv.gz"), number()) == [1]


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such names")
@pytest.mark.parametrize("name", [os.fsdecode(b"caf\xe9.csv"), "a\\b[1].csv"])
def test_a_name_that_duckdb_cannot_open_is_read_in_python(write, name):
    assert read(write("x,y\n1,a\n", name), number()) == [1]
