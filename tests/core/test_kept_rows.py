"""A further question is answered without reading again, and never from stale rows."""

import os
import sqlite3
import zipfile
from contextlib import closing

import pandas as pd
import pytest

from tasks.binning import SiteRows, kept_rows
from tasks.errors import DataError
from tasks.reading import Column, ReadOptions, Source
from tasks.reading.database import Connection
from tasks.spec import load_spec

FOUND = {"type": "bar", "x": "v"}


@pytest.fixture(autouse=True)
def reads(monkeypatch):
    """Grows by one with each reading. Files count as settled at once."""
    opened, open_rows = [], kept_rows.open_rows
    monkeypatch.setattr(kept_rows, "SETTLED_SECONDS", -1)
    monkeypatch.setattr(kept_rows, "_idle", {})
    monkeypatch.setattr(
        kept_rows, "open_rows", lambda *given, **keys: opened.append(1) or open_rows(*given, **keys)
    )
    yield opened
    for each in filter(None, kept_rows._idle.values()):
        each.close()


@pytest.fixture
def file(tmp_path):
    (path := tmp_path / "a.csv").write_text("v,w\na,x\na,y\n")
    return path


def ask(data, chart=FOUND, **options):
    spec = load_spec({"charts": {"it": chart}})
    with closing(SiteRows(spec, Source(data, ReadOptions.parse(options, "read")))) as rows:
        return rows.label_counts("c0")


def test_further_questions_read_only_for_other_columns_or_settings(file, reads):
    assert ask(file) == ask(file) == ask(file, FOUND | {"type": "pie"}) == {"a": 2}
    assert len(reads) == 1
    assert ask(file, FOUND | {"x": "w"}) == ask(file, columns={"v": "w"}) == {"x": 1, "y": 1}
    assert ask(file) == {"a": 2}
    assert len(reads) == 3


def test_rows_that_can_stream_are_kept_once_they_are_wanted_again(file, reads):
    declared = {"type": "bar", "x": {"column": "v", "categories": ["a"]}}
    assert [ask(file, declared) for _ in range(4)] == [{"a": 2}] * 4
    assert len(reads) == 2


def test_a_change_is_seen_though_size_and_date_stay(file):
    before = file.stat()
    assert ask(file) == {"a": 2}
    file.write_text("v,w\nb,x\nb,y\n")
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert ask(file) == {"b": 2}


def test_files_that_come_and_go_are_seen(file):
    assert ask(file.parent) == {"a": 2}
    (other := file.with_name("b.csv")).write_text("v,w\nb,x\n")
    assert ask(file.parent) == {"a": 2, "b": 1}
    file.unlink()
    assert ask(file.parent) == {"b": 1}
    other.unlink()
    with pytest.raises(DataError, match="no data file"):
        ask(file.parent)


def test_a_change_during_a_run_is_seen_by_the_next(file):
    with closing(SiteRows(load_spec({"charts": {"it": FOUND}}), Source(file))) as rows:
        assert rows.label_counts("c0") == {"a": 2}
        file.write_text("v,w\nb,x\n")
    assert ask(file) == {"b": 1}


def test_a_change_to_a_joined_table_is_seen(file):
    join, chart = {"path": "b.csv", "on": "w", "take": "u"}, FOUND | {"x": "u"}
    for label in ("old", "newer"):
        file.with_name("b.csv").write_text(f"w,u\nx,{label}\ny,{label}\n")
        assert ask(file, chart, join=join) == {label: 2}


def test_rows_in_a_write_ahead_log_are_seen(tmp_path):
    with closing(sqlite3.connect(path := tmp_path / "a.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE t (v TEXT)")
        for rows in (1, 2):
            database.execute("INSERT INTO t VALUES ('a')")
            assert ask(path) == {"a": rows}


@pytest.mark.parametrize("dtype", ["str", "object", "category"])
def test_a_frame_is_kept_until_it_is_changed_in_place(dtype, reads):
    frame = pd.DataFrame({"v": ["a"] * 99 + ["b"]}, dtype=dtype)
    assert [ask(frame) for _ in range(4)] == [{"a": 99, "b": 1}] * 4
    assert len(reads) == 2
    frame.loc[50, "v"] = "b"
    assert ask(frame) == ask(frame) == {"a": 98, "b": 2}
    frame["v"] = frame.v.map({"a": "c", "b": "d"})  # of a category, only the names change
    assert ask(frame) == {"c": 98, "d": 2}


def test_a_file_that_was_just_written_is_not_kept(file, reads, monkeypatch):
    monkeypatch.setattr(kept_rows, "SETTLED_SECONDS", 3600)
    assert ask(file) == ask(file)
    assert len(reads) == 2


def test_memory_is_bounded_and_the_least_recently_used_go_first(tmp_path, reads, monkeypatch):
    def tables():
        with closing(Connection()) as connection:
            return len(connection.run("FROM duckdb_tables()"))

    monkeypatch.setattr(kept_rows, "MOST_BYTES", 2 * 16)
    for name, text in {"a": "a", "b": "b", "c": "c", "d": "a long label of 28 letters.."}.items():
        (tmp_path / f"{name}.csv").write_text(f"v\n{text}\n")
    before, read = tables(), ""
    for name in "abacabddb":
        reads.clear()
        ask(tmp_path / f"{name}.csv")
        read += name * len(reads)
    assert read == "abcbdd"
    assert tables() == before + 2


def test_no_unpacked_file_stays_on_disk(file, reads):
    with zipfile.ZipFile(packed := file.with_suffix(".zip"), "w") as archive:
        archive.write(file, "a.csv")
    assert ask(packed) == ask(packed) == {"a": 2}
    assert len(reads) == 1
    with closing(Connection()) as connection:
        assert not list(connection._database.folder.rglob("*.csv"))


def test_the_columns_of_earlier_specs_are_read_at_once_and_kept_in_any_order(file, reads):
    file.write_text("u,v,w\na,b,c\n")
    u, v, w, gone = (load_spec({"charts": {"it": FOUND | {"x": x}}}) for x in (*"uvw", "gone"))
    for own, *earlier in (u, v, w), (w, u, v), (v, w, u):
        with closing(SiteRows(own, Source(file), earlier=earlier.copy)) as rows:
            assert all(map(rows.can_read, earlier))
            labels = [rows.label_counts(rows.name(Column(name, "label"))) for name in "uvw"]
            assert labels == [{"a": 1}, {"b": 1}, {"c": 1}] and len(reads) == 1
    with closing(SiteRows(u, Source(file), earlier=lambda: [v, gone])) as rows:
        assert rows.can_read(v) and not rows.can_read(gone)
