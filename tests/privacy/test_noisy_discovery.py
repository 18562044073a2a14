"""Axes that a spec leaves out under [privacy]. The noise's bytes come from a seeded generator."""

import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fedvis_app
from fedvis_app.site.finest import finer_than
from fedvis_app.synthetic import city_rides
from tasks.binning import SiteRows
from tasks.errors import LimitError
from tasks.grid.cell_grid import grid_from_json, grid_to_json
from tasks.pipeline import analyse
from tasks.privacy import describe
from tasks.privacy.differential.budget import charts_epsilon
from tasks.privacy.differential.noise import Noise, TruncatedNoise
from tasks.reading import Source
from tasks.spec import load_spec
from tests.plain import run_plain
from tests.pooled import cells, deal

pytestmark = pytest.mark.usefixtures("seeded_noise")

RANDOM = np.random.default_rng(0)
ROWS = pd.DataFrame(
    {
        "kind": ["Card"] * 6000 + ["cash "] * 2950 + [f"rare {n}" for n in range(50)],
        "grade": RANDOM.choice([1, 2, 9], 9000, p=[0.6, 0.3, 0.1]),
        "v": RANDOM.normal(50, 10, 9000).round(2),
        "t": pd.Timestamp("2024-04-01") + pd.to_timedelta(np.arange(9000) * 24 / 9000, "D"),
    }
)
WEEKS = {"column": "t", "unit": "week"}


def private(charts, **privacy):
    named = {name: {"type": "bar", **keys} for name, keys in charts.items()}
    return load_spec({"charts": named, "privacy": {"epsilon": 1, **privacy}})


def drawn(rows, privacy=None, **keys):
    return fedvis_app.run(private({"it": keys}, **privacy or {}), deal(rows))["it"]


def notes(result):
    return " ".join(result.chart.method.notes)


def sums_of(spec, sites):
    def program(rows, peers):
        return analyse(SiteRows(spec, Source(rows)), "", peers, min_count=0, coalition=1, resume={})

    run_plain(program, sites, sums := [])
    return sums


def test_common_labels_are_found_and_the_rest_are_counted_as_other():
    result = drawn(ROWS, x="kind")
    assert cells(result) == pytest.approx({"Card": 6000, "cash": 2950, "Other": 50}, abs=15)
    assert "delta 1e-9" in notes(result)
    assert "under about 85 rows at each site" in notes(result)


def test_other_is_not_drawn_from_noise_alone():
    for _ in range(12):
        assert set(cells(drawn(ROWS[:8950], x="kind", **{"min-count": 0}))) == {"Card", "cash"}


def test_spellings_merge_and_long_labels_arrive_whole():
    long = "Ünïcödé 地铁 " * 9 + "\x01"
    rows = pd.DataFrame({"kind": ["CASH", "Cash", "cash", long, "07", "x" * 1001] * 900})
    rows = rows.sort_values("kind")
    wanted = {"Cash": 2700, long: 900, "07": 900, "Other": 900}
    assert cells(drawn(rows, x="kind")) == pytest.approx(wanted, abs=15)


def test_more_labels_than_the_sum_can_carry_are_refused():
    rows = pd.DataFrame({"zip": np.repeat([f"{n:0200}" for n in range(1000)], 9)})
    with pytest.raises(LimitError, match="List the `categories`"):
        drawn(rows, {"epsilon": 1000}, x="zip")


def test_top_renames_and_where_apply():
    x = {"column": "kind", "top": 1, "labels": {"cash": "Coins"}}
    result = drawn(ROWS, x=x, where=[["kind", "!=", "card"]])
    assert cells(result) == pytest.approx({"Coins": 2950, "Other": 50}, abs=15)


@pytest.mark.parametrize("codes", [(1, 2, 9), (-1, 0, 1), (2019, 2020, 2021), (200, 404, 500)])
def test_a_bare_column_of_few_numbers_has_labels(codes):
    rows = ROWS.assign(grade=ROWS.grade.map(dict(zip((1, 2, 9), codes, strict=True))))
    wanted = {str(grade): n for grade, n in rows.grade.value_counts().sort_index().items()}
    found = cells(drawn(rows, x="grade"))
    assert list(found) == list(wanted)
    assert found == pytest.approx(wanted, abs=15)


