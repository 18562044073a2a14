"""A linked page tells what is absent and where one is, on a screen and on paper."""

import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from playwright.sync_api import expect

import fedvis_app
from fedvis_app.synthetic import LAT, LON
from scripts.page_browser import visit
from tasks.page import full_table
from tests.charts.firefox import firefox
from tests.charts.on_screen import words_of
from tests.linked.on_dashboard import drag, filters_are, point, saved, slot, table_of, told
from tests.linked.taxi_page import CHARTS, FIRM, FOLLOWING, HOUR, KM, PAYMENT, linked

pytestmark = pytest.mark.browser

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
FEWEST = 4000  # rows, which the night's hours and the rarest payment lack
MIDDLE = sum(LON) / 2


def district(name, west, east):
    ring = [[west, 38], [east, 38], [east, 39], [west, 39], [west, 38]]
    return {"properties": {"name": name}, "geometry": {"type": "Polygon", "coordinates": [ring]}}


@pytest.fixture(scope="module")
def gaps(joint_model, tmp_path_factory):
    """A page with an outline, and with cells that are not shown."""
    folder = tmp_path_factory.mktemp("gaps")
    outline = {"features": [district("Westend", -31, MIDDLE), district("Eastend", MIDDLE, -29)]}
    (folder / "outline.json").write_text(json.dumps(outline))
    charts = {kind: {"type": kind, "x": HOUR} for kind in ("line", "area", "histogram")}
    charts |= {"stack": {"type": "area", "x": HOUR, "color": FIRM, "min-count": 1000}}
    charts |= {kind: {"type": kind, "x": PAYMENT, "min-count": 20_000} for kind in ("bar", "pie")}
    charts = {name: {"min-count": FEWEST} | chart for name, chart in charts.items()}
    spec = linked({"map": CHARTS["map"], "km": {"type": "histogram", "x": KM}} | charts)
    result = fedvis_app.run(spec, model=joint_model, out=folder, outline=folder / "outline.json")
    return folder, result


def on_map(page, x, y):
    """On the screen, at these parts of what the map shows."""
    window = page.locator("#chart-map .window")
    window.scroll_into_view_if_needed()
    box = window.bounding_box()
    return box["x"] + x * box["width"], box["y"] + y * box["height"]


def degrees_at(page, x, y):
    found = re.findall(r"L(?:on|at): (\S+) to", told(page, *on_map(page, x, y)))
    return [float(each.replace("−", "-")) for each in found]


def scale_of(page):
    """The kilometres that the map's width stands for, by its scale bar."""
    length, unit = re.search(r"(\d+) (k?m)\b", page.inner_text("#chart-map .surface")).groups()
    bar = float(page.get_attribute("#chart-map .scale-bar", "width"))
    across = page.locator("#chart-map .window").bounding_box()["width"]
    return int(length) / (1 if unit == "km" else 1000) * across / bar


def test_a_cell_that_is_not_shown_is_marked_and_no_line_drops_to_zero(show, gaps):
    page, hours = show(folder=gaps[0]), gaps[1]["line"].array
    absent = np.flatnonzero(np.isnan(hours))
    assert 0 < len(absent) < 12
    for name in ("line", "area", "histogram"):
        assert page.locator(f"#chart-{name} .absent").count()
        assert "not shown" in page.inner_text(f"#chart-{name} .surface")
        assert "not shown: not a zero" in told(page, *slot(page, name, absent[0], 24))
    for name in ("line", "area"):
        points = re.findall("[ML]", page.get_attribute(f"#chart-{name} .curve", "d"))
        assert len(points) == 24 - len(absent)
    layers = page.locator("#chart-stack path[opacity='0.7']").evaluate_all(
        "all => all.map(path => path.getAttribute('d').split('M').length - 1)"
    )
    assert layers == [1, 1, 1] and page.locator("#chart-stack .absent").count()  # no wedges
    for name in ("bar", "pie"):
        assert "not shown" in page.inner_text(f"#chart-{name} .surface")
    assert "Not shown (this does not mean zero)" in page.inner_text("#chart-map .surface")
    assert "not shown: not a zero" in told(page, *on_map(page, 0.01, 0.01))
    rule = f"To protect privacy, a cell is not shown if it has an estimate of fewer than {FEWEST:,}"
    picture = Path(saved(page, "#chart-line .svg")).read_text("utf-8")
    assert rule in page.inner_text(".about") and rule in words_of(picture)
    assert "Hatched: Not shown" in words_of(picture) and "<pattern" in picture


