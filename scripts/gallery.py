"""Draws each spec in examples/charts from synthetic rides: docs/gallery.md, docs/demo.webp."""

import argparse
import base64
import tempfile
import tomllib
from pathlib import Path
from typing import Any

from playwright.sync_api import Browser, Page

import fedvis_app
from fedvis_app.demo import LINKED_SPEC, demo_sites
from fedvis_app.synthetic import taxi_firms
from scripts.page_browser import chromium, visit
from tasks.page import public_page

WIDTH, DEMO_WIDTH = 820, 1340
ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples" / "charts").glob("*.toml"))

INTRODUCTION = """# Gallery

Every [chart type](charts.md), drawn from the synthetic rides of three taxi firms. The specs are in
`examples/charts/`, and `python -m scripts.gallery` makes this page from them.
"""


def example_charts() -> dict[str, Any]:
    shapes = 'regions = "'
    folder = f"{shapes}{EXAMPLES[0].parent.as_posix()}/"
    specs = (tomllib.loads(path.read_text("utf-8").replace(shapes, folder)) for path in EXAMPLES)
    return {name: chart for spec in specs for name, chart in spec["charts"].items()}


def photograph(page: Page, selector: str, target: Path, width: int = WIDTH) -> None:
    box = page.locator(selector).first.bounding_box()
    assert box
    clip = {**box, "x": 0, "width": width, "height": box["height"] + 10, "scale": 1}
    options = {"format": "webp", "quality": 85, "captureBeyondViewport": True, "clip": clip}
    tools = page.context.new_cdp_session(page)  # Chromium writes WebP, a third of a PNG's size
    target.write_bytes(base64.b64decode(tools.send("Page.captureScreenshot", options)["data"]))


def photograph_demo(browser: Browser, folder: Path, target: Path) -> None:
    """The demo's linked page, with the night's hours selected."""
    fedvis_app.run(LINKED_SPEC, demo_sites(), out=folder)
    page = visit(browser, folder / "index.html", width=DEMO_WIDTH).page
    page.add_style_tag(content=".about, .actions { display: none } main { padding-bottom: 6px }")
    page.evaluate("location.hash = 'hour=0-3,22-23'")
    page.wait_for_selector(".filtered")
    photograph(page, "main", target, DEMO_WIDTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--docs", type=Path, default=ROOT / "docs", help="where the page goes")
    docs = parser.parse_args().docs
    (docs / "gallery").mkdir(parents=True, exist_ok=True)

    firms = taxi_firms(600_000)
    charts = [fedvis_app.run(path, firms)[path.stem].chart for path in EXAMPLES]
    sections = [INTRODUCTION]
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        (file := Path(folder) / "index.html").write_bytes(public_page("Gallery", charts))
        page = visit(browser, file, width=WIDTH).page
        page.add_style_tag(content="section { border: 0 } .actions { display: none }")
        for path in EXAMPLES:
            photograph(page, f"#chart-{path.stem}", docs / "gallery" / f"{path.stem}.webp")
            sections.append(
                f"## {path.stem}\n\n![A {path.stem} chart](gallery/{path.stem}.webp)\n\n"
                f"```toml\n{path.read_text('utf-8')}```\n"
            )
        photograph_demo(browser, Path(folder) / "demo", docs / "demo.webp")
    (docs / "gallery.md").write_text("\n".join(sections), "utf-8")


if __name__ == "__main__":
    main()
