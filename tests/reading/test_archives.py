"""A zip archive is read as a folder would be, and so is text that DuckDB cannot open."""

import lzma
import zipfile
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tasks.reading import Source, open_rows, rows
from tests.reading.reading import label, number, read, refusal
from tests.reading.test_integrity import CSV, flipped, refusals


@pytest.fixture
def archive(tmp_path):
    def archive(members, name="a.zip"):
        with zipfile.ZipFile(tmp_path / name, "w", zipfile.ZIP_DEFLATED) as file:
            for member, content in members.items():
                file.writestr(member, content)
        return tmp_path / name

    return archive


def test_every_data_file_is_read_whatever_its_layout(archive, tmp_path):
    pq.write_table(pa.table({"x": [3]}), tmp_path / "c.parquet")
    members = {
        "2020/": "",
        "2020/a.csv": "x,y\n1,a\n",
        "2021/a.csv": "Title\ny;X\nb;2,5\n",
        "c.parquet": (tmp_path / "c.parquet").read_bytes(),
        "README.txt": "no data",
        "__MACOSX/2020/._a.csv": b"\0\5",
    }
    assert sorted(read(archive(members), number())) == [1, 2.5, 3]


def test_different_tables_need_the_setting(archive):
    path = archive({"in/stops.txt": "x\n1\n", "in/stops2.txt": "x\n2\n", "trips.txt": "y\n3\n"})
    message = refusal(path, number())
    assert f"{path / 'trips.txt'} has no column 'x'" in message and "member=PATTERN" in message
    assert read(path, number(), member="Stops.txt") == [1]
    assert read(path, number(), member="in/*") == [1, 2]
    assert "Did you mean 'trips.txt'?" in refusal(path, number(), member="trip.txt")


def test_an_error_names_the_member_and_its_row(archive):
    path = archive({"in/b.csv": "x,y\n" + "1,a\n" * 500 + "two,b\n"})
    assert refusal(path, number()).startswith(f"{path / 'in' / 'b.csv'}, row 502, column 'x'")


def test_what_cannot_be_read_says_why(archive):
    assert "holds no data file" in refusal(archive({}), number())
    inner = archive({"a.csv": "x\n1\n"}).read_bytes()
    assert "an archive inside an archive" in refusal(archive({"b.zip": inner}), number())
    assert "same name" in refusal(archive({"a.csv": "x\n1\n", "A.csv": "x\n2\n"}), number())
    for offset, value, cause in [(8, 1, "has a password"), (10, 9, "packed by a method")]:
        path, content = archive({}), bytearray(inner)
        content[content.index(b"PK\1\2") + offset] = value
        path.write_bytes(content)
        assert cause in refusal(path, number())


def test_a_flipped_bit_is_called_damage(archive, write):
    messages = refusals(write, ".zip", flipped(archive({"a.csv": CSV}).read_bytes(), count=10))
    assert len(messages) > 7 and all("which is damaged" in message for message in messages)


def test_copies_stay_in_the_owners_folder_and_are_removed(archive):
    with open_rows(Source(archive({"../../up.csv": "x\n1\n"})), [number()]) as opened:
        [folder] = opened.query("SELECT current_setting('temp_directory') AS at")["at"]
        assert opened.query("SELECT c0 FROM rows")["c0"] == [1]
        assert len(list(Path(folder).glob("*/up.csv"))) == 1
    assert not list(Path(folder).rglob("up.csv"))


@pytest.mark.parametrize(
    ("encoding", "word"), [("cp1252", "Zoë €"), ("big5", "許功蓋"), ("utf-16", "東京"), ("xz", "é")]
)
def test_large_text_in_any_encoding_is_streamed(write, monkeypatch, encoding, word):
    monkeypatch.delattr(rows, "load_parsed")
    values = [(i**3 % 10**9, word) for i in range(25_000)]
    text = "x,y\r\n" + "".join(f"{x},{y}\r\n" for x, y in values)
    if encoding == "xz":
        path, encoding = write(lzma.compress(text.encode(), preset=0), "a.csv.xz"), None
    else:
        path = write(text, encoding=encoding)
    assert read(path, number(), label("y"), encoding=encoding) == values


def test_a_wrong_byte_late_in_a_file_asks_for_the_encoding(write):
    path = write(b"x,y\n" + b"1,a\n" * 30_000 + b"2,\x81\n")
    message = refusal(path, number(), encoding="cp1252")
    assert message.startswith(f"{path} is not text in") and "big5 in Taiwan" in message
