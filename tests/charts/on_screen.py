"""Ways to use a page in a browser, as a reader would."""

import csv
import io
import re
from xml.etree import ElementTree

# Pairs of texts in one chart that are printed over each other. Slanted ones have no tight box.
OVERPRINTED = """() => [...document.querySelectorAll(".js-plotly-plot")].flatMap(plot => {
    const boxes = [...plot.querySelectorAll("text")]
        .filter(text => text.textContent.trim())
        .filter(text => Math.abs(text.getCTM().a * text.getCTM().b) < 0.01)
        .filter(text => !text.closest(".scatterlayer") && text.checkVisibility())
        .map(text => [text.textContent, text.getBoundingClientRect()]);
    const shared = (a, b, from, to) => Math.min(a[to], b[to]) - Math.max(a[from], b[from]);
    return boxes.flatMap(([text, a], at) => boxes.slice(at + 1)
        .filter(([, b]) => shared(a, b, "left", "right") > 1 && shared(a, b, "top", "bottom") > 4)
        .map(([other]) => `${plot.closest("section").id}: ${text} / ${other}`));
})"""
DRAWN = "node => node.querySelectorAll('.trace, .hm image, .sankey-link').length"


def plot_of(page, name=None):
    return page.locator(f"#chart-{name} .plot" if name else ".plot").first


def resize(page, width):
    page.set_viewport_size({"width": width, "height": 900})
    page.wait_for_function(
        """() => [...document.querySelectorAll(".js-plotly-plot:not(.wider)")]
            .every(plot => !plot.clientWidth || plot.layout.width === plot.clientWidth)"""
    )


def screen_point(page, x, y, name=None):
    """Where a point of a chart is on the screen, once it is scrolled into view."""
    return plot_of(page, name).evaluate(
        """(node, [x, y]) => {
            node.scrollIntoView({ block: "nearest" });
            const box = node.getBoundingClientRect(), { xaxis, yaxis } = node._fullLayout;
            const along = (axis, at) =>
                axis._offset + (typeof at === "number" ? axis.l2p(at) : axis.d2p(at));
            return [box.x + along(xaxis, x), box.y + along(yaxis, y)];
        }""",
        [x, y],
    )


def hover_at(page, x, y, name=None):
    page.mouse.move(0, 0)
    page.mouse.move(*screen_point(page, x, y, name))
    return plot_of(page, name).locator(".hovertext")


def lines_of(label):
    return label.locator("tspan.line").all_text_contents()


def saved(page, button):
    """The name and the content of the file that a button saves."""
    with page.expect_download() as download:
        page.locator(button).first.click()
    return download.value.suggested_filename, download.value.path().read_bytes()


def rows_of(content):
    return list(csv.DictReader(io.StringIO(content.decode("utf-8-sig"))))


def words_of(svg):
    return re.sub(r"\s+", " ", "".join(ElementTree.fromstring(svg).itertext()))
