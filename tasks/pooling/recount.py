"""Counts the charts of recent runs anew, so that they can be protected as part of this page.

Their hidden cells are in no file, yet suppression needs them: a new chart may give one away
together with two earlier ones. Every earlier chart, however old, is also checked against each new
one alone.
"""

from collections.abc import Sequence
from dataclasses import astuple, replace
from typing import Any

import numpy as np

from tasks.binning import tally_rows
from tasks.pooling.cell_sums import pool_cells
from tasks.privacy.differencing.pairs import Pair
from tasks.privacy.differencing.shared_values import Overlaps
from tasks.privacy.members import apply_member_rule
from tasks.privacy.memory.recall import Earlier
from tasks.privacy.tabulation import Tabulation
from tasks.regressors import table as table_model
from tasks.statistics.features import COUNT, COUNTS, PEOPLE, RowCounts, Tally
from tasks.sums.program import Peers, Program, concealed, summed, together

MAX_CHARTS, MAX_CELLS = 8, 1000  # beyond those of the latest run


def recount(
    page: Sequence[Tabulation], earlier: Sequence[Earlier], overlaps: Overlaps, peers: Peers
) -> Program[dict[Tabulation, RowCounts]]:
    if not any(table.min_count and table.fresh.any() for table in page):
        return {}
    chosen: list[Earlier] = []
    for each in _bearing_on(page, earlier, overlaps):
        cells = sum(len(other.table.known) for other in [*chosen, each])
        is_latest = not chosen or each.record.stored.moment == chosen[0].record.stored.moment
        if is_latest or (len(chosen) < MAX_CHARTS and cells <= MAX_CELLS):
            chosen.append(each)
    by_people = PEOPLE in page[0].pooled.features
    found = yield from concealed(together([_recount(each, by_people, peers) for each in chosen]))
    return dict(filter(None, found))


def _bearing_on(
    page: Sequence[Tabulation], earlier: Sequence[Earlier], overlaps: Overlaps
) -> list[Earlier]:
    """The charts of some of the page's rows, latest first; then those that share rows with them.

    A chart of men has no row of a page on women, but beside one of everybody it counts women too.
    """

    def shares_rows(then: Earlier, tables: Sequence[Tabulation]) -> bool:
        return not all(overlaps.are_disjoint(then.table, table) for table in tables)

    others = [each for each in reversed(earlier) if _adds_to(page, each.table, overlaps)]
    direct = [each for each in others if shares_rows(each, page)]
    wider = [each.table for each in direct[:MAX_CHARTS]]
    return direct + [e for e in others if not shares_rows(e, page) and shares_rows(e, wider)]


def _adds_to(page: Sequence[Tabulation], then: Tabulation, overlaps: Overlaps) -> bool:
    """Whether it is a protected chart, which no chart of the page repeats."""
    if not then.min_count or then.channels != tuple(then.grid.axes):
        return False
    # A lower min-count has set a tighter bound on its absent cells.
    same = (t for t in page if t.figure == then.figure and t.min_count <= then.min_count)
    return not any(Pair(then, table, overlaps).repeats_all_cells for table in same)


def _recount(
    earlier: Earlier, by_people: bool, peers: Peers
) -> Program[tuple[Tabulation, RowCounts] | None]:
    """None if a site cannot place its rows in it, so that the counts would fit no other chart."""
    then, rows = earlier.table, earlier.rows
    nothing = np.zeros(0, np.int64)
    own = Tally(then.grid, nothing, dict.fromkeys((COUNT, PEOPLE)[: 1 + by_people], nothing))
    fates = RowCounts(0, 0, 0, 0, 0)
    if earlier.can_place:
        with rows.read_as(then.spec):
            binned = tally_rows(rows, then.chart, then.grid)
        own = binned.summed_over(then.channels, by_people=by_people)
        fates = replace(binned.rows, filtered=0)
    parts: list[Program[Any]] = [
        table_model.fit(then.name, own, then.chart, peers),
        summed(np.array([*astuple(fates), not earlier.can_place])),
    ]
    fit, (*pooled_fates, unable) = yield from together(parts)
    if unable or not len(fit.pooled.cells):
        return None
    table = Tabulation.by_size(then.spec, then.name, then.grid, then.min_count, fit.pooled, own)
    shown = then.pooled.at(table.pooled.cells)
    # A published sum still describes the rows of a cell that has as many as it had.
    stands = (shown.count == table.pooled.count) & then.states_counts
    values = shown.only(shown.features.keys() - set(COUNTS)).features
    table.pooled = table.pooled.with_features(
        {name: each * stands for name, each in values.items()}
    )
    table.summed |= stands
    if then.chart.statistic.conditions:
        yield from apply_member_rule(table, peers)
        yield from pool_cells(table, peers)
    table.known = table.fixed = np.isin(table.pooled.cells, then.pooled.cells)
    table.uncounted = np.isin(table.pooled.cells, then.pooled.cells[then.uncounted])
    table.is_earlier = True
    return table, RowCounts(*map(int, pooled_fates))
