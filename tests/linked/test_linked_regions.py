"""A choropleth follows a linked page's filters, and is one. Shapely places the pooled rows."""

import json
import tomllib
from pathlib import Path

import numpy as np
import pytest
import shapely
from playwright.sync_api import expect

import fedvis_app
from tasks.errors import SpecError
from tests.charts.on_screen import words_of
from tests.linked.on_dashboard import drag, filters_are, saved, slot, table_of, told
from tests.linked.taxi_page import HOUR, PAYMENT, linked, relative_error, shrink_fit
from tests.pooled import cells, deal

WARDS = Path(__file__).parents[2] / "examples" / "charts" / "wards.geojson"
FEATURES = json.loads(WARDS.read_text("utf-8"))["features"]
NAMES = [each["properties"]["name"] for each in FEATURES]
BY_POINT = {"regions": str(WARDS), "name": "name", "lon": "lon", "lat": "lat", "title": "ward"}
CHARTS = {
    "wards": {"type": "choropleth", "x": BY_POINT},
    "rate": {"type": "choropleth", "x": BY_POINT | {"per": [1000, "residents"]}},
    "ends": {"type": "choropleth", "x": {"regions": str(WARDS), "name": "name", "column": "end"}},
    "list": {"type": "bar", "x": BY_POINT},
    "hours": {"type": "histogram", "x": HOUR},
    "payment": {"type": "pie", "x": PAYMENT},
}


def wards_of(lon, lat):
    names = np.full(len(lon), None)
    for name, feature in zip(NAMES, FEATURES, strict=True):
        names[shapely.contains_xy(shapely.geometry.shape(feature["geometry"]), lon, lat)] = name
    return names


def by_ward(column):
    return column.value_counts().reindex(NAMES, fill_value=0)


@pytest.fixture(scope="module")
def rides(taxi_rides):
    rides = taxi_rides[:60_000]
    return rides.assign(
        ward=wards_of(rides.lon, rides.lat), end=wards_of(rides.end_lon, rides.end_lat)
    )


@pytest.fixture(scope="module")
def folder(rides, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wards")
    with pytest.MonkeyPatch.context() as patch:
        shrink_fit(patch, components=96, steps=150)
        fedvis_app.run(linked(CHARTS, epsilon=4.0), deal(rides), out=folder)
    return folder


def test_the_model_answers_its_regions_under_a_filter_and_no_others(folder, rides):
    def ask(**keys):
        chart = CHARTS["wards"] | keys
        return fedvis_app.run({"charts": {"it": chart}}, model=folder / "model.safetensors")["it"]

    cash = by_ward(rides.ward[rides.payment == "Cash"])
    answer = cells(ask(where=[["payment", "==", "Cash"]]))
    unlinked = relative_error(by_ward(rides.ward) * cash.sum() / len(rides), cash)
    assert relative_error([answer.get(name, 0) for name in NAMES], cash) < unlinked / 2
    with pytest.raises(SpecError, match="no such regions"):
        ask(x=BY_POINT | {"regions": {"type": "FeatureCollection", "features": FEATURES[1:]}})
    with pytest.raises(SpecError, match="no hexagons"):
        ask(x={"hexagons": 900, "lon": "lon", "lat": "lat"})


def test_synthetic_rows_lie_in_their_regions(folder, rides):
    made = fedvis_app.load_model(folder / "model.safetensors").synthetic_rows().to_pandas()
    made["ward"] = wards_of(made.lon, made.lat)
    assert relative_error(by_ward(made.ward), by_ward(rides.ward)) < 0.04


def test_hexagons_stay_as_they_are_and_say_so(rides, quick_fit, tmp_path):
    within = [-30.1, 38.45, -29.9, 38.53]
    tiling = {"hexagons": 2000, "lon": "lon", "lat": "lat", "within": within}
    charts = {"hours": CHARTS["hours"], "tiling": {"type": "choropleth", "x": tiling}}
    result = fedvis_app.run(linked(charts), deal(rides[:20_000]), out=tmp_path)
    assert result["tiling"].chart.method.model == "table"
    assert "Not following the filters: Tiling" in (tmp_path / "index.html").read_text("utf-8")


@pytest.mark.browser
def test_it_follows_a_brush_and_a_click_on_a_region_filters(show, folder, rides, monkeypatch):
    page = show(folder=folder)
    fills = "all => all.map(shape => shape.getAttribute('fill'))"
    before = page.locator("#chart-wards .area").evaluate_all(fills)
    drag(page, slot(page, "hours", 0, 24), slot(page, "hours", 4, 24))
    filters_are(page, "#hour=0-4")
    night = by_ward(rides.ward[rides.time.dt.hour <= 4])
    assert page.locator("#chart-wards .area").evaluate_all(fills) != before
    picture = Path(saved(page, "#chart-wards .svg")).read_text("utf-8")
    assert picture.count('class="area"') == len(NAMES) and "The highest areas" in words_of(picture)
    drawn, rates = (table_of(page, name).set_index("Ward").iloc[:, 0] for name in ("wards", "rate"))
    assert relative_error(drawn.reindex(NAMES), night) < 0.1
    residents = {each["properties"]["name"]: each["properties"]["residents"] for each in FEATURES}
    expected = [1000 * rows / residents[name] for name, rows in drawn.items()]
    assert rates.tolist() == pytest.approx(expected, 1e-3)

    page.click("#clear")
    filters_are(page, "#")
    busiest = {}
    for name, column in {"wards": rides.ward, "ends": rides.end}.items():
        busiest[name] = column.mode()[0]
        ring = page.locator(f"#chart-{name} .peak").first
        ring.scroll_into_view_if_needed()
        box = ring.bounding_box()
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        assert busiest[name] in told(page, *middle)
        page.mouse.click(*middle)
        expect(page.locator(".chip")).to_contain_text(busiest[name])
        page.locator(".chip").click()
        expect(page.locator(".chip")).to_have_count(0)

    start, end = (NAMES.index(name) for name in busiest.values())
    page.evaluate(f"location.hash = 'name={start}&name2={end}'")
    expect(page.locator(".chip")).to_have_count(2)
    true = rides.query(
        "ward == @busiest['wards'] and end == @busiest['ends']"
    ).payment.value_counts()
    drawn = table_of(page, "payment").set_index("Payment").iloc[:, 0]
    assert relative_error(drawn.reindex(true.index), true) < 0.15
    page.click("#exact")
    assert page.is_visible("#exact-split")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    monkeypatch.chdir(WARDS.parent)
    exact = fedvis_app.run({"charts": {"it": spec["charts"]["payment"]}}, deal(rides))["it"]
    assert cells(exact)["Card", busiest["wards"]] == true["Card"]


@pytest.mark.browser
def test_a_keyboard_reaches_and_selects_every_region(show, folder):
    page = show(folder=folder)
    page.focus("#chart-wards .brushed")
    page.keyboard.press("+")
    heard = []
    for key in ("Home", *["ArrowRight"] * (len(NAMES) - 1)):
        page.keyboard.press(key)
        heard.append(page.inner_text("#spoken").partition(". ")[0])
    assert heard == [f"Ward: {name}" for name in sorted(NAMES)]
    page.keyboard.press("Enter")
    filters_are(page, f"#name={NAMES.index(max(NAMES))}")


@pytest.mark.browser
def test_on_paper_a_list_that_scrolls_says_that_it_goes_on(show, folder):
    page = show(folder=folder)
    assert page.is_hidden(".goes-on")
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.locator(".goes-on").all_inner_texts() == [
        f"The list goes on, to {len(NAMES)} in all."
    ]
