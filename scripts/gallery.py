"""Draws each spec in examples/charts from synthetic rides, and writes docs/gallery.md."""

import argparse
import base64
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import fedvis_app
from fedvis_app.synthetic import taxi_firms
from scripts.page_browser import chromium, visit
from tasks.page import public_page

ROOT = Path(__file__).parents[1]
EXAMPLES = sorted((ROOT / "examples" / "charts").glob("*.toml"))

INTRODUCTION = """# Gallery

Every [chart type](charts.md), drawn from the synthetic rides of three taxi firms. The specs are in
`examples/charts/`, and `python -m scripts.gallery` makes this page from them.
"""


def example_charts() -> dict[str, Any]:
    specs = (tomllib.loads(path.read_text("utf-8")) for path in EXAMPLES)
    return {name: chart for spec in specs for name, chart in spec["charts"].items()}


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
        page = visit(browser, file, width=820).page
        page.add_style_tag(content="section { border: 0 } .download { display: none }")
        tools = page.context.new_cdp_session(page)  # Chromium writes WebP, a third of a PNG's size
        for path in EXAMPLES:
            box = page.locator(f"#chart-{path.stem}").bounding_box()
            assert box
            clip = {**box, "x": 0, "width": 820, "height": box["height"] + 20, "scale": 1}
            options = {"format": "webp", "quality": 85, "captureBeyondViewport": True, "clip": clip}
            picture = base64.b64decode(tools.send("Page.captureScreenshot", options)["data"])
            (docs / "gallery" / f"{path.stem}.webp").write_bytes(picture)
            sections.append(
                f"## {path.stem}\n\n![A {path.stem} chart](gallery/{path.stem}.webp)\n\n"
                f"```toml\n{path.read_text('utf-8')}```\n"
            )
    (docs / "gallery.md").write_text("\n".join(sections), "utf-8")


if __name__ == "__main__":
    main()
