"""Sites' own figures set against the others', as charts that the usual types can draw."""

from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from tasks.arrays import Ints, distinct
from tasks.charts.absent import hides_cells
from tasks.charts.cells import along, used
from tasks.charts.maps import is_map
from tasks.charts.panels import MAX_PANELS
from tasks.charts.text import amount, value_title
from tasks.grid.axes.labels import Labels, unused_label
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.page.rest import Comparison
from tasks.page.words import counted, dating
from tasks.publish.chart import Chart
from tasks.spec import ValueSpec

POOLED = "All sites pooled"
REST = "The other sites"
MAX_PAIRED_BARS = 24  # along an ordered axis; more are drawn as lines
LARGEST = 20  # cells, for a type that cannot draw a share of each

_COLOURS = ("#d55e00", "#7d8898")  # of the site, and of the others
# What draws one value for each cell of a type, side by side with others.
_PLAIN_TYPES = {
    **{name: name for name in ("bar", "line", "box", "violin")},
    **{"histogram": "bar", "pie": "bar", "radar": "bar", "area": "line", "calendar": "line"},
}
AS_FRACTIONS: dict[str, Any] = {"normalize": True, "per": None, "unit": None, "value_title": None}


def side_by_side(charts: dict[str, Chart]) -> Chart:
    """Charts on one grid as the panels of one chart, so that they share every scale."""
    like = list(charts.values())[-1]
    facet = like.grid.axes.get("facet")
    in_use = distinct(np.concatenate([used(chart, "facet") for chart in charts.values()]))
    facets = in_use[: MAX_PANELS // len(charts)]
    if facet and len(facets) < len(in_use):
        like = like.noted(f"Only the first {len(facets)} values of {facet.title} are compared.")
    facets = facets if len(in_use) else np.zeros(1, int)
    suffixes = [f" · {facet.heading(at)}" if facet and len(facet) else "" for at in facets.tolist()]
    labels = tuple(name + suffix for suffix in suffixes for name in charts)
    panels = Labels("site", "site", labels, ordered=True)

    def as_panels(parts: list[Chart]) -> Chart:
        def placed(index: int) -> Chart:
            part = parts[index].select(np.isin(along(parts[index], "facet"), facets))
            panel = np.searchsorted(facets, along(part, "facet")) * len(parts) + index
            positions = part.grid.positions(part.cells) | {"facet": panel}
            return part.moved(part.grid.axes | {"facet": panels}, positions)

        return reduce(Chart.joined, map(placed, reversed(range(len(parts)))))

    # A total over several facets belongs to none of the new panels.
    levels = zip(*(chart.wholes for chart in charts.values()), strict=False)
    wholes = [as_panels(list(each)) for each in levels if not facet or "facet" in each[0].grid.axes]
    together = len(charts) if facet else 1
    whole = as_panels(list(charts.values()))
    return replace(whole, method=like.method, wholes=tuple(wholes), together=together)


def against_others(compared: Comparison) -> Chart:
    """The site beside the rest, or beside the pool where the rest cannot be worked out."""
    pooled, site = compared.pooled, compared.site
    look: dict[str, Any] = {"stack": False}
    if compared.own.shape is not None:
        pooled = replace(pooled, value_title=_shape_title(pooled))
        look |= AS_FRACTIONS | {"limits": None}
    own = replace(compared.own.drawn_on(pooled).joined(compared.own_elsewhere), dates=None)
    others = compared.rest.drawn_on(pooled) if compared.rest else pooled
    notes = _notes(compared, has_interval=own.low is not None or others.low is not None)
    others = replace(others, method=replace(pooled.method, notes=notes, interval=None))
    charts = {site: own, unused_label(REST if compared.rest else POOLED, [site]): others}

    if kind := _plain_type(pooled) or (pooled.spec.type == "flow-ranking" and "flow-ranking"):
        look |= {"type": kind, "palette": _COLOURS}
        return _restyled(_as_colours(charts), look)
    if compared.own.shape is not None:  # a zero has no size, and no colour on a log scale
        note = "A side has no mark where it has no rows, either."
        charts = {name: each.select(each.values > 0).noted(note) for name, each in charts.items()}
    return _restyled(side_by_side(charts), look)


def share_of_cells(compared: Comparison) -> Chart:
    assert compared.share
    pooled, of_total = compared.pooled, compared.own.shape is not None
    chart = compared.share.drawn_on(pooled)
    title = f"Share of the {'total' if of_total else 'rows'} from {compared.site}"
    chart = replace(chart, value_title=title)
    method = replace(
        pooled.method, notes=(*_overall(compared), *_left_out(pooled), *dating(pooled))
    )
    chart = replace(chart, method=method)
    # As a mean, so that nothing stacks these shares or adds them up.
    look = AS_FRACTIONS | {"value": ValueSpec(mean="share"), "limits": None, "stack": False}
    look |= {"palette": None, "scale": "log" if is_map(pooled) else None}
    kind = pooled.spec.type
    if kind == "contour" or (kind == "scatter" and "color" not in pooled.grid.axes):
        kind = "heatmap"
    if kind in ("heatmap", "flow-matrix", "calendar", "number", "choropleth"):
        return _restyled(chart, look | {"type": kind, "palette": "ocean"})
    if plain := _plain_type(pooled):
        return _restyled(chart, look | {"type": plain})
    sizes = pooled.values[np.searchsorted(pooled.cells, chart.cells)]
    largest = chart.select(np.sort(np.argsort(-sizes, kind="stable")[:LARGEST]))
    if len(chart.cells) > LARGEST:
        largest = largest.noted(f"These are the pool’s {LARGEST} largest cells.")
    if kind == "flow-map":
        return _restyled(largest, look | {"scale": "linear"})
    return _restyled(_as_list(largest), look | {"type": "bar", "horizontal": True, "scale": None})


def _plain_type(chart: Chart) -> str | None:
    kind, x = _PLAIN_TYPES.get(chart.spec.type), chart.grid.axes.get("x")
    return "line" if kind == "bar" and x and x.scale and len(x) > MAX_PAIRED_BARS else kind


def _shape_title(pooled: Chart) -> str:
    if (groups := pooled.spec.groups) is not None:
        shown = np.bincount(pooled.grid.groups(pooled.cells, groups), pooled.values)
        return value_title(pooled) + ", of shown cells only" * bool((shown < 0.99).any())
    title = pooled.spec.value_title or pooled.value_title
    return f"Share of its own {title[0].lower() + title[1:] if title[1:2].islower() else title}"


def _restyled(chart: Chart, look: dict[str, Any]) -> Chart:
    return replace(chart, spec=chart.spec.model_copy(update=look))


def _as_colours(charts: dict[str, Chart]) -> Chart:
    """Charts on one grid as the colours of one chart. Their own colours become its panels."""
    like = list(charts.values())[-1]
    splits = [channel for channel in ("facet", "color") if channel in like.grid.axes]
    axes = {name: axis for name, axis in like.grid.axes.items() if name not in splits}
    axes["color"] = Labels("site", "site", tuple(charts), ordered=True)
    projected = [chart.grid.project(chart.cells, splits) for chart in charts.values()]
    panels = np.unique(np.concatenate([places for _, places in projected]))
    if splits:
        title = " and ".join(like.grid.axes[channel].title for channel in splits)
        axes["facet"] = Labels("panel", title, _in_full(projected[0][0], panels), ordered=True)
    placed = []
    for index, (chart, (_, places)) in enumerate(zip(charts.values(), projected, strict=True)):
        moves = {"color": np.full_like(places, index), "facet": np.searchsorted(panels, places)}
        placed.append(chart.moved(axes, chart.grid.positions(chart.cells) | moves))
    return reduce(Chart.joined, reversed(placed))


def _as_list(chart: Chart) -> Chart:
    """Along one axis, which names each cell in full."""
    axes: dict[str, Axis] = {"x": Labels("cell", "cell", _in_full(chart.grid, chart.cells))}
    return replace(chart, grid=Grid(axes), cells=np.arange(len(chart.cells)))


def _in_full(grid: Grid, cells: Ints) -> tuple[str, ...]:
    parts = [
        [grid.axes[channel].heading(at) for at in positions.tolist()]
        for channel, positions in grid.positions(cells).items()
    ]
    return tuple(" · ".join(names) for names in zip(*parts, strict=True))


def _notes(compared: Comparison, has_interval: bool) -> tuple[str, ...]:
    pooled, notes = compared.pooled, []
    spec, method = pooled.spec, pooled.method
    if not compared.rest:
        notes.append("The rest does not follow from these figures, so the pool includes this site.")
    elif compared.own.shape is not None:
        within = spec.panels if spec.groups is None else spec.groups
        each = " and ".join(pooled.grid.axes[channel].title for channel in within)
        notes.append(
            f"Each side adds up to 100% over its cells here{each and f', within each {each}'}."
        )
    if has_interval:
        noise = ", and the others’ for the noise" * (method.epsilon is not None)
        sampled = spec.statistic.counts_rows or spec.statistic.is_fraction or not noise
        notes.append(f"95% intervals allow for {f'sampling{noise}' if sampled else 'the noise'}.")
        if compared.rest and not compared.rest.interval and method.by_people:
            notes.append("By people, the others’ interval does not follow from the pool’s.")
    if method.model != "table":
        notes.append("The others’ figures are a model’s estimates.")
    return (*notes, *_left_out(pooled), *dating(pooled))


def _overall(compared: Comparison) -> list[str]:
    own, rest = compared.own, compared.rest
    if not rest or own.counts is None or rest.counts is None or not own.counts.any():
        return []
    part = own.counts.sum() / (own.counts + rest.counts).sum()
    percent = amount(_restyled(compared.pooled, AS_FRACTIONS), part)
    return [f"Over all of these cells, {compared.site} has {percent} of the rows."]


def _left_out(pooled: Chart) -> list[str]:
    thin = f", or if the other sites have some but fewer than {counted(pooled)} there"
    thin *= pooled.method.min_count > 1
    note = f"To protect privacy, a cell is not compared if the pool does not show it{thin}."
    return [note] * hides_cells(pooled)
