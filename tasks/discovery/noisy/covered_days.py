"""The days that a column of times covers, from noisy counts.

Noise blurs where the rows start and stop, by a *slack* of some days. With rows from 1 March to
24 April and a slack of 2, the ends may be found anywhere within two days of those. Then:

    a total by week     the last week is marked partial, as it lacks more days than the slack
    per = "day"         counts only the rows and the days from 3 March to 22 April or so, since a
                        day without rows would lower the rate
"""

import math
from datetime import date, timedelta

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.discovery.noisy.looks import CloserLook
from tasks.discovery.noisy.stretches import deviation_of, occupied
from tasks.grid.findings import Days

_QUIET = 20  # a bin with this many times fewer rows than a typical one is as good as empty
_CLEAR = 3  # standard deviations
_SHORTEST_GAP, _GAP_OVER_USUAL = 7, 4
_MAX_GAPS = 200
_LACKING = 0.15  # the part of its rows that a partial day lacks

Run = tuple[int, int]  # of days, up to but not including the second


def days_of(look: CloserLook, *, per_day: bool) -> Days | None:
    ranked = np.sort(look.cleared().counts)
    if not ranked.any():
        return None
    counts, deviation, step = look.counts[1:-1], deviation_of(look.noise), round(look.step)
    typical = float(ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)])
    level = min(typical / 2, max(_CLEAR * deviation, typical / _QUIET))
    levels = [each for each in (level, level / 4, level / 16) if each >= typical / _QUIET]
    if not (busy := occupied(counts, look.noise, levels)).any():
        return None
    blurred_bins = math.ceil((2 * deviation / level) ** 2) if level < _CLEAR * deviation else 0
    slack = (blurred_bins + 1) * step - 1
    runs, usual_gap = _runs(busy, step)
    if per_day:
        inner = [_inner(counts, run, step, slack) for run in runs]
        runs = [(start, end) for start, end in inner if start < end] or runs
    origin = date(1970, 1, 1) + timedelta(float(look.edges[0]))
    covered = tuple((origin + timedelta(start), origin + timedelta(end - 1)) for start, end in runs)
    # The widest extremes give the axis both open ends.
    unmarked_gap = usual_gap + slack * (not per_day)
    return Days(covered[0][0], covered[-1][1], covered, (date.min, date.max), unmarked_gap)


def _runs(busy: Bools, step: int) -> tuple[list[Run], int]:
    """The runs between unusually long gaps, and the usual gap in days."""
    bins = np.flatnonzero(busy)
    gaps = (np.diff(bins) - 1) * step
    usual = int(np.sort(gaps)[(len(gaps) - 1) * 9 // 10]) if len(gaps) else 0
    longest = np.sort(np.argsort(-gaps, kind="stable")[:_MAX_GAPS])
    breaks = longest[gaps[longest] >= max(_SHORTEST_GAP, _GAP_OVER_USUAL * (usual + 1))]
    runs = np.split(bins, breaks + 1)
    return [(int(run[0]) * step, int(run[-1] + 1) * step) for run in runs], usual


def _inner(counts: Ints, run: Run, step: int, slack: int) -> Run:
    """Without the days that may be empty, or that the rows cover only in part."""
    own = counts[run[0] // step : run[1] // step]
    first, last = (
        max(slack, int(end[0] < (1 - _LACKING) * np.median(end))) for end in (own[:8], own[:-9:-1])
    )
    return run[0] + first, run[1] - last
