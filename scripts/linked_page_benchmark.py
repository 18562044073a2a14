"""How long a brush takes to redraw a linked page of ten charts, one of them a 360 x 180 map.

    python -m scripts.linked_page_benchmark [--folder OUT]

It runs the demo's linked page with a tenth chart, unless --folder has that run already. A step is
one move of the pointer: its scripts, layout and painting, in CPU time of the page's main thread.
"""

import argparse
import statistics
import tempfile
from pathlib import Path

from playwright.sync_api import Page

import fedvis_app
from fedvis_app.demo import LINKED_SPEC, demo_sites
from scripts.page_browser import chromium, visit

STEPS = 16
_PAINTED = "() => new Promise(done => requestAnimationFrame(() => setTimeout(done)))"


def brush(page: Page, chart: str) -> list[float]:
    """Milliseconds for each step of a drag across a chart."""
    tools = page.context.new_cdp_session(page)
    tools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def used() -> float:
        metrics = tools.send("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    box = page.locator(f"#chart-{chart} .surface").bounding_box()
    assert box
    times = []
    for step in range(STEPS + 1):
        part, start = 0.2 + 0.7 * step / STEPS, used()
        page.mouse.move(box["x"] + part * box["width"], box["y"] + part * 0.8 * box["height"])
        if not step:
            page.mouse.down()
        page.evaluate(_PAINTED)
        times.append(1000 * (used() - start))
    page.mouse.up()
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--folder", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        file = (options.folder or Path(scratch)) / "index.html"
        if not file.exists():
            parts = ({"column": "time", "part": part} for part in ("hour", "weekday"))
            week = {"type": "heatmap", **dict(zip("xy", parts, strict=True))}
            spec = LINKED_SPEC | {"charts": LINKED_SPEC["charts"] | {"week": week}}
            fedvis_app.run(spec, demo_sites(), out=file.parent)
        seen = visit(browser, file, width=1440)
        seen.page.set_viewport_size({"width": 1440, "height": 1400})
        charts = seen.page.locator(".cards > section").count()
        print(f"{charts} charts, {file.stat().st_size / 1e6:.1f} MB")
        for chart in ("hours", "pickups"):  # the second, with the first's filter still on
            times = brush(seen.page, chart)
            print(f"{chart}: median {statistics.median(times):.0f} ms, most {max(times):.0f} ms")
        assert not seen.errors and seen.page.locator(".chip").count() == 2


if __name__ == "__main__":
    main()
