"""Columns taken from a second table, by a key."""

import sqlite3
import zipfile
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from fedvis_app.engines.sources import read_settings
from fedvis_app.site.settings import Dataset, SiteSettings
from tasks.errors import SpecError
from tasks.reading import ReadOptions, Source, split
from tests.reading.reading import label, number, read, refusal, time

VISITS = pd.DataFrame({"id": [1.0, 2, 1, 9, None], "days": [3, 4, 5, 6, 7]})
PATIENTS = pd.DataFrame({"id": ["2", "1", None, None, "3"], "sex": list("mfxxf")})
JOINED = [("f", 3), ("m", 4), ("f", 5), (None, 6), (None, 7)]
WANTED = label("sex"), number("days")
ON_ID = {"on": "id", "take": "sex"}


@pytest.fixture
def visits(write):
    write(PATIENTS.to_csv(index=False), "patients.csv")
    return write(VISITS.to_csv(index=False), "visits.csv")


def test_it_agrees_with_pandas_on_a_key_of_two_columns(tmp_path):
    draw = np.random.default_rng(0)
    rows = pd.DataFrame(draw.integers(0, 14, (3000, 3)), columns=["ward", "bed", "days"])
    beds = pd.DataFrame([(w, b) for w in range(12) for b in range(13)], columns=["ward", "bed"])
    beds["price"] = draw.random(len(beds))
    rows.to_parquet(tmp_path / "rows.parquet")
    beds.rename(columns={"bed": "Bett"}).to_csv(tmp_path / "beds.csv", sep=";", decimal=",")
    given = ["join.path=beds.csv", "join.on=ward,bed", "join.take=price", "join.columns.bed=Bett"]
    columns = number("price"), number("bed"), number("days")
    found = read(tmp_path / "rows.parquet", *columns, **read_settings(given))
    expected = rows.merge(beds, how="left")[["price", "bed", "days"]]
    np.testing.assert_array_equal(np.array(found, float), expected)


def test_the_second_table_may_be_in_the_same_file(visits, tmp_path):
    with (
        closing(sqlite3.connect(tmp_path / "a.db")) as file,
        pd.ExcelWriter(tmp_path / "a.xlsx") as book,
    ):
        for name, table in {"visits": VISITS, "patients": PATIENTS}.items():
            table.to_sql(name, file)
            table.to_excel(book, sheet_name=name)
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name in ("visits", "patients"):
            archive.write(tmp_path / f"{name}.csv", name)
    for file, key in [("a.db", "table"), ("a.xlsx", "sheet"), ("a.zip", "member")]:
        settings = {key: "visits", "join": ON_ID | {key: "patients"}}
        assert read(tmp_path / file, *WANTED, **settings) == JOINED


def test_a_path_starts_beside_the_sites_data(visits, write, tmp_path):
    write(visits.read_bytes(), "years/2020/a.csv")
    for data in (visits, tmp_path / "years", tmp_path / "v*.csv", tmp_path / "y*" / "*" / "a.csv"):
        assert read(data, *WANTED, join=ON_ID | {"path": "patients.csv"}) == JOINED


def test_a_saved_data_set_shares_its_spellings_with_the_second_table(write, tmp_path):
    write("Nr;Tage\né;3\n", "a.csv", "cp1252")
    write("Nr;born\né;03/04/1990\n", "b.csv", "cp1252")
    settings = {"encoding": "cp1252", "dates": "day-first", "columns": {"id": "Nr"}}
    dataset = Dataset(path="a.csv", join={"path": "b.csv", "on": "id", "take": "born"}, **settings)
    SiteSettings(datasets={"d": dataset}).write(tmp_path / "site.toml")
    source = SiteSettings.read(tmp_path / "site.toml").datasets["d"].source(tmp_path)
    assert read(source, time("born")) == ["1990-04-03 00:00:00"]


def test_sites_may_be_split_by_a_taken_column(write, visits):
    path = write("id,days\n1,3\n2,4\n1,5\n")
    sites = split(Source(path, ReadOptions(join=ON_ID | {"path": "patients.csv"})), "sex")
    assert {name: read(site, number("days")) for name, site in sites.items()} == {
        "f": [3, 5],
        "m": [4],
    }


@pytest.mark.parametrize(
    ("patients", "cause"),
    [
        ("id,sex\n1,f\n1.0,m\n", "several rows whose 'id' is '1'"),
        ("id,sex\n1,f\n002,m\n", "'id' is '2' in"),
        ("id,sex\np1,f\n", "no 'id' of"),
        ("id,gender\n1,f\n", "b.csv has no column 'sex'"),
    ],
)
def test_a_join_that_would_mislead_is_refused(write, visits, patients, cause):
    write(patients, "b.csv")
    assert cause in refusal(visits, *WANTED, join=ON_ID | {"path": "b.csv"})
    assert read(visits, number("days"), join=ON_ID | {"path": "b.csv"}) == [3, 4, 5, 6, 7]


def test_incomplete_settings_are_refused():
    with pytest.raises(SpecError, match="name the second table"):
        ReadOptions.parse({"join": ON_ID}, "read")
    with pytest.raises(SpecError, match="add the key 'take'"):
        ReadOptions.parse({"join": {"path": "b.csv", "on": "id"}}, "read")
    assert "Merge data frames" in refusal(VISITS, *WANTED, join=ON_ID | {"path": "b.csv"})