@pytest.mark.parametrize("keys", [{"x": "v"}, {"type": "histogram", "x": "v"}])
def test_bins_hold_the_pooled_counts_and_outliers_count_at_an_open_end(keys):
    rows = ROWS.assign(v=np.where(np.arange(9000) < 60, 1e6, ROWS.v))
    chart = drawn(rows, **keys).chart
    edges = np.array(chart.grid.axes["x"].edges)
    finite = edges[np.isfinite(edges)]
    assert 10 < finite[0] < 32
    assert 68 < finite[-1] < 90
    assert edges[-1] == math.inf
    assert chart.values == pytest.approx(np.histogram(rows.v, edges)[0][chart.cells], abs=20)
    assert chart.values.sum() == pytest.approx(9000, abs=60)
    assert grid_from_json(grid_to_json(chart.grid)) == chart.grid


def test_one_row_of_text_or_one_fraction_does_not_change_the_kind_of_an_axis():
    rows = pd.DataFrame({"v": [*ROWS.v.astype(str), "unknown"], "grade": [*ROWS.grade, 1.5]})
    result = drawn(rows, x="v")
    assert result.chart.grid.axes["x"].scale
    assert "text in it counts as missing" in notes(result)
    assert list(cells(drawn(rows, x="grade"))) == ["1", "2", "9"]


def test_one_row_of_text_does_not_turn_decimal_commas_into_labels():
    written = ROWS.v.astype(str).str.replace(".", ",")
    chart = drawn(pd.DataFrame({"v": ["unknown"] * 3 + list(written)}), x="v").chart
    pooled = np.histogram(ROWS.v, chart.grid.axes["x"].edges)[0]
    assert chart.values == pytest.approx(pooled[chart.cells], abs=20)


def test_numbers_among_much_text_are_labels():
    rows = pd.DataFrame({"dose": ["1", "2", "2", "high"] * 1000})
    assert set(cells(drawn(rows, x="dose"))) == {"1", "2", "high"}


def test_a_log_axis_and_a_box_are_found():
    rows = ROWS.assign(size=10 ** (ROWS.v / 10 - 2))
    edges = drawn(rows, x={"column": "size", "log": True}).chart.grid.axes["x"].edges
    assert 1 <= min(edge for edge in edges if edge > 0) <= 50
    box = drawn(ROWS, type="box", y="v").chart
    assert np.sort(box.values)[[0, -1]] == pytest.approx(ROWS.v.quantile([0.05, 0.95]), abs=1.5)


def test_a_map_is_found_and_says_how_much_it_leaves_out():
    rides = pd.DataFrame(city_rides(60_000, 0))[["lon", "lat"]]
    rides[:3000] = 0.0
    result = drawn(rides, type="heatmap", x="lon", y="lat")
    x, y = (np.array(axis.edges) for axis in result.chart.grid.axes.values())
    pooled = np.histogram2d(rides.lon, rides.lat, [x, y])[0]
    assert pooled.sum() > 0.97 * 57_000
    assert min(pooled.shape) > 30
    assert np.abs(np.nan_to_num(result.array) - pooled).sum() < 0.3 * pooled.sum()
    stated = int(notes(result).split("; up to about ")[1].split("%")[0])
    assert 100 * (1 - pooled.sum() / len(rides)) <= stated <= 20


def test_a_map_of_means_gets_cells_wide_enough_for_them():
    rides = pd.DataFrame(city_rides(30_000, 0))[["lon", "lat"]].assign(v=7.0)
    value = {"mean": "v", "bounds": [0, 10]}
    result = drawn(rides, type="heatmap", x="lon", y="lat", value=value)
    edges = [axis.edges for axis in result.chart.grid.axes.values()]
    pooled = np.histogram2d(rides.lon, rides.lat, edges)[0]
    assert pooled[np.abs(result.array - 7) < 1].sum() > 0.7 * len(rides)


