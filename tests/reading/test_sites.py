"""One file as several sites, several sites at once, and what is left behind."""

import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from tasks.errors import DataError
from tasks.reading import Source, open_rows, split
from tests.reading.reading import label, number, read


def test_spellings_of_one_label_are_one_site(write):
    path = write("site,x\nb,1\nA,2\n a ,3\nit's,4\n")
    sites = split(Source(path), "site")
    assert list(sites) == ["A", "b", "it's"]
    for source in (
        sites["A"],
        pickle.loads(pickle.dumps(sites["A"])),
        Source(path, only=("site", "A")),
    ):
        assert sorted(read(source, number())) == [2, 3]
    assert read(sites["it's"], label("site"), number()) == [("it's", 4)]


def test_a_hundred_sites_load_their_file_once(write):
    path = write("site,x\n" + "".join(f"s{i % 100:02},{i}\n" for i in range(300)))
    first, *others = split(Source(path), "site").values()
    assert sorted(read(first, number())) == [0, 100, 200]
    path.unlink()
    with ThreadPoolExecutor(8) as pool:
        values = list(pool.map(lambda source: sorted(read(source, number())), others))
    assert values == [[i, i + 100, i + 200] for i in range(1, 100)]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["a", None], "missing in some rows"),
        (range(101), "more than 100"),
        ([0] * 30_000 + list(range(101)), "more than 100"),
    ],
)
def test_a_split_must_give_every_row_one_of_few_sites(values, message):
    with pytest.raises(DataError, match=message):
        split(Source(pa.table({"site": values})), "site")


def test_sites_that_are_open_at_once_see_only_their_own_rows(write):
    sources = [Source(write(f'x,y\n"{i},000.5",a\n', f"{i}.csv")) for i in range(1, 9)]
    sources += [Source(pa.table({"x": [i * 1000 + 0.5]})) for i in range(9, 17)]
    with ThreadPoolExecutor(8) as pool:
        values = list(pool.map(lambda source: read(source, number()), sources))
    assert values == [[i * 1000 + 0.5] for i in range(1, 17)]


def test_reused_rows_are_not_read_again(write):
    path = write("x\n1\n2\n")
    with open_rows(Source(path), [number()], reuse=True) as rows:
        path.unlink()
        assert rows.query("SELECT c0 FROM rows WHERE c0 > $low", {"low": 1})["c0"] == [2]
        with pytest.raises(DataError):
            rows.query("SELECT c1 FROM rows")


def test_reading_imports_little_and_leaves_nothing(write, tmp_path):
    script = """
import pathlib, sys, tempfile
from tasks.reading import Column, Source, open_rows
assert not {"duckdb", "numpy"} & set(sys.modules)
tempfile.tempdir = sys.argv[2]
temporary = pathlib.Path(sys.argv[2])
with open_rows(Source(sys.argv[1]), [Column("x", "number")]) as rows:
    assert rows.query("SELECT sum(c0) AS total FROM rows")["total"] == [1001.5]
    [folder] = temporary.iterdir()
    assert folder.stat().st_mode & 0o077 == 0
    assert rows.query("SELECT current_setting('temp_directory') AS at")["at"] == [str(folder)]
assert not list(temporary.iterdir())
assert not {"pandas", "pyarrow"} & set(sys.modules)
"""
    (tmp_path / "temporary").mkdir()
    path = write("x;y\n1.000,5;a\n1\n")
    subprocess.run([sys.executable, "-c", script, path, tmp_path / "temporary"], check=True)
