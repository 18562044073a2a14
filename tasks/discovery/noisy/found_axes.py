"""A chart's axes, from what the noisy looks found. Each has a place for what was not found."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.discovery.map_cells import WIDENINGS, square_cells
from tasks.discovery.noisy.covered_days import days_of
from tasks.discovery.noisy.extents import extent_of, few_numbers, log_extent_of
from tasks.discovery.noisy.looks import CloserLook, FirstLook
from tasks.discovery.noisy.own_values import number_in
from tasks.grid.axes import Bins, Labels
from tasks.grid.axes.labels import unused_label
from tasks.grid.axis import MISSING, Axis
from tasks.grid.bin_choice import choose_edges
from tasks.grid.findings import Extent, Finding, LabelCounts, Window
from tasks.grid.layout import check_length, lay_out_axis
from tasks.spec import ChartSpec, Spec
from tasks.spec.chart_spec import PLANE

Seen = LabelCounts | FirstLook | CloserLook  # the last that the run saw of a column

_SHOWN = 0.5  # of a map's rows, were longitude and latitude independent; real ones cluster more
_MAP_SAMPLES = 64


class _SavedAsBins(Bins):
    @property
    def stored(self) -> tuple[str, dict[str, Any]]:
        return Bins.__name__, super().stored[1]


@dataclass(frozen=True, eq=False)
class MapSide(_SavedAsBins):
    """It has no open ends, so the chart says how much it leaves out."""

    beyond: float = field(default=0, compare=False)  # the part of the rows, at most or so


class BinsOfLabels(_SavedAsBins):
    """For a bare column, which stays read as labels, and whose stray texts count as missing.

    Were it read again as numbers, one row of text would end the run, and so give itself away.
    """

    def place(self, column: str) -> str:
        return f"coalesce({column}, '')"

    def positions(self, placed: NDArray[Any]) -> Ints:
        labels = placed.tolist()
        number = {label: number_in(label) for label in set(labels)}
        numbers = np.fromiter(map(number.__getitem__, labels), float, len(labels))
        bins = np.searchsorted(self.edges[1:-1], numbers, "right")  # both ends are open
        return np.where(np.isnan(numbers), MISSING, bins)


def finding_in(seen: Seen, chart: ChartSpec, channel: str) -> Finding | None:
    """None if too few rows stood above the noise."""
    if isinstance(seen, LabelCounts):
        return seen if seen.counts else None
    if isinstance(seen, FirstLook):
        return log_extent_of(seen)
    if chart.is_time(channel):
        return days_of(seen, per_day=bool(chart.per))
    return (few_numbers(seen) if chart.may_get_bins(channel) else None) or extent_of(seen)


def window_in(*seen: Seen) -> Window | None:
    """From the looks at a longitude and a latitude."""
    across, up = (extent_of(each) if isinstance(each, CloserLook) else None for each in seen)
    return (across.low, up.low, across.high, up.high) if across and up else None


def found_axis(
    spec: Spec, name: str, channel: str, found: Finding, seen: Seen, *more: Seen
) -> Axis:
    chart = spec.charts[name]
    if isinstance(found, tuple):
        looks = [each for each in (seen, *more) if isinstance(each, CloserLook)]
        beyond: Any = {
            "beyond": sum(look.part_beyond(*found[at::2]) for at, look in enumerate(looks))
        }
        return replace(lay_out_axis(spec, name, channel, found), **beyond)
    title = chart.axes[channel].title or spec.column_title(chart.axes[channel].column)
    if isinstance(found, LabelCounts):
        labels = Labels.lay_out(chart, channel, title, found)
        other = () if labels.has_other else (unused_label("Other", labels.labels),)
        return replace(labels, labels=(*labels.labels, *other), has_other=True)
    if not isinstance(found, Extent):
        return lay_out_axis(spec, name, channel, found)
    bare, defaults = chart.may_get_bins(channel), chart.channel(channel)
    bins = Bins.lay_out(chart.with_bins(channel) if bare else chart, channel, title, found)
    if defaults.open:
        # Not the hundreds of bins in a box's tails: their noise would pass for its far percentiles.
        without_tails = replace(defaults, open=False)
        bins = replace(bins, edges=choose_edges(chart.axes[channel], without_tails, found))
    check_length(name, channel, bins)
    if isinstance(seen, CloserLook) and not found.above:
        return MapSide(**vars(bins), beyond=seen.part_beyond(bins.edges[0], bins.edges[-1]))
    return BinsOfLabels(**vars(bins)) if bare else bins


def on_map(
    chart: ChartSpec, found: Mapping[str, Finding], seen: Mapping[str, Seen], fewest: float
) -> dict[str, Finding]:
    """A map has no open ends, and square cells wide enough that most rows share with `fewest`."""
    plane = [channel for channel in PLANE if channel in chart.axes]
    extents = {c: each for c, each in found.items() if c in plane and isinstance(each, Extent)}
    if any(max(-each.low, each.high) > (361 if "x" in c else 91) for c, each in extents.items()):
        return dict(found)  # they are not degrees
    if any(c not in extents or chart.axes[c].bins or chart.axes[c].width for c in plane):
        closed = {c: replace(each, below=False, above=False) for c, each in extents.items()}
        return {**found, **closed}
    looks = {c: each for c, each in seen.items() if c in plane and isinstance(each, CloserLook)}
    for widening in WIDENINGS:
        squares = square_cells(extents, chart.channel("x").bins, widening)
        across, up = (_parts_in_cells(looks[c], squares[c]) for c in "xy")
        rows = np.outer(across, up) * looks["x"].cleared().counts.sum()
        if (rows >= fewest).mean() >= _SHOWN:
            break
    return {**found, **squares}


def _parts_in_cells(look: CloserLook, side: Extent) -> Floats:
    """At evenly spaced quantiles of the rows, the part of them that one cell's width holds."""
    assert side.step
    counts = look.cleared().counts
    below = np.cumsum(np.append(0, counts))
    ranks = (np.arange(_MAP_SAMPLES) + 0.5) * below[-1] / _MAP_SAMPLES
    own = np.searchsorted(below, ranks) - 1
    bins = math.ceil(side.step / look.step)
    start = np.clip(own - bins // 2, 0, max(len(counts) - bins, 0))
    near = below[np.minimum(start + bins, len(counts))] - below[start]
    return np.asarray(near / below[-1] * side.step / (bins * look.step))
