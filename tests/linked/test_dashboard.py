"""A linked page in headless Chromium."""

import re
import tomllib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fedvis_app
from fedvis_app.synthetic import FIRMS
from scripts.linked_page_errors import read_views
from scripts.linked_tables import PooledTable
from tasks.linked.accuracy import Accuracy
from tests.linked.on_dashboard import drag, filter_by, filters_are, point, saved, slot, table_of
from tests.linked.taxi_page import CASH, FOLLOWING, HOUR, KM, PAYMENT, PLANE, linked
from tests.pooled import cells, deal

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
ATTACK = "</script><img src=x onerror=alert(1)>\"'"


def test_brushed_values_equal_pythons_from_the_same_model(view, joint_model):
    page = view("lon=20-45&lat=8-24&weekday=4-6")
    drag(page, slot(page, "km", 1, 10), slot(page, "km", 4, 10))
    filters_are(page, "#lon=20-45&lat=8-24&weekday=4-6&km=1-4")
    page.click("#exact")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    page.click("#exact-close")
    assert spec["charts"]["hours"]["where"] == [
        *(["lon", ">=", -30.08], ["lon", "<", -29.95]),
        *(["lat", ">=", pytest.approx(38.451111)], ["lat", "<", pytest.approx(38.517222)]),
        ["weekday of time", "in", ["Fri", "Sat", "Sun"]],
        *(["km", ">=", 2], ["km", "<", 10]),
    ]
    python = fedvis_app.run(spec, model=joint_model)
    for name in FOLLOWING.keys() - {"map"}:
        table = table_of(page, name).astype(str).filter(regex="(?<!, from)(?<!, to)$")
        axes = python[name].chart.grid.axes
        order = sorted(axes, key=lambda channel: channel not in ("facet", "frame"))
        places = {c: table.iloc[:, at].map(axes[c].names.index) for at, c in enumerate(order)}
        expected = python[name].array[tuple(places[channel] for channel in axes)]
        assert len(table) >= 2
        assert table.iloc[:, len(axes)].astype(float).tolist() == pytest.approx(expected, 2e-3), (
            name
        )

    regions = table_of(page, "map")
    assert 20 < len(regions) <= joint_model.mixture.states[0] < len(python["map"].table["x"]) / 4
    grid, edges = (
        python["map"].array,
        [axis.edges for axis in python["map"].chart.grid.axes.values()],
    )
    for _, *box, rows, _ in regions.drop(columns="Lat").nlargest(5, "Rows, estimated").to_numpy():
        ends = np.array(box, float).reshape(2, 2)
        x, y = (
            slice(*np.searchsorted(each, end - 1e-9)) for each, end in zip(edges, ends, strict=True)
        )
        assert rows == pytest.approx(np.nansum(grid[x, y]), 0.03)


@pytest.fixture
def rides(taxi_rides):
    """An exact spec runs on any rows."""
    return taxi_rides[:50_000]


def test_the_exact_spec_gives_the_views_true_figures(view, rides):
    page = view("payment=0,2&day=3-9&km=2-9")
    page.click("#exact")
    spec = tomllib.loads(Path(saved(page, "#exact-save")).read_text("utf-8"))
    assert "privacy" not in spec and "linked" not in spec
    spec["charts"] = {"hours": spec["charts"]["hours"]}
    rows = rides.query("payment in ('Card', 'Cash') and 4 <= time.dt.day <= 10 and 4 <= km <= 20")
    exact = fedvis_app.run(spec, deal(rides))["hours"]
    assert exact.array.tolist() == np.bincount(rows.time.dt.hour).tolist()


def test_the_exact_spec_filters_by_parts_of_a_time(view, rides):
    page = view("weekday=5-6&hour=0-1,22-23")
    page.click("#exact")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    assert page.is_hidden("#exact-split")
    spec["charts"] = {"payment": spec["charts"]["payment"]}
    rows = rides.query("time.dt.day_of_week >= 5 and time.dt.hour in (22, 23, 0, 1)")
    exact = cells(fedvis_app.run(spec, deal(rides))["payment"])
    assert exact == rows.payment.value_counts().to_dict()


def test_formulas_are_axes_and_the_exact_spec_keeps_them(show, taxi_rides, quick_fit, tmp_path):
    rides = taxi_rides[:30_000].rename(columns={"time": "picked up"}).astype({"km": float})
    rides["picked up"] += pd.to_timedelta(np.arange(len(rides)) % 3 * 31, "D")
    columns = {"price": {"formula": "fare / km"}, "cash": {"formula": 'payment == "Cash"'}}
    month = {"column": "picked up", "part": "month", "range": ["2026-04-10", "2026-06-30"]}
    charts = {
        "price": {"type": "histogram", "x": {"column": "price", "range": [0, 6], "bins": 6}},
        "cash": {"type": "pie", "x": "cash"},
        "months": {"type": "bar", "x": month},
    }
    fedvis_app.run(linked(charts, 8.0, columns=columns), deal(rides), out=tmp_path)
    page = show("month=3-4&price=2-3", tmp_path)
    rows = rides[rides["picked up"].between("2026-04-10", "2026-06-01", "left")]
    true = (rows.query("2 <= fare / km < 4").payment == "Cash").value_counts().to_numpy()
    assert sorted(table_of(page, "cash")["Rows, estimated"]) == pytest.approx(sorted(true), 0.15)
    page.click("#exact")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    spec["charts"] = {"cash": spec["charts"]["cash"]}
    assert sorted(fedvis_app.run(spec, deal(rides))["cash"].array) == sorted(true)


