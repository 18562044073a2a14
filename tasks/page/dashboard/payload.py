"""What a linked page's scripts are given. dashboard.d.ts has the same in their terms."""

import base64
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from html import escape
from itertools import count
from typing import Any

import numpy as np

from tasks.arrays import Floats
from tasks.charts.areas import frame_around, middles, outlines
from tasks.charts.colours import palette_of
from tasks.charts.maps import KM_PER_DEGREE, squeeze
from tasks.charts.text import capitalised, is_fraction, value_title
from tasks.charts.theme import OTHERS
from tasks.grid.axis import Axis
from tasks.linked.accuracy import LEAST_CONTRAST, UNSURE
from tasks.linked.attributes import follows_filters
from tasks.linked.estimates import error_notes
from tasks.linked.joint_file import LOG_STEPS, surprisals
from tasks.linked.joint_model import JointModel, Placement
from tasks.linked.posing import PosedChart, pose
from tasks.linked.within_regions import ALIKE_PIECES, variance_by_noise, variance_by_place
from tasks.page.basemap import NOT_FROM_DISK, Basemap
from tasks.page.dashboard.exact_spec import exact_axis, exact_chart, exact_preamble
from tasks.page.words import Wording, subject, title_of
from tasks.publish.chart import Chart
from tasks.registry import MINUTES
from tasks.spec import AxisSpec
from tasks.spec.look import PALETTES
from tasks.spec.spelling import natural_order

Packed = dict[str, Any]

_MOST_POSITIONS = {"color": 24, "facet": 24}  # a chart with more is drawn as on an ordinary page
_MOST_COLUMNS = 2000
_MOST_IN_LISTED_ORDER = 8  # labels; a longer list scrolls, so its largest come first
_FORMS = {"heatmap": "squares", "histogram": "columns", "choropleth": "areas"}
_PARTIAL = " (partial)"
_DATE_FORMATS = {"hour": "{0.day} {0:%b %H}h", "month": "{0:%b %Y}", "quarter": "{0:%b %Y}"}
_DATE_FORMATS |= dict.fromkeys(MINUTES, "{0.day} {0:%b %H:%M}")


