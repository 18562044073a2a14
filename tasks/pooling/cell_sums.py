"""Pools the sums and shares of the cells that may still be shown, and of no other."""

from typing import Any

import numpy as np

from tasks.binning import SiteRows, tally_rows
from tasks.binning.power_sums import widths
from tasks.pooling.counts import Counted
from tasks.pooling.spread import keep_safe_errors, pool_squares, pools_spread
from tasks.privacy.dominance import dominated
from tasks.privacy.tabulation import Tabulation
from tasks.regressors.table import sum_features
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNTS, PEOPLE, STANDARD_ERROR
from tasks.statistics.precision import decimals_needed, vote_on_decimals
from tasks.sums.program import Peers, Program, concealed, together


def pool_values(rows: SiteRows, counted: Counted, peers: Peers) -> Program[None]:
    """Cells that are not pooled get zeros."""
    cells = counted.cells
    if not cells.has_values:
        return
    if (held := cells.previous) and held.decimals > cells.chart.value.precision:
        _bin_again(rows, counted, cells.chart.value.decimals or held.decimals)
    has_spread, by_people = pools_spread(cells), PEOPLE in cells.pooled.features
    while True:  # a second time if the chart turns out to need more decimals
        parts: list[Program[Any]] = [
            vote_on_decimals(cells.chart, counted.own.finest, peers),
            *(pool_cells(table, peers) for table in counted.tabulations),
            *([pool_squares(counted, peers)] if has_spread and not by_people else []),
        ]
        wanted, *_, squares = yield from concealed(together(parts))
        if not wanted:
            break
        pooled = cells.pooled.select(cells.fresh)
        if not (decimals := decimals_needed(cells.name, cells.chart, pooled, wanted)):
            break
        _bin_again(rows, counted, decimals)
    checks = [keep_safe_errors(counted, squares, peers)] if has_spread else []
    if cells.chart.statistic.column and cells.min_count:
        checks += [_apply_dominance(counted, each, peers) for each in counted.tabulations]
    yield from together(checks)


def pool_cells(table: Tabulation, peers: Peers) -> Program[None]:
    """A share's hits are counts, and suppression needs them wherever the member rule allows."""
    own, cells, wanted = table.own, table.pooled.cells, table.fresh
    if table.chart.statistic.conditions:
        wanted = table.large & ~table.fixed & ~table.objected
    own = own.only(own.features.keys() - {*COUNTS, STANDARD_ERROR})
    sums = yield from sum_features(own, cells[wanted], widths(table.chart.value), peers)
    table.pooled = table.pooled.with_features(sums.at(cells).features)
    table.summed = wanted | table.fixed


def _apply_dominance(counted: Counted, table: Tabulation, peers: Peers) -> Program[None]:
    parts = counted.own.entries.contributions(table.index_of(counted.own.cells), len(table.known))
    fresh, found = table.fresh, np.zeros_like(table.known)
    votes = dominated(table.sums[fresh], parts[:, fresh], peers)
    del parts
    found[fresh] = yield from votes
    table.withhold(found)


def _bin_again(rows: SiteRows, counted: Counted, decimals: int) -> None:
    cells = counted.cells
    value = cells.chart.value.model_copy(update={"decimals": decimals})
    chart: ChartSpec = cells.chart.model_copy(update={"value": value})
    rows.spec = rows.spec.with_charts({cells.name: chart})
    counted.own = tally_rows(rows, chart, cells.grid)
    for table in counted.tabulations:
        own = counted.own.summed_over(table.channels, by_people=PEOPLE in table.own.features)
        table.spec, table.own = rows.spec, own.at(table.pooled.cells)
