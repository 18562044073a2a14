"""Partial periods, and the days that `per = "day"` divides by."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tests.pooled import cells, chart, deal

WEEKDAY = {"column": "t", "part": "weekday"}


def sites(*spans, rows=100, freq="D"):
    """So many rows at each time from the first to the last of every span."""
    times = [pd.date_range(first, last, freq=freq).repeat(rows) for first, last in spans]
    return deal(pd.DataFrame({"t": np.concatenate(times)}))


def partial(data, unit, where=(), **axis):
    x = {"column": "t", "unit": unit, **axis}
    result = chart(data, type="line", x=x, where=where, **{"min-count": 3})
    axis = result.chart.grid.axes["x"]
    keys = [key for key, name in zip(axis.keys(), axis.names, strict=True) if "partial" in name]
    assert len(result.figure.layout.shapes) == len(keys)
    return keys


def test_a_period_is_partial_where_the_rows_the_range_or_the_filter_cut_it():
    april = sites(("2024-04-01", "2024-04-24"))
    assert partial(april, "week") == ["2024-04-22"]
    assert partial(april, "week", range=["2024-04-03", "2024-04-21"]) == ["2024-04-01"]
    assert partial(april, "week", [["t", "<", "2024-04-15"]]) == []
    stated = {"range": ["2024-04-01", "2024-04-21"]}
    assert partial(april, "week", [["t", "<", "2024-04-14"]], **stated) == ["2024-04-08"]
    assert partial(april, "day") == []


def test_a_saved_run_keeps_its_partial_periods(tmp_path):
    weeks = {"type": "line", "x": {"column": "t", "unit": "week"}}
    fedvis_app.run({"charts": {"it": weeks}}, sites(("2024-04-01", "2024-04-24")), out=tmp_path)
    names = fedvis_app.Result.load(tmp_path)["it"].chart.grid.axes["x"].names
    assert names[-2:] == ["Week of 15 Apr 2024", "Week of 22 Apr 2024 (partial)"]


def test_a_period_beside_a_long_gap_is_partial():
    data = sites(("2024-01-01", "2024-02-10"), ("2024-05-01", "2024-06-30"))
    assert partial(data, "month") == ["2024-02-01"]


@pytest.mark.parametrize(("freq", "unit"), [("B", "week"), ("MS", "month"), ("MS", "year")])
def test_days_that_never_have_rows_make_no_period_partial(freq, unit):
    last = "2024-12-29" if freq == "B" else "2026-12-31"
    assert partial(sites(("2024-01-01", last), rows=9, freq=freq), unit) == []


def test_a_day_whose_rows_stop_early_is_partial_and_a_quiet_one_is_not():
    hourly = {"rows": 9, "freq": "h"}
    assert partial(sites(("2024-04-01", "2024-04-09 09:00"), **hourly), "day") == ["2024-04-09"]
    assert partial(sites(("2024-04-01 18:00", "2024-04-09 23:00"), **hourly), "day") == [
        "2024-04-01"
    ]
    busy = sites(("2024-04-01", "2024-04-08 23:00"), **hourly)
    quiet = sites(("2024-04-09", "2024-04-09 23:00"), rows=3, freq="h")
    assert partial(list(map(pd.concat, zip(busy, quiet, strict=True))), "day") == []


def per_day(data, x):
    return chart(data, x=x, per="day", **{"min-count": 3})


@pytest.mark.parametrize("strays", [["2024-02-03", "2024-02-14"], ["2024-02-28"], ["2025-01-01"]])
def test_stray_dates_do_not_lower_a_daily_rate(strays):
    march = pd.date_range("2024-03-01", "2024-03-31").repeat(100)
    data = deal(pd.DataFrame({"t": march.append(pd.to_datetime(strays).repeat(3))}))
    assert set(cells(per_day(data, WEEKDAY)).values()) == {100}
    by_month = cells(per_day(data, {"column": "t", "unit": "month"}))
    assert by_month[pd.Timestamp("2024-03-01").date()] == 100


def test_a_partial_last_day_does_not_lower_its_weekdays_rate():
    data = sites(("2024-04-01", "2024-04-09 09:00"), rows=9, freq="h")
    assert set(cells(per_day(data, WEEKDAY)).values()) == {9 * 24}


def test_missing_months_do_not_lower_it_unless_the_range_is_stated():
    data = sites(("2021-06-01", "2021-07-31"), ("2022-07-01", "2022-07-31"))
    month = {"column": "t", "part": "month"}
    found = per_day(data, month)
    assert cells(found) == {"Jun": 100, "Jul": 100}
    assert "gaps of 334 days" in " ".join(found.chart.method.notes)
    assert set(cells(per_day(data, {"column": "t", "unit": "year"})).values()) == {100}
    stated = per_day(data, month | {"range": ["2021-06-01", "2022-07-31"]})
    assert cells(stated) == {"Jun": 50, "Jul": 100}


def test_days_without_rows_count_where_rows_are_rare():
    days = np.random.default_rng(0).integers(0, 2000, 200)
    data = deal(pd.DataFrame({"t": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")}))
    assert np.mean(list(cells(per_day(data, WEEKDAY)).values())) == pytest.approx(0.1, rel=0.03)


def test_the_bike_trips_rate_is_that_of_the_months_that_they_have(real_data):
    trips = pd.read_parquet(real_data / "jersey_city_citibike_od.parquet")
    times = trips.select_dtypes("datetime").iloc[:, 0]
    months = times.dt.to_period("M").value_counts()
    months = months[months > 100]
    true = months.groupby(months.index.month).apply(
        lambda each: each.sum() / each.index.days_in_month.to_numpy().sum()
    )
    drawn = per_day(deal(times.to_frame("t")), {"column": "t", "part": "month"})
    assert cells(drawn)["Jun"] == pytest.approx(true[6], rel=0.01)


def marked_weeks(days, first="2024-04-01", last="2024-04-28", unit="week"):
    times = np.repeat(pd.to_datetime(days), 100) + pd.to_timedelta(
        np.resize(np.arange(100) * 14, 100 * len(days)), "min"
    )
    x = {"column": "t", "unit": unit, "range": [first, last]}
    result = chart(deal(pd.DataFrame({"t": times})), x=x)
    return sorted(result.chart.grid.axes["x"].marks)


def test_a_stated_range_that_runs_past_the_rows_marks_the_periods_that_they_cut():
    assert marked_weeks(pd.date_range("2024-04-01", "2024-04-24")) == [3]
    assert marked_weeks(pd.date_range("2024-04-05", "2024-04-24"), last="2024-05-26") == [0, 3]
    months = marked_weeks(
        pd.date_range("2024-01-01", "2024-04-12"), "2024-01-01", "2024-12-31", "month"
    )
    assert months == [3]


def test_neither_weekends_nor_a_true_fall_make_a_stated_period_partial():
    weekdays = pd.bdate_range("2024-04-01", "2024-04-26")
    assert marked_weeks(weekdays) == []
    assert marked_weeks(weekdays.drop(["2024-04-23", "2024-04-24"])) == []