@dataclass
class Payload:
    model: JointModel
    basemap: Basemap | None
    origin: str
    axes: list[Packed] = field(default_factory=list)
    charts: dict[str, Packed] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)  # for the foot of the page

    def add(self, chart: Chart) -> bool:
        """Whether the chart can follow the filters. One that was sliced cannot."""
        spec = chart.spec
        if chart.method.model != self.model.kind or not follows_filters(spec):
            return False
        whole = self.model.spec.model_copy(update={"charts": {chart.name: spec}})
        question = pose(self.model, whole, chart.name)
        sizes = {channel: len(axis) for channel, axis in chart.grid.axes.items()}
        if question.grid.shape != chart.grid.shape or any(
            size > _MOST_POSITIONS.get(channel, _MOST_COLUMNS) for channel, size in sizes.items()
        ):
            return False
        axes = {
            c: replace(a, title=chart.grid.axes[c].title) for c, a in question.grid.axes.items()
        }
        placed = dict(question.axes)
        for channel in "xy" if spec.is_map and spec.type == "heatmap" else "":
            axes[channel], placed[channel] = _closed(axes[channel], placed[channel])
        channels = {c: self._axis(axes[c], placed[c], spec.axes[c]) for c in axes}
        self.charts[chart.name] = self._chart(chart, question, axes, channels)
        for channel, at in channels.items():
            self._mark_partial(self.axes[at], chart.grid.axes[channel])
        # The page states the error of its current view by itself.
        unsaid = error_notes(self.model, question)
        self._note(*(f"{title_of(chart)}: {n}" for n in chart.method.notes if n not in unsaid))
        return True

    def packed(self, title: str) -> Packed:
        model = self.model
        attributes = [
            {
                "surprisals": base64.b64encode(surprisals(factor).astype("<u2").tobytes()).decode(),
                "shares": base64.b64encode(grouping.shares.astype("<f4").tobytes()).decode(),
                "states": grouping.states,
                "noise": grouping.noise,
                "pieces": _pieces(model, at) if grouping.is_coarser else None,
            }
            for at, grouping in enumerate(model.groupings)
            for factor in [model.mixture.factors[at]]
        ]
        return {
            "model": {
                "rows": model.mixture.rows,
                "components": model.mixture.components,
                "logSteps": LOG_STEPS,
                "attributes": attributes,
                "perRoot": model.accuracy.per_root,
                "powers": model.accuracy.powers,
                "byAttributes": model.accuracy.by_attributes,
                "leastContrast": LEAST_CONTRAST,
                "alikePieces": ALIKE_PIECES,
                "fewestRows": model.accuracy.fewest_rows,
                "unsure": UNSURE,
            },
            "axes": self.axes,
            "charts": list(self.charts.values()),
            "preamble": exact_preamble(model.spec, title),
        }

    def _note(self, *notes: str) -> None:
        self.notes += [note for note in notes if note not in self.notes]

    def _mark_partial(self, packed: Packed, drawn: Axis) -> None:
        """A period that any chart marks is marked in all that share its axis."""
        marked = {name.removesuffix(_PARTIAL): name for name in drawn.names if _PARTIAL in name}
        packed["names"] = [marked.get(name, name) for name in packed["names"]]

    def _axis(self, axis: Axis, placed: Placement, stated: AxisSpec) -> int:
        """Its number on the page. Charts with the same axis share its filter."""
        for at, known in enumerate(self.axes):
            is_alike = known["attribute"] == placed.attribute
            is_alike &= _unmarked(known["names"]) == _unmarked(axis.names)
            if is_alike and np.array_equal(known["positions"].clip(-1), placed.positions.clip(-1)):
                return at
        name = re.sub(r"\W+", "_", stated.part or (axis.scale and axis.scale.unit) or axis.column)
        taken = {known["id"] for known in self.axes}
        ids = (f"{name}{number if number > 1 else ''}" for number in count(1))
        ordered = (
            bool(axis.scale or natural_order(axis.keys()) == axis.keys()) and not stated.regions
        )
        self.axes.append(
            vars(placed)
            | {
                "id": next(each for each in ids if each not in taken),
                "title": capitalised(axis.noun),
                "names": axis.names,
                "edges": _edges(axis),
                "bounds": _bounds(axis),
                "numeric": bool(axis.scale and axis.scale.type != "date"),
                "ordered": ordered,
                "cyclic": bool(axis.repeat_step),
                "ranked": not ordered and (axis.is_ranked or len(axis) > _MOST_IN_LISTED_ORDER),
                "other": axis.other,
                "exact": exact_axis(axis, stated),
            }
        )
        return len(self.axes) - 1

    def _chart(
        self, chart: Chart, question: PosedChart, axes: dict[str, Axis], channels: dict[str, int]
    ) -> Packed:
        spec, statistic = question.chart, question.chart.statistic
        is_map = spec.is_map and spec.type == "heatmap"
        form = _FORMS.get(spec.type, spec.type)
        if spec.type == "bar":
            lies = not self.axes[channels["x"]]["ordered"]
            form = "rows" if (lies if spec.horizontal is None else spec.horizontal) else "columns"
        stacks = spec.type in ("histogram", "area") or spec.groups == ("x",)
        can_stack = statistic.adds_up and "color" not in (spec.groups or ()) and spec.scale != "log"
        rule = _not_shown(self.model, chart)
        self._note(rule)
        drawn_map = self._cells(axes["x"], axes["y"]) if is_map else None
        if form == "areas":
            drawn_map = self._areas(axes["x"])
        credit = drawn_map and drawn_map["credit"] and f" Map tiles: {drawn_map['credit']}."
        method = f"From a private model of {self.model.sites} sites' rows. {rule}{credit or ''}"
        words = Wording(
            chart.name,
            title_of(chart),
            subject(chart),
            caption=spec.caption or "",
            method=method,
            origin=self.origin,
            unlisted="Every value is an estimate. A cell that is not listed is not shown, "
            "which does not mean zero.",
        )
        return {
            "words": words.packed,
            "form": form,
            "channels": channels,
            "filters": list(map(vars, question.filters)),
            "upper": list(map(vars, question.upper)),
            "sides": spec.value.bounds or (0, 1),
            "per": axes["x"].divisors,
            "addsUp": statistic.adds_up,
            "fraction": is_fraction(chart),
            "groups": spec.groups,
            "stacked": "color" in axes
            and can_stack
            and (stacks if spec.stack is None else spec.stack),
            "touching": spec.type == "histogram",
            "log": spec.scale == "log" if spec.scale else bool(drawn_map) and statistic.counts_rows,
            "limits": spec.limits,
            "minCount": chart.method.min_count,
            "valueTitle": value_title(chart),
            "colours": _colours(chart, axes),
            "map": drawn_map,
            "exact": exact_chart(chart.name, spec, question.grid),
        }

    def _cells(self, lon: Axis, lat: Axis) -> Packed:
        assert lon.scale and lat.scale
        self._note(
            "A filtered map of cells is drawn by the model's regions, since it knows no finer. A "
            "box within a region gets that region's patterns, and a larger error. It leaves out a "
            "faint cell that stands alone, which may be noise. Rows beyond a map's edges are not "
            "drawn."
        )
        return self._map([float(edge) for s in (lon.scale, lat.scale) for edge in s.edges[[0, -1]]])

    def _areas(self, axis: Axis) -> Packed:
        def rings(points: Floats) -> list[Floats]:
            ends = np.flatnonzero(np.isnan(points[:, 0]))
            return [ring[:-1] for ring in np.split(points, ends + 1)[:-1]]

        self._note("Rows that are in none of a map's areas are not drawn on it.")
        areas = [
            {"name": name, "rings": rings(points), "middle": middle}
            for name, points, middle in zip(axis.names, outlines(axis), middles(axis), strict=True)
        ]
        return self._map(frame_around(axis)[0]["meta"]["map"]) | {"areas": areas}

    def _map(self, window: list[float]) -> Packed:
        west, east, south, north = window
        meta = {"map": window, "facets": [0], "notes": [], "keys": []}
        drawn: Packed = {"data": [], "layout": {"meta": meta}}
        drawn = self.basemap.under(drawn) if self.basemap else drawn
        self._note(
            *drawn["layout"]["meta"]["notes"],
            *[NOT_FROM_DISK] * bool(self.basemap and self.basemap.needs_server),
        )
        wide, high = east - west, north - south

        def steps(line: Packed) -> Iterator[str]:
            pen = "M"
            for x, y in zip((line["x"] - west) / wide, (north - line["y"]) / high, strict=True):
                if not np.isnan(x):
                    yield f"{pen}{x:.5f} {y:.5f}"
                pen = "M" if np.isnan(x) else "L"

        tiles = (
            f'<image href="{escape(tile["source"])}" preserveAspectRatio="none" '
            f'x="{(tile["x"] - west) / wide}" y="{(north - tile["y"]) / high}" '
            f'width="{tile["sizex"] / wide}" height="{tile["sizey"] / high}"/>'
            for tile in drawn["layout"].get("images", ())
        )
        return {
            "window": window,
            "aspect": high / wide / squeeze([south, north]),
            "kmPerDegree": KM_PER_DEGREE * squeeze([south, north]) * (high < 20),
            "outline": "".join(step for line in drawn["data"][:1] for step in steps(line)),
            "tiles": "".join(tiles),
            "credit": self.basemap.credit if self.basemap and drawn["layout"].get("images") else "",
            "areas": [],
            "regions": drawn["layout"]["meta"].get("regions", []),
        }


