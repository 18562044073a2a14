"""Chooses the cells that a page may show: primary suppression, then complementary if needed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from tasks.arrays import Bools
from tasks.privacy.suppression.box_groups import by_group
from tasks.privacy.suppression.notes import left_out_notes
from tasks.privacy.suppression.occupancy import Occupancy
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.totals import MAX_SEARCHES, Totals, settle_totals, tables_of
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import Tally

_AMPLE = 64  # hidden rows, and room for more: enough to make up for any change in a total


@dataclass(frozen=True)
class Shown:
    large: Bools  # by cell of the tally: whether it reaches min-count
    keep: Bools
    counted: Bools  # (the chart's totals, cells): see `totals`
    notes: tuple[str, ...] = ()

    @classmethod
    def by_size(cls, chart: ChartSpec, tally: Tally, min_count: int) -> Self:
        """Where nothing needs protecting: small cells are left out, and count in every total."""
        large = tally.count >= min_count
        return cls(large, large, np.ones((len(chart.totals), len(large)), bool))


def hide(spec: Spec, pooled: Sequence[Pooled], occupancy: Occupancy) -> list[Shown]:
    """Hide the cells under min-count, and then those that would give them away."""
    boxes = {
        one.name: by_group(one, by_people=bool(spec.person))
        for one in pooled
        if one.chart.task.summarise
    }
    charts = [boxes[one.name][0] if one.name in boxes else one for one in pooled]
    shown = []
    for one, totals in zip(charts, _settled(spec, charts, occupancy), strict=True):
        cells = boxes[one.name][1] if one.name in boxes else slice(None)
        masks = one.large[cells], totals.keep[cells], totals.counted[:, cells]
        shown.append(Shown(*masks, _notes(one, totals.keep)))
    return shown


def _settled(spec: Spec, pooled: Sequence[Pooled], occupancy: Occupancy) -> list[Totals]:
    """Hiding a cell can make a percentage need its true total, and stating that can endanger
    another cell. So the two take turns, until every stated total has been through a search."""
    keep = {one.name: one.large | one.was_published for one in pooled}
    barred = {
        one.name: np.zeros((len(one.chart.totals), len(one.large)), bool)
        if one.barred is None
        else one.barred
        for one in pooled
    }

    def settle(barred: Mapping[str, Bools]) -> dict[str, Totals]:
        return {one.name: settle_totals(one, keep[one.name], barred[one.name]) for one in pooled}

    settled = settle(barred)
    for _ in range(MAX_SEARCHES):
        keep, unsafe = _search(spec, pooled, settled, occupancy)
        barred = {name: barred[name] | unsafe[name] for name in barred}
        safe = {name: settled[name].stated & ~unsafe[name] for name in barred}
        settled = settle(barred)
        if all(
            (totals.stated <= safe[name]).all() and (totals.keep == keep[name]).all()
            for name, totals in settled.items()
        ):
            break
    else:
        settled = settle({name: ~stated for name, stated in safe.items()})
    return list(settled.values())


def _search(
    spec: Spec, pooled: Sequence[Pooled], settled: Mapping[str, Totals], occupancy: Occupancy
) -> tuple[dict[str, Bools], dict[str, Bools]]:
    """By chart: the cells that may be shown on this page, and the totals that may not."""
    keep = {name: totals.keep for name, totals in settled.items()}
    unsafe = {name: np.zeros_like(totals.stated) for name, totals in settled.items()}
    tables = {one.name: tables_of(one, settled[one.name]) for one in pooled}
    uses = Counter(column for one in pooled for column in _columns(one.chart))
    linked = [
        one
        for one in pooled
        if one.tally.grid.size and (tables[one.name] or not _is_unlinked(one, uses))
    ]
    # A lone chart's totals keep its small cells safe, but know nothing of other secrets.
    lone_secrets = any(tables[one.name] and _has_other_secrets(one) for one in linked)
    if (len(linked) > 1 or lone_secrets) and any(_may_hold_secret(one, linked) for one in linked):
        # Here, so that a page which needs no search starts sooner.
        from tasks.privacy.suppression.complementary import publishable_cells

        charts = [
            replace(_with_true_counts(one, linked), eligible=keep[one.name] | one.was_published)
            for one in linked
        ]
        totals = [(one.name, *table) for one in linked for table in tables[one.name]]
        safe = iter(publishable_cells(spec, charts + [table for *_, table in totals], occupancy))
        keep |= {one.name: next(safe) & keep[one.name] for one in linked}
        for name, depth, group, table in totals:
            unsafe[name][depth] = (table.large & ~next(safe))[group]
    return keep, unsafe


def _has_other_secrets(one: Pooled) -> bool:
    """Whether anything but its number of rows hides a cell, or keeps one from being hidden."""
    absent = ~one.large & ~one.unlisted & (one.counts >= one.min_count)
    return bool((absent | one.was_published).any()) or one.sizes is not None


def _may_hold_secret(one: Pooled, linked: Sequence[Pooled]) -> bool:
    """With a filter, the difference of two charts may be small though none of their cells is."""
    filters = one.min_count > 1 and any(each.chart.where for each in linked)
    return filters or one.leaves_few_out or not one.large.all()


def _columns(chart: ChartSpec) -> list[str]:
    tested = [condition.column for condition in (*chart.where, *chart.statistic.conditions)]
    summed = [chart.statistic.column] if chart.statistic.column else []
    return [column for axis in chart.axes.values() for column in axis.columns] + tested + summed


def _is_unlinked(one: Pooled, uses: Counter[str]) -> bool:
    """Whether it shares no column with another chart, and its total fixes no hidden cell."""
    absent = one.tally.grid.size - int(one.large.sum())
    hidden = int(one.counts[~one.large].sum())
    undetermined = (
        _AMPLE <= hidden <= absent * (one.min_count - 1) - _AMPLE
        and not _has_other_secrets(one)
        and not one.chart.statistic.conditions
        and not one.counts_people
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
    if one.sizes is not None:  # the rows of its absent groups follow from nothing that it draws
        hidden = 0
    if hidden and hidden == (one.tally.grid.size - int(keep.sum())) * (one.min_count - 1):
        # Every absent cell holds min-count - 1 rows. A note whose rounding steps up at exactly
        # this total would tell a reader so.
        hidden, rows = hidden - 1, replace(rows, binned=rows.binned - 1)
    return left_out_notes(rows, hidden, one.min_count)
