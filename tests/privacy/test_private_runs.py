import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import maximum_filter

import fedvis_app
from fedvis_app.synthetic import LAT, LON, city_rides
from tasks.binning import SiteRows
from tasks.errors import SpecError
from tasks.pipeline import analyse
from tasks.privacy import describe
from tasks.reading import Source
from tasks.spec import load_spec
from tasks.spec_checks import check_spec
from tests.plain import run_plain
from tests.pooled import cells, chart, deal, pooled_map

KIND = {"column": "kind", "categories": ["a", "b"]}
FINE = {"column": "v", "range": [0, 1], "bins": 4096}
ROWS = pd.DataFrame({"kind": ["a", "b", "b", None] * 300, "v": [1.0, 2.0, 900.0, 4.0] * 300})


def private(privacy=None, **keys):
    charts = {"it": {"type": "bar", "x": KIND, **keys}}
    return load_spec({"charts": charts, "privacy": {"epsilon": 1, **(privacy or {})}})


def map_errors(frame, lon, lat, epsilon):
    x = {"column": "lon", "range": lon, "bins": 360}
    y = {"column": "lat", "range": lat, "bins": 180}
    keys = {"type": "heatmap", "x": x, "y": y, "min-count": 3}
    drawn = np.nan_to_num(chart(deal(frame), {"privacy": {"epsilon": epsilon}}, **keys).array)
    pooled = pooled_map(frame, x, y)
    sea = maximum_filter(pooled, 5) == 0
    return np.abs(drawn - pooled).sum() / pooled.sum(), np.mean(drawn[sea] > 0)


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"x": "kind", "privacy": {"discovery": 1e-7}}, "or state the axes"),
        ({"x": "kind", "privacy": {"discovery": 1}}, "less than 1"),
        ({"value": {"mean": "v"}}, "Add bounds"),
        ({"value": {"sum": "v"}}, "Add bounds"),
        ({"privacy": {"epsilon": 1e-9}}, "Raise epsilon"),
        ({"privacy": {"max-rows": 4}}, "Add person"),
        ({"x": FINE, "color": FINE}, "fewer"),
    ],
)
def test_what_noise_cannot_cover_is_refused_before_a_row_is_read(keys, remedy):
    with pytest.raises(SpecError, match=remedy):
        check_spec(private(**keys))


def test_a_private_run_sums_one_noisy_vector_and_nothing_else():
    spec, sums = private({"epsilon": 0.01}), []

    def program(rows, peers):
        return analyse(SiteRows(spec, Source(rows)), "", peers, min_count=0, coalition=1, resume={})

    for _ in range(4):
        run_plain(program, deal(ROWS), sums)
    assert [len(pooled) for pooled in sums] == [2] * 4
    assert all(len(set(position)) > 1 for position in zip(*sums, strict=True))


def test_two_sites_may_pool_under_noise_and_values_keep_to_their_bounds():
    value = {"mean": "v", "bounds": [0, 10]}
    result = fedvis_app.run(private({"epsilon": 20}, value=value), deal(ROWS, 2))["it"]
    assert cells(result) == pytest.approx({"a": 1, "b": 6}, abs=0.1)
    assert "one row, at epsilon 20" in " ".join(result.chart.method.notes)


def test_a_person_counts_for_at_most_max_rows_at_a_site():
    rows = pd.DataFrame({"kind": "a", "who": ["heavy"] * 900 + list(map(str, range(90)))})
    spec = private({"epsilon": 1000, "person": "who", "max-rows": 2})
    assert cells(fedvis_app.run(spec, deal(rows))["it"]) == {"a": 90 + 3 * 2}


def test_the_expected_noise_is_told_before_any_is_drawn():
    guarantee, line = describe(private(), sites=3, coalition=1)
    assert "one row, at epsilon 1" in guarantee
    assert "within 3, 19 times in 20" in line
    assert "deviation of 1.7" in line
    with pytest.raises(SpecError, match="lower the coalition"):
        describe(private(), sites=3, coalition=3)


def test_an_empty_sea_is_not_drawn_as_traffic():
    error, sea_drawn = map_errors(pd.DataFrame(city_rides(200_000, 0)), LON, LAT, 0.3)
    assert sea_drawn < 0.025  # a quarter of it reaches min-count before denoising
    assert error < 0.5  # drawing nothing would give 1


@pytest.mark.parametrize(("epsilon", "most"), [(1, 0.04), (0.1, 0.18)])
def test_new_york_is_accurate_under_noise(real_data, epsilon, most):
    rides = pd.read_parquet(real_data / "nyc_uber_2014_04.parquet", columns=["lon", "lat"])
    assert map_errors(rides, [-74.1, -73.7], [40.6, 40.9], epsilon)[0] <= most


def test_importing_privacy_loads_no_heavy_library():
    code = "import sys, tasks.privacy; sys.exit(bool({'scipy', 'opendp'} & set(sys.modules)))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
