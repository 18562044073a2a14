"""Sites' own charts set against the pooled one, as charts that the usual types can draw."""

from dataclasses import replace
from typing import Any

import numpy as np

from tasks.charts.cells import along, used
from tasks.charts.panels import MAX_PANELS
from tasks.charts.text import is_fraction, value_title
from tasks.grid.axes import Labels
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.publish.chart import Chart
from tasks.spec import ValueSpec

POOLED = "All sites pooled"
LARGEST = 10  # differences, for a type that cannot draw them all

_DIFFERENCE_TYPES = {
    **{name: name for name in ("bar", "histogram", "line", "calendar", "heatmap", "flow-matrix")},
    **{"area": "line", "contour": "heatmap", "radar": "bar", "pie": "bar"},
}


def side_by_side(charts: dict[str, Chart]) -> Chart:
    """Charts on one grid as the panels of one chart, so that they share every scale."""
    like = list(charts.values())[-1]
    facet = like.grid.axes.get("facet")
    facets = used(like, "facet")[: MAX_PANELS // len(charts)]
    if facet and len(facets) < len(used(like, "facet")):
        like = like.noted(f"Only the first {len(facets)} values of {facet.title} are compared.")
    facets = facets if len(facets) else np.zeros(1, int)
    prefixes = [f"{facet.heading(at)} · " if facet else "" for at in facets.tolist()]
    labels = tuple(prefix + name for prefix in prefixes for name in charts)

    parts = [chart.select(np.isin(along(chart, "facet"), facets)) for chart in charts.values()]
    source = np.repeat(np.arange(len(parts)), [len(part.cells) for part in parts])
    joined = replace(like, digits=None, **_joined(parts))
    positions = joined.grid.positions(joined.cells)
    positions["facet"] = np.searchsorted(facets, along(joined, "facet")) * len(parts) + source
    axes = like.grid.axes | {"facet": Labels("site", "Site", labels, ordered=True)}
    return joined.moved(axes, positions)


def adds_across_sites(chart: Chart) -> bool:
    spec = chart.spec
    return spec.statistic.adds_up and spec.groups is None and not spec.task.summarise


def difference(pooled: Chart, own: Chart) -> Chart:
    """In each shown cell: what the other sites add, or else how far the site is from the pool."""
    _, here, there = np.intersect1d(pooled.cells, own.cells, True, return_indices=True)
    chart = replace(pooled, low=None, high=None, digits=None)
    chart = replace(chart, method=replace(chart.method, notes=()))
    look: dict[str, Any] = {"limits": None, "palette": None, "value_title": None, "unit": None}
    if adds_across_sites(pooled):
        values = pooled.values.copy()
        values[here] -= own.values[there]
        chart = replace(chart, values=values, value_title=f"{value_title(pooled)}, other sites")
        if pooled.spec.statistic.counts_rows:  # less than nothing is a model's error, or noise
            chart = chart.select(values > (0 if pooled.method.error is None else 0.5))
    else:
        chart = chart.select(here)
        title = "Difference" + " in percentage points" * is_fraction(pooled)
        chart = replace(chart, values=own.values[there] - chart.values, value_title=title)
        look |= {"scale": "linear", "stack": False, "unit": pooled.spec.unit}
        if pooled.spec.task.summarise:  # so that nothing adds these up as if they were counts
            look["value"] = ValueSpec(mean="value")
    return replace(chart, spec=pooled.spec.model_copy(update=look))


def differences(pooled: Chart, own: dict[str, Chart]) -> Chart:
    """A panel for each site: of the same type where that can show them, else the largest."""
    prefix = "All but " if adds_across_sites(pooled) else ""
    charts = {prefix + site: difference(pooled, chart) for site, chart in own.items()}
    plain = pooled.spec.type == "scatter" and "color" not in pooled.grid.axes
    kind = "heatmap" if plain else _DIFFERENCE_TYPES.get(pooled.spec.type)
    if pooled.spec.type == "flow-map" and pooled.spec.statistic.counts_rows:
        kind = "flow-map" if adds_across_sites(pooled) else None
    if pooled.spec.type in ("box", "violin") and "x" in pooled.grid.axes:
        kind, charts = "bar", {site: _medians(chart) for site, chart in charts.items()}
    chart = side_by_side(charts if kind else _largest(charts))
    look: dict[str, Any] = {"type": kind} if kind else {"type": "bar", "horizontal": True}
    return replace(chart, spec=chart.spec.model_copy(update=look))


def _medians(chart: Chart) -> Chart:
    chart = chart.select(along(chart, "y") == chart.grid.axes["y"].keys().index("50"))
    axes = {channel: axis for channel, axis in chart.grid.axes.items() if channel != "y"}
    chart = chart.moved(axes, chart.grid.positions(chart.cells))
    return replace(chart, value_title="Difference of medians")


def _largest(charts: dict[str, Chart]) -> dict[str, Chart]:
    """The cells that differ most at any site, along one axis that names each in full."""
    grid, every = next(iter(charts.values())).grid, _joined(list(charts.values()))
    ranked = every["cells"][np.argsort(-np.abs(every["values"]), kind="stable")]
    cells = np.array(list(dict.fromkeys(ranked[: LARGEST * len(charts)].tolist()))[:LARGEST], int)
    cells.sort()
    parts = [
        [grid.axes[channel].heading(at) for at in positions.tolist()]
        for channel, positions in grid.positions(cells).items()
    ]
    labels = tuple(" · ".join(names) for names in zip(*parts, strict=True))
    axes: dict[str, Axis] = {"x": Labels("cell", "Cell", labels)}
    note = f"These are the {LARGEST} largest differences."
    kept = {site: chart.select(np.isin(chart.cells, cells)) for site, chart in charts.items()}
    return {
        site: replace(
            chart.noted(note) if len(cells) == LARGEST else chart,
            grid=Grid(axes),
            cells=np.searchsorted(cells, chart.cells),
        )
        for site, chart in kept.items()
    }


def _joined(parts: list[Chart]) -> dict[str, Any]:
    """The arrays of several charts end to end. One without intervals has NaN for them."""
    bounded = any(part.low is not None for part in parts)
    joined: dict[str, Any] = {"low": None, "high": None}
    for field in ("cells", "values", *(("low", "high") if bounded else ())):
        arrays = [(getattr(part, field), len(part.cells)) for part in parts]
        joined[field] = np.concatenate([np.full(n, np.nan) if a is None else a for a, n in arrays])
    return joined
