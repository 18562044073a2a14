"""The pooled events and numbers at risk at each time of an event, with no time that is not needed.

The estimate depends only on the order of events and censorings. Where a span of the grid leaves no
doubt of it, its events are moved to its end. The other events are counted at each whole number, and
any with fractions go through a sketch, as labels do. No censoring's time is sent, only how many
fall between two events.

    span        rows                                pooled time    events    at risk
    10 to 20    an event at 12.5                    20             1         40
    20 to 30    censored at 21, an event at 26.25   26.25          1         38

`RiskSets` has `times` of the shape (times,), and the others of the shape (groups, times).
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tasks.analyses.time_to_event.follow_up import Exits, FollowUp
from tasks.arrays import Floats, Ints, sums_by
from tasks.discovery.hashed_counts import OwnCounts, read_counts
from tasks.discovery.sketch import PRIME
from tasks.sums.packed_counts import summed_within
from tasks.sums.program import Peers, Program, together

MAX_TIMES = 100_000
_WIDEST_LISTED = 200  # a span with more whole numbers has its events sketched
_FIRST_TRY = 16_000  # times. Many events with fractions may still share a few


@dataclass(frozen=True)
class RiskSets:
    times: Floats
    events: Ints
    at_risk: Ints


def pool_risk_sets(
    own: FollowUp, exits: Exits, grid: Floats, fractions: int, peers: Peers
) -> Program[RiskSets | None]:
    """None if the events have too many different times. `fractions` is `count_fractions`."""
    groups, events, censored = len(exits.events), exits.events.sum(0), exits.censored.sum(0)
    # The test between groups also depends on which events are tied.
    needs_order = (events > 0) & ((censored > 0) | ((events > 1) & (groups > 1)))
    needs_order[-1] &= groups > 1  # no curve goes beyond the grid
    ends, span = np.append(grid, np.inf), np.searchsorted(grid, own.time)
    is_exact = own.is_event & needs_order[span]
    exact = yield from _exact_times(
        own.select(is_exact), events * needs_order, ends, fractions, peers
    )
    if exact is None:
        return None
    times = np.union1d(exact, ends[(events > 0) & ~needs_order])
    time = np.where(own.is_event & ~is_exact, ends[span], own.time)
    # A row is at risk at the times before its place, which for an event is just after its own.
    place, shape = np.searchsorted(times, time, side="right"), (groups, len(times) + 1)
    counts = [own.rows_by(place, shape, which)[:, 1:] for which in (own.is_event, ~own.is_event)]
    first = np.searchsorted(grid, times)  # a place's censorings lie from this span to the next's
    until = np.cumsum(exits.censored, axis=1)
    between = until[:, np.append(first[1:], -1)] - (until - exits.censored)[:, first]
    pooled = yield from summed_within(np.array(counts), np.array([exits.events[:, first], between]))
    return RiskSets(times, pooled[0], np.cumsum(pooled.sum(axis=0)[:, ::-1], axis=1)[:, ::-1])


def _exact_times(
    own: FollowUp, events: Ints, ends: Floats, fractions: int, peers: Peers
) -> Program[Floats | None]:
    """The times of these events, of which all sites have `events` in each span."""
    whole = np.diff(np.floor(ends), prepend=-1)  # the whole numbers in each span
    is_listed = (events > 0) & (whole <= _WIDEST_LISTED + 1)
    spans = np.repeat(np.flatnonzero(is_listed), whole[is_listed].astype(np.int64))
    listed = (
        np.floor(ends[spans]) - (np.searchsorted(spans, spans, "right") - 1) + range(len(spans))
    )
    rows, is_among = own.entries.rows, np.isin(own.time, listed)
    counts = sums_by(np.searchsorted(listed, own.time[is_among]), rows[is_among], len(listed))
    most = int(min(np.minimum(events, whole)[~is_listed].sum() + fractions, events.sum()))
    programs: list[Program[Any]] = [summed_within(counts, events[spans])]
    programs += [_pool_times(own.time[~is_among], rows[~is_among], most, peers)] if most else []
    pooled, *sketched = yield from together(programs)
    if any(each is None for each in sketched):
        return None
    return np.concatenate([listed[pooled > 0], *sketched])


def _pool_times(times: Floats, rows: Ints, most: int, peers: Peers) -> Program[Floats | None]:
    """There are at `most` so many different ones. Each is sent as its bits, in two numbers."""
    distinct, which = np.unique_inverse(np.asarray(times, np.float64))
    items = np.column_stack(np.divmod(distinct.view(np.int64), PRIME))
    own = OwnCounts(items, sums_by(which, rows, len(items)))
    # A sketch for an estimate has room for half as many again, and grows if it has to.
    found = yield from read_counts(own, min(most, _FIRST_TRY) * 3 // 4, MAX_TIMES, peers)
    if found is None:
        return None
    return np.array([high * PRIME + low for high, low in found], np.int64).view(np.float64)
