"""Sweeps over sites, skew, grid size, model size and epsilon, held-out rows, and `paper`."""

import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from plotly.graph_objects import Figure
from plotly.subplots import make_subplots

import fedvis_app
from scripts.points import (
    CHART,
    SEED,
    Points,
    Row,
    Sites,
    counts,
    load_points,
    points_parser,
    relative_error,
    write_plot,
    write_table,
)
from tasks.arrays import Floats

MODELS = ("table", "field")
SMALL_BINS = (36, 18)  # where `paper` gets somewhere in a minute
MEDIUM_BINS = (120, 60)


def measure(spec: dict[str, Any], sites: Sites, truth: Floats) -> Row:
    started = time.process_time()
    result = fedvis_app.run(spec, sites)
    seconds, report = time.process_time() - started, result.report
    chart = report["charts"][CHART]
    return {
        "model": chart["model"],
        "error": relative_error(counts(result), truth),
        "estimate": chart["error"],
        "rounds": chart["rounds"],
        "parameters": chart["parameters"],
        "megabytes": report["bytes_sent_per_site"] / 1e6,
        "cpu_seconds": seconds,
    }


def splits(points: Points) -> dict[str, Sites]:
    return {
        "by lot": points.deal(),
        "half by district": points.deal(skew=0.5),
        "by district": points.deal(skew=1),
        "90% at one site": points.deal(lion=0.85),  # and a third of the rest
    }


def with_defaults(points: Points) -> Iterator[Row]:
    pooled = points.pooled()
    for split, sites in splits(points).items():
        size = {"split": split, "occupied": np.count_nonzero(pooled)}
        for model in MODELS:
            yield {**size, **measure(points.spec(model=model), sites, pooled)}


def over_sites(points: Points) -> Iterator[Row]:
    pooled = points.pooled()
    for number in (3, 10, 30, 100):
        sites = points.deal(number, skew=0.5)
        for model in MODELS:
            yield {"sites": number, **measure(points.spec(model=model), sites, pooled)}


def over_skew(points: Points) -> Iterator[Row]:
    """`field` has too few parameters to be exact, so that a drift would show."""
    pooled, field = points.pooled(), points.spec(model="field", parameters=5000)
    for split, sites in splits(points).items():
        yield {"split": split, **measure(field, sites, pooled)}


def with_and_without_correction(points: Points) -> Iterator[Row]:
    pooled = points.pooled(SMALL_BINS)
    for split, sites in splits(points).items():
        for name, corrected in (("paper", True), ("paper, uncorrected", False)):
            spec = points.spec(SMALL_BINS, model="paper", drift_correction=corrected)
            yield {"split": split, **measure(spec, sites, pooled), "model": name}


def papers_charts(points: Points) -> Iterator[Row]:
    """A map of under 10,000 cells, a bar chart and a pie, each with `paper`'s defaults."""
    spec, pooled = points.spec(MEDIUM_BINS, model="paper"), points.pooled(MEDIUM_BINS)
    yield {"chart": "heatmap", **measure(spec, points.deal(), pooled)}
    if "hour" not in points.columns:
        print("charts: no bar and no pie, because they need --hour")
        return
    sites = points.deal(skew=0.5)
    for kind, bins in (("bar", 24), ("pie", 6)):
        pooled = np.histogram(points.columns["hour"], bins, (0, 24))[0].astype(float)
        x = {"column": "hour", "range": [0, 24], "bins": bins}
        chart = {"type": kind, "x": x, "model": "paper", "min-count": 0}
        yield {"chart": kind, **measure({"charts": {CHART: chart}}, sites, pooled)}


def over_grids(points: Points) -> Iterator[Row]:
    sites = points.deal()
    for width in (90, 180, 360, 720, 1440):
        bins = width, width // 2
        pooled = points.pooled(bins)
        size = {"cells": pooled.size, "occupied": np.count_nonzero(pooled)}
        for model in MODELS:
            yield {**size, **measure(points.spec(bins, model=model), sites, pooled)}


