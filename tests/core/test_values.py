"""Sums, means, shares, rates and time."""

from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binomtest

from tasks.errors import DataError
from tests.pooled import cells, chart, deal

GROUP = {"column": "group", "categories": ["a", "b"]}


@settings(max_examples=10)
@given(st.lists(st.integers(-(10**15) + 1, 10**15 - 1), min_size=1, max_size=40))
def test_a_sum_is_exact_to_the_cent_at_any_size(cents):
    frame = pd.DataFrame({"group": "a", "amount": [cent / 100 for cent in cents] * 30})
    result = chart(deal(frame), x=GROUP, value={"sum": "amount"})
    assert Decimal(result.csv.split(",")[-1]) == Decimal(30 * sum(cents)) / 100


def test_values_are_rounded_to_the_stated_decimals():
    frame = pd.DataFrame({"group": "a", "amount": [0.14, 0.14, -1.06]})
    result = chart(deal(frame), x=GROUP, value={"sum": "amount", "decimals": 1})
    assert cells(result) == {"a": -0.9}


@pytest.mark.parametrize("amount", [1e25, 1e300, np.inf])
def test_a_total_past_the_limit_is_refused_and_not_wrapped(amount):
    frame = pd.DataFrame({"group": "a", "amount": [amount, -amount, 1]})
    with pytest.raises(DataError, match="amount"):
        chart([frame] * 3, x=GROUP, value={"sum": "amount"})


def test_a_mean_is_of_the_pooled_rows_and_skips_what_is_missing():
    sites = [pd.DataFrame({"group": "a", "chol": chol}) for chol in ([100], [200] * 3, [0, None])]
    mean = {"x": GROUP, "value": {"mean": "chol"}}
    assert cells(chart(sites, **mean)) == {"a": 140}
    assert cells(chart(sites, {"columns": {"chol": {"missing": [0]}}}, **mean)) == {"a": 175}
    assert cells(chart(sites, x=GROUP, value={"mean": "chol", "missing": [0]})) == {"a": 175}


def test_missing_cholesterol_reverses_the_hospitals_finding(real_data):
    sites = deal(pd.read_parquet(real_data / "heart_disease_4_hospitals.parquet"))
    x = {"column": "num", "edges": [0, 1, 5]}
    for missing, expected in ([], [228, 176]), ([0], [240, 254]):
        result = chart(sites, x=x, value={"mean": "chol", "missing": missing})
        assert result.array.round().tolist() == expected


def test_a_share_has_its_interval_and_hides_a_small_side():
    frame = pd.DataFrame(
        {
            "group": ["a"] * 32 + ["b"] * 30,
            "ill": [1] * 10 + [0] * 20 + [None] * 2 + [1] * 28 + [0] * 2,
        }
    )
    result = chart(deal(frame), x=GROUP, value={"share": [["ill", ">", 0]]}, **{"min-count": 3})
    assert cells(result) == {"a": 1 / 3}
    interval = binomtest(10, 30).proportion_ci(method="wilson")
    assert (result.chart.low[0], result.chart.high[0]) == pytest.approx(tuple(interval))


def test_normalised_values_are_of_all_the_rows_in_each_group():
    rows = [("a", "p")] * 6 + [("a", "q")] * 4 + [("b", "p")] * 5 + [("b", "q")] * 2
    sites, keys = deal(pd.DataFrame(rows, columns=["group", "kind"])), {"min-count": 3}
    within = chart(sites, x=GROUP, color="kind", normalize="x", **keys)
    assert cells(within) == {("a", "p"): 0.6, ("a", "q"): 0.4}
    overall = chart(sites, x=GROUP, color="kind", normalize=True, **keys)
    assert cells(overall) == {("a", "p"): 6 / 17, ("b", "p"): 5 / 17}


