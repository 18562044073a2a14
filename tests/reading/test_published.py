"""Files as they were published give their known answers, with no setting but an encoding."""

import pytest

from tests.reading.reading import label, number, read, time


def total(values):
    return pytest.approx(sum(filter(None, values)))


@pytest.mark.parametrize(
    ("name", "encoding", "column", "rows", "summary", "answer"),
    [
        ("berlin_crashes_2019.csv", "cp1252", number("IstRad"), 13_390, total, 5005),
        ("berlin_crashes_2019.csv", "cp1252", label("BEZ"), 13_390, lambda v: v.count("1"), 2215),
        ("montreal_bikes_2012.csv", "latin-1", number("Berri 1"), 310, total, 925_365),
        (
            "montreal_bikes_2012.csv",
            "latin-1",
            time("Date"),
            310,
            lambda v: sum("-02-" in d for d in v),
            29,
        ),
        ("taiwan_quakes.xlsx", None, number("規模"), 818, total, 3126.3),
        (
            "shenzhen_metro_gbk.csv",
            "gbk",
            label("Subway_Num2"),
            198,
            lambda v: v.count("7号线"),
            27,
        ),
        (
            "country_capitals.csv",
            None,
            label("ContinentName"),
            245,
            lambda v: v.count("Africa"),
            58,
        ),
        ("country_capitals.csv", None, label("CountryCode"), 245, lambda v: v.count("NA"), 1),
        (
            "earthquakes_23k.csv",
            None,
            number("Magnitude"),
            23_412,
            lambda v: sum(m >= 7 for m in v),
            738,
        ),
        ("earthquakes_23k.csv", None, time("Date"), 23_412, min, "1965-01-02 00:00:00"),
        ("nyc_zip_income_bom.csv", None, number("Pop"), 243, total, 5_057_987),
    ],
)
def test_a_published_file_gives_its_answer(
    real_data, name, encoding, column, rows, summary, answer
):
    values = read(real_data / "messy" / name, column, encoding=encoding)
    assert (len(values), summary(values)) == (rows, answer)


def test_berlins_decimal_commas_give_the_parquet_files_points(real_data):
    published = real_data / "messy" / "berlin_crashes_2019.csv"
    points = read(published, number("XGCSWGS84"), number("YGCSWGS84"), encoding="cp1252")
    clean = read(real_data / "berlin_crashes_2019.parquet", number("lon"), number("lat"))
    assert sorted(points) == sorted(clean)
