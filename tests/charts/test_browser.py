"""The pages in headless Chromium."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import fedvis_app
from scripts.page_browser import chromium, visit
from tasks.page import Basemap, full_csv, private_page, public_page
from tests.charts.made_up import bins, chart_of, contents, labels, outcome_of
from tests.charts.on_screen import DRAWN, hover_at, saved, screen_point
from tests.pooled import deal

pytestmark = pytest.mark.browser

ATTACK = "</script><img src=x onerror=alert(1)>"
MARKUP = ["<b>bold</b>", "<a href='x'>a</a>", "%{x} &amp; $x$", "constructor", "北京 <br>"]


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and afterwards checks that it logged no error and made no request."""
    visits = []

    def show(html, **keys):
        (path := tmp_path / f"{len(visits)}.html").write_bytes(html)
        visits.append(visit(browser, path, **keys))
        return visits[-1].page

    yield show
    for seen in visits:
        seen.page.close()
        assert (seen.errors, seen.requests) == ([], [])


def squares(page):
    values = page.evaluate(
        "JSON.stringify(document.querySelector('.plot').data[0].z.map(r => [...r]))"
    )
    return np.array(json.loads(values), float)


def test_every_type_draws_at_phone_width_and_downloads_its_table(show, examples):
    page = show(public_page("All", [result.chart for result in examples.values()]), width=375)
    for name in examples:
        assert page.locator(f"#chart-{name} .plot").evaluate(DRAWN), name
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    buttons = page.locator(".modebar-btn").evaluate_all("all => all.map(b => b.dataset.title)")
    assert set(buttons) == {"Zoom", "Pan", "Zoom in", "Zoom out", "Reset axes"}
    for name in ("heatmap", "area", "box", "flow-map"):
        with page.expect_download() as download:
            page.click(f"#chart-{name} .download")
        assert download.value.suggested_filename == f"{name}-table.csv"
        assert download.value.path().read_text("utf-8-sig") == full_csv(examples[name].chart)


def test_a_step_of_a_maps_slider_draws_what_a_whole_redrawing_does(show):
    axes = {"x": bins(13, 13.4, 40, "lon"), "y": bins(52, 52.2, 20, "lat")}
    axes["frame"] = labels("early", "late", "night", column="time", ordered=True)
    cells = [*range(0, 900, 3), *range(1201, 1300, 3), 2000]  # five peaks, five, and one
    page = show(public_page("", [chart_of("heatmap", axes, cells, 5 + np.arange(len(cells)))]))
    drawn = """() => [...document.querySelectorAll(".hm image, .point, .textpoint text")].map(
        it => ["href", "transform", "x", "y"].map(key => it.getAttribute(key)) + it.textContent
    )"""
    whole = {}
    for frame in "012":
        page.locator(".player input").fill(frame)
        page.locator(".plot").press("0")
        whole[frame] = page.evaluate(drawn)
    assert whole["0"][0] != whole["1"][0] and whole["0"][1:] != whole["1"][1:]
    for frame in "0101201":
        page.locator(".player input").fill(frame)
        assert page.evaluate(drawn) == whole[frame]


def test_the_slider_changes_the_frame_and_hover_gives_its_value(show):
    axes = {"x": bins(0, 200, 200), "y": bins(0, 100, 100), "frame": labels("early", "late")}
    patch = [(x * 100 + y) * 2 for x in range(48, 53) for y in range(18, 23)]
    cells = sorted([*patch, *np.add(patch, 1)])
    page = show(public_page("", [chart_of("heatmap", axes, cells, [1234, 77] * 25)]))
    expect(hover_at(page, 50.5, 20.5)).to_contain_text("Rows: 1,234")
    page.locator(".player input").fill("1")
    expect(page.locator(".player output")).to_have_text("late")
    expect(hover_at(page, 50.5, 20.5)).to_contain_text("Rows: 77")
    assert np.argwhere(squares(page) == 77).mean(axis=0).tolist() == [20, 50]
    expect(hover_at(page, 150, 80)).to_contain_text("Not shown")
    page.get_by_role("button", name="Play").click()
    page.wait_for_selector(".player output:text('early')")


