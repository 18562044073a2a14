"""The days that a column of times covers, from the pooled number of rows on each day.

With 100 rows a day in March and in June, and six stray dates in February:

    first, last     February's third row and June's third from last: no end is one row's
    covered         March, and June
    usual_gap       0; it would be 2 if weekends had no rows
"""

from datetime import date, timedelta

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.discovery.bulk import Histogram, ask_counts
from tasks.grid import sql
from tasks.grid.findings import Days
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import from_votes, to_votes

_FIRST_DAY, _DAYS = date(1850, 1, 1), 100_000
_BLOCK, _FOLD = 256, 14  # days, and blocks: the first sum fills two ciphertexts
_QUIET = 20  # a day with this many times fewer rows than a typical one is as good as empty
_MOST_STRAYS = 0.05  # more of the rows than this on such days are no strays
_SHORTEST_GAP, _GAP_OVER_USUAL = 7, 4
_MAX_GAPS = 200
_LACKING, _LACKING_ROWS = 0.15, 15  # a partial day lacks this part of its rows, and this many


def find_days(
    rows: SiteRows, values: str, fewest: int, peers: Peers, *, daily: bool
) -> Program[Days]:
    """For a `daily` chart, one more sum asks whether an end that looks low is a partial day."""
    day = f"date_diff('day', DATE '{_FIRST_DAY}', v::DATE)"
    counts = yield from _pool_days(ask_counts(rows, values, day, _DAYS))
    histogram = Histogram(np.arange(_DAYS + 1.0), counts)
    if histogram.counts.sum() < fewest:
        any_day = date(1970, 1, 1)
        return Days(any_day, any_day, ((any_day, any_day),), (any_day, any_day))
    low, high = histogram.fences()
    near = histogram.within(low - 366, high + 366)  # a busy day is no core
    first, end = near.span(fewest)
    runs, usual_gap = _runs(near.counts)
    kept = [part for run in runs if (part := near.within(*run)).counts.sum() >= fewest] or [near]
    covered = [part.span(fewest) for part in kept]
    # Where rows are sparse, trimming min-count of them off an end takes days with it.
    days_per_row = sum(stop - start for start, stop in covered) / near.counts.sum()
    low_ends = _low_ends(near.counts[int(first) : int(end)]) if daily else []
    ends = [(side, _dates(first, end)[side]) for side in low_ends]
    votes = yield from _vote_on_ends(rows, values, ends, peers)
    return Days(
        *_dates(first, end),
        tuple(_dates(*span) for span in covered),
        _dates(*histogram.span(1)),
        usual_gap + int((fewest - 1) * days_per_row),
        partial=tuple(day for (_, day), vote in zip(ends, votes, strict=True) if vote),
    )


def _pool_days(by_day: Ask) -> Program[Ints]:
    """Rows on each day, without sending the centuries that have none.

    The first sum has each block's total, and the days with every fourteenth block laid over the
    others. That is all of it unless two blocks with rows overlap, as in over nine years of data.
    """
    blocks = -(-_DAYS // (_BLOCK * _FOLD)) * _FOLD

    def own() -> Ints:
        return np.pad(by_day.compute(), (0, blocks * _BLOCK - _DAYS)).reshape(blocks, _BLOCK)

    def folded() -> Ints:
        days = own()
        return np.append(days.sum(axis=1), days.reshape(-1, _FOLD * _BLOCK).sum(axis=0))

    pooled = yield Ask(blocks + _FOLD * _BLOCK, folded)
    occupied, counts = np.flatnonzero(pooled[:blocks]), np.zeros((blocks, _BLOCK), np.int64)
    if len(set(occupied % _FOLD)) == len(occupied):
        counts[occupied] = pooled[blocks:].reshape(_FOLD, _BLOCK)[occupied % _FOLD]
    else:
        apart = yield Ask(len(occupied) * _BLOCK, lambda: own()[occupied].ravel(), True)
        counts[occupied] = apart.reshape(-1, _BLOCK)
    return counts.ravel()[:_DAYS]


def _runs(counts: Ints) -> tuple[list[tuple[int, int]], int]:
    """The stretches between unusually long gaps, each up to its end; and the usual gap."""
    ranked = np.sort(counts[counts > 0])
    typical = ranked[np.searchsorted(np.cumsum(ranked), ranked.sum() / 2)] if len(ranked) else 0
    busy = counts * _QUIET > typical
    days = np.flatnonzero(busy if counts[~busy].sum() <= _MOST_STRAYS * counts.sum() else counts)
    if not len(days):
        return [], 0
    gaps = np.diff(days) - 1
    usual = int(np.sort(gaps)[(len(gaps) - 1) * 9 // 10]) if len(gaps) else 0
    longest = np.sort(np.argsort(-gaps, kind="stable")[:_MAX_GAPS])
    breaks = longest[gaps[longest] >= max(_SHORTEST_GAP, _GAP_OVER_USUAL * (usual + 1))]
    return [(int(run[0]), int(run[-1]) + 1) for run in np.split(days, breaks + 1)], usual


def _low_ends(counts: Ints) -> list[int]:
    """0 for the first day and 1 for the last, if it falls well short of the days beside it."""
    short = []
    for side, (own, *beside) in enumerate((counts[:8].tolist(), counts[::-1][:8].tolist())):
        usual = sorted(beside)[len(beside) // 2] if beside else 0
        short += [side] * (usual - own >= max(_LACKING_ROWS, _LACKING * usual))
    return short


def _vote_on_ends(
    rows: SiteRows, values: str, ends: list[tuple[int, date]], peers: Peers
) -> Program[list[bool]]:
    """Whether any site's rows start late on the first day, or stop early on the last."""

    def is_cut(side: int, day: date) -> bool:
        on_day = f"count(*) FILTER ({sql.moment('v', '=', day)})"
        query = f"SELECT hour(v) AS h, count(*) AS n, {on_day} AS own FROM {values} WHERE v NOTNULL"
        hours = rows.query(f"{query} GROUP BY h ORDER BY h {'ASC' if side else 'DESC'}")
        if not len(busy := np.flatnonzero(hours["own"])):
            return False
        lacking = hours["n"][busy[-1] + 1 :].sum() / hours["n"].sum()
        expected = hours["own"].sum() * lacking / (1 - lacking)
        return bool(lacking >= _LACKING and expected >= _LACKING_ROWS)

    if not ends:
        return []
    pooled = yield Ask(len(ends), lambda: to_votes([is_cut(*end) for end in ends], peers))
    return list(from_votes(pooled))


def _dates(start: float, end: float) -> tuple[date, date]:
    return _FIRST_DAY + timedelta(start), _FIRST_DAY + timedelta(end - 1)
