"""Any split of the rows gives the pooled chart."""

from itertools import pairwise

import duckdb
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fedvis_app
from tasks.errors import LimitError
from tasks.grid.bin_search import bin_index
from tasks.grid.edges import even_edges
from tests.pooled import cells, chart, deal, decimal_edges, pooled_map


def axes(lon, lat, bins=(360, 180)):
    return {
        "x": {"column": "lon", "range": lon, "bins": bins[0]},
        "y": {"column": "lat", "range": lat, "bins": bins[1]},
    }


@pytest.mark.parametrize(
    ("file", "column", "sites", "lon", "lat"),
    [
        ("beijing_tdrive_2008", "site", 3, [116.10, 116.75], [39.70, 40.15]),
        ("nyc_uber_2014_04", "base", 5, [-74.10, -73.70], [40.60, 40.90]),
        ("berlin_crashes_2019", "borough", 12, [13.08, 13.77], [52.33, 52.68]),
    ],
)
def test_real_maps_equal_the_pooled_counts(real_data, file, column, sites, lon, lat):
    path, plane = real_data / f"{file}.parquet", axes(lon, lat)
    spec = {"charts": {"map": {"type": "heatmap", "min-count": 0, **plane}}}
    result = fedvis_app.run(spec, data=path, split_by=column)
    expected = pooled_map(pd.read_parquet(path), **plane)
    assert np.array_equal(np.nan_to_num(result["map"].array), expected)
    assert (result.report["sites"], result.report["exchanges"]) == (sites, 3)


@settings(max_examples=12)
@given(st.lists(st.integers(0, 400), min_size=2, max_size=5), st.integers(0, 4), st.integers(0))
def test_any_split_gives_the_pooled_chart(cuts, min_count, seed):
    random = np.random.default_rng(seed)
    frame = pd.DataFrame(random.integers(-5, 35, (400, 2)) / 10, columns=["lon", "lat"])
    bounds = [0, *sorted([*cuts, 100, 300]), 400]  # some may be empty, and three are not
    sites = [frame[start:end] for start, end in pairwise(bounds)]
    plane = axes([0, 3], [0.1, 2.9], (10, 7))
    expected = pooled_map(frame, **plane)
    expected[expected < max(min_count, 1)] = np.nan
    result = chart(sites, type="heatmap", **plane, **{"min-count": min_count})
    assert np.array_equal(result.array, expected, equal_nan=True)


@pytest.mark.parametrize(
    ("low", "high", "bins"),
    [
        (110.14, 110.52, 380),
        (-74.1, -73.7, 400),
        (0, 1, 10),
        (-1e-5, 2e-5, 30),
        (0, 1, 7),
        (1e15, 2e15, 9),
    ],
)
def test_a_value_on_an_edge_starts_its_bin_and_the_last_bin_is_closed(low, high, bins):
    edges = decimal_edges(low, high, bins)
    frame = pd.DataFrame({"v": [*edges, *np.nextafter(edges, -np.inf), np.nextafter(high, np.inf)]})
    result = chart(deal(frame), x={"column": "v", "range": [low, high], "bins": bins})
    assert cells(result) == dict(zip(edges, [2] * (bins - 1) + [3], strict=False))


@pytest.mark.parametrize(
    ("axis", "edges"),
    [
        ({"edges": [0, 40, 50, 60, np.inf]}, [0, 40, 50, 60, np.inf]),
        ({"range": [1, 1000], "bins": 3, "log": True}, [1, 10, 100, 1000]),
        ({"range": [0, 25], "width": 10}, [0, 10, 20, 25]),
        ({"range": [0, 60], "bins": 6, "open": "both"}, [-np.inf, *range(0, 61, 10), np.inf]),
    ],
)
def test_other_ways_to_state_bins(axis, edges):
    frame = pd.DataFrame({"v": np.arange(-20, 1100)})
    expected = dict(zip(edges, np.histogram(frame.v, edges)[0], strict=False))
    assert cells(chart(deal(frame), x={"column": "v", **axis})) == expected


def test_a_large_grid_is_exact_and_costs_what_is_occupied():
    random = np.random.default_rng(1)
    frame = pd.DataFrame(random.integers(0, [5000, 3001], (3000, 2)), columns=["lon", "lat"])
    frame = pd.concat([frame, frame[:500], pd.DataFrame({"lon": [4999], "lat": [3000]})])
    frame["fare"] = random.integers(-50, 50, len(frame))
    plane = axes([0, 5000], [0, 3001], (5000, 3001))
    spec = {"charts": {"it": {"type": "heatmap", "min-count": 0, **plane}}}
    result = fedvis_app.run(spec, deal(frame))
    assert cells(result["it"]) == frame.groupby(["lon", "lat"]).size().to_dict()
    assert result.report["bytes_sent_per_site"] < 5000 * 3001 * 32 / 15

    few = frame[:100]
    sums = chart(deal(few), type="heatmap", value={"sum": "fare"}, **plane)
    assert cells(sums) == few.groupby(["lon", "lat"]).fare.sum().to_dict()


