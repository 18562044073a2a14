"""Whole-process time, peak memory, bytes and exchanges, beside the peers.

python -m scripts.benchmark [FILE] --only peers interfaces scale start regions
"""

import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import shapely
import tomli_w
from plotly.graph_objects import Bar, Figure

from scripts.points import BINS, Points, Row, load_points, points_parser, write_plot, write_table
from scripts.superlink import own_superlink

CHECKOUT = Path(__file__).parents[1]
FEDVIS = str(Path(sys.executable).with_name("fedvis"))
SMALL_ROWS = 10_000
FROM_PYTHON = "import sys, fedvis_app; fedvis_app.run(sys.argv[1], sys.argv[3:], out=sys.argv[2])"
OUT = "{out}"  # stands for a fresh folder in a command
_METER = """
import json, resource, subprocess, sys, time
begun = time.perf_counter()
status = subprocess.call(sys.argv[2:])
seconds = time.perf_counter() - begun
used = resource.getrusage(resource.RUSAGE_CHILDREN)
figures = {"CPU": used.ru_utime + used.ru_stime, "peak MB": used.ru_maxrss / 1000}
json.dump({"status": status, "seconds": seconds} | figures, open(sys.argv[1], "w"))
"""


@dataclass(frozen=True)
class Case:
    name: str
    command: Sequence[str]
    env: Mapping[str, str] | None = None
    status: int = 0


@dataclass
class Bench:
    """Lays out files and specs in a scratch folder, and makes the commands that use them."""

    points: Points
    folder: Path
    flare_python: str | None
    _made: list[Path] = field(default_factory=list)

    def files(
        self, form: str, sites: int = 3, times: int = 1, rows: int | None = None
    ) -> list[str]:
        """The points, `times` over or else the first `rows` of a shuffle, in a file a site."""
        points = self.points
        if rows:
            points = points.select(
                np.random.default_rng(0).random(len(points)) < rows / len(points)
            )
        paths, source = [], duckdb.connect()
        for table in points.deal(sites):
            paths.append(str(self._new(form)))
            time_first = sorted(table.column_names, key=lambda name: name != "time")
            source.register("site", table.select(time_first))
            source.sql(f"COPY (SELECT site.* FROM range({times}), site) TO '{paths[-1]}'")
        return paths

    def spec(self, content: Mapping[str, Any]) -> str:
        path = self._new("toml")
        path.write_text(tomli_w.dumps(content))
        return str(path)

    def cli(self, spec: str, files: list[str], engine: str = "local") -> list[str]:
        sites = [word for file in files for word in ("--site", file)]
        return [FEDVIS, "run", spec, *sites, "--engine", engine, "--out", OUT]

    def peer(self, script: str, files: list[str], python: str = sys.executable) -> list[str]:
        return [python, "-m", f"scripts.peers.{script}", OUT, *map(str, self.points.extent), *files]

    def _new(self, suffix: str) -> Path:
        self._made.append(self.folder / f"site{len(self._made)}.{suffix}")
        return self._made[-1]


def peers(bench: Bench) -> Iterator[list[Case]]:
    spec = bench.spec(bench.points.spec(BINS, **{"min-count": 3}))
    for times in (1, 10):
        files, rows = bench.files("csv", times=times), f"{len(bench.points) * times:,} rows"
        cases = [
            Case(f"fedvis, {rows}", bench.cli(spec, files)),
            Case(f"pooled pandas, {rows}", bench.peer("pooled_pandas", files)),
            Case(f"pooled DuckDB, {rows}", bench.peer("pooled_duckdb", files)),
            Case(f"usual CKKS FedAvg, {rows}", bench.peer("usual_ckks", files)),
            Case(f"fedvis simulation, {rows}", bench.cli(spec, files, "simulation")),
        ]
        if python := bench.flare_python:
            env = os.environ | {"PYTHONPATH": str(CHECKOUT)}
            cases.append(Case(f"FLARE simulator, {rows}", bench.peer("flare", files, python), env))
        yield cases