def test_a_map_across_the_date_line_is_one_piece():
    rides = pd.DataFrame({"lon": (ROWS.v / 10 + 355) % 360 - 180, "lat": ROWS.v / 10 - 20})
    edges = drawn(rides, type="heatmap", x="lon", y="lat").chart.grid.axes["x"].edges
    assert 175 < edges[0] < 179 < 181 < edges[-1] < 185


def test_a_found_last_week_is_marked_partial():
    result = drawn(ROWS, x=WEEKS)
    assert list(cells(result).values()) == pytest.approx([2625, 2625, 2625, 1125], abs=15)
    assert result.chart.grid.axes["x"].marks == {3: "partial week"}


@pytest.mark.parametrize("x", [{"unit": "month"}, {"part": "weekday"}])
@pytest.mark.parametrize("daily", [20, 400])
def test_a_rate_per_day_counts_only_days_that_the_rows_cover(x, daily):
    days = pd.date_range("2024-01-10", "2024-04-20").union(
        pd.date_range("2024-09-12", "2024-11-20")
    )
    rates = cells(drawn(pd.DataFrame({"t": days.repeat(daily)}), x={"column": "t", **x}, per="day"))
    rates = {at: rate for at, rate in rates.items() if not "2024-05" <= str(at) < "2024-09"}
    assert len(rates) >= 5
    assert list(rates.values()) == pytest.approx([daily] * len(rates), rel=0.08)


def test_a_site_with_no_row_for_a_chart_answers_like_any_other():
    where = {"where": [["grade", "<", 9]]}
    spec = private({"k": {"x": "kind"} | where, "v": {"x": "v"} | where, "t": {"x": WEEKS} | where})
    result = fedvis_app.run(spec, [rows for _, rows in ROWS.groupby("grade")])
    for name in "kvt":
        assert result[name].chart.values.sum() == pytest.approx((ROWS.grade < 9).sum(), abs=150)


def test_what_cannot_be_found_is_named_with_its_remedy():
    spec = private({"a": {"x": "kind"}, "b": {"type": "histogram", "x": "v"}, "c": {"x": WEEKS}})
    with pytest.raises(LimitError) as refused:
        fedvis_app.run(spec, deal(ROWS[:40]))
    for words in ("(kind). List its categories", "(v). Give it a range", "(t). Give it a range of"):
        assert words in str(refused.value)


def test_a_person_cannot_make_a_label_or_a_range_of_their_own():
    crowd = ROWS[:8950].assign(who=np.arange(8950).astype(str))
    heavy = pd.DataFrame({"kind": "secret", "v": 95.0, "who": ["Ann", " ann"] * 3000})
    rows, privacy = pd.concat([crowd, heavy]), {"person": "who", "max-rows": 500, "epsilon": 300}
    assert set(cells(drawn(rows, privacy, x="kind"))) == {"Card", "cash", "Other"}
    edges = drawn(rows, privacy, type="histogram", x="v").chart.grid.axes["x"].edges
    assert edges[-2] < 95


def test_all_charts_share_two_exchanges_that_spend_what_the_charts_do_not(monkeypatch):
    charts = {name: {"x": name} for name in ("kind", "grade", "v")}
    charts |= {"t": {"x": WEEKS}, "again": {"type": "pie", "x": "kind"}}
    charts |= {"top": {"x": {"column": "kind", "top": 1}}}
    spec, scales, deltas = private(charts, discovery=0.4), [], []
    share, private_at = Noise.share, TruncatedNoise.private_at
    monkeypatch.setattr(
        Noise, "share", lambda n, length: scales.append(n.scale) or share(n, length)
    )

    def draw(truncated, length, draw=TruncatedNoise.draw):
        scales.append(truncated.scale)
        deltas.append(edge_chance(truncated))
        return draw(truncated, length)

    monkeypatch.setattr(TruncatedNoise, "draw", draw)
    assert len(sums_of(spec, deal(ROWS))) == 3
    assert 0.9999 < sum(1 / scale for scale in scales) / 3 <= 1
    assert 0.8e-9 < sum(deltas) / 3 <= 1e-9
    assert charts_epsilon(spec) == Fraction(3, 5)
    assert private_at(Fraction(10**9), Fraction(1, 10**9)).bound == 1  # never one unit's label