def test_axes_have_titles_and_no_text_is_printed_over_another(show):
    page = show("km=1-2", width=375)
    titles = {"map": ("Longitude", "Latitude"), "week": ("Hour", "Weekday")}
    titles |= {"days": ("Day", "Rows"), "fares": ("Firm", "Mean fare")}
    for name, wanted in titles.items():
        assert {*wanted} <= {*page.locator(f"#chart-{name} .surface text").all_text_contents()}
    assert page.inner_text(".chip span") == "Km: 2 to under 6"
    overprinted = """() => [...document.querySelectorAll(".surface")].flatMap(surface => {
        const boxes = [...surface.querySelectorAll("text:not([font-weight])")]
            .map(text => [text.textContent, text.getBoundingClientRect()]);
        const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
        return boxes.flatMap(([text, a], at) => boxes.slice(at + 1)
            .filter(([, b]) => shared(a, b, "left", "right") > 1)
            .filter(([, b]) => shared(a, b, "top", "bottom") > 4)
            .map(([other]) => `${surface.closest("section").id}: ${text} / ${other}`));
    })"""
    assert page.evaluate(overprinted) == []


def test_a_table_has_both_edges_and_the_rows_behind_a_share_as_pythons_has(view, joint_model):
    page, python = view(), fedvis_app.run(linked(FOLLOWING), model=joint_model)
    for name, titles in {"km": ("Km, from", "Km, to"), "cash": ("Rows, estimated",)}.items():
        for title in titles:
            expected = full_table(python[name].chart)[title]
            assert sorted(table_of(page, name)[title]) == pytest.approx(sorted(expected), abs=0.6)


def test_the_highest_cells_are_marked_named_and_found_in_the_table(show, gaps):
    page, grid = show(folder=gaps[0]), gaps[1]["map"].array
    listed = page.locator("#chart-map .largest li").all_inner_texts()
    counts = [int(re.search(r"about ([\d,]+)", text)[1].replace(",", "")) for text in listed]
    assert counts == pytest.approx(-np.sort(-np.nan_to_num(grid).ravel())[:5], 0.01)
    x, y = np.unravel_index(np.nanargmax(grid), grid.shape)
    name = "Westend" if x < 36 else "Eastend"
    ring = page.locator("#chart-map .peak").first.bounding_box()
    middle = ring["x"] + ring["width"] / 2, ring["y"] + ring["height"] / 2
    assert middle == pytest.approx(on_map(page, (x + 0.5) / 72, 1 - (y + 0.5) / 36), abs=1.5)
    region, lon, lat, *_ = told(page, *middle).split("\n")
    assert name == region and name in listed[0]
    assert f"(1) {listed[0]}" in words_of(Path(saved(page, "#chart-map .svg")).read_text("utf-8"))
    table = table_of(page, "map").set_index(["Lon", "Lat"])
    assert table["Rows, estimated"].idxmax() == (lon[5:], lat[5:])
    strokes = page.locator("#chart-map path[vector-effect]").evaluate_all(
        "all => all.map(path => path.getAttribute('stroke'))"
    )
    assert len(strokes) == 2 and strokes[0] == "#fff"  # which shows over dark cells
    page.evaluate("location.hash = 'hour=0-3'")
    expect(page.locator("#chart-map .largest p")).to_have_text("The highest regions")


