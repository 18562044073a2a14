"""Square cells for a map whose spec gives none, as fine as still shows most of its rows."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tasks.binning import SiteRows, tally_rows
from tasks.charts.quantiles import rows_for
from tasks.grid.edges import FINE_STEPS, round_step, written
from tasks.grid.findings import Extent, Finding
from tasks.grid.layout import lay_out
from tasks.regressors import table
from tasks.spec import ValueSpec
from tasks.spec.chart_spec import PLANE
from tasks.statistics.features import HITS, Tally
from tasks.sums.program import Peers, Program, concealed, summed, together

_SHOWN = (
    0.82  # four fifths of the rows, and some for those that other charts may cause to be hidden
)
_MOST = 0.97  # of those on the map, where so many lie beyond it that no cell size would do
WIDENINGS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)


def find_map_cells(
    rows: SiteRows,
    name: str,
    found: Mapping[str, Finding],
    fewest: int,
    peers: Peers,
    *,
    by_people: bool,
) -> Program[dict[str, Finding]]:
    """The findings of a map. It has no open ends, and takes one more sum to choose its cells."""
    chart = rows.spec.charts[name]
    plane = [channel for channel in PLANE if channel in chart.axes]
    extents = {c: each for c, each in found.items() if c in plane and isinstance(each, Extent)}
    if any(max(-each.low, each.high) > (361 if "x" in c else 91) for c, each in extents.items()):
        return dict(found)  # they are not degrees
    closed = {c: replace(each, below=False, above=False) for c, each in extents.items()}
    if any(c not in extents or chart.axes[c].bins or chart.axes[c].width for c in plane):
        return {**found, **closed}

    finest = square_cells(extents, chart.channel("x").bins, 1)
    if fewest <= 1 or "x2" in plane:  # a flow map draws only its largest cells
        return {**found, **finest}
    # Only counts are pooled, and for a share its hits on the whole map.
    ranked = chart.statistic.ranked
    is_counted = chart.statistic.column or ranked
    counting = chart.model_copy(update={"value": ValueSpec()}) if is_counted else chart
    grid = lay_out(rows.spec.with_charts({name: counting}), name, {**found, **finest})
    own = tally_rows(rows, counting, grid)
    tally = own.summed_over(own.tally.grid.axes, by_people=by_people)
    sums = np.array([own.rows.outside + own.rows.rare, np.sum(tally.features.get(HITS, 0))])
    both: list[Program[Any]] = [table.fit(name, tally, counting, peers), summed(sums)]
    fit, (outside, hits) = yield from concealed(together(both))
    inside = int(fit.pooled.count.sum())
    if chart.statistic.conditions:  # its rarer side must reach min-count, in most cells
        fewest = 3 * fewest * inside // max(2 * min(hits, inside - hits), 1)
    elif ranked:
        fewest *= rows_for(ranked[1])
    elif not chart.statistic.counts_rows:  # and a value needs as many of the other sites' people
        fewest = 2 * fewest
    wanted = min(_SHOWN * (inside + outside), _MOST * inside)
    enough = (by for by in WIDENINGS if _shown(fit.pooled, by, fewest) >= wanted)
    return {**found, **square_cells(extents, chart.channel("x").bins, next(enough, WIDENINGS[-1]))}


def square_cells(
    extents: Mapping[str, Extent], usual_bins: int, widening: int
) -> dict[str, Extent]:
    """One extent for longitudes and one for latitudes, with steps of the same length in metres."""
    (west, east), (south, north) = (
        (min(each.low for each in side), max(each.high for each in side))
        for side in ([each for c, each in extents.items() if c[0] == letter] for letter in "xy")
    )
    # Rounded, since processors differ in the last digit.
    squeeze = round(max(0.1, math.cos(math.radians((south + north) / 2))), 4)
    high = round_step(max((east - west) * squeeze, north - south) / usual_bins / 1.5, FINE_STEPS)
    wide = written(float(f"{float(high) / squeeze:.3g}"))

    def side(low: float, end: float, step: float) -> Extent:
        return Extent(low, max(end, low + 1.01 * step), step=step)  # one cell would be no scale

    sides = {
        "x": side(west, east, float(wide * widening)),
        "y": side(south, north, float(high * widening)),
    }
    return {channel: sides[channel[0]] for channel in extents}


def _shown(fine: Tally, widening: int, fewest: int) -> float:
    """The rows that lie in large enough cells, if these are so many times as wide."""
    grid, positions = fine.grid, fine.grid.positions(fine.cells)
    for channel in "xy":  # edges are multiples of their step, so wider cells hold whole finer ones
        start, following, *_ = grid.axes[channel].starts().tolist()
        positions[channel] = (
            positions[channel] + round(start / (following - start)) % widening
        ) // widening
    places = grid.cells_at(np.array(list(positions.values())))
    coarse = Tally.added_up(grid, places, fine.features)
    return float(coarse.count[coarse.people >= fewest].sum())
