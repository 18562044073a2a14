"""A chart's pooled figures as suppression takes them, with what has been settled before it."""

import numpy as np

from tasks.arrays import Bools, Floats, looked_up, sums_by
from tasks.pooling.counts import Counted
from tasks.privacy import Pooled
from tasks.privacy.tabulation import Tabulation
from tasks.publish.values import cell_values
from tasks.statistics.features import RowCounts


def candidate(counted: Counted) -> Pooled:
    table, chart = counted.cells, counted.cells.chart
    if chart.task.summarise:  # its tabulation is of whole groups, and suppression wants the bins
        tally = counted.fit.pooled
        group = table.index_of(tally.cells)
        withheld, published = ~table.known[group], table.fixed[group]
        return Pooled(table.name, chart, tally, counted.rows, table.min_count, withheld, published)
    values, barred = _parts(table, counted.totals) if chart.totals else (None, None)
    is_plain = table.states_counts and not (table.has_values or chart.totals)
    return Pooled(
        table.name,
        chart,
        table.displayed(table.fixed),
        counted.rows,
        table.min_count,
        withheld=table.large & ~table.known | table.uncounted,
        uncounted=table.uncounted,
        published=table.fixed | table.known & table.pinned,
        summed=table.summed,
        barred=barred,
        known=table.pooled.count if is_plain and table.fixed.any() else None,
        values=values,
    )


def from_earlier_run(table: Tabulation, rows: RowCounts, number: int) -> Pooled:
    return Pooled(
        f"{table.name}@{number}",
        table.chart,
        table.pooled,
        rows,
        table.min_count,
        published=table.known & ~table.uncounted,
        uncounted=table.uncounted,
        earlier=True,
        summed=table.summed,
    )


def _parts(table: Tabulation, totals: list[Tabulation]) -> tuple[Floats, Bools]:
    """Each cell's part in its percentages' totals, and by level the totals that may not be stated.

    No one has the sum of a cell that was not pooled. Where its group's total is known, one absent
    cell stands for all that the others leave of it. Elsewhere its value is NaN.
    """
    chart, cells = table.chart, table.pooled.cells
    values = np.where(table.summed, cell_values(chart, table.displayed(table.fixed)), np.nan)
    # Rates of different days do not add up, so nothing protects their totals between runs.
    barred = np.full((len(chart.totals), len(cells)), table.previous is not None and not totals)
    unsettled = ~table.known
    for depth, total in reversed(list(enumerate(totals))):
        group = total.index_of(cells)
        barred[depth] = ~looked_up(total.known, group, False)
        absent = np.flatnonzero(unsettled & ~barred[depth])
        absent = absent[np.argsort(~np.isnan(values[absent]), kind="stable")]
        values[absent] = np.nan_to_num(values[absent])
        left = cell_values(chart, total.displayed(total.fixed))
        left = left - sums_by(group, np.nan_to_num(values), len(left))
        groups, first = np.unique(group[absent], return_index=True)
        values[absent[first]] += left[groups]
        unsettled[absent] = False
    return values, barred
