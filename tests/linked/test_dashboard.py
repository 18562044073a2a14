"""A linked page in headless Chromium."""

import io
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fedvis_app
from fedvis_app.synthetic import FIRMS
from scripts.page_browser import chromium, visit
from tests.linked.taxi_page import CHARTS, linked
from tests.pooled import cells, deal

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
ATTACK = "</script><img src=x onerror=alert(1)>\"'"
FOLLOWING = {name: chart for name, chart in CHARTS.items() if name != "tree"}


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def following(joint_model, tmp_path_factory):
    """The same page without the chart that needs plotly, which is slow to load."""
    folder = tmp_path_factory.mktemp("following")
    fedvis_app.run(linked(FOLLOWING), model=joint_model, out=folder)
    return folder


@pytest.fixture
def show(browser, following):
    """Opens a page, and afterwards checks that it logged no error and made no request."""
    visits = []

    def show(fragment="", folder=following, width=1400, **context):
        visits.append(visit(browser.new_context(**context), folder / "index.html", width))
        page = visits[-1].page
        if fragment:
            page.evaluate("fragment => { location.hash = fragment }", fragment)
            page.wait_for_selector(".filtered")
        return page

    yield show
    for seen in visits:
        seen.page.context.close()
        assert (seen.errors, seen.requests) == ([], [])


def point(page, name, x, y=0.5):
    """On the screen, at these parts of a chart's drawing."""
    surface = page.locator(f"#chart-{name} .surface").first
    surface.scroll_into_view_if_needed()
    box = surface.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def slot(page, name, position, size):
    width = page.locator(f"#chart-{name} .surface").first.bounding_box()["width"]
    return point(page, name, (40 + (width - 46) * (position + 0.5) / size) / width)


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=2)
    page.mouse.up()


def filters_are(page, fragment):
    expect(page.locator("body")).to_have_attribute("data-filters", fragment)


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def table_of(page, name):
    """What its button would save. Chromium drops downloads that come in a burst."""
    text = page.locator(f"#chart-{name} .download").evaluate(
        """button => new Promise((done) => {
            HTMLAnchorElement.prototype.click = () => {};
            URL.createObjectURL = (blob) => done(blob.text());
            button.click();
        })"""
    )
    return pd.read_csv(io.StringIO(text))


def test_brushed_values_equal_pythons_from_the_same_model(show, joint_model):
    page = show("lon=20-45&lat=8-24")
    drag(page, slot(page, "km", 1, 10), slot(page, "km", 4, 10))
    filters_are(page, "#lon=20-45&lat=8-24&km=1-4")
    page.click("#exact")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    page.click("#exact-close")
    assert spec["charts"]["hours"]["where"] == [
        *(["lon", ">=", -30.08], ["lon", "<", -29.95]),
        *(["lat", ">=", pytest.approx(38.451111)], ["lat", "<", pytest.approx(38.517222)]),
        *(["km", ">=", 2], ["km", "<", 10]),
    ]
    python = fedvis_app.run(spec, model=joint_model)
    for name in FOLLOWING.keys() - {"map"}:
        table = table_of(page, name).astype(str)
        axes = python[name].chart.grid.axes
        order = sorted(axes, key=lambda channel: channel not in ("facet", "frame"))
        places = {c: table.iloc[:, at].map(axes[c].names.index) for at, c in enumerate(order)}
        expected = python[name].array[tuple(places[channel] for channel in axes)]
        assert len(table) >= 2
        assert table.iloc[:, -2].astype(float).tolist() == pytest.approx(expected, 2e-3), name

    regions = table_of(page, "map")
    assert 20 < len(regions) <= joint_model.mixture.states[0] < len(python["map"].table["x"]) / 4
    grid, edges = (
        python["map"].array,
        [axis.edges for axis in python["map"].chart.grid.axes.values()],
    )
    for *box, rows, _ in regions.nlargest(5, regions.columns[2]).itertuples(index=False):
        ends = [np.array(side.replace("−", "-").split(" to "), float) for side in box]
        x, y = (
            slice(*np.searchsorted(each, end - 1e-4)) for each, end in zip(edges, ends, strict=True)
        )
        assert rows == pytest.approx(np.nansum(grid[x, y]), 0.03)


def test_the_exact_spec_gives_the_views_true_figures(show, taxi_rides):
    page = show("payment=0,2&day=3-9&km=2-9")
    page.click("#exact")
    spec = tomllib.loads(Path(saved(page, "#exact-save")).read_text("utf-8"))
    assert "privacy" not in spec and "linked" not in spec
    spec["charts"] = {"hours": spec["charts"]["hours"]}
    rows = taxi_rides.query(
        "payment in ('Card', 'Cash') and 4 <= time.dt.day <= 10 and 4 <= km <= 20"
    )
    exact = fedvis_app.run(spec, deal(taxi_rides))["hours"]
    assert exact.array.tolist() == np.bincount(rows.time.dt.hour).tolist()


def test_the_exact_spec_splits_by_a_part_of_time(show, taxi_rides):
    page = show("weekday=5-6")
    page.click("#exact")
    text = page.input_value("#exact-spec")
    assert "# add up Weekday: Sat to Sun" in text and page.is_visible("#exact-split")
    spec = {"charts": {"payment": tomllib.loads(text)["charts"]["payment"]}}
    exact = cells(fedvis_app.run(spec, deal(taxi_rides))["payment"])
    assert exact["Cash", "Sun"] == len(
        taxi_rides.query("payment == 'Cash' and time.dt.day_of_week == 6")
    )


