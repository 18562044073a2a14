"""Ways to use a linked page in a browser, as a reader would."""

import io

import pandas as pd
from playwright.sync_api import expect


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


def filter_by(page, fragment):
    before = page.get_attribute("body", "data-filters")
    page.evaluate("fragment => { location.hash = fragment }", fragment)
    expect(page.locator("body")).not_to_have_attribute("data-filters", before)


def saved(page, selector):
    with page.expect_download() as download:
        page.click(selector)
    return download.value.path()


def table_of(page, name):
    """What its button would save. Chromium drops downloads that come in a burst."""
    text = page.locator(f"#chart-{name} .download").evaluate(
        """button => new Promise((done) => {
            const { createObjectURL } = URL;
            HTMLAnchorElement.prototype.click = () => { delete HTMLAnchorElement.prototype.click };
            URL.createObjectURL = (blob) => {
                URL.createObjectURL = createObjectURL;
                done(blob.text());
            };
            button.click();
        })"""
    )
    return pd.read_csv(io.StringIO(text))


def told(page, *where):
    """The text under the pointer."""
    page.mouse.move(*where)
    return page.inner_text("#tip")
