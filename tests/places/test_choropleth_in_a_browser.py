"""A choropleth under the pointer, in headless Chromium."""

import pandas as pd
import pytest
import shapely
from playwright.sync_api import expect

from scripts.page_browser import chromium, visit
from tasks.page import public_page
from tests.places.shapes import dealt, regions, rows_at
from tests.plain import PlainFederation

pytestmark = pytest.mark.browser


def test_hover_names_the_region_in_each_frame_and_inside_a_hole(tmp_path):
    core = shapely.box(0.3, 0.3, 0.7, 0.7)
    shapes = {"<b>core": core, "ring": shapely.box(0, 0, 1, 1) - core}
    rows = pd.concat(
        [
            rows_at((0.1, 0.1, 60), (0.5, 0.5, 9)).assign(shift="day"),
            rows_at((0.1, 0.1, 30)).assign(shift="night"),
        ]
    )
    chart = {"type": "choropleth", "x": regions(shapes), "frame": "shift"}
    outcome = PlainFederation().run({"charts": {"it": chart}}, dealt(rows))
    (path := tmp_path / "page.html").write_bytes(public_page("Title", [outcome.charts["it"]]))
    with chromium() as browser:
        seen = visit(browser, path)
        page = seen.page

        def at(part):
            box = page.locator(".nsewdrag").bounding_box()
            page.mouse.move(box["x"] + box["width"] * part, box["y"] + box["height"] * 0.45)
            return expect(page.locator(".hovertext"))

        at(0.45).to_have_text("Region: <b>coreShift: dayRows: 9")
        at(0.1).to_have_text("Region: ringShift: dayRows: 60")
        page.get_by_role("slider").fill("1")
        expect(page.locator(".largest")).to_contain_text("30 in ring")
        at(0.45).to_have_text("Region: <b>coreNot shown: not a zero")
        at(0.1).to_have_text("Region: ringShift: nightRows: 30")
        page.get_by_role("button", name="Table").click()
        expect(page.get_by_role("row")).to_have_count(4)
        assert seen.errors == seen.requests == []
