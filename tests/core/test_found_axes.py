"""Axes that the spec leaves to the data: bins for bare numbers, maps, and open ends."""

import math

import numpy as np
import pandas as pd
import pytest

from tasks.binning.samples import place_samples
from tasks.errors import LimitError, SpecError
from tasks.grid.axes import Bins
from tasks.grid.edges import stepped_edges, with_tails
from tests.pooled import cells, chart, deal

HIDING = {"min-count": 3}


def random(seed=0):
    return np.random.default_rng(seed)


def layout(result):
    return result.figure.to_dict()["layout"]


def binned(values, result, channel="x"):
    edges = result.chart.grid.axes[channel].edges
    counts = pd.cut(pd.Series(values), edges, right=False).value_counts()
    return {bin.left: count for bin, count in counts.items() if count}


@pytest.mark.parametrize("distinct", [40, 30_000])
def test_a_bare_column_of_many_numbers_gets_bins(distinct):
    values = random().permutation(np.arange(30_000) % distinct) / 4
    result = chart(deal(pd.DataFrame({"v": values})), x="v")
    assert cells(result) == binned(values, result)
    assert 10 < len(cells(result)) <= 45


def test_numbers_with_decimal_commas_and_words_for_missing_get_bins_too(tmp_path):
    lines = [f"{number},5;x" for number in range(50)] + ["NA;x"]
    for site in "abc":
        (tmp_path / f"{site}.csv").write_text("\n".join(["v;other", *lines]))
    result = chart(sorted(tmp_path.glob("*.csv")), x="v")
    assert cells(result) == binned(np.tile(np.arange(50) + 0.5, 3), result)


@pytest.mark.parametrize(
    ("column", "values", "keys"),
    [
        ("v", range(1, 32), {}),
        ("v", [f"{number:03}" for number in range(40)], {}),
        ("v", [*map(str, range(40)), "unknown"], {}),
        ("station_id", range(40), {}),
        ("v", range(40), {"kind": "labels"}),
    ],
)
def test_a_few_numbers_and_codes_stay_labels(column, values, keys):
    result = chart(deal(pd.DataFrame({column: values})), x={"column": column, **keys})
    assert cells(result) == dict.fromkeys(map(str, values), 1)


def pooled_cells(lon, lat, result):
    return np.histogram2d(lon, lat, [result.chart.grid.axes[each].edges for each in "xy"])[0]


@pytest.mark.parametrize("rows", [400, 20_000])
def test_bare_coordinates_get_square_cells_that_show_four_fifths_of_the_rows(rows):
    points = random().normal([-74, 60], [0.2, 0.03], (rows, 2))
    frame = pd.DataFrame(points, columns=["lon", "lat"])
    result = chart(deal(frame), type="heatmap", x="lon", y="lat", **HIDING)
    pooled = pooled_cells(frame.lon, frame.lat, result)
    assert np.array_equal(np.nan_to_num(result.array), pooled * (pooled >= 3))
    assert 0.8 < np.nansum(result.array) / rows < 0.95
    wide, high = (np.diff(result.chart.grid.axes[each].edges)[0] for each in "xy")
    assert wide * math.cos(math.radians(60)) == pytest.approx(high, rel=0.01)
    south, north = layout(result)["yaxis"]["range"]
    assert south < 60 < north


def test_new_york_from_bare_coordinates_has_its_busiest_cell_in_manhattan(real_data):
    rides = pd.read_parquet(real_data / "nyc_uber_2014_04.parquet", columns=["lon", "lat"])
    result = chart(deal(rides), type="heatmap", x="lon", y="lat", **HIDING)
    shown = cells(result)
    lon, lat = max(shown, key=shown.get)
    assert -74.02 < lon < -73.95 and 40.72 < lat < 40.78
    assert sum(shown.values()) > 0.8 * len(rides)


