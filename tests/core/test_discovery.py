"""Labels, ranges and dates that the spec leaves out."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import fedvis_app
from strategies.session import Session
from tasks.discovery.sketch import PRIME, Sketch
from tasks.errors import LimitError
from tests.pooled import cells, chart, deal


def holding(*columns):
    return [pd.DataFrame({"v": column}) for column in columns]


def edges_for(values, **axis):
    sites = deal(pd.DataFrame({"v": values}))
    keys = {"type": "histogram", "x": {"column": "v", **axis}, "min-count": 3}
    edges = chart(sites, **keys).chart.grid.axes["x"].edges
    return tuple(filter(math.isfinite, edges))


@pytest.fixture
def sums(monkeypatch):
    """Every pooled vector that the first site sees."""
    seen, open_total = [], Session.open

    def recording(session, total):
        pooled = open_total(session, total)
        if session._name == "site-1":
            seen.append(pooled)
        return pooled

    monkeypatch.setattr(Session, "open", recording)
    return seen


NUMBERS = st.integers(0, PRIME - 1)


@given(st.lists(st.dictionaries(st.tuples(NUMBERS, NUMBERS), st.integers(1, 10**6)), min_size=1))
def test_a_summed_sketch_gives_back_the_pooled_items(sites):
    sketch, expected = Sketch(b"secret", 512, 2), {}
    for site in sites:
        expected.update({item: expected.get(item, 0) + weight for item, weight in site.items()})
    assert sketch.decode(sum(sketch.encode(site) for site in sites)) == expected


def test_spellings_of_one_label_are_one():
    sites = holding(
        ["Café", "Cash", "Straße", "7号线"],
        ["CAFE\u0301 ", " cash", "STRASSE", "７号线"],
        ["café", "CASH", "straße", "7号线", "🚕"],
    )
    assert cells(chart(sites, x="v")) == {"Café": 3, "Cash": 3, "Straße": 3, "7号线": 3, "🚕": 1}


def test_numbers_are_one_label_across_types_and_codes_keep_their_zeros():
    sites = holding([1, 7, 10], [1.0, 2.5], ["1.0", "007", "NA"])
    assert cells(chart(sites, x="v")) == {"1": 3, "7": 1, "10": 1, "2.5": 1, "007": 1, "NA": 1}
    assert list(cells(chart(holding([10, 10], [9], [-1]), x="v"))) == ["-1", "9", "10"]


def test_a_rare_label_is_never_spelt_out(sums, tmp_path):
    sites = holding(["common", "rare-secret-label"], ["common", "rare-secret-label"], ["common"])
    result = fedvis_app.run({"charts": {"it": {"type": "bar", "x": "v"}}}, sites, out=tmp_path)
    assert cells(result["it"]) == {"common": 3}
    assert len(sums[2]) == 1 + len("common") // 3
    assert not any(b"rare-secret" in file.read_bytes() for file in tmp_path.glob("*.*"))


def test_the_sums_do_not_show_how_many_sites_hold_a_label(sums):
    chart(holding(["a"] * 9, ["b"], ["b"]), x="v")
    # Unblinded, the sketch's empty cells would sum to zero and a cell's size would count holders.
    assert all(np.mean(pooled == 0) < 0.01 for pooled in sums[:3])
    assert set((sums[0] % PRIME)[:1024:4].tolist()) <= {0, 2, 9, 11}


def test_no_sum_holds_the_count_of_one_sites_spelling(sums):
    chart(holding(["Male"] * 1111, ["MALE"] * 2222, ["male"] * 4444), x="v")
    assert not np.isin(np.concatenate(sums) % PRIME, [1111, 2222, 4444]).any()


def test_ten_thousand_labels_are_found_and_one_more_is_refused():
    labels = [f"站 {number}" for number in range(10_000)]
    sites = holding(labels[:6000], labels[4000:], labels[:1])
    assert cells(chart(sites, x="v")) == pd.concat(sites).v.value_counts().to_dict()
    for extra in (["one more"], [str(number) for number in range(30_000)]):
        with pytest.raises(LimitError, match="over 10,000 labels"):
            chart([*sites[:2], *holding(extra)], x="v")


def test_labels_rename_and_merge_and_top_keeps_the_largest():
    sites = holding([0, 1, 2, 2], [3, 3, 3, 4], [0, 5, 3])
    renames = {"0": "Healthy", "1": "Ill", "2": "Ill"}
    merged = chart(sites, x={"column": "v", "labels": renames})
    assert cells(merged) == {"3": 4, "Ill": 3, "Healthy": 2, "4": 1, "5": 1}
    assert cells(chart(sites, x={"column": "v", "top": 1})) == {"3": 4, "Other": 7}
    listed = chart(sites, x={"column": "v", "labels": renames, "categories": [2, 1, 0, 9]})
    assert list(cells(listed).items()) == [("Ill", 3), ("Healthy", 2)]


@pytest.mark.parametrize("kind", ["bar", "histogram", "line"])
def test_sites_with_no_rows_give_an_empty_chart(kind):
    frame = pd.DataFrame({"v": [1.0], "time": pd.to_datetime(["2020-01-01"])})
    x = {"column": "time", "unit": "day"} if kind == "line" else "v"
    assert cells(chart([frame] * 3, type=kind, x=x, where=[["v", ">", 1]])) == {}


def test_a_range_is_round_and_unmoved_by_outliers():
    random = np.random.default_rng(0)
    durations = np.rint(random.lognormal(np.log(340), 0.7, 20_000))
    edges = edges_for(durations)
    assert edges == edges_for([*durations, 16e6, 9e6, 5e6, -4e5])
    assert edges[0] == 0
    assert edges[1] in (50, 100, 200)
    assert np.quantile(durations, 0.98) < edges[-1] < 4000

    edges = edges_for([*random.normal(116.4, 0.05, 5000), *[0] * 1000, 250], bins=360)
    assert len(edges) == 361
    assert 116.1 < edges[0] < 116.28
    assert 116.52 < edges[-1] < 116.7


@pytest.mark.parametrize(
    "values",
    [
        np.arange(24),
        np.linspace(-0.003, 0.002, 200),
        np.linspace(-9e12, -8e12, 200),
        1.6e9 + np.arange(0, 1e6, 5e3),
        [5] * 10,
        [0] * 950 + list(range(10, 60)),
        [1] * 950 + list(range(10, 60)),
    ],
)
def test_a_range_holds_data_that_has_no_outliers(values):
    edges = edges_for(np.repeat(values, 3))
    assert edges[0] <= min(values) <= max(values) < edges[-1]
    assert edges[-1] - edges[0] <= max(1.3 * np.ptp(values), 1)


def test_log_bins_find_their_decades():
    edges = edges_for(np.geomspace(1.1, 900, 500), log=True, bins=3)
    assert edges == (1, 10, 100, 1000)


def test_a_placeholder_date_does_not_stretch_the_axis():
    days = [*pd.date_range("2020-01-30", "2020-03-02"), pd.Timestamp("1900-01-01")]
    result = chart(deal(pd.DataFrame({"t": days})), x={"column": "t", "unit": "month"})
    assert result.csv.splitlines()[1:] == [",1", "2020-01-01,2", "2020-02-01,29", "2020-03-01,2"]
    assert result.chart.grid.axes["x"].names[0] == "Before Jan 2020"


def test_real_questions_with_nothing_declared(real_data):
    flights = pd.read_parquet(real_data / "nycflights13.parquet")
    delay = {
        "x": "carrier",
        "y": {"column": "date", "part": "month"},
        "value": {"mean": "dep_delay"},
    }
    charts = {
        "flights": {"type": "bar", "x": "carrier", "min-count": 0},
        "delay": {"type": "heatmap", **delay, "min-count": 0},
        "distance": {"type": "histogram", "x": "distance"},
    }
    result = fedvis_app.run({"charts": charts}, data=flights, split_by="origin")
    assert result.report["exchanges"] == 3 + 3 + 1  # discovery, and the mean's sums
    assert cells(result["flights"]) == flights.carrier.value_counts().to_dict()
    means = flights.groupby(["carrier", pd.to_datetime(flights.date).dt.strftime("%b")]).dep_delay
    assert cells(result["delay"]) == pytest.approx(means.mean().dropna().to_dict(), rel=1e-12)

    heart = pd.read_parquet(real_data / "heart_disease_4_hospitals.parquet")
    ill = {
        "x": {"column": "age", "width": 10},
        "color": "sex",
        "value": {"share": [["num", ">", 0]]},
    }
    expected = (heart.num > 0).groupby([heart.age // 10 * 10, heart.sex.astype(str)]).mean()
    assert cells(chart(dict(list(heart.groupby("hospital"))), **ill)) == expected.to_dict()

    rides = pd.read_parquet(real_data / "nyc_uber_2014_04.parquet")
    week = {"x": {"column": "time", "part": "hour"}, "y": {"column": "time", "part": "weekday"}}
    expected = rides.groupby([rides.time.dt.hour.astype(str), rides.time.dt.day_name().str[:3]])
    result = chart(dict(list(rides.groupby("base"))), type="heatmap", **week)
    assert cells(result) == expected.size().to_dict()


def test_neither_the_order_nor_the_presence_of_a_label_tells_on_hidden_cells():
    rows = [("a", "p")] * 10 + [("a", "q")] * 2 + [("b", "p")] * 11 + [("c", "q"), ("c", "p")] * 2
    sites = deal(pd.DataFrame(rows, columns=["v", "w"]))
    result = chart(sites, x="v", color="w", **{"min-count": 3})
    assert [axis.labels for axis in result.chart.grid.axes.values()] == [("b", "a"), ("p",)]
    assert cells(result) == {("b", "p"): 11, ("a", "p"): 10}


def test_labels_that_are_padded_with_nul_are_one_label():
    rows = pd.DataFrame({"town": ["Leeds", "Leeds\0\0"] * 6})
    result = fedvis_app.run({"charts": {"it": {"type": "bar", "x": "town"}}}, deal(rows))
    assert cells(result["it"]) == {"Leeds": 12}