def edge_chance(truncated):
    weights = np.exp(
        -np.abs(np.arange(-truncated.bound, truncated.bound + 1)) / float(truncated.scale)
    )
    return weights[-1] / weights.sum()


def test_truncated_noise_has_the_stated_distribution():
    truncated = TruncatedNoise.private_at(Fraction(1, 2), Fraction(1, 50))
    assert edge_chance(truncated) <= 1 / 50 < edge_chance(TruncatedNoise(2, truncated.bound - 1))
    weights = np.exp(-np.abs(np.arange(-truncated.bound, truncated.bound + 1)) / 2)
    observed = np.bincount(truncated.draw(40_000) + truncated.bound)
    assert stats.chisquare(observed, 40_000 * weights / weights.sum()).pvalue > 1e-4


def test_a_spec_that_states_everything_spends_nothing_on_discovery():
    spec = private({"it": {"x": {"column": "v", "range": [0, 100]}}}, discovery=0.5)
    assert charts_epsilon(spec) == 1
    assert describe(spec, 3, 1)[0] == "Differential privacy protects one row, at epsilon 1."
    assert len(sums_of(spec, deal(ROWS))) == 1


def test_describe_gives_a_delta_only_where_labels_may_be_found():
    labels, numbers = (
        " ".join(describe(private({"it": {"type": kind, "x": "v"}}), 3, 1))
        for kind in ("bar", "histogram")
    )
    assert "at epsilon 1 and delta 1e-9. Finding the axes takes 0.333" in labels
    assert "about 85 rows at one site" in labels
    assert "delta" not in numbers


def test_the_rule_finest_still_demands_stated_axes():
    for keys in ({"x": "v"}, {"type": "histogram", "x": "v"}):
        assert list(finer_than(private({"it": keys}), "v", 10))
    assert list(finer_than(private({"it": {"x": WEEKS}}), "t", "week"))


@pytest.mark.parametrize(
    ("span", "expected"),
    [
        (["2024-04-01", "2024-04-28"], ["Week of 22 Apr 2024 is marked partial"]),
        (["2024-03-18", "2024-04-21"], ["The weeks before Week of 1 Apr 2024 look empty"]),
        (["2024-04-01", "2024-05-12"], ["22 Apr 2024 is marked", "The weeks after Week of 22"]),
        (["2024-04-01", "2024-04-21"], []),
    ],
)
def test_a_stated_range_that_runs_past_the_rows_is_not_passed_off_as_a_fall(span, expected):
    said = drawn(ROWS, x={**WEEKS, "range": span}, color={"column": "grade", "categories": [1, 2]})
    warnings = [note for note in said.chart.method.notes if "the rows may" in note]
    assert len(warnings) == len(expected)
    assert all(words in note for words, note in zip(expected, warnings, strict=True))
    marked = {3: "partial week"} if span[1] > "2024-04-24" else {}
    assert said.chart.grid.axes["x"].marks == marked


def test_a_range_that_ends_on_a_quiet_weekend_has_no_partial_day():
    days = pd.date_range("2024-04-01", "2024-04-28")
    rows = pd.DataFrame({"t": days.repeat(np.where(days.day_of_week < 5, 400, 100))})
    x = {"column": "t", "unit": "day", "range": ["2024-04-01", "2024-04-28"]}
    assert drawn(rows, x=x).chart.grid.axes["x"].marks == {}


def test_flights_need_no_list_of_airports(real_data):
    flights = pd.read_parquet(real_data / "nycflights13.parquet")
    spec = private({name: {"x": name} for name in ("dest", "carrier", "dep_delay")})
    result = fedvis_app.run(spec, [rows for _, rows in flights.groupby("origin")])
    for name, fewest in (("dest", 75), ("carrier", 13)):
        found, pooled = cells(result[name]), flights[name].value_counts()
        assert found.pop("Other") < 0.015 * len(flights)
        assert len(found) >= fewest
        assert found == pytest.approx(pooled[list(found)].to_dict(), abs=60)
    assert result["dep_delay"].chart.values[-1] < 0.03 * len(flights)