@pytest.mark.parametrize("keys", [{}, {"bins": 20}, {"range": [178, -179]}, {"range": [178, 181]}])
def test_points_on_both_sides_of_the_date_line_get_one_map(keys):
    eastward = np.tile([178.5, 179.2, 179.9, 180.1, 180.8], 60)
    lon = np.where(eastward > 180, (eastward - 360).round(1), eastward)
    frame = pd.DataFrame({"lon": lon, "lat": random().uniform(-18, -16, 300)})
    result = chart(deal(frame), type="heatmap", x={"column": "lon", **keys}, y="lat")
    west, east = layout(result)["xaxis"]["range"]
    assert 2 < east - west < 4
    assert np.array_equal(np.nan_to_num(result.array), pooled_cells(eastward, frame.lat, result))
    assert np.nansum(result.array) == 300


@pytest.mark.parametrize("centre", [0, 100])
def test_other_maps_are_not_turned(centre):
    frame = pd.DataFrame(
        {"lon": random().normal(centre, 1, 900), "lat": random(1).normal(0, 1, 900)}
    )
    frame.loc[:5, "lon"] *= -1
    west, east = layout(chart(deal(frame), type="heatmap", x="lon", y="lat"))["xaxis"]["range"]
    assert centre - 6 < west < centre < east < centre + 6


@pytest.mark.parametrize("log", [False, True])
def test_what_lies_beyond_a_found_range_is_an_open_end_if_it_may_be_shown(log):
    values = [*random().normal(280, 5, 800), *range(100, 200, 5), 900]
    x = {"column": "v", "log": log}
    result = chart(deal(pd.DataFrame({"v": values})), type="histogram", x=x, **HIDING)
    axis = result.chart.grid.axes["x"]
    assert cells(result)[-math.inf] == sum(value < axis.edges[1] for value in values) >= 20
    assert axis.names[0].startswith("under")
    assert axis.names[0] in [shape["label"]["text"] for shape in layout(result)["shapes"]]
    assert math.isfinite(axis.edges[-1]) or cells(result)[axis.edges[-2]] >= 3


def test_the_earliest_births_are_drawn(real_data):
    births = pd.read_parquet(real_data / "pregnancy_trial.parquet")
    (column,) = (name for name in births if name.startswith("GA"))
    result = chart(deal(births), type="histogram", x=column, **HIDING)
    first_edge = result.chart.grid.axes["x"].edges[1]
    assert cells(result)[-math.inf] == (births[column] < first_edge).sum() > 10


@pytest.mark.parametrize(("low", "power"), [(0, -18), (-5, -300), (1, 299)])
def test_a_value_on_an_edge_starts_its_bin_at_any_size(low, power):
    edges = [float(f"{low + step}e{power}") for step in range(11)]
    values = [*edges[:-1], *np.nextafter(edges[1:], -np.inf)]
    x = {"column": "v", "range": [edges[0], edges[-1]], "bins": 10}
    result = chart(deal(pd.DataFrame({"v": values})), type="histogram", x=x)
    assert cells(result) == dict.fromkeys(edges[:-1], 2)
    assert len(result.figure.data[0].x) == 10


@pytest.mark.parametrize("log", [False, True])
@pytest.mark.parametrize("size", [1e300, 1e-30])
def test_a_range_out_of_reach_is_refused(size, log):
    sites = deal(pd.DataFrame({"v": np.arange(1, 100) * size}))
    with pytest.raises(LimitError, match="State its `range`"):
        chart(sites, type="histogram", x={"column": "v", "log": log})


@pytest.mark.parametrize("ends", [[1, 1 + 1e-14], [-1.7e308, 1.7e308]])
def test_bins_that_floats_cannot_hold_are_refused(ends):
    with pytest.raises(SpecError, match=r"too few digits|at most"):
        chart(deal(pd.DataFrame({"v": [1] * 3})), x={"column": "v", "range": ends, "bins": 100})


def test_every_edge_of_a_box_and_of_its_tails_starts_its_bin():
    edges = (-math.inf, *with_tails(stepped_edges(1.1, 21.1, 0.02)), math.inf)
    values = [*edges[1:-1], *np.nextafter(edges[1:-1], -np.inf).tolist()]
    axis = Bins("v", "v", edges)
    (placed,) = place_samples(list(map(repr, values)), [("number", axis)])
    assert np.array_equal(placed, np.searchsorted(edges, values, "right") - 1)