def _not_shown(model: JointModel, chart: Chart) -> str:
    """Every rule by which the page leaves a cell out."""
    fewest, clear = max(chart.method.min_count, 1), round(model.accuracy.fewest_rows)
    if not chart.spec.statistic.adds_up and clear > fewest:
        return f"A share or a mean of under {clear:,} rows is not shown, since it is mostly noise."
    return (
        f"To protect privacy, a cell is not shown if it has an estimate of fewer than {fewest:,} "
        "rows. Empty cells look the same."
    )


def _pieces(model: JointModel, attribute: int) -> Packed:
    """For `varianceOfPieces` in mixture.js."""
    factors, by_other = model.mixture.factors, []
    for other, factor in enumerate(factors):
        table = model.mixture.table([factors[attribute], factor])
        variance = variance_by_place(table / table.sum(axis=1, keepdims=True)).sum(axis=1)
        by_other.append(variance.round(7) * (other != attribute))
    grouping = model.groupings[attribute]
    rows = grouping.shares * model.counts([model.regions(attribute)])[grouping.states]
    by_noise = variance_by_noise(rows, grouping.noise, grouping.states)
    return {"byPlace": by_other, "byNoise": [each.round(2) for each in by_noise]}


def _bounds(axis: Axis) -> list[str] | None:
    """Both edges of each bin, as `full_table` gives them."""
    if not axis.scale:
        return None
    edges = axis.scale.edges
    texts = edges.astype(str).tolist() if edges.dtype.kind == "M" else [f"{e:.15g}" for e in edges]
    for at in axis.open_ends:
        texts[-1 if at else 0] = ""
    return list(texts)


