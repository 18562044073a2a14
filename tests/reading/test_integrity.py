"""A file that is damaged, or that changes while it is read, never gives other rows."""

import bz2
import gzip
import lzma
import os
import random
import sqlite3
from contextlib import closing

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tasks.errors import DataError
from tasks.reading import Source, open_rows, split
from tasks.reading.database import Connection
from tasks.reading.formats import databases
from tests.reading.reading import label, number, read, refusal

VALUES = random.Random(0).choices(range(10**6), k=3000)
LINES = [b"x,y\n", *(b"%d,a\n" % value for value in VALUES)]
CSV = b"".join(LINES)
COMPRESSORS = {"gz": gzip.compress, "bz2": bz2.compress, "xz": lzma.compress}


def flipped(content, start=0, end=None, count=25):
    """Copies with one bit changed in each."""
    draw = random.Random(1)
    for _ in range(count):
        copy = bytearray(content)
        copy[draw.randrange(start, end or len(content))] ^= 1 << draw.randrange(8)
        yield bytes(copy)


def refusals(write, name, copies, **options):
    """The messages for damaged copies. A copy that is read must give the true values."""
    messages = []
    for index, content in enumerate(copies):
        try:
            assert read(write(content, f"{index}{name}"), number(), **options) == VALUES
        except DataError as error:
            messages.append(str(error))
    return messages


@pytest.mark.parametrize("suffix", COMPRESSORS)
@pytest.mark.parametrize(
    ("name", "content"),
    [("csv", CSV), ("jsonl", b"".join(b'{"x": %d}\n' % value for value in VALUES))],
    ids=["csv", "jsonl"],
)
def test_a_flipped_bit_in_a_compressed_file_is_called_damage(write, suffix, name, content):
    messages = refusals(write, f".{name}.{suffix}", flipped(COMPRESSORS[suffix](content)))
    assert len(messages) > 20
    assert all("which is damaged" in message for message in messages)


def test_a_gzip_file_is_verified_when_only_labels_are_read(write):
    content = bytearray(gzip.compress(CSV))
    content[-6] ^= 1
    assert "damaged" in refusal(write(bytes(content), "a.csv.gz"), label("y"))


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_every_stream_of_a_file_is_read_or_refused(write, suffix):
    first, second = (COMPRESSORS[suffix](b"".join(half)) for half in (LINES[:999], LINES[999:]))
    assert read(write(first + second + bytes(8), f"a.csv.{suffix}"), number()) == VALUES
    for rest in (b"?" + second[1:], second[:5], second[:-3]):
        assert "damaged" in refusal(write(first + rest, f"a.csv.{suffix}"), number())


@pytest.mark.parametrize("version", ["1.0", "2.0"])
@pytest.mark.parametrize(
    "options",
    [
        {"write_page_checksum": True},
        {"write_page_checksum": True, "compression": "none", "use_dictionary": False},
        {"compression": "gzip"},
    ],
    ids=str,
)
def test_parquet_pages_are_verified(tmp_path, write, options, version):
    path = tmp_path / "a.parquet"
    table = pa.table({"y": ["a"] * len(VALUES), "x": VALUES})
    pq.write_table(table, path, row_group_size=2000, data_page_version=version, **options)
    assert read(path, number()) == VALUES
    chunk = pq.read_metadata(path).row_group(1).column(1)
    start = chunk.dictionary_page_offset or chunk.data_page_offset
    copies = list(flipped(path.read_bytes(), start + 100, start + 2000))
    messages = refusals(write, ".parquet", copies)
    assert sum("column 'x' fails its checksum" in message for message in messages) > 20
    assert len(read(write(copies[0], "b.parquet"), label("y"))) == len(VALUES)


def test_a_parquet_file_with_no_page_has_no_rows(tmp_path):
    pq.ParquetWriter(tmp_path / "a.parquet", pa.schema({"x": pa.int64()})).close()
    assert read(tmp_path / "a.parquet", number()) == []


def in_duckdb(path, values):
    with duckdb.connect(path) as file:
        file.execute("CREATE TABLE t AS SELECT unnest($1) AS x", [values]).fetchall()
    return path


def test_a_duckdb_file_is_verified(tmp_path, write):
    content = in_duckdb(tmp_path / "a.db", VALUES).read_bytes()
    assert refusals(write, ".db", flipped(content, count=8))