@pytest.mark.parametrize(
    ("unit", "frequency"),
    [("hour", "h"), ("day", "D"), ("week", "W"), ("month", "M"), ("quarter", "Q"), ("year", "Y")],
)
def test_units_of_time_match_pandas_on_both_sides_of_1970(unit, frequency):
    times = pd.Series(pd.date_range("1968-11-20", "1971-02-03", freq="1777min"))
    result = chart(deal(pd.DataFrame({"t": times})), x={"column": "t", "unit": unit})
    expected = times.dt.to_period(frequency).dt.start_time.value_counts().to_dict()
    assert {pd.Timestamp(start): count for start, count in cells(result).items()} == expected


def test_a_date_range_holds_its_whole_last_day_and_no_more():
    sites = deal(pd.DataFrame({"t": pd.date_range("2014-03-30", "2014-05-03", freq="h")}))
    days = {"column": "t", "unit": "month", "range": [date(2014, 4, 2), date(2014, 4, 30)]}
    assert cells(chart(sites, x=days)) == {date(2014, 4, 1): 29 * 24}
    hours = {**days, "range": [datetime(2014, 4, 2, 6), datetime(2014, 4, 2, 9, 30)]}
    assert cells(chart(sites, x=hours)) == {date(2014, 4, 1): 4}


def test_zoned_times_are_moved_to_the_specs_time_zone():
    noon = pd.Timestamp("2020-07-01 12:00")
    times = [noon, noon.tz_localize("UTC"), noon.tz_localize("Asia/Shanghai")]
    sites, x = [pd.DataFrame({"t": [time]}) for time in times], {"column": "t", "part": "hour"}
    assert cells(chart(sites, x=x)) == {"12": 3}
    assert cells(chart(sites, {"timezone": "Europe/Berlin"}, x=x)) == {"6": 1, "12": 1, "14": 1}


@pytest.mark.parametrize(
    "keys",
    [
        {"x": {"column": "t", "part": "weekday"}},
        {"x": {"column": "t", "unit": "week"}},
        {"x": {"column": "t", "unit": "month", "range": ["2014-04-10", "2014-05-02"]}},
        {
            "x": {"column": "t", "part": "weekday", "range": ["2014-01-01", "2014-12-31"]},
            "where": [
                ["t", ">=", "2014-04-03"],
                ["t", "<", "2014-05-01"],
                ["t", "!=", "2014-04-18"],
            ],
        },
    ],
)
def test_a_steady_rate_is_the_same_per_day_in_every_cell(keys):
    frame = pd.DataFrame({"t": pd.date_range("2014-04-01", "2014-05-10 23:00", freq="h")})
    assert set(cells(chart(deal(frame), per="day", **keys)).values()) == {24}


def test_wednesday_leads_in_total_and_friday_per_day(real_data):
    sites = deal(pd.read_parquet(real_data / "nyc_uber_2014_04.parquet"))
    x = {"column": "time", "part": "weekday"}
    total, daily = cells(chart(sites, x=x)), cells(chart(sites, x=x, per="day"))
    assert (max(total, key=total.get), max(daily, key=daily.get)) == ("Wed", "Fri")
    assert (daily["Wed"], daily["Fri"]) == (total["Wed"] / 5, total["Fri"] / 4)


def test_an_infinite_value_can_be_listed_as_missing():
    frame = pd.DataFrame({"group": "a", "amount": [np.inf, 1]})
    assert cells(chart([frame] * 3, x=GROUP, value={"sum": "amount", "missing": [np.inf]})) == {
        "a": 3
    }


def test_rows_with_no_person_stop_a_private_run_unless_they_are_left_out():
    sites = [pd.DataFrame({"group": "a", "who": ["p", "q", None]})] * 3
    private = {"privacy": {"epsilon": 100, "person": "who"}}
    with pytest.raises(DataError, match="no 'who'"):
        chart(sites, private, x=GROUP)
    assert cells(chart(sites, private, x=GROUP, where=[["who", "!=", ""]])) == {"a": 6}


def test_a_published_error_is_too_coarse_to_give_the_pooled_total():
    frame = pd.DataFrame({"v": np.random.default_rng(0).integers(0, 200, 997)})
    x = {"column": "v", "range": [0, 200], "bins": 200}
    result = chart(deal(frame), x=x, model="field", parameters=40)
    assert result.chart.method.error == round(result.errors[-1], 2) != result.errors[-1]
