"""Moves the ends of a found range inwards, until min-count people lie at or beyond each.

An end has min-count rows beyond it already, but those may be one person's visits. One more sum
counts each person once, by their lowest value and by their highest.
"""

import math
from dataclasses import replace
from datetime import timedelta

import numpy as np

from tasks.binning import SiteRows
from tasks.discovery.bulk import ask_counts
from tasks.grid import sql
from tasks.grid.findings import Days, Extent
from tasks.sums.program import Ask, Program

_STEPS = 256


def narrow_extent(
    rows: SiteRows, values: str, found: Extent, fewest: int, *, log: bool, longitude: bool
) -> Program[Extent]:
    value = sql.turned("v", 0, 360) if longitude and found.high > 180 else "v"
    low, high = (math.log(end) if log else end for end in (found.low, found.high))
    value, step = f"ln(greatest({value}, 1e-300))" if log else value, (high - low) / _STEPS
    index = f"floor(({value} - {sql.number(low)}) / {sql.number(step)})"
    cut_below, cut_above = yield from _steps_inwards(rows, values, index, _STEPS, fewest)
    ends = low + cut_below * step, high - cut_above * step
    low, high = (float(f"{math.exp(end):.6g}") if log else end for end in ends)
    if cut_below:
        found = replace(found, low=math.floor(low) if found.whole else low, below=True)
    if cut_above:
        found = replace(found, high=math.ceil(high) if found.whole else high, above=True)
    return found


def narrow_days(rows: SiteRows, values: str, found: Days, fewest: int) -> Program[Days]:
    index = f"date_diff('day', DATE '{found.first}', v::DATE)"
    days = (found.last - found.first).days + 1
    cut_below, cut_above = yield from _steps_inwards(rows, values, index, days, fewest)
    first, last = found.first + timedelta(cut_below), found.last - timedelta(cut_above)
    covered = ((max(start, first), min(end, last)) for start, end in found.covered)
    kept = tuple((start, end) for start, end in covered if start <= end)
    return replace(found, first=first, last=last, covered=kept or ((first, last),))


def _steps_inwards(
    rows: SiteRows, values: str, index: str, steps: int, fewest: int
) -> Program[tuple[int, int]]:
    """From each end; 0 where its outermost step with any rows has enough people."""
    place = f"least(greatest({index}, 0), {steps - 1})"
    places = f"(SELECT * REPLACE ({place} AS v) FROM {values} WHERE isfinite(v))"
    asks = [
        ask_counts(rows, f"(SELECT {end}(v) AS v FROM {places} GROUP BY who)", "v", steps)
        if rows.spec.person
        else ask_counts(rows, places, "v", steps)
        for end in ("min", "max")
    ]
    pooled = yield Ask(2 * steps, lambda: np.concatenate([ask.compute() for ask in asks]), True)
    beyond = np.cumsum([pooled[:steps], pooled[steps:][::-1]], axis=1)
    below, above = (
        int(at) if 0 < (at := np.searchsorted(people, fewest)) < steps and people[at - 1] else 0
        for people in beyond
    )
    return (below, above) if below + above < steps else (0, 0)
