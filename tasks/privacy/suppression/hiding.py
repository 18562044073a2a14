"""Chooses the cells that a page may show: primary suppression, then complementary if needed."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from tasks.arrays import Bools
from tasks.privacy.suppression.complementary import publishable_cells
from tasks.privacy.suppression.notes import left_out_notes
from tasks.privacy.suppression.pooled import Pooled
from tasks.spec import ChartSpec, Spec

FURTHER = "Further cells are hidden, so that no small cell follows from the charts together."


@dataclass(frozen=True)
class Shown:
    keep: Bools  # over the tally's cells
    notes: tuple[str, ...]


def hide(spec: Spec, pooled: Sequence[Pooled]) -> list[Shown]:
    """Hide the cells under min-count, and then those that would give them away."""
    uses = Counter(column for one in pooled for column in _columns(one.chart))
    linked = [one for one in pooled if len(one.tally.cells) and not _is_unlinked(one, uses)]
    keep = {one.name: one.large for one in pooled}
    # With a filter, the difference of two charts may be small though none of their cells is.
    at_risk = any(
        one.min_count > 1 and (not one.large.all() or any(each.chart.where for each in linked))
        for one in linked
    )
    if len(linked) > 1 and at_risk:
        safe = publishable_cells(spec, [_with_true_counts(one, linked) for one in linked])
        keep |= {one.name: cells for one, cells in zip(linked, safe, strict=True)}
    return [Shown(keep[one.name], _notes(one, keep[one.name])) for one in pooled]


def _columns(chart: ChartSpec) -> list[str]:
    tested = [condition.column for condition in (*chart.where, *chart.statistic.conditions)]
    summed = [chart.statistic.column] if chart.statistic.column else []
    return [axis.column for axis in chart.axes.values()] + tested + summed


def _is_unlinked(one: Pooled, uses: Counter[str]) -> bool:
    """Whether it shares no column with another chart, and its total fixes no hidden cell."""
    absent = one.tally.grid.size - int(one.large.sum())
    hidden = int(one.counts[~one.large].sum())
    undetermined = (
        absent > 1
        and 0 < hidden < absent * (one.min_count - 1)
        and not one.chart.statistic.conditions
    )
    return undetermined and all(uses[column] == 1 for column in _columns(one.chart))


def _with_true_counts(one: Pooled, charts: Sequence[Pooled]) -> Pooled:
    """A trained chart with the true counts of an exact one of the same cells, if there is one."""
    for other in charts if one.estimated else ():
        same = all(
            getattr(one.chart, key) == getattr(other.chart, key)
            for key in ("axes", "where", "value")
        )
        if same and not other.estimated and one.tally.grid == other.tally.grid:
            at = np.searchsorted(other.tally.cells[:-1], one.tally.cells)
            return replace(one, known=other.counts[at] * (other.tally.cells[at] == one.tally.cells))
    return one


def _notes(one: Pooled, keep: Bools) -> tuple[str, ...]:
    hidden, rows = round(float(one.tally.count[~keep].sum())), one.rows
    if one.estimated:
        hidden = min(hidden, rows.binned)
    if hidden and hidden == (one.tally.grid.size - int(keep.sum())) * (one.min_count - 1):
        # Every absent cell holds min-count - 1 rows. A note whose rounding steps up at exactly
        # this total would tell a reader so.
        hidden, rows = hidden - 1, replace(rows, binned=rows.binned - 1)
    further = (FURTHER,) if (keep != one.large).any() else ()
    return left_out_notes(rows, hidden, one.min_count) + further