def over_sizes(points: Points) -> Iterator[Row]:
    sites, pooled = points.deal(), points.pooled()
    for allowed in (1250, 2500, 5000, 10_000, 20_000, 40_000):
        spec = points.spec(model="field", parameters=allowed)
        yield {"allowed": allowed, **measure(spec, sites, pooled)}


def over_epsilon(points: Points) -> Iterator[Row]:
    """The one sweep that is not seeded: the noise of differential privacy cannot be."""
    sites, pooled = points.deal(), points.pooled()
    for epsilon in (0.1, 0.3, 1.0, 3.0, 10.0):
        for model in MODELS:
            spec = points.spec(model=model) | {"privacy": {"epsilon": epsilon}}
            yield {"epsilon": epsilon, **measure(spec, sites, pooled)}


def held_out(points: Points) -> Iterator[Row]:
    """Fit the map by hour of day to half the rows. The error is against the other half's table."""
    if "time" not in points.columns:
        print("held-out: skipped, because it needs --time")
        return
    hours: dict[str, Any] = {"frame": {"column": "time", "part": "hour"}}
    first = np.random.default_rng([SEED, 1]).random(len(points)) < 0.5
    sites, other = points.select(first).deal(), points.select(~first).pooled(**hours)
    for allowed in (10_000, 40_000, 100_000):
        for model in MODELS:
            spec = points.spec(model=model, parameters=allowed, **hours)
            yield {"allowed": allowed, **measure(spec, sites, other)}


@dataclass(frozen=True)
class Sweep:
    rows: Callable[[Points], Iterator[Row]]
    x: str
    scale: str = "log"


SWEEPS = {
    "defaults": Sweep(with_defaults, "split", "category"),
    "sites": Sweep(over_sites, "sites"),
    "skew": Sweep(over_skew, "split", "category"),
    "drift": Sweep(with_and_without_correction, "split", "category"),
    "charts": Sweep(papers_charts, "chart", "category"),
    "grid": Sweep(over_grids, "cells"),
    "size": Sweep(over_sizes, "allowed"),
    "epsilon": Sweep(over_epsilon, "epsilon"),
    "held-out": Sweep(held_out, "allowed"),
}
_PANELS = {"error": "Relative error", "megabytes": "MB sent a site", "cpu_seconds": "CPU seconds"}
_COLOURS = {
    "table": "#009e73",
    "field": "#0072b2",
    "paper": "#d55e00",
    "paper, uncorrected": "#e69f00",
}


def sweep_figure(sweep: Sweep, rows: Sequence[Row]) -> Figure:
    figure = make_subplots(1, len(_PANELS), subplot_titles=list(_PANELS.values()))
    for model, colour in _COLOURS.items():
        own = [row for row in rows if row["model"] == model]
        for column, key in enumerate(_PANELS, 1):
            x, y = [row[sweep.x] for row in own], [row[key] for row in own]
            style = {"name": model, "legendgroup": model, "marker_color": colour}
            figure.add_scatter(x=x, y=y, showlegend=column == 1, row=1, col=column, **style)
    figure.update_xaxes(title=sweep.x, type=sweep.scale).update_yaxes(rangemode="tozero")
    return figure.update_yaxes(tickformat=".1%", col=1)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = points_parser(__doc__)
    parser.add_argument("--only", nargs="+", choices=SWEEPS, default=SWEEPS)
    options = parser.parse_args(arguments)
    points = load_points(options)
    folder = options.out / "sweeps" / points.name
    fedvis_app.run(points.spec(SMALL_BINS, model="field"), points.deal())  # imports are not timed
    for name in options.only:
        rows = []
        for row in SWEEPS[name].rows(points):
            rows.append(row)
            shown = (f"{k} {v:.4g}" if isinstance(v, float) else f"{k} {v}" for k, v in row.items())
            print(f"{name}: {', '.join(shown)}", flush=True)
        if rows:
            write_table(folder / f"{name}.csv", rows)
            write_plot(folder / f"{name}.html", sweep_figure(SWEEPS[name], rows))
    print(f"See {folder}")


if __name__ == "__main__":
    main()
