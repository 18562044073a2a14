"""Charts of any shape, made directly, and ways to read a page back."""

import base64
import json
import math
import re
import zlib
from functools import cache
from pathlib import Path

import numpy as np

from tasks.grid.axes import Bins, Labels, Periods
from tasks.grid.axes.regions import CodedRegions
from tasks.grid.cell_grid import Grid
from tasks.publish.chart import Chart, Method, Outcome, SiteView
from tasks.registry import AREAS, find_task, task_names
from tasks.spec import ChartSpec
from tasks.spec.region_set import RegionSet
from tasks.statistics.features import RowCounts
from tests.places.shapes import collection, squares

TYPES = task_names()
_KIND_KEYS = {Bins: {"bins": 2}, Periods: {"unit": "day"}, Labels: {"top": 2}}


def labels(*names, column="label", **keys):
    return Labels(column, column, tuple(map(str, names)), **keys)


def bins(low, high, count, column="number"):
    return Bins(column, column, tuple(np.linspace(low, high, count + 1).round(9).tolist()))


@cache
def _regions(count):
    return RegionSet.load(collection(squares(count)), Path(), "name", "name", None, None)


def _keys(axis):
    return _KIND_KEYS.get(type(axis)) or {"regions": _regions(len(axis)), "name": "name"}


def chart_of(kind, axes, cells, values, name="it", min_count=3, **keys):
    stated = {c: {"column": axis.column, **_keys(axis)} for c, axis in axes.items()}
    for channel, accepts in find_task(kind).channels.items():
        if type(axes.get(channel)) is Labels and "labels" not in accepts.kinds:
            stated[channel] = {"column": axes[channel].column, "part": "hour"}
    path = [stated.pop(channel) for channel in list(stated) if channel.startswith("path")]
    spec = ChartSpec.parse({"type": kind, **stated, "path": path, **keys}, name)
    method = Method(3, "table", 1, 1, min_count)
    cells, values = np.array(cells, np.int64), np.array(values, float)
    return Chart(name, spec, Grid(axes), cells, values, "Rows", method)


def published(chart):
    summarise = chart.spec.task.summarise
    return summarise(chart) if summarise else chart


def outcome_of(pooled, own):
    rows = {pooled.name: RowCounts(1, 2, 3, 4, 5)}
    views = [SiteView(site, 15, {pooled.name: chart}, rows) for site, chart in own.items()]
    return Outcome("Title", {pooled.name: pooled}, views)


def awkward(kind, seed):
    """A pooled chart and a site's own: tiny, huge, empty, endless, negative, in any look."""
    random = np.random.default_rng(seed)

    def one_of(*options):
        return options[random.integers(len(options))]

    task, axes = find_task(kind), {}
    for channel, accepts in task.channels.items():
        if accepts.required or random.random() < 0.35:
            for name in (
                ["path1", "path2", "path3"][: one_of(1, 2, 3)] if channel == "path" else [channel]
            ):
                length = one_of(1, 2, 3, 14, 40, *([700] if name in ("x", "y") else []))
                axes[name] = _axis(one_of(*accepts.kinds), name, length, one_of)
    if kind == "flow-map":  # between two cells, or between two areas
        length = len(axes["x"]) or 1
        ends, of = one_of((("x", "y", "x2", "y2"), "bins"), (("x", "y"), "coded"))
        splits = {c: axes[c] for c in ("facet", "frame") if c in axes}
        axes = {c: _axis(of, c, min(length, 40), one_of) for c in ends} | splits
    size = math.prod(map(len, axes.values()))
    value = one_of(
        *["count", "sum", "mean", "share"][: 1 if task.summarise else 2 if task.sizes else 4]
    )
    look = {
        "value": {"share": [["a", ">", 0]]}
        if value == "share"
        else "count"
        if value == "count"
        else {value: "a"},
        "scale": one_of(None, None, "log", "linear"),
        "palette": one_of(None, None, "viridis", ["#112233"]),
        "limits": one_of(None, None, None, [1, 5]),
        **{key: one_of(None, None, True, False) for key in ("stack", "horizontal", "map")},
    }

    def sample():
        cells = np.unique(random.integers(0, size, one_of(0, 1, 5, 120, 120))) if size else []
        values = random.integers(3, 900, len(cells))
        if value != "count":
            values = one_of(
                values / 900, *([values - 450, values * 0, -values * 1e-9] * (value != "share"))
            )
        chart = chart_of(kind, axes, cells, values, f"{kind}-{seed}", **look)
        if random.random() < 0.3:
            chart = Chart(**vars(chart) | {"low": chart.values - 1, "high": chart.values + 1})
        if random.random() < 0.3:
            dates = random.choice([np.nan, 20_000, 20_100], len(cells))
            chart = Chart(**vars(chart) | {"dates": dates})
        if value in ("mean", "share") and random.random() < 0.8:
            chart = Chart(**vars(chart) | {"counts": random.integers(1, 30, len(cells)) * 1.0})
        return published(chart)

    return sample(), sample()


def _axis(kind, column, length, one_of):
    if kind in AREAS:
        names = tuple(squares(length))
        return CodedRegions(column, column, names, packed=_regions(length).packed)
    if kind == "periods":
        return Periods(column, column, one_of("day", "day", "hour", "week", "quarter"), 100, length)
    if kind != "bins":
        names = [f"label {at}" for at in range(one_of(*[length] * 9, 0))]
        return labels(
            *names, column=column, **{one_of("ordered", "has_other"): one_of(True, False)}
        )
    even = bins(1, 8, length).edges
    edges = one_of(
        even, even, (-np.inf, *even[1:-1], np.inf), (-np.inf, *even, np.inf), tuple(np.exp(even))
    )
    return Bins(column, column, edges, log=one_of(False, False, True))


def valued(traces):
    """Without the marks of cells that are not shown."""
    return [trace for trace in traces if "absent" not in trace["meta"]]


def contents(page):
    """What a page holds for each of its plots."""
    packed = re.findall(rb'<script type="application/octet-stream">(.*?)</script>', page)
    return [json.loads(zlib.decompress(base64.b64decode(text))) for text in packed]
