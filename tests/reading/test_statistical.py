"""SPSS, Stata and SAS files, with their labels, missing values and dates."""

import zipfile
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pyreadstat
import pytest

from tests.reading.reading import hour, label, number, read, refusal, time

WRITERS = {
    "sav": pyreadstat.write_sav,
    "zsav": lambda *given, **options: pyreadstat.write_sav(*given, compress=True, **options),
    "por": pyreadstat.write_por,
    "dta": pyreadstat.write_dta,
    "xpt": pyreadstat.write_xport,
}
SEXES = {"x": {1: "male", 2: "female", 9: "refused"}}


@pytest.fixture
def saved(tmp_path):
    def saved(suffix, columns, **options):
        WRITERS[suffix](pd.DataFrame(columns), tmp_path / f"a.{suffix}", **options)
        return tmp_path / f"a.{suffix}"

    return saved


@pytest.mark.parametrize("suffix", WRITERS)
def test_plain_values(saved, suffix):
    path = saved(suffix, {"X": [1.5, None, 3], "OTHER": [0, 0, 0], "Y": ["007", "b", ""]})
    expected = [("007", 1.5, "1.5"), ("b", None, None), (None, 3, "3")]
    assert read(path, label("y"), number(), label()) == expected
    assert "Did you mean 'OTHER'?" in refusal(path, label("OTHR"))


@pytest.mark.parametrize("suffix", ["sav", "zsav", "dta", "xpt"])
def test_a_truncated_file_is_refused(saved, suffix):
    path = saved(suffix, {"x": np.arange(500) / 7})
    path.write_bytes(path.read_bytes()[:-1001])
    assert "which is damaged" in refusal(path, number())


@pytest.mark.parametrize("suffix", ["sav", "dta"])
def test_a_label_is_the_value_label_and_a_number_the_code(saved, suffix):
    path = saved(suffix, {"x": [1, 2, 3, 9]}, variable_value_labels=SEXES)
    assert read(path, label(), number()) == [("male", 1), ("female", 2), ("3", 3), ("refused", 9)]
    assert read(path, label("x", 9, "male")) == [None, "female", "3", None]
    assert read(path, label(), value_labels="ignore") == ["1", "2", "3", "9"]


def test_spss_declares_missing_values_and_ranges(saved):
    declared = {"x": [9, {"lo": 97, "hi": 99}], "y": ["X"]}
    columns = {"x": [1, 9, 98], "y": ["X", "a", "b"]}
    path = saved("sav", columns, missing_ranges=declared, variable_value_labels=SEXES)
    expected = [(1, "male", None), (None, None, "a"), (None, None, "b")]
    assert read(path, number(), label(), label("y")) == expected


def test_statas_missing_codes_are_missing_and_its_floats_as_written(saved, tmp_path):
    labels = {"x": {1: "yes", "a": "not asked"}}
    path = saved(
        "dta", {"x": [1, "a"]}, missing_user_values={"x": ["a"]}, variable_value_labels=labels
    )
    assert read(path, number(), label()) == [(1, "yes"), (None, None)]
    pd.DataFrame({"x": np.float32([0.7])}).to_stata(path)
    assert read(path, number(), label()) == [(0.7, "0.7")]


def test_sas_has_missing_codes_too(saved):
    path = saved("xpt", {"x": [1, None]})
    path.write_bytes(path.read_bytes().replace(b"." + bytes(7), b"R" + bytes(7)))
    assert b"R" + bytes(7) in path.read_bytes() and read(path, number()) == [1, None]


def test_sas_takes_its_labels_from_a_catalog_beside_it(saved, write, tmp_path, monkeypatch):
    path = saved("xpt", {"x": [1, 2]}, variable_format={"x": "SEXF8."})
    assert read(path, label()) == ["1", "2"]
    # Only SAS itself writes a catalog.
    catalog = SimpleNamespace(value_labels={"SEXF": {1.0: "male", 2.0: "female"}})
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", lambda *_, **__: ({}, catalog))
    beside = write("catalog", "Formats.sas7bcat")
    assert read(path, label()) == read(tmp_path, label()) == ["male", "female"]
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for file in (path, beside):
            archive.write(file, file.name)
    assert read(tmp_path / "a.zip", label()) == ["male", "female"]


def test_a_second_table_in_a_transport_file_is_refused(saved):
    path = saved("xpt", {"x": [1, 2]})
    path.write_bytes(path.read_bytes() + path.read_bytes()[240:])
    assert "holds several tables" in refusal(path, number())


@pytest.mark.parametrize(
    ("suffix", "shown_as", "stored", "moment"),
    [
        ("sav", "EDATE10", 13_797_216_000, "2020-01-01 00:00:00"),
        ("sav", "DATETIME20", 13_797_245_100, "2020-01-01 08:05:00"),
        ("dta", "%tdDD/NN/CCYY", 21915, "2020-01-01 00:00:00"),
        ("dta", "%td", -1, "1959-12-31 00:00:00"),
        ("dta", "%tc", 1_893_485_100_000, "2020-01-01 08:05:00"),
        ("dta", "%tw", 2601, "2010-01-08 00:00:00"),
        ("dta", "%tw", -1, "1959-12-24 00:00:00"),
        ("dta", "%tm", 721, "2020-02-01 00:00:00"),
        ("dta", "%tq", 241, "2020-04-01 00:00:00"),
        ("dta", "%th", 121, "2020-07-01 00:00:00"),
        ("dta", "%ty", 2020, "2020-01-01 00:00:00"),
        ("xpt", "DDMMYYP10.", 2020, "1965-07-13 00:00:00"),
        ("xpt", "E8601DT19.", 1_893_485_100, "2020-01-01 08:05:00"),
    ],
)
def test_a_format_says_what_time_a_number_is(saved, suffix, shown_as, stored, moment):
    path = saved(suffix, {"x": [stored, None]}, variable_format={"x": shown_as})
    assert read(path, time()) == [moment, None]


@pytest.mark.parametrize(("suffix", "shown_as"), [("sav", "TIME8"), ("xpt", "TIME8.")])
def test_a_time_of_day_keeps_its_hours_past_24(saved, suffix, shown_as):
    path = saved(suffix, {"x": [87_000.0]}, variable_format={"x": shown_as})
    assert read(path, number(), label(), hour()) == [(87_000, "24:10:00", "1970-01-01 00:10:00")]


def test_text_in_an_unstated_encoding_needs_the_setting(saved):
    path = saved("xpt", {"x": ["Zo?"]})
    path.write_bytes(path.read_bytes().replace(b"Zo?", b"Zo\xeb"))
    assert "encoding=NAME" in refusal(path, label())
    assert read(path, label(), encoding="cp1252") == ["Zoë"]
