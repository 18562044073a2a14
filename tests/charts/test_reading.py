"""What a reader can tell from a page, take from it, and do on it without a mouse."""

import io
import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from scripts.page_browser import chromium, visit
from tasks.grid.axes import Periods
from tasks.page import Basemap, full_csv, private_page, public_page
from tasks.publish.chart import Method
from tasks.statistics.intervals import wilson
from tests.charts.firefox import firefox
from tests.charts.made_up import bins, chart_of, labels, outcome_of, published
from tests.charts.on_screen import (
    DRAWN,
    OVERPRINTED,
    hover_at,
    lines_of,
    plot_of,
    resize,
    rows_of,
    saved,
    screen_point,
    words_of,
)

pytestmark = pytest.mark.browser

AXE = Path(__file__).parents[2] / "node_modules" / "axe-core" / "axe.min.js"
ORIGIN = "Made on 4 May 2026 by East, North and South."
MAY_DAY = 20_574.0  # 1 May 2026
SEXES = labels("Men", "Women", column="sex", ordered=True)


def shares():
    axes = {"x": bins(40, 70, 3, "age"), "color": SEXES}
    values, counts = np.array([0.5, 0.25, 0.6, 0.7, 0.4]), np.array([40.0, 20, 50, 30, 10])
    keys = {"value": {"share": [["ill", "==", 1]]}, "title": "Ill by age", "caption": "Our words."}
    chart = chart_of("bar", axes, [0, 1, 2, 4, 5], values, "shares", **keys)
    rules = ("dominance", "members", "differencing", "earlier runs")
    method = Method(3, "table", 1, 1, 3, interval="sampling", by_people=True, rules=rules)
    low, high = wilson(values, counts)
    dates = np.array([np.nan, MAY_DAY, np.nan, np.nan, np.nan])
    arrays = {"low": low, "high": high, "counts": counts, "dates": dates}
    return replace(chart, method=method, value_title="Share ill", **arrays)


def city(name="city", **keys):
    """Two frames of a map whose west is filled. Its highest cell moves from one to the next."""
    axes = {"x": bins(13, 13.4, 40, "lon"), "y": bins(52, 52.2, 20, "lat")}
    axes["frame"] = labels("early", "late", column="time", ordered=True)
    values = np.full((20, 20, 2), 10.0)
    values[8:12, :, :] = 800
    values[5, 5, 0], values[15, 15, 1] = 1234, 987
    return chart_of("heatmap", axes, range(800), values.ravel(), name, **keys)


def charts():
    days = Periods("day", "day", "day", int(MAY_DAY), 6)
    layers = {"x": bins(0, 5, 5), "color": labels("low", "high", column="layer", ordered=True)}
    plane = {"x": bins(0, 4, 4, "a"), "y": bins(0, 4, 4, "b")}
    sample = {"x": labels("one", "none", ordered=True), "y": bins(0, 100, 100, "size")}
    path = {"path1": labels("Asymptomatic", "b", column="pain"), "path2": SEXES}
    lon, lat = bins(13, 13.4, 4, "lon"), bins(52, 52.2, 4, "lat")
    ends = {
        "x": lon,
        "y": lat,
        "x2": replace(lon, column="lon2"),
        "y2": replace(lat, column="lat2"),
    }
    spokes = labels("Asymptomatic", "b", "c", ordered=True)
    return [
        shares(),
        city(),
        chart_of("flow-map", ends, [3 * 4], [50], "flows"),
        chart_of("line", {"x": days}, [0, 1, 3, 4, 5], [9, 8, 7, 8, 9], "line"),
        chart_of(
            "area", layers, [0, 1, 2, 3, 5, 6, 7, 8, 9], [30, 9, 30, 9, 9, 30, 9, 30, 9], "area"
        ),
        published(chart_of("box", sample, range(100), [10] * 100, "box")),
        chart_of("scatter", plane, [0, 5], [400, 4], "scatter"),
        chart_of(
            "contour", plane, range(12), np.arange(12) + 12.26184385, "contour", value={"mean": "v"}
        ),
        chart_of("calendar", {"x": days}, [0, 1], [9, 8], "calendar"),
        chart_of("sankey", path, range(4), [9, 8, 7, 6], "sankey"),
        chart_of("radar", {"x": spokes}, [0, 1], [9, 8], "radar"),
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory, examples):
    """Three pages: of the charts above, of every type's example, and a private one."""
    folder = tmp_path_factory.mktemp("pages")

    def district(name, west, east):
        ring = [[west, 51.9], [east, 51.9], [east, 52.3], [west, 52.3], [west, 51.9]]
        properties = {"code": name[0], "DistrictName": name}
        return {"properties": properties, "geometry": {"type": "Polygon", "coordinates": [ring]}}

    features = [district("Westend", 12.9, 13.1), district("<Eastend>", 13.1, 13.5)]
    (folder / "outline.json").write_text(json.dumps({"features": features}))
    basemap = Basemap.load(folder / "outline.json", None)
    (folder / "made.html").write_bytes(public_page("Made", charts(), basemap, ORIGIN))
    every = [result.chart for result in examples.values()]
    (folder / "every.html").write_bytes(public_page("Every type", every))

    wards = {"x": labels(*"abc", column="ward", ordered=True)}
    pooled = chart_of("bar", wards, range(3), [1000, 4000, 12])
    small, large = (chart_of("bar", wards, range(3), own) for own in ([80, 10, 10], [500, 900, 1]))
    outcome = outcome_of(pooled, {"Small": small, "Large": large})
    axes = {"x": bins(0, 2, 2), "y": bins(0, 2, 2)}
    axes["facet"] = labels(
        *(f"Patients seen for the {n} time" for n in ("first", "second", "third"))
    )
    grid = chart_of("heatmap", axes, range(12), [50] * 12, "grid")
    outcome.charts["grid"] = grid
    for view in outcome.views:
        view.charts["grid"], view.rows["grid"] = (
            replace(grid, values=grid.values / 5),
            view.rows["it"],
        )
    (folder / "private.html").write_bytes(private_page(outcome))
    return folder


