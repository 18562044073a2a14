"""What hiding costs on pages of public data: whole-process CPU, and the cells and rows shown.

python -m scripts.hiding_benchmark FOLDER_OF_DATA [--only berlin hospitals]
"""

import argparse
import csv
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import tomli_w

Chart = dict[str, Any]
_FEDVIS = [sys.executable, "-c", "from fedvis_app.cli import main; main()"]


def heatmap(x: Any, y: Any, **keys: Any) -> Chart:
    return {"type": "heatmap", "x": x, "y": y, **keys}


def bar(x: Any, **keys: Any) -> Chart:
    return {"type": "bar", "x": x, **keys}


def bins(column: str, low: float, high: float, count: int) -> dict[str, Any]:
    return {"column": column, "range": [low, high], "bins": count}


def new_york() -> list[Chart]:
    city = heatmap(bins("lon", -74.1, -73.7, 360), bins("lat", 40.6, 40.9, 180))
    return [
        city,
        city | {"frame": {"column": "time", "part": "hour"}},
        city | {"frame": {"column": "time", "unit": "day"}},
        {"type": "line", "x": {"column": "time", "unit": "hour"}},
    ]


def nested(count: int, x: Any) -> list[Chart]:
    filters = ([["distance", ">=", 25 * step]] for step in range(count))
    return [{"type": "histogram", "x": x, "where": where} for where in filters]


def berlin() -> list[Chart]:
    hour, month = bins("hour", 0, 24, 24), bins("month", 1, 13, 12)
    return [
        bar("borough", color="severity"),
        heatmap(hour, {"column": "weekday", "kind": "labels"}, facet="severity"),
        bar(hour, color="borough"),
        bar(month, color="severity", facet="light"),
    ]


def berlin_ring() -> list[Chart]:
    columns = [bins("hour", 0, 24, 24), "borough", bins("month", 1, 13, 12), "weekday", "severity"]
    return [bar(x, color=color) for at, x in enumerate(columns) for color in columns[at + 1 :]]


def hospitals() -> list[Chart]:
    age, ill = bins("age", 25, 80, 11), [["num", ">", 0]]
    return [
        bar(age, color="sex"),
        bar(age, color="sex", where=ill),
        bar(age, value={"share": ill}),
        bar("cp", color="sex", normalize="x"),
        bar("cp", color="thal"),
        bar("thal", value={"share": ill}),
        bar("hospital", color="cp"),
        bar(age, value={"mean": "thalach"}),
        heatmap(age, bins("trestbps", 80, 200, 6)),
        {"type": "histogram", "x": "chol", "color": "sex"},
        {"type": "box", "x": "sex", "y": "chol"},
    ]


def flights() -> list[Chart]:
    month, late = {"column": "date", "part": "month"}, [["arr_delay", ">", 15]]
    return [
        bar("carrier", color="origin"),
        bar("dest", color="carrier"),
        bar("dest", value={"share": late}),
        bar(month, color="carrier"),
        bar(month, color="dest", where=[["origin", "==", "JFK"]]),
        bar("hour", color="origin", value={"mean": "dep_delay"}),
        heatmap(bins("dep_delay", -20, 180, 20), bins("arr_delay", -60, 180, 24)),
        heatmap(bins("distance", 0, 3000, 30), bins("air_time", 0, 400, 20)),
        {"type": "histogram", "x": "arr_delay", "color": "origin"},
        {"type": "line", "x": {"column": "date", "unit": "day"}},
    ]


# By name: the file, the column that names a row's site, and the charts.
PAGES = {
    "new-york": ("nyc_uber_2014_04", "base", new_york()),
    "new-york-hours": ("nyc_uber_2014_04", "base", new_york()[:2]),
    "nested-40": ("nycflights13", "origin", nested(40, "dep_delay")),
    "nested-100": ("nycflights13", "origin", nested(100, "dep_delay")),
    "nested-40-tails": ("nycflights13", "origin", nested(40, bins("dep_delay", -50, 1350, 70))),
    "nested-40-shifted": ("nycflights13", "origin", nested(40, "air_time")),
    "berlin": ("berlin_crashes_2019", "borough", berlin()),
    "berlin-pairs": ("berlin_crashes_2019", "borough", berlin_ring()),
    "hospitals": ("heart_disease_4_hospitals", "hospital", hospitals()),
    "flights": ("nycflights13", "origin", flights()),
}


def measure(file: Path, site: str, charts: list[Chart], min_count: int) -> tuple[float, int, float]:
    """CPU seconds, the cells shown, and the rows in those of the charts that count rows."""
    with tempfile.TemporaryDirectory() as scratch:
        spec, out = Path(scratch, "spec.toml"), Path(scratch, "out")
        named = {f"c{at}": chart | {"min-count": min_count} for at, chart in enumerate(charts)}
        spec.write_text(tomli_w.dumps({"charts": named}))
        command = ["run", str(spec), "--data", str(file), "--split-by", site, "--out", str(out)]
        before = os.times()
        subprocess.run(_FEDVIS + command, check=True, stdout=subprocess.DEVNULL)
        seconds = sum(os.times()[2:4]) - sum(before[2:4])
        tables = [list(csv.reader(path.read_text().splitlines())) for path in out.glob("c*.csv")]
    counts = [row[-1] for header, *rows in tables if header[-1] == "count" for row in rows]
    return seconds, sum(len(table) - 1 for table in tables), sum(map(float, counts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=PAGES, default=PAGES)
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    options = parser.parse_args()
    print("| page | CPU s, min-count 0 | min-count 3 | ratio | cells shown | rows shown |")
    print("| --- " * 6 + "|")
    for name in options.only:
        stem, site, charts = PAGES[name]
        file = options.data / f"{stem}.parquet"
        runs = [measure(file, site, charts, k) for _ in range(options.repeats) for k in (0, 3)]
        whole, hidden = (statistics.median(run[0] for run in runs[at::2]) for at in (0, 1))
        shown = " | ".join(f"{runs[1][at]:,.0f} of {runs[0][at]:,.0f}" for at in (1, 2))
        print(
            f"| {name} | {whole:.1f} | {hidden:.1f} | {hidden / whole:.1f} | {shown} |", flush=True
        )


if __name__ == "__main__":
    main()