@pytest.mark.parametrize("noise", [0.1, 100], ids=["by place", "by the noise on its cells"])
def test_a_box_within_a_region_adds_the_error_that_python_gives(show, joint_model, tmp_path, noise):
    flawless = Accuracy((0.001,) * 3, (0.001,) * 3, 1)  # on whole regions
    regions, *others = joint_model.groupings
    groupings = replace(regions, noise=noise), *others
    model = replace(joint_model, accuracy=flawless, groupings=groupings)
    fedvis_app.run(
        linked({name: FOLLOWING[name] for name in ("map", "hours")}), model=model, out=tmp_path
    )
    states = regions.states.reshape(model.attributes[0].shape)[:72, :36]
    rows = model.counts([model.regions(0)])
    wide = np.flatnonzero(np.bincount(states.ravel()) == 4)
    x, y = np.nonzero(states == wide[rows[wide].argmax()])
    page, said = show(folder=tmp_path), []
    for last in (x.max(), x.min()):
        filter_by(page, f"#lon={x.min()}-{last}&lat={y.min()}-{y.max()}")
        said.append(float(re.search(r"±([\d.]+)%", page.inner_text("#chart-hours .method"))[1]))
    page.click("#exact")
    python = fedvis_app.run(tomllib.loads(page.input_value("#exact-spec")), model=model)["hours"]
    assert said[0] < said[1] / 20
    assert 1 / 1.3 < said[1] / 100 / python.chart.method.error < 1.3


def test_each_line_states_the_true_error_of_a_readers_brushes(
    show, joint_model, taxi_rides, tmp_path
):
    table = PooledTable(taxi_rides, {"map": PLANE, "hours": HOUR, "km": KM, "payment": PAYMENT})
    result = fedvis_app.run(table.spec, model=joint_model, out=tmp_path)
    views = read_views(show(folder=tmp_path), table, result, 24).dropna()
    ratios = views.true / views.stated
    assert len(views) > 40 and {*views.brush} >= {"box", "click", "drag"}
    assert 1 / 1.5 < ratios.mean() < 1.5 and (ratios > 2).mean() < 0.1


def test_a_pointer_selects_slides_and_clears_and_the_address_follows(view):
    page = view()
    drag(page, slot(page, "hours", 18, 24), slot(page, "hours", 21, 24))
    filters_are(page, "#hour=18-21")
    drag(page, slot(page, "hours", 19, 24), slot(page, "hours", 23, 24))
    filters_are(page, "#hour=0-1,22-23")
    page.mouse.click(*point(page, "firms", 0.5, 0.2))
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


def test_a_keyboard_selects_and_hears_the_values(view):
    page = view()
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
    page.touchscreen.tap(*point(page, "firms", 0.5, 0.2))
    filters_are(page, "#hour=6-12&firm=0")
    assert page.evaluate("document.documentElement.scrollWidth") == 375


def test_a_views_error_is_pythons_and_a_share_counts_as_one_more_filter(view, joint_model):
    page = view("km=0")
    table = table_of(page, "hours")
    page.click("#exact")
    spec = tomllib.loads(page.input_value("#exact-spec"))
    hours = spec["charts"]["hours"]
    in_cash = hours | {"where": [*hours["where"], *CASH["share"]]}
    python = fedvis_app.run({"charts": {"all": hours, "cash": in_cash}}, model=joint_model)
    rows, cash = (each.array for each in python.values())
    of_rows, of_cash = (each.chart.method.error for each in python.values())
    roots = np.sqrt(rows)
    full = rows.argmax()  # whose error is above the floor that a faint cell has
    assert table["Typical error"][full] == pytest.approx(
        of_rows * rows.sum() * roots[full] / roots.sum(), 0.08
    )
    per_root, share = of_cash * cash.sum() / np.sqrt(cash).sum(), cash / rows
    expected = per_root * np.sqrt(share * (1 - share) / rows)
    shown = table_of(page, "cash")
    assert shown["Typical error"].tolist() == pytest.approx(expected[shown["Hour"]], 0.1)
    # An hour at the threshold may fall on either side of it.
    over_threshold = rows / joint_model.accuracy.fewest_rows
    assert over_threshold[shown["Hour"]].min() > 0.9
    assert set(shown["Hour"]) >= set(np.flatnonzero(over_threshold > 1.1))


def test_it_states_its_error_and_greys_a_selection_too_small(view, joint_model):
    page = view("payment=0")
    assert f"{100 * joint_model.accuracy.typical[1]:.2g}% under one filter" in page.inner_text(
        ".lead"
    )
    expect(page.locator("#chart-hours .too-few")).to_be_hidden()
    expect(page.locator("#chart-hours .method")).to_contain_text("Estimate, typically ±")
    page.evaluate("location.hash = 'payment=3&km=9&weekday=0'")
    expect(page.locator("#chart-hours .too-few")).to_be_visible()
    expect(page.locator("#selected")).to_have_text("Too few rows to tell from noise")
    assert "#0072b2" not in page.inner_html("#chart-hours .surface")


def test_a_picture_has_the_filters_and_says_that_it_is_an_estimate(view):
    page = view("hour=7-9")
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
    page.click("[aria-label^='Zoom in']")
    page.evaluate(AXE.read_text("utf-8"))
    faults = page.evaluate("axe.run()")["violations"]
    assert [
        (f["id"], f["nodes"][0]["html"]) for f in faults if f["impact"] in ("serious", "critical")
    ] == []
