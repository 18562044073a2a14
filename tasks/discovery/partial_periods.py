"""Finds the periods of a stated range in which the rows stop early, or start late.

Rows from 1 to 24 April, by week to the 28th, read 700, 700, 700 and 300, which looks like a fall.
A period is in doubt if it is low, and the one beside it is as good as empty. Only then is there a
vote: a site says whether it has rows in the stretch where, in its other periods, the last twentieth
of them lie. So weekends do not make a week partial, and no one learns a day's count.
"""

from dataclasses import replace
from typing import cast

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.binning.columns import axis_column
from tasks.grid.axes.periods import Periods
from tasks.grid.cell_grid import Grid
from tasks.registry import MINUTES
from tasks.spec import ChartSpec
from tasks.statistics.features import Tally
from tasks.sums.program import Peers, Program
from tasks.sums.wide import any_site

_QUIET = 20  # a period with this many times fewer rows than its neighbour is as good as empty
_LACKING, _LACKING_ROWS = 0.1, 10  # a period in doubt lacks this part of its rows, and this many
_NEIGHBOURS = 5
_TAIL = 0.05


def with_partial_periods(
    rows: SiteRows, chart: ChartSpec, pooled: Tally, min_count: int, peers: Peers
) -> Program[Grid]:
    """The pooled counts' grid, with those periods marked."""
    axes = dict(pooled.grid.axes)
    for channel, stated in chart.axes.items():
        if chart.kind(channel) != "periods" or not stated.dates:
            continue
        axis = cast(Periods, axes[channel])
        places = pooled.grid.along(pooled.cells, channel)
        counts = np.rint(np.bincount(places, pooled.count, len(axis))).astype(np.int64)
        doubts = [
            (at, side)
            for at, side in _low_ends(counts, min_count)
            if axis.first + at not in axis.partial
        ]
        if doubts:
            own = [_reaches_end(rows, chart, channel, axis, *doubt) for doubt in doubts]
            whole = yield from any_site(np.array(own), peers)
            cut = {axis.first + at for (at, _), ok in zip(doubts, whole, strict=True) if not ok}
            axes[channel] = replace(axis, partial=tuple(sorted(cut.union(axis.partial))))
    return Grid(axes)


def _low_ends(counts: Ints, min_count: int) -> list[tuple[int, int]]:
    """Periods in doubt, each with 0 if it is at the start of some rows and 1 at their end."""
    doubts = []
    for side, ordered in enumerate((counts, counts[::-1])):
        opens = (ordered >= max(min_count, 1)) & (np.append(0, ordered[:-1]) * _QUIET < ordered)
        for at in np.flatnonzero(opens).tolist():
            beside = np.sort(ordered[at + 1 : at + 1 + _NEIGHBOURS])
            beside = beside[beside * _QUIET >= ordered[at]]
            usual = int(beside[len(beside) // 2]) if len(beside) else 0
            if usual - ordered[at] >= max(_LACKING_ROWS, _LACKING * usual):
                doubts.append((len(counts) - 1 - at if side else at, side))
    return doubts


def _reaches_end(
    rows: SiteRows, chart: ChartSpec, channel: str, axis: Periods, at: int, side: int
) -> bool:
    time = rows.name(axis_column(rows.spec, chart, channel))
    length = f"INTERVAL '{axis.unit if axis.unit[0].isdigit() else f'1 {axis.unit}'}'"
    start = f"time_bucket({length}, {time})"
    end = f"{start} + {length}"
    step = (
        "second" if axis.unit in MINUTES else "minute" if axis.unit in ("hour", "day") else "hour"
    )
    gaps = f"date_diff('{step}', {start}, {time}), date_diff('{step}', {time}, {end})"
    found = rows.query(
        f"SELECT {axis.place(time)} AS period, unnest([0, 1]) AS side, unnest([{gaps}]) AS gap, n "
        f"FROM (SELECT date_trunc('{step}', {time}) AS {time}, count(*) AS n FROM rows "
        f"WHERE {rows.meets(chart.where)} AND {axis.place(time)} >= 0 GROUP BY 1) ORDER BY gap"
    )
    period, gap, count = (found[name][found["side"] == side] for name in ("period", "gap", "n"))
    here, elsewhere = count * (period == at), count * (period != at)
    if not here.any() or not elsewhere.any():
        return False
    tail = gap <= gap[np.searchsorted(np.cumsum(elsewhere), _TAIL * elsewhere.sum())]
    return bool(4 * here[tail].sum() / here.sum() >= elsewhere[tail].sum() / elsewhere.sum())
