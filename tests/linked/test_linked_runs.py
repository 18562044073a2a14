"""Linked runs through the encrypted sum, against pandas on the pooled rows."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from fedvis_app.client_app import LiveRuns
from fedvis_app.demo import LINKED_SPEC
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.grids import LocalGrid
from fedvis_app.server_app import coordinate
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.synthetic import FIRMS
from scripts import linked_benchmark as benchmark
from scripts.deploy_rig import loopback
from scripts.linked_tables import PooledTable, own_regions, placements
from tasks.errors import OutputError, SpecError
from tasks.linked import describe_linked
from tasks.linked.accuracy import Accuracy
from tasks.page.dashboard.payload import Payload
from tasks.spec import load_spec
from tasks.spec_checks import check_spec
from tests.core.test_docs import example
from tests.linked.taxi_page import (
    CASH,
    CHARTS,
    DAY,
    FIRM,
    HOUR,
    KM,
    PAYMENT,
    PLANE,
    linked,
    relative_error,
)
from tests.pooled import cells, deal, pooled_map

TWO = {"km": {"type": "histogram", "x": KM}, "payment": {"type": "pie", "x": PAYMENT}}


def test_the_charts_are_near_the_pooled_ones_and_say_that_they_are_estimates(
    linked_folder, taxi_rides
):
    result, hours = fedvis_app.Result.load(linked_folder), taxi_rides.time.dt.hour
    assert relative_error(result["hours"].array, hours.value_counts().sort_index()) < 0.015
    assert relative_error(result["map"].array, pooled_map(taxi_rides, *PLANE.values())) < 0.08
    far = taxi_rides[taxi_rides.km >= 5]
    assert relative_error(result["days"].array, far.groupby(far.time.dt.day).size()) < 0.04
    cash = (taxi_rides.payment == "Cash").groupby(hours).mean()
    assert np.nanmean(abs(result["cash"].array - cash)) < 0.015 < cash.std() / 3
    fares = taxi_rides.fare.clip(0, 50)
    assert cells(result["fares"]) == pytest.approx(
        dict(fares.groupby(taxi_rides.firm).mean()), 0.04
    )
    assert relative_error(result["takings"].array, fares.groupby(hours).sum()) < 0.04

    *estimated, tree = (each.chart for each in result.values())
    assert all(c.method.model == "mixture" and c.method.error and c.low is None for c in estimated)
    assert tree.method.model == "table"
    assert tree.method.epsilon + result.model.epsilon == pytest.approx(2)
    assert result.report["exchanges"] == 4
    assert sum(view.charts["hours"].values.sum() for view in result.outcome.views) == 150_000


def test_filters_find_what_pandas_finds_and_the_stated_error_is_the_true_one(
    joint_model, taxi_rides
):
    axes = {"map": PLANE, "hours": HOUR, "days": CHARTS["days"]["x"], "payment": PAYMENT}
    table = PooledTable(taxi_rides, axes | {"firms": FIRM, "km": KM})
    data = benchmark.binned(table)
    # By the model's own regions, as the page draws a filtered map.
    regions = own_regions(joint_model, table)
    data.rows[0], data.sizes[0] = regions[table.positions(PLANE)[0]], regions[-1]
    placed = placements(joint_model, table, regions)
    shuffled = np.random.default_rng(0).permuted(data.rows, axis=1)
    for brushes in (1, 2):
        views = benchmark.random_views(table, data, brushes)
        true = benchmark.mean_error(lambda v: benchmark.from_model(joint_model, placed, v), views)
        unlinked = benchmark.mean_error(
            lambda v: benchmark.chart_of(shuffled, data.sizes, v), views
        )
        assert true < unlinked / 3
        assert 1 / 1.5 < joint_model.accuracy.typical[brushes] / true < 1.5


def test_labels_and_ranges_are_found_within_six_exchanges(taxi_rides):
    charts = {
        "map": {"type": "heatmap", "x": "lon", "y": "lat"},
        "firm": {"type": "bar", "x": "firm"},
        "fare": {"type": "bar", "x": "fare"},
        "days": {"type": "line", "x": {"column": "time", "unit": "day"}},
    }
    rides = taxi_rides[:30_000]
    result = fedvis_app.run(linked(charts, epsilon=8.0), deal(rides))
    assert result.report["exchanges"] == 6
    firms = cells(result["firm"])
    assert {firm: firms[firm] for firm in FIRMS} == pytest.approx(
        dict(rides.firm.value_counts()), 0.03
    )
    largest = list(rides.firm.value_counts().index)
    assert list(firms)[:3] == largest != sorted(largest)
    own = [view.charts["firm"] for view in result.outcome.views]
    assert all(chart.grid.axes["x"].keys()[:3] == largest for chart in own)
    assert sum(chart.values[0] for chart in own) == (rides.firm == largest[0]).sum()
    edges = result["fare"].chart.grid.axes["x"].edges
    assert relative_error(result["fare"].array, np.histogram(rides.fare, edges)[0]) < 0.05
    again = fedvis_app.run(linked(charts), model=result.model)
    assert all(again[name].csv == result[name].csv for name in charts)
    assert "srcdoc" in again._repr_html_()


def test_the_page_says_what_was_not_found_and_marks_a_low_end(taxi_rides, quick_fit, tmp_path):
    rides = taxi_rides[:40_000].copy()
    rides = rides[(rides.time.dt.day < 30) | (rides.time.dt.hour < 10)]
    rides.iloc[:60, rides.columns.get_loc("firm")] = [f"Rare {n}" for n in range(60)]
    rides.iloc[:120, rides.columns.get_loc("lon")] = np.linspace(-170, 170, 120)
    charts = {
        "map": {"type": "heatmap", "x": "lon", "y": "lat"},
        "firm": {"type": "bar", "x": "firm"},
        "days": {"type": "line", "x": DAY},
        "cash": {"type": "line", "x": DAY, "value": CASH},
    }
    result = fedvis_app.run(linked(charts, epsilon=8.0), deal(rides), out=tmp_path)
    about = (tmp_path / "index.html").read_text("utf-8").partition('<section class="about">')[2]
    said = {"map": "of rows lie beyond", "firm": "counts under “Other", "days": "is marked partial"}
    for name, words in said.items():
        assert words in " ".join(result[name].chart.method.notes)
        assert words in about
    assert "regions the error is" not in about
    asked = {"firm": {"type": "pie", "x": "firm"}, "map": charts["map"]}
    for name, answer in fedvis_app.run({"charts": asked}, model=result.model).items():
        assert said[name] in " ".join(answer.chart.method.notes)

    payload = Payload(result.model, None, "")
    assert all(payload.add(result[name].chart) for name in ("days", "cash"))
    (shared,) = payload.axes
    for names in (shared["names"], result["days"].chart.grid.axes["x"].names):
        assert [at for at, name in enumerate(names) if "partial" in name] == [29]


def test_a_model_holds_only_the_rows_that_every_chart_keeps(taxi_rides, quick_fit):
    where = [["firm", "==", FIRMS[0]]]
    charts = {name: chart | {"where": where} for name, chart in TWO.items()}
    model = fedvis_app.run(linked(charts), deal(taxi_rides[:30_000])).model
    assert model.mixture.rows == pytest.approx((taxi_rides.firm[:30_000] == FIRMS[0]).sum(), 0.02)
    assert set(model.synthetic_rows(200)["firm"].to_pylist()) == {FIRMS[0]}
    with pytest.raises(SpecError, match="holds only rows with firm = Harbour Cabs"):
        fedvis_app.run({"charts": TWO}, model=model)


def test_a_chart_that_does_not_follow_keeps_its_own_model(taxi_rides, quick_fit):
    plane = {channel: axis | {"bins": 12} for channel, axis in PLANE.items()}
    charts = TWO | {"field": {"type": "contour", "model": "field", **plane}}
    result = fedvis_app.run(linked(charts, 8.0), deal(taxi_rides[:30_000]))
    assert result["field"].chart.method.model == "field" and "field" in result.outcome.models
    true = pooled_map(taxi_rides[:30_000], *plane.values())
    assert relative_error(result["field"].array, true) < 0.05


@pytest.mark.parametrize("rows", [3, 300])
def test_small_data_is_sent_to_exact_runs(taxi_rides, quick_fit, tmp_path, rows):
    spec = linked({name: CHARTS[name] for name in ("map", "hours", "payment", "cash")}, 0.3)
    result = fedvis_app.run(spec, deal(taxi_rides[:rows]), out=tmp_path)
    assert result.report["linked"]["too_small"]
    assert "too few rows for a linked page" in (tmp_path / "index.html").read_text("utf-8")
    assert "Ask for exact figures" in describe_linked(load_spec(spec), 3, 1, rows // 3)[-1]
    assert "exact" not in describe_linked(load_spec(spec), 3, 1, 10**6)[-1]


def test_either_typical_error_can_make_the_data_too_small():
    typicals = (0.1, 0.14, 0.24), (0.1, 0.16, 0.24), (0.1, 0.14, 0.3)
    assert [Accuracy(each, (1, 1, 1), 50).too_small for each in typicals] == [False, True, True]


def test_a_deployed_site_with_default_settings_runs_it(tmp_path, quick_fit):
    sites = list(loopback(tmp_path, ("east", "north", "south"), rows=3000).sites.values())
    runs = LiveRuns(lambda node: DeployedSite(sites[node.node_id - 1], 7, BUNDLE_HASH))
    charts = TWO | {"km": {"type": "histogram", "x": KM | {"column": "fare"}}}
    coordinate(LocalGrid(runs.app, 3), load_spec(linked(charts)).to_text())
    folders = [site.output(site.settings()) / "latest" for site in sites]
    assert len({(folder / "model.safetensors").read_bytes() for folder in folders}) == 1
    report = json.loads((folders[0] / "report.json").read_text())
    assert report["linked"]["rows"] == pytest.approx(3000, 0.1)


def test_the_model_is_replaced_with_its_run_and_a_strangers_file_is_not(joint_model, tmp_path):
    fedvis_app.run(linked(TWO), model=joint_model, out=tmp_path)
    assert (tmp_path / "model.safetensors").exists()
    fedvis_app.run({"charts": TWO}, model=joint_model, out=tmp_path)
    assert not (tmp_path / "model.safetensors").exists()
    (tmp_path / "model.safetensors").write_text("mine")
    with pytest.raises(OutputError, match="was not written by fedvis"):
        fedvis_app.run(linked(TWO), model=joint_model, out=tmp_path)


MANY = {f"c{n}": {"type": "histogram", "x": KM | {"column": f"c{n}"}} for n in range(25)}


@pytest.mark.parametrize(
    ("spec", "remedy"),
    [
        ({"linked": True, "charts": TWO}, r"Add \[privacy\]"),
        (linked({"tree": CHARTS["tree"]}), "no chart here can follow filters"),
        (linked({"map": CHARTS["map"] | {"model": "field"}}), "Remove `model`"),
        (linked(TWO, epsilon=5e-6), "Raise epsilon"),
        (linked(MANY), "Split the page in two"),
    ],
)
def test_a_spec_that_cannot_be_linked_is_refused_before_any_row_is_read(spec, remedy):
    with pytest.raises(SpecError, match=remedy):
        check_spec(load_spec(spec))


def test_the_examples_are_sound_and_the_manuals_runs(taxi_rides, quick_fit):
    for path in (Path(__file__).parents[2] / "examples").glob("*-linked.toml"):
        check_spec(load_spec(path))
    check_spec(load_spec(LINKED_SPEC))
    spec = tomllib.loads(example("docs/linked.md", "toml"))
    result = fedvis_app.run(spec, deal(taxi_rides[:60_000]))
    assert all(len(pd.DataFrame(chart.table)) > 3 for chart in result.values())