def test_too_many_occupied_cells_are_refused(monkeypatch):
    monkeypatch.setattr("tasks.regressors.table.MAX_CANDIDATES", 100)
    frame = pd.DataFrame({"lon": range(0, 900, 9), "lat": range(100)})
    with pytest.raises(LimitError, match="fewer bins"):
        chart(deal(frame), type="heatmap", **axes([0, 1000], [0, 1000], (1000, 1000)))


def test_ten_charts_take_the_exchanges_of_one():
    frame = pd.DataFrame({f"c{index}": np.arange(90) % 9 for index in range(10)})
    charts = {
        name: {"type": "bar", "x": {"column": name, "range": [0, 9], "bins": 9}} for name in frame
    }
    result = fedvis_app.run({"charts": charts}, deal(frame))
    assert result.report["exchanges"] == 3
    assert all(cells(result[name]) == dict.fromkeys(range(9), 10) for name in frame)


@pytest.mark.parametrize(
    ("condition", "query"),
    [
        (["n", ">=", 7], "n >= 7"),
        (["n", "!=", 7], "n != 7 and n == n"),
        (["n", "in", [1, 2.0]], "n in [1, 2]"),
        (["n", "not in", [1, 2]], "n not in [1, 2] and n == n"),
        (["kind", "=", " PICKUP"], "kind == 'pickup'"),
        (["kind", "!=", "absent"], "kind == kind"),
        (["kind", "==", "x' OR 1=1 --"], 'kind == "x\' OR 1=1 --"'),
        (["flag", "==", True], "flag"),
        (["time", "<=", "2020-01-02"], "time < '2020-01-03'"),
        (["time", ">", "2020-01-02T06:00:00"], "time > '2020-01-02 06:00'"),
    ],
)
def test_where_picks_the_rows_that_pandas_does(condition, query):
    index = np.arange(120)
    frame = pd.DataFrame(
        {
            "n": np.where(index % 11, index % 10, np.nan),
            "kind": np.array(["pickup", "dropoff", "x' OR 1=1 --", None])[index % 4],
            "flag": index % 3 == 0,
            "time": pd.date_range("2020-01-01", periods=120, freq="h"),
            "group": index % 7,
        }
    )
    result = chart(
        deal(frame), x={"column": "group", "range": [0, 7], "bins": 7}, where=[condition]
    )
    assert cells(result) == frame.query(query).groupby("group").size().to_dict()


@given(st.floats(-1e6, 1e6), st.floats(1e-3, 1e6), st.integers(1, 40))
def test_rows_fall_between_the_edges_that_the_chart_states(low, width, bins):
    edges = even_edges(low, low + width, bins)
    values = np.array([*edges, *np.nextafter(edges, -np.inf), *np.nextafter(edges, np.inf)])
    values = values[(values >= edges[0]) & (values < edges[-1])]
    rows = duckdb.from_df(pd.DataFrame({"v": values}))
    found = rows.select(f"{bin_index('v', edges)} AS place").fetchnumpy()["place"]
    assert np.array_equal(found, np.searchsorted(edges, values, side="right") - 1)


def test_a_week_of_maps_and_grid_to_grid_flows_are_exact(real_data):
    trips = pd.read_parquet(real_data / "jersey_city_citibike_od.parquet")
    lon, lat = {"range": [-74.10, -74.02], "bins": 360}, {"range": [40.69, 40.76], "bins": 180}
    start = {"x": {"column": "start_lon", **lon}, "y": {"column": "start_lat", **lat}}
    end = {"x2": {"column": "end_lon", **lon}, "y2": {"column": "end_lat", **lat}}
    lower_edges = {}
    for channel, axis in (start | end).items():
        edges = decimal_edges(*axis["range"], axis["bins"])
        bins = pd.cut(trips[axis["column"]], edges, right=False, labels=edges[:-1])
        lower_edges[channel] = bins.astype(float)

    flows = chart(deal(trips), type="flow-map", **start, **end)
    assert cells(flows) == trips.groupby(list(lower_edges.values())).size().to_dict()

    hour, weekday = ({"column": "start_time", "part": part} for part in ("hour", "weekday"))
    week = chart(deal(trips), type="heatmap", **start, facet=weekday, frame=hour)
    times = trips.start_time.dt
    keys = [lower_edges["x"], lower_edges["y"], times.day_name().str[:3], times.hour.astype(str)]
    assert cells(week) == trips.groupby(keys).size().to_dict()