def interfaces(bench: Bench) -> Iterator[list[Case]]:
    points = bench.points
    zone = np.char.add("zone ", points.owners(sites=40, skew=1).astype(str))
    bench.points = replace(points, columns=points.columns | {"zone": zone})
    plane = {"x": {"column": "lon", "bins": 360}, "y": {"column": "lat", "bins": 180}}
    asked = {
        "map": {"type": "heatmap", **plane},
        "zones": {"type": "bar", "x": "zone", "value": {"mean": "lat"}},
        "spread": {"type": "box", "x": {"column": "zone", "top": 8}, "y": "lat"},
    }
    features = {
        "table": bench.spec(points.spec()),
        "discovery": bench.spec({"charts": asked}),
        "privacy": bench.spec(points.spec() | {"privacy": {"epsilon": 1.0}}),
        "field": bench.spec(points.spec(model="field", rounds=10)),
    }
    sizes = {"small": bench.files("csv", rows=SMALL_ROWS), "large": bench.files("csv")}
    bench.points = points
    with own_superlink(bench.folder) as env:
        for feature, spec in features.items():
            for size, files in sizes.items():
                config = f"spec='{spec}' sites='{','.join(files)}' out='{OUT}'"
                commands = {
                    "command line": bench.cli(spec, files),
                    "Python": [sys.executable, "-c", FROM_PYTHON, spec, OUT, *files],
                    "simulation": bench.cli(spec, files, "simulation"),
                    "flwr run": ["flwr", "run", str(CHECKOUT), "--stream", "-c", config],
                    "deployment": bench.cli(spec, files, "deployment"),
                }
                yield [Case(f"{feature}, {size}, {way}", run, env) for way, run in commands.items()]


def scale(bench: Bench) -> Iterator[list[Case]]:
    points, files = bench.points, bench.files("parquet")
    table = bench.spec(points.spec())
    times = -(-100_000_000 // len(points))
    many = bench.files("parquet", times=times)
    yield [Case(f"{len(points) * times:,} rows of Parquet", bench.cli(table, many))]
    grids = {"8192 x 8192": points.spec((8192, 8192))}
    if "time" in points.columns:
        hours = {"column": "time", "part": "hour"}
        week = {"frame": hours, "facet": hours | {"part": "weekday"}}
        grids["360 x 180 x 168"] = points.spec(BINS, **week)
    for name, grid in grids.items():
        yield [Case(name, bench.cli(bench.spec(grid), files))]
    to_paper = bench.spec(points.spec(model="field", tolerance=0.049))
    yield [Case("field to 4.9%", bench.cli(to_paper, files))]
    for sites in (10, 30, 100):
        yield [Case(f"{sites} sites", bench.cli(table, bench.files("parquet", sites)))]


def start(bench: Bench) -> Iterator[list[Case]]:
    wrong = bench.spec({"charts": {"c": {"type": "bar", "x": "zone", "min-cuont": 3}}})
    yield [
        Case("--help", [FEDVIS, "--help"]),
        Case("a spec error", bench.cli(wrong, []), status=1),
        Case("the demo", [FEDVIS, "demo", "--out", OUT]),
    ]


def regions(bench: Bench) -> Iterator[list[Case]]:
    """In 300 synthetic districts with winding borders, which are smaller where rows are dense."""
    random, (west, east, south, north) = np.random.default_rng(0), bench.points.extent
    box = shapely.box(west, south, east, north)
    some = random.integers(len(bench.points), size=2000)
    dense = np.unique([bench.points.columns[name][some] for name in ("lon", "lat")], axis=1).T
    dense = random.permutation(dense[shapely.contains_xy(box, *dense.T)])[:150]
    seeds = np.concatenate([dense, random.uniform((west, south), (east, north), (150, 2))])
    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=box))
    step = (east - west) / 800
    cells = shapely.segmentize(shapely.intersection(cells, box), step)
    cells = shapely.transform(cells, lambda at: at + step * np.sin(at[:, ::-1] / step / 2))
    features = [
        {"type": "Feature", "properties": {"name": f"d{at}"}, "geometry": cell.__geo_interface__}
        for at, cell in enumerate(cells)
    ]
    file = bench.folder / "districts.geojson"
    file.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    x = {"regions": str(file), "name": "name", "lon": "lon", "lat": "lat"}
    spec = bench.spec({"charts": {"regions": {"type": "choropleth", "x": x}}})
    join = [sys.executable, "-m", "scripts.peers.pooled_geopandas", OUT, str(file)]
    for form in ("csv", "parquet"):
        files = bench.files(form)
        yield [
            Case(f"fedvis, {form}", bench.cli(spec, files)),
            Case(f"pooled GeoPandas, {form}", [*join, *files]),
        ]