@pytest.fixture(scope="module")
def opened(folder):
    """Each page is opened once. At the end it must have logged no error and made no request."""
    visits = {}
    with chromium() as browser:

        def opened(name):
            if name not in visits:
                visits[name] = visit(browser, folder / f"{name}.html")
            return visits[name].page

        yield opened
        assert [(seen.errors, seen.requests) for seen in visits.values()] == [([], [])] * len(
            visits
        )


@pytest.fixture
def page(opened):
    return opened("made")


def pixel(page, x, y, name, size=1):
    page.mouse.move(0, 0)
    left, top = screen_point(page, x, y, name)
    clip = {"x": left - size // 2, "y": top - size // 2, "width": size, "height": size}
    return np.array(Image.open(io.BytesIO(page.screenshot(clip=clip))).convert("RGB"), int)


def x_range(page):
    return plot_of(page, "city").evaluate("node => node._fullLayout.xaxis.range")


@pytest.mark.parametrize(
    ("name", "x", "y", "where"),
    [
        ("shares", 1.2, 0.4, "Women"),
        ("city", 13.305, 52.105, "Lon: 13.3 to under 13.31"),
        ("line", "2026-05-03", 2, "3 May 2026"),
        ("area", 2.5, 20, "low"),
        ("box", 1, 50, "none"),
        ("scatter", 3.5, 2.5, "A: 3 to 4"),
        ("contour", 3.5, 2.5, "A: 3 to 4"),
        ("calendar", 6, 0, "3 May 2026"),
    ],
)
def test_a_cell_that_is_not_shown_has_a_key_and_says_so_on_hover(page, name, x, y, where):
    expect(page.locator(f"#chart-{name} .keys")).to_contain_text(
        "Not shown (this does not mean zero)"
    )
    label = hover_at(page, x, y, name)
    expect(label).to_contain_text("not shown", ignore_case=True)
    expect(label).to_contain_text(where)


def test_it_is_hatched_and_named_where_it_would_have_been_drawn(page):
    expect(page.locator("#chart-shares .bartext").last).to_have_text("Women: not shown")
    for name, x, y in [("shares", 1.2, 0.1), ("city", 13.3, 52.1)]:
        assert np.ptp(pixel(page, x, y, name, size=12)[..., 0]) > 15, name
    expect(page.locator("#chart-radar .barlayer .point")).to_have_count(1)


def test_the_caption_lists_every_rule_and_counts_people(page):
    caption = page.inner_text("#chart-shares .method")
    rules = caption[caption.index("To protect privacy") :]
    for words in (
        "fewer than 3 people",
        "100%",
        "90%",
        "subtract",
        "another figure",
        "earlier report",
    ):
        assert words in rules
    assert "3 rows" not in caption and "90%" not in page.inner_text("#chart-line .method")
    assert ORIGIN in page.inner_text("header")


def test_an_earlier_figure_is_marked_and_dated(page):
    daggers = page.locator("#chart-shares .bartext", has_text="†")
    expect(daggers).to_have_count(1)
    x, _ = screen_point(page, 0.19, 0.25, "shares")
    box = daggers.bounding_box()
    assert box["x"] < x < box["x"] + box["width"]
    expect(page.locator("#chart-shares .keys")).to_contain_text("† As of 1 May 2026")
    expect(hover_at(page, 0.2, 0.05, "shares")).to_contain_text("As of 1 May 2026")
    expect(hover_at(page, -0.2, 0.05, "shares")).not_to_contain_text("As of")


def test_the_table_opens_by_keyboard_with_every_value_interval_and_count(page):
    page.locator("#chart-shares .tabulate").press("Enter")
    rows = page.locator("#chart-shares tr").evaluate_all(
        "rows => rows.map(row => [...row.cells].map(cell => cell.textContent))"
    )
    assert rows[0] == [
        "Age",
        "Sex",
        "Share ill",
        "95% interval, from",
        "95% interval, to",
        "Rows",
        "As of",
    ]
    assert rows[2] == ["40 to under 50", "Women", "25%", "11.2%", "46.9%", "20", "1 May 2026"]
    assert [row[0] for row in rows[3:]] == ["50 to under 60", "60 to 70", "60 to 70"]
    name, content = saved(page, "#chart-shares .download")
    assert (name, content.decode("utf-8-sig")) == ("shares-table.csv", full_csv(shares()))


def test_a_long_table_is_paged_sorted_and_searched(page):
    section = page.locator("#chart-city")
    section.locator(".tabulate").press("Enter")
    section.get_by_role("button", name="Next").press("Enter")
    expect(section.get_by_role("status").last).to_have_text("51 to 100 of 800")
    section.get_by_role("button", name="Rows", exact=True).press("Enter")
    expect(section.locator("tbody td").first).to_have_text("1,234")
    section.get_by_label("Find").fill("LATE")
    expect(section.locator("tbody td").first).to_have_text("987")
    expect(section.get_by_role("status").last).to_have_text("1 to 50 of 400")


def test_a_hovered_map_cell_names_its_region_and_is_found_in_the_download(page):
    label = hover_at(page, 13.055, 52.055, "city")
    expect(label).to_contain_text("1,234")
    region, *lines = lines_of(label)
    hovered = dict(line.split(": ") for line in lines)
    rows = rows_of(saved(page, "#chart-city .download")[1])
    (row,) = (
        row for row in rows if all(row[key] == hovered[key] for key in ("Lon", "Lat", "Time"))
    )
    assert (region, row["Rows"], row["Lon, from"], row["Lon, to"]) == (
        "Westend",
        "1234",
        "13.05",
        "13.06",
    )
    expect(hover_at(page, 13.155, 52.055, "city")).to_contain_text("<Eastend>")


def test_a_flow_names_the_regions_of_both_ends(page):
    plot_of(page, "flows").scroll_into_view_if_needed()
    page.locator("#chart-flows .point").last.hover(force=True)
    expect(page.locator("#chart-flows .hovertext")).to_contain_text("Westend → <Eastend>")
    expect(page.locator("#chart-flows .largest li")).to_contain_text("(Westend → <Eastend>)")


def test_a_picture_has_the_title_the_caption_and_the_present_frame(page):
    words = words_of(saved(page, "#chart-shares .svg")[1])
    for part in ("Ill by age", "Our words.", "To protect privacy", "Not shown", "† As of", ORIGIN):
        assert part in words
    early = saved(page, "#chart-city .png")[1]
    page.locator("#chart-city .player input").fill("1")
    name, late = saved(page, "#chart-city .png")
    words = words_of(saved(page, "#chart-city .svg")[1])
    page.locator("#chart-city .player input").fill("0")
    assert ": late" in words and "(1) 987 at" in words
    before, after = (
        np.array(Image.open(io.BytesIO(png)).convert("L"), int) for png in (early, late)
    )
    assert (name, after.shape[1]) == ("city.png", 1880)
    middle = slice(400, 1000)
    assert (after[middle] < 100).mean() > 0.03 and (before[middle] != after[middle]).any()


def test_the_highest_cells_are_ringed_and_listed_and_lead_to_their_place(page):
    first = page.locator("#chart-city .largest button").first
    expect(first).to_have_text("1,234 at 13.055°, 52.055° (Westend)")
    x, y = screen_point(page, 13.055, 52.055, "city")
    box = page.locator("#chart-city .scatterlayer .point").first.bounding_box()
    assert (box["x"] + box["width"] / 2, box["y"] + box["height"] / 2) == pytest.approx(
        (x, y), abs=2
    )
    first.press("Enter")
    assert np.mean(x_range(page)) == pytest.approx(13.055)
    plot_of(page, "city").press("0")


def test_an_outline_shows_over_the_darkest_cells(page):
    across = pixel(page, 13.1, 52.105, "city", size=9).mean(axis=(0, 2))
    assert across[0] < 70 and across.max() > 110


def test_keys_pan_and_zoom_a_map_and_its_scale_bar_follows(page):
    plot = plot_of(page, "city")

    def scale_bar():
        bar, text = (
            plot.locator(".shape-group path").bounding_box(),
            plot.locator(".shape-label-text"),
        )
        (west, east), box = x_range(page), plot.locator(".nsewdrag").bounding_box()
        assert box["x"] < bar["x"] and bar["y"] < box["y"] + box["height"]
        km = (bar["width"] - 2) / box["width"] * (east - west) * 111.2 * np.cos(np.radians(52.1))
        assert km == pytest.approx(float(text.text_content().split()[0]), rel=0.08)
        return text.text_content()

    assert scale_bar() == "5 km"
    for key in ("+", "ArrowRight", "ArrowUp"):
        plot.press(key)
    assert x_range(page) == pytest.approx([13.14, 13.34])
    assert scale_bar() == "2 km"
    plot.locator("[data-title='Zoom in']").click()
    expect(plot.locator(".shape-label-text")).to_have_text("1 km")
    assert scale_bar() == "1 km"
    plot.locator("[data-title='Reset axes']").click()
    expect(plot.locator(".shape-label-text")).to_have_text("5 km")
    assert x_range(page) == pytest.approx([13, 13.4])


def test_a_box_hovers_anywhere_and_an_area_gives_every_layer_and_has_no_wedge(page):
    for height in (8, 30, 92):
        expect(hover_at(page, 0.2, height, "box")).to_contain_text(re.compile(r"Median: (49|50)"))
    label = hover_at(page, 0.6, 31, "area")  # in the upper layer, but nearest the lower line
    expect(label).to_contain_text("high: 9")
    expect(label).to_contain_text("low: 30")
    for x, y in [(1.7, 5), (1.9, 20), (2.2, 4), (3.1, 10)]:
        assert np.ptp(pixel(page, x, y, "area")) > 60, (x, y)  # a colour, not white


def test_axes_and_columns_have_titles_and_numbers_are_short(page):
    expect(page.locator("#chart-sankey .annotation-text")).to_have_text(["Pain", "Sex"])
    expect(page.locator("#chart-line .xtitle")).to_have_text("Day")
    expect(page.locator("#chart-city :is(.xtitle, .ytitle)")).to_have_text(
        ["Longitude", "Latitude"]
    )
    expect(hover_at(page, 0.5, 0.5, "contour")).to_contain_text(re.compile(r"12\.2618$"))
    assert page.locator("#chart-radar .angularaxistick text").first.inner_html() == "Asymptomatic"


def test_a_scatters_key_has_dots_of_their_true_size(page):
    def width(locator):
        return locator.evaluate("node => node.getBBox().width")

    key, largest = (
        page.locator("#chart-scatter .shape-group"),
        page.locator("#chart-scatter .point").first,
    )
    value = float(key.last.text_content())
    assert value >= 100
    assert width(key.nth(-2).locator("path")) == pytest.approx(
        width(largest) * (value / 400) ** 0.5, 0.02
    )


def test_paper_has_no_tooltip_and_no_buttons(page):
    label = hover_at(page, -0.2, 0.05, "shares")
    expect(label).to_be_visible()
    page.emulate_media(media="print")
    hidden = page.evaluate(
        """[...document.querySelectorAll('.hoverlayer, .actions')]
            .map(node => getComputedStyle(node).display)"""
    )
    page.emulate_media(media="screen")
    assert set(hidden) == {"none"}


@pytest.mark.parametrize("width", [1000, 375])
@pytest.mark.parametrize("name", ["every", "made", "private"])
def test_no_label_is_overprinted_and_the_toolbar_covers_nothing(opened, name, width):
    page = opened(name)
    resize(page, width)
    assert page.evaluate(OVERPRINTED) == []
    assert page.evaluate("document.documentElement.scrollWidth") == width
    overlaps = page.locator(".modebar").evaluate_all(
        """bars => bars.map(bar => bar.getBoundingClientRect().bottom
            - bar.closest(".plot").getBoundingClientRect().top)"""
    )
    assert max(overlaps) <= 1


@pytest.mark.skipif(not AXE.exists(), reason="axe-core is not installed: run `npm ci`")
@pytest.mark.parametrize("name", ["every", "made", "private"])
def test_axe_finds_no_fault(opened, name):
    page = opened(name)
    page.locator(".tabulate[aria-expanded=false]").first.click()
    page.evaluate(AXE.read_text("utf-8"))
    found = page.evaluate("axe.run({ preload: false, resultTypes: ['violations'] })")
    faults = {each["id"]: each["nodes"][0]["html"] for each in found["violations"]}
    assert faults == {}
    assert {"button-name", "color-contrast"} <= {each["id"] for each in found["passes"]}


def test_a_small_site_sees_its_shape_against_the_rest_and_no_thin_rest(opened):
    page = opened("private")
    resize(page, 1000)
    expect(page.locator("#chart-it h3:visible").first).to_have_text("Small against the other sites")
    rows = rows_of(saved(page, "#chart-it .download")[1])
    own, rest = (
        [row for row in rows if (row["Site"] == "Small") == mine] for mine in (True, False)
    )
    assert [float(row["Share of its own rows"]) for row in own] == [0.8, 0.1, 0.1]
    assert [(row["Ward"], row["Rows"]) for row in rest] == [("a", "920"), ("b", "3990")]
    expect(hover_at(page, -0.2, 0.3, "it")).to_contain_text("95% interval: 71.1% to 86.7%")
    expect(page.locator("#chart-it figure").nth(1).locator(".bartext")).to_have_text(
        ["8%", "0.25%", "not shown"]
    )

    page.get_by_label("See the page as").select_option("Large")
    expect(page.locator("#chart-it h3:visible").first).to_have_text("Large against the other sites")
    expect(page.locator("#chart-it figure:visible").nth(1).locator(".bartext").first).to_have_text(
        "50%"
    )


def test_a_sites_panel_stays_beside_the_rests_and_their_titles_differ(opened):
    page = opened("private")
    page.wait_for_selector("body[data-drawn]", state="attached")
    titles = page.locator("#chart-grid figure:visible").first.locator(".annotation-text")
    texts = titles.evaluate_all("all => all.map(text => text.textContent)")
    assert len(set(texts)) == 6 and not any("…" in text for text in texts)
    bottoms = titles.evaluate_all("all => all.map(text => text.getBoundingClientRect().bottom)")
    assert bottoms[::2] == pytest.approx(bottoms[1::2], abs=3)
    assert all(text.startswith("The other sites") for text in texts[1::2])


FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
SAVE_IN_PAGE = """
    const made = new Promise(resolve => {
        const address = URL.createObjectURL;
        HTMLAnchorElement.prototype.click = () => {};
        URL.createObjectURL = blob => (blob.type === "image/png" && resolve(blob), address(blob));
    });
    document.querySelector("#chart-city .png").click();
    const picture = await createImageBitmap(await made);
    const canvas = new OffscreenCanvas(picture.width, picture.height).getContext("2d");
    canvas.drawImage(picture, 0, 0);
    const line = canvas.getImageData(0, 700, picture.width, 1).data;
    return line.filter((red, at) => at % 4 === 0 && red < 100).length;
"""


@pytest.mark.skipif(not FIREFOX, reason="Firefox is not installed")
def test_the_pages_draw_and_save_in_firefox(folder, tmp_path):
    with firefox(FIREFOX, tmp_path / "profile") as tab:
        for name, plots in [("every", 18), ("private", 8), ("made", 10)]:
            tab.open(folder / f"{name}.html")
            drawn = tab.run(
                f"return [...document.querySelectorAll('.js-plotly-plot')].map({DRAWN})"
            )
            assert len(drawn) >= plots and all(drawn), name
        assert tab.run(SAVE_IN_PAGE) > 100  # dark cells
        tab.run("document.querySelector('#chart-shares .tabulate').click()")
        assert tab.run("return document.querySelector('td').textContent") == "50%"
        assert tab.errors == []
