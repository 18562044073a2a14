"""From pooled exact figures to the charts that may leave `private/`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tasks.arrays import Bools, index_in
from tasks.pooling.counts import Counted
from tasks.privacy import Pooled, Shown, hide, left_out_notes
from tasks.privacy.members import has_thin_rest
from tasks.privacy.suppression.notes import COARSER
from tasks.privacy.suppression.occupancy import Occupancy
from tasks.privacy.tabulation import Tabulation
from tasks.publish.candidate import candidate, from_earlier_run
from tasks.publish.chart import Method, Rule
from tasks.publish.held import (
    held_cells,
    published,
    with_dates,
    with_held_summaries,
    with_held_totals,
)
from tasks.publish.percentages import with_totals
from tasks.publish.publication import Published, rounded
from tasks.publish.unmet import unmet_notes
from tasks.publish.values import make_chart
from tasks.spec import Spec
from tasks.statistics.features import PEOPLE, RowCounts, Tally


@dataclass(frozen=True)
class ExactPage:
    charts: dict[str, Published]
    new_figures: list[tuple[Tabulation, Tally]]  # for the site to remember


def publish_exactly(
    spec: Spec,
    charts: Mapping[str, Counted],
    earlier: Mapping[Tabulation, RowCounts] | None,
    occupancy: Occupancy,
    sites: int,
) -> ExactPage:
    """`earlier` is none where no site remembers."""
    candidates = [candidate(counted) for counted in charts.values()]
    before = [from_earlier_run(*each, at) for at, each in enumerate((earlier or {}).items())]
    # Each site has its own name for the column, or none, and all must hide alike.
    by_people = any(PEOPLE in each.cells.pooled.features for each in charts.values())
    spec = spec.model_copy(update={"person": PEOPLE if by_people else None})
    # Hidden together, because one chart may give another's cell away.
    hidden = hide(spec, [*candidates, *before], occupancy)
    page = ExactPage({}, [])
    for counted, pooled, found in zip(charts.values(), candidates, hidden, strict=False):
        table, fit, shown = counted.cells, counted.fit, with_held_totals(counted, found)
        # Two digits, since the whole fraction would give its denominator: hidden rows too.
        error = float(f"{fit.errors[-1]:.2g}") if fit.errors else None
        method = Method(
            *(sites, table.chart.model, fit.rounds, fit.parameters, table.min_count, error),
            by_people=by_people,
            rules=_rules(table, len(charts), remembers=earlier is not None),
            notes=_notes(counted, shown),
        )
        finish = _summary if table.chart.task.summarise else _cells
        page.charts[table.name] = finished = finish(spec, counted, pooled, shown, method)
        page.new_figures.extend(published(counted, shown, finished.chart))
    return page


def _cells(spec: Spec, counted: Counted, pooled: Pooled, shown: Shown, method: Method) -> Published:
    table, cells = counted.cells, pooled.tally.cells
    held = held_cells(table, shown.keep)
    drawn = rounded(table.chart, table.displayed(held).select(shown.keep | held))
    chart = with_dates(make_chart(spec, table.name, drawn, method), table, held)
    if pooled.values is not None:
        values = np.nan_to_num(pooled.values)
        values[index_in(cells, chart.cells)] = chart.values  # estimates, as rounded
        chart = with_totals(chart, cells, values, shown.counted, shown.large | table.large)
    return Published(chart, drawn, cells[_without_rest(table, held)])


def _summary(
    spec: Spec, counted: Counted, pooled: Pooled, shown: Shown, method: Method
) -> Published:
    table, tally = counted.cells, pooled.tally
    summarise = table.chart.task.summarise
    assert summarise
    group = table.index_of(tally.cells)
    held = held_cells(table, np.isin(np.arange(len(table.known)), group[shown.keep]))
    drawn = rounded(table.chart, tally.select(shown.keep | held[group]))
    # So many rows are sure to be those of min-count people.
    rows = min(table.min_count, 1) + max(table.min_count - 1, 0) * counted.most_rows
    chart = summarise(make_chart(spec, table.name, drawn, replace(method, min_count=rows)))
    chart = replace(chart, method=replace(chart.method, min_count=table.min_count))
    return Published(with_dates(with_held_summaries(chart, table, held), table, held), drawn)


def _without_rest(table: Tabulation, held: Bools) -> Bools:
    """Where the pooled figure less this site's is a small group's, or mixes two runs."""
    thin = has_thin_rest(table.displayed(held), table.own, table.min_count)
    return thin | (held & (table.previous.own_changed > 0)) if table.previous else thin


def _rules(table: Tabulation, charts: int, *, remembers: bool) -> tuple[Rule, ...]:
    """They follow from the spec, so that they tell nothing of any cell."""
    chart, min_count = table.chart, table.min_count
    applied: dict[Rule, object] = {
        "dominance": min_count and chart.statistic.column,
        "members": min_count > 1 and table.has_values,
        "differencing": min_count and (charts > 1 or chart.totals),
        "earlier runs": min_count > 1 and remembers,
    }
    return tuple(rule for rule, applies in applied.items() if applies)


def _notes(counted: Counted, shown: Shown) -> tuple[str, ...]:
    table = counted.cells
    notes = shown.notes
    if table.chart.task.summarise:
        notes = left_out_notes(counted.rows, 0, table.min_count)
    summed = table.displayed(table.fixed).select(table.summed)
    if unmet := unmet_notes(table.chart, counted.meeting, counted.rows, summed, table.min_count):
        return (*unmet, *(note for note in notes if note != COARSER))
    return notes
