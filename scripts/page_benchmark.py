"""How large pages are, and how long they take to write, draw, play and zoom. Synthetic data."""

import argparse
import statistics
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from playwright.sync_api import Browser

import fedvis_app
from fedvis_app.synthetic import LAT, LON, taxi_firms
from scripts.gallery import example_charts
from scripts.page_browser import chromium, visit
from tasks.page import public_page
from tasks.publish.chart import Chart

OTHERS = ("bar", "pie", "histogram", "line", "calendar", "box", "treemap", "sankey", "flow-map")

# Moves the slider, or else zooms in, and waits for the screen to follow.
INTERACT = """async () => {
    const start = performance.now(), slider = document.querySelector(".player input");
    if (slider) {
        slider.value = 8;
        slider.dispatchEvent(new Event("input"));
    } else document.querySelector("[data-title='Zoom in']").click();
    for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
    return (performance.now() - start) / 1000;
}"""


def city_map(wide: int, high: int, **keys: Any) -> dict[str, Any]:
    x, y = {"column": "lon", "range": LON}, {"column": "lat", "range": LAT}
    return {"type": "heatmap", "x": x | {"bins": wide}, "y": y | {"bins": high}, **keys}


def pages(rows: int) -> dict[str, list[Chart]]:
    charts = {name: example_charts()[name] for name in OTHERS} | {
        "day": city_map(360, 180, frame={"column": "time", "part": "hour"}),
        "fine": city_map(8192, 8192) | {"min-count": 0},
    }
    firms = taxi_firms(rows)
    # Only the page is measured, so each chart gets a run of its own.
    drawn = {n: fedvis_app.run({"charts": {n: c}}, firms)[n].chart for n, c in charts.items()}
    day, others = drawn["day"], [drawn[name] for name in OTHERS]
    counts = 3 + np.random.default_rng(0).lognormal(3, 1.5, day.grid.size).round()
    full = replace(day, cells=np.arange(day.grid.size), values=counts)
    return {
        "ten charts, one 360 x 180 x 24": [day, *others],
        "the same, every cell shown": [full, *others],
        "8192 x 8192": [drawn["fine"]],
    }


def measure(browser: Browser, charts: list[Chart], path: Path, repeats: int) -> str:
    start = time.process_time()
    size = path.write_bytes(public_page("Benchmark", charts))
    written = time.process_time() - start
    timings = []
    for _ in range(repeats):
        seen = visit(browser, path)
        timings.append((seen.drawn_after, seen.cpu_seconds, seen.page.evaluate(INTERACT)))
        if seen.errors or seen.requests:
            raise SystemExit(f"the page misbehaved: {seen.errors + seen.requests}")
        seen.page.close()
    seconds = [written, *map(statistics.median, zip(*timings, strict=True))]
    return " | ".join(
        [f"{len(charts[0].cells):,}", f"{size / 1e6:.1f}", *map("{:.2f}".format, seconds)]
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    options = parser.parse_args()
    print("| page | map's cells | MB | write, CPU s | draw, s | draw, CPU s | slide or zoom, s |")
    print("| --- " * 7 + "|")
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, charts in pages(options.rows).items():
            figures = measure(browser, charts, Path(folder) / "index.html", options.repeats)
            print(f"| {name} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