def _unmarked(names: Iterable[str]) -> list[str]:
    return [name.removesuffix(_PARTIAL) for name in names]


def _closed(axis: Axis, placed: Placement) -> tuple[Axis, Placement]:
    """Without its open ends, which would draw all that lies beyond a map along its edge."""
    kept = np.setdiff1d(np.arange(len(axis)), axis.open_ends)
    if not len(kept):
        return axis, placed
    positions = np.where(np.isin(placed.positions, kept), placed.positions - kept[0], -1)
    return axis.take(kept), Placement(placed.attribute, positions, len(kept))


def _edges(axis: Axis) -> list[str] | None:
    if not (scale := axis.scale):
        return None
    if scale.type == "date":
        daily = "{0.day} {0:%b %Y}" if len(axis) > 366 else "{0.day} {0:%b}"
        form = "{0.year}" if scale.unit == "year" else _DATE_FORMATS.get(scale.unit or "", daily)
        texts = [form.format(edge) for edge in scale.edges.tolist()]
    else:
        digits = 3 if scale.type == "log" else 7
        texts = [f"{float(f'{edge:.{digits}g}'):,.15g}".replace("-", "−") for edge in scale.edges]
    for at in axis.open_ends:
        texts[-1 if at else 0] = ""
    return texts


def _colours(chart: Chart, axes: dict[str, Axis]) -> list[str]:
    if chart.spec.type in ("heatmap", "choropleth"):
        palette = chart.spec.palette or "ember"
        return list(PALETTES[palette] if isinstance(palette, str) else palette)
    channel = "x" if chart.spec.type == "pie" else "color"
    if channel not in axes:
        return list(palette_of(chart, 1))
    axis = axes[channel]
    palette = palette_of(chart, len(axis), stepped=bool(axis.scale))
    # Where the palette is too short, the largest get its colours.
    sizes = np.bincount(chart.grid.along(chart.cells, channel), chart.values, len(axis))
    coloured = sorted(np.argsort(-sizes, kind="stable")[: len(palette)].tolist())
    colours = dict(zip(coloured, palette, strict=False))
    return [OTHERS if at == axis.other else colours.get(at, OTHERS) for at in range(len(axis))]