def test_zooming_into_a_huge_grid_shows_its_single_cells(show):
    axes = {"x": bins(0, 8192, 8192), "y": bins(0, 8192, 8192)}
    first = 4164 * 8192 + 4164
    page = show(public_page("", [chart_of("heatmap", axes, [first, first + 1], [5, 9])]))

    def values():
        return sorted(value for value in squares(page).flat if value > 0)

    assert values() == [9]
    page.mouse.move(*screen_point(page, 3900, 3900))
    page.mouse.down()
    page.mouse.move(*screen_point(page, 4400, 4400), steps=4)
    page.mouse.up()
    assert values() == [5, 9]
    page.click("[data-title='Reset axes']")
    assert values() == [9]


def test_labels_and_titles_show_as_typed(show):
    names = labels(ATTACK, *MARKUP, column="<i>x</i>")
    splits = {"color": labels(ATTACK), "facet": labels(MARKUP[0]), "frame": labels(ATTACK)}
    shapes = {"bar": {"x": names} | splits, "pie": {"x": names}}
    shapes |= {kind: {"path1": names} for kind in ("treemap", "sankey")}
    shapes |= {"heatmap": {"x": labels("a"), "y": names}, "radar": {"x": names}}
    words = {"title": ATTACK, "caption": ATTACK, "unit": MARKUP[2]}
    charts = [chart_of(k, axes, range(6), [5] * 6, k, **words) for k, axes in shapes.items()]
    page = show(public_page(ATTACK, charts))

    def squeezed(text):
        return re.sub(r"\s", "", text)  # lines are wrapped

    assert page.title() == page.inner_text("h1") == page.inner_text("output") == ATTACK
    assert page.locator("img, .plot a:not(.modebar-btn), .plot i").count() == 0
    for kind in shapes:
        drawn = squeezed(page.text_content(f"#chart-{kind} .plot"))
        for label in ["</script><img", *MARKUP]:
            assert squeezed(label) in drawn, kind
    page.locator(".bars .point").first.hover(force=True)
    hovered = squeezed(page.text_content(".hovertext"))
    assert squeezed(f"<i>x</i>: {ATTACK}") in hovered and squeezed(MARKUP[2]) in hovered
    private = show(private_page(outcome_of(charts[1], {ATTACK: charts[1]})))
    assert private.inner_text("tbody th") == ATTACK


def test_hidden_cells_too_few_to_move_a_percentage_are_in_no_total(show):
    def page_with(hidden_rows):
        sizes = {
            ("a", "p"): 40_000,
            ("a", "q"): 30_000,
            ("b", "p"): 25_000,
            ("c", "q"): hidden_rows,
        }
        sizes[("a", "r")] = hidden_rows - 100
        rows = pd.DataFrame(
            [key for key, size in sizes.items() for _ in range(size)], columns=["u", "v"]
        )
        path = [
            {"column": c, "categories": list(names)} for c, names in (("u", "abc"), ("v", "pqr"))
        ]
        charts = {kind: {"type": kind, "path": path} for kind in ("treemap", "sunburst", "sankey")}
        charts["pie"] = {"type": "pie", "x": path[1], "facet": path[0]}
        charts = {name: chart | {"min-count": 200} for name, chart in charts.items()}
        result = fedvis_app.run({"charts": charts}, deal(rows))
        return public_page("", [chart.chart for chart in result.values()])

    html = page_with(137)
    assert html == page_with(139)
    assert not re.search(r"\b(137|70,?037|95,?174)\b", json.dumps(contents(html)))
    assert "70,000" in show(html).text_content("#chart-sunburst .plot")