def test_a_pointer_selects_slides_and_clears_and_the_address_follows(show):
    page = show()
    drag(page, slot(page, "hours", 18, 24), slot(page, "hours", 21, 24))
    filters_are(page, "#hour=18-21")
    drag(page, slot(page, "hours", 19, 24), slot(page, "hours", 23, 24))
    filters_are(page, "#hour=0-1,22-23")
    page.mouse.click(*point(page, "firms", 0.5, 0.1))
    page.mouse.click(*point(page, "payment", 0.3, 0.3))
    chips = ["Hour: 22:00 to 1:59✕", f"Firm: {FIRMS[0]}✕", "Payment: Card✕"]
    expect(page.locator(".chip")).to_have_text(chips)
    page.wait_for_url("**/index.html#hour=0-1,22-23&firm=0&payment=0")
    page.reload()
    expect(page.locator(".chip")).to_have_count(3)
    page.locator(".chip").first.click()
    page.mouse.click(*point(page, "map", 0.4, 0.5))
    expect(page.locator(".chip")).to_have_text([*chips[1:], "Area on the map✕"])
    page.click("#clear")
    filters_are(page, "#")
    page.evaluate("location.hash = 'hour=22-99999999999,x&nothing=1&firm=7'")
    filters_are(page, "#hour=22-23")


def test_a_keyboard_selects_and_hears_the_values(show):
    page = show()
    page.focus("#chart-hours .brushed")
    for key in ("Home", "ArrowRight", "Shift+ArrowRight", "Shift+ArrowRight"):
        page.keyboard.press(key)
    filters_are(page, "#hour=1-3")
    assert page.inner_text("#spoken").startswith("Hour: 3. Rows: about")
    page.focus("#chart-firms .brushed")
    for key in ("End", "Enter", "Shift+Tab"):
        page.keyboard.press(key)
    filters_are(page, "#hour=1-3&firm=2")
    page.focus("#chart-hours .brushed")
    page.keyboard.press("Escape")
    filters_are(page, "#firm=2")


def test_a_finger_selects_on_a_phone(show):
    page = show(width=375, has_touch=True)
    (x, y), (end, _) = slot(page, "hours", 6, 24), slot(page, "hours", 12, 24)
    tools = page.context.new_cdp_session(page)
    for kind, at in (("Start", x), ("Move", (x + end) / 2), ("Move", end), ("End", None)):
        points = [{"x": at, "y": y}] if at else []
        tools.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": points})
    page.touchscreen.tap(*point(page, "firms", 0.5, 0.1))
    filters_are(page, "#hour=6-12&firm=0")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_it_states_its_error_and_greys_a_selection_too_small(show, joint_model):
    page = show("payment=0")
    assert f"{100 * joint_model.accuracy.typical[1]:.2g}% under one filter" in page.inner_text(
        ".lead"
    )
    expect(page.locator("#chart-hours .too-few")).to_be_hidden()
    expect(page.locator("#chart-hours .method")).to_contain_text("Estimate, typically ±")
    page.evaluate("location.hash = 'payment=3&km=9&weekday=0'")
    expect(page.locator("#chart-hours .too-few")).to_be_visible()
    expect(page.locator("#selected")).to_have_text("Too few rows to tell from noise")
    assert "#0072b2" not in page.inner_html("#chart-hours .surface")


def test_a_picture_has_the_filters_and_says_that_it_is_an_estimate(show):
    page = show("hour=7-9")
    picture = Path(saved(page, "#chart-map .svg")).read_text("utf-8")
    assert all(text in picture for text in ("Hour: 7:00 to 9:59", "Estimate by region", "<image"))
    assert Path(saved(page, "#chart-weekdays .png")).read_bytes().startswith(b"\x89PNG")


def test_another_chart_stays_as_it_is_and_says_so(show, linked_folder):
    page = show(folder=linked_folder)
    frame = page.frame_locator("iframe")
    expect(frame.locator("h1")).to_have_text("These charts do not follow the filters")
    expect(frame.locator("#chart-tree .trace").first).to_be_visible(timeout=60_000)
    assert "Not following the filters: Tree" in page.inner_text(".lead")


def test_labels_are_never_markup(show, taxi_rides, quick_fit, tmp_path):
    axis = {"column": "payment", "title": ATTACK, "categories": ["Card", ATTACK]}
    charts = {kind: {"type": kind, "x": axis, "title": ATTACK} for kind in ("bar", "pie")}
    rides = taxi_rides[:3000].replace({"payment": {"Cash": ATTACK}})
    fedvis_app.run(linked(charts, title=ATTACK), deal(rides), out=tmp_path)
    page = show("payment=1", tmp_path)
    page.click("#exact")
    assert tomllib.loads(page.input_value("#exact-spec"))["title"].startswith(ATTACK)
    assert ATTACK in page.inner_text(".chip") and page.locator("img").count() == 0


@pytest.mark.skipif(not AXE.exists(), reason="run `npm ci` for axe-core")
def test_axe_finds_no_serious_fault(show):
    page = show("hour=7-9&payment=1")
    page.click("#chart-payment .tabulate")
    page.evaluate(AXE.read_text("utf-8"))
    faults = page.evaluate("axe.run()")["violations"]
    assert [
        (f["id"], f["nodes"][0]["html"]) for f in faults if f["impact"] in ("serious", "critical")
    ] == []