def test_a_map_zooms_and_pans_and_its_scale_bar_stays_true(show):
    page = show()
    whole = np.ptp(LON) * 111.2 * np.cos(np.radians(np.mean(LAT)))
    assert scale_of(page) == pytest.approx(whole, 0.01)
    page.focus("#chart-map .brushed")
    page.keyboard.press("+")
    page.keyboard.press("+")
    assert scale_of(page) == pytest.approx(whole / 4, 0.01)
    west, east = degrees_at(page, 0.01, 0.5)[0], degrees_at(page, 0.99, 0.5)[0]
    assert east - west == pytest.approx(np.ptp(LON) / 4, abs=0.006)

    for _ in range(3):  # from the last cell in view, a cell at a time
        page.keyboard.press("ArrowRight")
    assert f"Lon: {east + 0.015:.3f}".rstrip("0").replace("-", "−") in page.inner_text("#spoken")
    before = degrees_at(page, 0.5, 0.5)
    assert before[0] > east - 0.01

    page.click("text=Drag to pan")
    drag(page, on_map(page, 0.5, 0.5), on_map(page, 0.9, 0.5))
    assert degrees_at(page, 0.9, 0.5) == pytest.approx(before, abs=0.006)
    filters_are(page, "#")
    page.click("text=Drag to pan")
    drag(page, on_map(page, 0.02, 0.02), on_map(page, 0.98, 0.98))
    page.wait_for_selector(".filtered")
    first, last = map(
        int, re.search(r"lon=(\d+)-(\d+)", page.get_attribute("body", "data-filters")).groups()
    )
    assert last - first in (17, 18)
    page.click("text=Whole map")
    assert scale_of(page) == pytest.approx(whole, 0.01)
    page.locator("#chart-map .largest button").first.click()
    assert scale_of(page) == pytest.approx(whole * 30 / 72, 0.01)


def test_tiles_are_credited_on_the_map_and_in_its_picture(browser, joint_model, tmp_path):
    tiles = "https://tiles.example/{z}/{x}/{y}.svg#© Our Survey"
    fedvis_app.run(linked({"map": CHARTS["map"]}), model=joint_model, out=tmp_path, tiles=tiles)
    with browser.new_context() as context:
        tile = {
            "body": '<svg xmlns="http://www.w3.org/2000/svg"/>',
            "content_type": "image/svg+xml",
        }
        context.route("https://tiles.example/**", lambda route: route.fulfill(**tile))
        seen = visit(context, tmp_path / "index.html")
        assert "© Our Survey" in seen.page.inner_text("#chart-map .surface")
        assert "Our Survey" in words_of(Path(saved(seen.page, "#chart-map .svg")).read_bytes())
        assert not seen.errors and {url.split("/")[2] for url in seen.requests} == {"tiles.example"}


def test_on_paper_the_charts_fit_and_no_tooltip_prints(show):
    page = show("hour=7-9", width=1600)
    assert told(page, *point(page, "hours", 0.5))
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    page.emulate_media(media="print")
    assert page.is_hidden("#tip") and page.is_hidden(".zoom") and page.is_visible(".chip")
    spare = page.locator(".surface").evaluate_all(
        "all => all.map(each => each.offsetWidth - each.querySelector('svg').getAttribute('width'))"
    )
    assert (
        max(map(abs, spare)) <= 1
        and page.evaluate("document.querySelector('main').offsetWidth") == 900
    )


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_it_draws_filters_and_saves_in_firefox(following, view, tmp_path):
    in_chromium = view("hour=7-9").locator(".method, .largest li").all_text_contents()
    with firefox(FIREFOX, tmp_path / "profile") as tab:
        tab.open(following / "index.html")
        texts = tab.run(
            """location.hash = "hour=7-9";
            while (!document.querySelector(".filtered")) await new Promise(requestAnimationFrame);
            return [...document.querySelectorAll(".method, .largest li")].map(p => p.textContent)"""
        )
        assert texts == in_chromium
        dark = tab.run(
            """const address = URL.createObjectURL, made = new Promise((resolve) => {
                HTMLAnchorElement.prototype.click = () => {};
                URL.createObjectURL = it => (it.type === "image/png" && resolve(it), address(it));
            });
            document.querySelector("#chart-map .png").click();
            const picture = await createImageBitmap(await made), { width, height } = picture;
            const canvas = new OffscreenCanvas(width, height).getContext("2d");
            canvas.drawImage(picture, 0, 0);
            const bytes = canvas.getImageData(0, 0, width, height).data;
            return bytes.filter((red, at) => at % 4 === 0 && red > bytes[at + 1] + 60).length"""
        )
        assert dark > 5000 and tab.errors == []  # the map's reds and purples