def measure(case: Case) -> dict[str, float]:
    """Memory is that of the largest process, so it understates engines that start several."""
    with tempfile.TemporaryDirectory() as out, tempfile.TemporaryFile("w+") as log:
        command = [word.replace(OUT, out) for word in case.command]
        # A child's peak starts at its parent's size, so a small process starts the command.
        meter = [sys.executable, "-S", "-c", _METER, f"{out}/.usage", *command]
        subprocess.run(meter, env=case.env, stdout=log, stderr=log, check=True)
        figures: dict[str, float] = json.loads(Path(out, ".usage").read_text())
        log.seek(0)
        said, report = log.read(), Path(out, "report.json")
        if figures.pop("status") != case.status or (command[0] == "flwr" and not report.exists()):
            raise SystemExit(f"{case.name} failed:\n{said}")
        if report.exists():
            run = json.loads(report.read_text())
            figures |= {"MB sent": run["bytes_sent_per_site"] / 1e6, "exchanges": run["exchanges"]}
        if (table := Path(out, "regions.csv")).exists():
            figures["rows binned"] = sum(
                int(line.split(",")[1]) for line in table.read_text().split()[1:]
            )
        if sent := re.search(r"(\d+) bytes sent", said):
            figures["MB sent"] = int(sent[1]) / 1e6
        if binned := re.search(r"(\d+) rows binned", said):
            figures["rows binned"] = int(binned[1])
        return figures


def side_by_side(cases: list[Case], repeats: int) -> list[Row]:
    """Medians. The cases take turns, so that a change in the machine's speed falls on them all."""
    rounds = [[measure(case) for case in cases] for _ in range(repeats)]
    return [
        {"case": case.name}
        | {key: round(statistics.median(run[key] for run in runs), 2) for key in runs[0]}
        for case, runs in zip(cases, zip(*rounds, strict=True), strict=True)
    ]


def main() -> None:
    groups = {group.__name__: group for group in (peers, interfaces, scale, start, regions)}
    parser = points_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=groups, default=list(groups))
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--flare-python", help="the Python of an environment that has nvflare")
    options = parser.parse_args()
    points = load_points(options)
    for name in options.only:
        rows: list[Row] = []
        with tempfile.TemporaryDirectory() as scratch:
            for cases in groups[name](Bench(points, Path(scratch), options.flare_python)):
                for row in side_by_side(cases, options.repeats):
                    print(row, flush=True)
                    rows.append(row)
        stem = options.out / f"benchmark-{points.name}-{name}"
        write_table(stem.with_suffix(".csv"), rows)
        bars = Bar(
            x=[row["seconds"] for row in rows], y=[row["case"] for row in rows], orientation="h"
        )
        layout = {"xaxis_title": "seconds", "yaxis_autorange": "reversed"}
        write_plot(stem.with_suffix(".html"), Figure(bars).update_layout(**layout))


if __name__ == "__main__":
    main()