def test_the_pages_policy_stops_a_request_and_a_foreign_script(browser, tmp_path):
    (tmp_path / "dot.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    html = public_page("", [chart_of("bar", {"x": labels("a")}, [0], [5])])
    foreign = b'<img src="dot.svg"><script>document.title = "ran"</script></main>'
    (tmp_path / "page.html").write_bytes(html.replace(b"</main>", foreign))
    seen = visit(browser, tmp_path / "page.html")
    assert seen.page.title() == ""
    assert sum("Content Security Policy" in error for error in seen.errors) == 2


def test_panels_reflow_for_a_phone_and_for_paper(show):
    axes = {"x": labels("a", "b"), "facet": labels(*"pqr")}
    page = show(public_page("", [chart_of("bar", axes, range(6), [5] * 6)]))
    layout = "document.querySelector('.plot').layout"
    assert page.evaluate(f"{layout}.xaxis3.domain[0]") > 0.6
    page.set_viewport_size({"width": 375, "height": 700})
    expect(page.locator(".main-svg").first).to_have_attribute("width", "351")
    assert page.evaluate(f"{layout}.xaxis3.domain") == [0, 1]
    page.evaluate("dispatchEvent(new Event('beforeprint'))")
    assert page.evaluate(f"{layout}.width") == 900


def test_a_result_shows_itself_in_a_notebook(show, examples):
    cell = '<meta charset="utf-8">' + examples["pie"]._repr_html_()
    page = show(cell.encode(), wait=False)
    expect(page.frame_locator("iframe").locator(".slice")).to_have_count(4, timeout=60_000)


def test_tiles_are_fetched_only_from_the_server_that_the_site_named(browser, tmp_path):
    axes = {"x": bins(13, 14, 4, "lon"), "y": bins(52, 53, 4, "lat")}
    basemap = Basemap.load(None, "https://tiles.example/{z}/{x}/{y}.svg")
    (path := tmp_path / "page.html").write_bytes(
        public_page("", [chart_of("heatmap", axes, [5], [9])], basemap)
    )
    tile = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"/>'
    headers = {"content-type": "image/svg+xml", "access-control-allow-origin": "*"}
    with browser.new_context() as context:
        context.route(
            re.compile("^http"),
            lambda route: route.fulfill(body=tile, headers=headers),
        )
        seen = visit(context, path)
        seen.page.wait_for_load_state("networkidle")
        sources = "all => all.map(image => image.href.baseVal)"
        drawn = seen.page.locator(".imagelayer image").evaluate_all(sources)
        picture = saved(seen.page, ".svg")[1]
    assert picture.count(b"<image") == len(drawn) + 1 and b"Tiles: tiles.example" in picture
    assert set(drawn) == set(seen.requests)
    assert {url.split("/")[2] for url in seen.requests} == {"tiles.example"}
    assert seen.errors == []


def test_a_page_on_disk_credits_openstreetmap_and_says_where_its_tiles_work(browser, tmp_path):
    axes = {"x": bins(13, 14, 4, "lon"), "y": bins(52, 53, 4, "lat")}
    basemap = Basemap.load(None, "https://tile.openstreetmap.org/{z}/{x}/{y}.png")
    (path := tmp_path / "page.html").write_bytes(
        public_page("", [chart_of("heatmap", axes, [5], [9])], basemap)
    )
    with browser.new_context() as context:
        context.route(re.compile("^http"), lambda route: route.fulfill(status=403))
        page = visit(context, path).page
        expect(page.locator(".annotation-text")).to_have_text("© OpenStreetMap contributors")
        expect(page.get_by_text("Put index.html on a web server")).to_be_visible()


def test_what_is_withheld_and_a_partial_period_are_named_on_the_chart(show):
    days = pd.date_range("2024-04-01", "2024-04-24").repeat(5)
    rows = pd.DataFrame({"t": days, "kind": ["usual"] * 90 + [f"rare {n}" for n in range(30)]})
    weeks = {"type": "line", "x": {"column": "t", "unit": "week"}}
    charts = {"weeks": weeks, "kinds": {"type": "pie", "x": "kind"}}
    result = fedvis_app.run({"charts": charts}, deal(rows))
    page = show(public_page("All", [each.chart for each in result.values()]))
    expect(page.locator("#chart-weeks .shape-label-text")).to_have_text("partial week")
    expect(page.locator("#chart-kinds .legendtext")).to_have_text(["usual", "Withheld"])
    expect(page.locator("#chart-kinds .slicetext").first).to_have_text("75.0%")


def test_a_summary_saves_as_a_table_and_as_a_picture(show, firms):
    chart = {"type": "summary", "columns": ["fare"], "by": "payment", "title": "Rides"}
    result = fedvis_app.run({"charts": {"one": chart}}, firms)["one"]
    page = show(public_page("", [result.chart]))
    assert saved(page, ".download")[1].decode("utf-8-sig") == result.full_csv
    name, picture = saved(page, ".svg")
    assert name == "one.svg" and b"Mean (SD)" in picture and b"Rides" in picture