def test_a_replaced_duckdb_file_does_not_give_its_old_rows(tmp_path):
    path = in_duckdb(tmp_path / "a.db", [1])
    assert read(path, number()) == [1]
    in_duckdb(tmp_path / "b.db", [2]).replace(path)
    assert read(path, number()) == [2]


def overwrite_keeping_the_date(path):
    before = path.stat()
    while path.stat().st_ctime_ns == before.st_ctime_ns:  # the file system's clock is coarse
        path.write_bytes(CSV.replace(b"1", b"2"))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    path.with_suffix(".new").write_bytes(CSV)
    path.with_suffix(".new").replace(path)


CHANGES = {
    "emptied": lambda path: path.write_bytes(b""),
    "cut": lambda path: os.truncate(path, len(CSV) // 6),
    "grown": lambda path: path.write_bytes(CSV + b"1,a\n"),
    "overwritten": overwrite_keeping_the_date,
    "replaced": replace,
    "removed": lambda path: path.unlink(),
    "joined by another": lambda path: path.with_name("more.csv").write_bytes(CSV),
}


@pytest.mark.parametrize("change", CHANGES)
@pytest.mark.parametrize("options", [{}, {"reuse": True}, {"encoding": "cp1252"}], ids=str)
def test_a_change_during_the_read_is_reported(write, monkeypatch, change, options):
    path, run, pending = write(CSV), Connection.run, [CHANGES[change]]

    def changing(connection, sql, *parameters):
        if pending and sql.startswith("CREATE"):  # after the header, before the rows
            pending.pop()(path)
        return run(connection, sql, *parameters)

    monkeypatch.setattr(Connection, "run", changing)
    assert "changed while it was being read" in refusal(path.parent, number(), **options)


def test_two_queries_do_not_see_two_versions(write):
    path = write(CSV)
    with open_rows(Source(path), [number()]) as rows:
        rows.query("SELECT count(*) FROM rows")
        path.write_bytes(CSV + b"1,a\n")
        with pytest.raises(DataError, match="changed while"):
            rows.query("SELECT count(*) FROM rows")


def test_a_file_must_not_gain_a_site_after_it_was_split(write):
    sites = split(Source(write(CSV)), "y")
    write(CSV + b"1,b\n")
    assert "changed while" in refusal(sites["a"], number())


def in_sqlite(path, journal, values):
    file = sqlite3.connect(path, isolation_level=None)
    file.executescript(f"PRAGMA journal_mode = {journal}; CREATE TABLE t (x); BEGIN")
    file.executemany("INSERT INTO t VALUES (?)", zip(values))
    file.execute("COMMIT")
    return file


def at_first_cell(monkeypatch, action):
    convert, pending = databases.cell_text, [action]

    def converting(value):
        if pending:
            pending.pop()()
        return convert(value)

    monkeypatch.setattr(databases, "cell_text", converting)


def test_sqlite_gives_one_transactions_rows_while_others_write(tmp_path, monkeypatch):
    with closing(in_sqlite(tmp_path / "a.db", "wal", VALUES)) as writer:
        writer.execute("PRAGMA wal_autocheckpoint = 1")
        at_first_cell(monkeypatch, lambda: writer.execute("UPDATE t SET x = 0"))
        assert read(tmp_path, number()) == VALUES


def test_a_write_ahead_log_that_cannot_be_read_is_named(tmp_path):
    with closing(in_sqlite(tmp_path / "a.db", "wal", VALUES)):
        for suffix in ("", "-wal"):
            (tmp_path / f"b.db{suffix}").write_bytes((tmp_path / f"a.db{suffix}").read_bytes())
    (tmp_path / "b.db-shm").symlink_to("absent/shm")  # as in a read-only folder, but for root too
    assert "newest rows are in b.db-wal" in refusal(tmp_path / "b.db", number())


def test_an_sqlite_file_must_not_be_copied_over(tmp_path, monkeypatch):
    in_sqlite(tmp_path / "a.db", "delete", VALUES).close()
    in_sqlite(tmp_path / "b.db", "delete", [value + 1 for value in VALUES] * 2).close()
    other = (tmp_path / "b.db").read_bytes()
    at_first_cell(monkeypatch, lambda: (tmp_path / "a.db").write_bytes(other))
    assert "a.db" in refusal(tmp_path / "a.db", number())
