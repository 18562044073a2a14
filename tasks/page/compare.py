"""Sites' own charts set against the pooled one, as charts that the usual types can draw."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from tasks.arrays import Floats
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

    panels = Labels("site", "Site", labels, ordered=True)

    def as_panels(parts: list[Chart]) -> Chart:
        placed = []
        for index, part in enumerate(parts):
            part = part.select(np.isin(along(part, "facet"), facets))
            panel = np.searchsorted(facets, along(part, "facet")) * len(parts) + index
            positions = part.grid.positions(part.cells) | {"facet": panel}
            placed.append(part.moved(part.grid.axes | {"facet": panels}, positions))
        return reduce(Chart.joined, reversed(placed))

    # A total over several facets belongs to none of the new panels.
    levels = zip(*(chart.wholes for chart in charts.values()), strict=False)
    wholes = [as_panels(list(each)) for each in levels if not facet or "facet" in each[0].grid.axes]
    return replace(as_panels(list(charts.values())), method=like.method, wholes=tuple(wholes))


def adds_across_sites(chart: Chart) -> bool:
    spec = chart.spec
    return spec.statistic.adds_up and spec.groups is None and not spec.task.summarise


def difference(pooled: Chart, own: Chart) -> Chart:
    """In each shown cell: what the other sites add, or else how far the site is from the pool."""
    values = _own_values(pooled, own)
    chart = replace(pooled, low=None, high=None, digits=None, wholes=())
    chart = replace(chart, method=replace(chart.method, notes=(), interval=None))
    look: dict[str, Any] = {"limits": None, "palette": None, "value_title": None, "unit": None}
    if adds_across_sites(pooled):
        values = pooled.values - np.nan_to_num(values)
        chart = replace(chart, values=values, value_title=f"{value_title(pooled)}, other sites")
        if pooled.spec.statistic.counts_rows:  # less than nothing is a model's error, or noise
            chart = chart.select(values > (0 if pooled.method.error is None else 0.5))
    else:
        title = "Difference" + " in percentage points" * is_fraction(pooled)
        chart = replace(chart, values=values - chart.values, value_title=title)
        chart = chart.select(~np.isnan(values))
        if np.isnan(values).any():
            chart = chart.noted(
                "Where a site has too few rows for a value, there is no difference."
            )
        look |= {"scale": "linear", "stack": False, "unit": pooled.spec.unit}
        if pooled.spec.task.summarise:  # so that nothing adds these up as if they were counts
            look["value"] = ValueSpec(mean="value")
    return replace(chart, spec=pooled.spec.model_copy(update=look))


def _own_values(pooled: Chart, own: Chart) -> Floats:
    """In the pooled chart's cells. Without rows, a mean is NaN and a part of a group is 0."""
    values, groups = np.full(len(pooled.cells), np.nan), pooled.spec.groups
    if groups is not None and not pooled.spec.task.summarise:
        wanted, *held = (e.grid.project(e.cells, groups)[1] for e in (pooled, own, *own.wholes))
        values[np.isin(wanted, np.concatenate(held))] = 0
    _, here, there = np.intersect1d(pooled.cells, own.cells, True, return_indices=True)
    values[here] = own.values[there]
    return values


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
    notes = dict.fromkeys(note for each in charts.values() for note in each.method.notes)
    chart = side_by_side(charts if kind else _largest(charts))
    chart = chart.noted(*(note for note in notes if note not in chart.method.notes))
    look: dict[str, Any] = {"type": kind} if kind else {"type": "bar", "horizontal": True}
    return replace(chart, spec=chart.spec.model_copy(update=look))


def _medians(chart: Chart) -> Chart:
    chart = chart.select(along(chart, "y") == chart.grid.axes["y"].keys().index("50"))
    axes = {channel: axis for channel, axis in chart.grid.axes.items() if channel != "y"}
    chart = chart.moved(axes, chart.grid.positions(chart.cells))
    return replace(chart, value_title="Difference of medians")


def _largest(charts: dict[str, Chart]) -> dict[str, Chart]:
    """The cells that differ most at any site, along one axis that names each in full."""
    every = reduce(Chart.joined, charts.values())
    grid, ranked = every.grid, every.cells[np.argsort(-np.abs(every.values), kind="stable")]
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
