"""One chart's features at one site, from a single grouping query."""

from dataclasses import dataclass

import numpy as np

from tasks.arrays import Ints
from tasks.binning.columns import (
    axis_column,
    columns_by_role,
    person_column,
    value_column,
)
from tasks.binning.condition_counts import condition_counts_sql, read_condition_counts
from tasks.binning.power_sums import finest_magnitude, power_sums_sql, read_power_sums
from tasks.binning.site_rows import SiteRows
from tasks.errors import DataError
from tasks.grid.axis import MISSING, OUTSIDE, RARE
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNT, HITS, RowCounts, Tally

_FILTERED, _USABLE = -4, 0


def tally_query(rows: SiteRows, chart: ChartSpec, grid: Grid) -> str:
    """Groups rows by their place on each axis, and by whether they are usable."""
    keys = [
        f"{axis.place(rows.name(axis_column(rows.spec, chart, channel)))} AS {channel}_"
        for channel, axis in grid.axes.items()
    ]
    needed = columns_by_role(rows.spec, chart)["value"]
    incomplete = " OR ".join(f"{rows.name(column)} IS NULL" for column in needed) or "false"
    kept = rows.meets(chart.where)
    state = f"CASE WHEN ({kept}) IS NOT TRUE THEN {_FILTERED} WHEN {incomplete} THEN {MISSING}"
    selected = [*keys, f"{state} ELSE {_USABLE} END AS state", *_aggregates(rows, chart)]
    return f"SELECT {', '.join(selected)} FROM {_bounded_rows(rows, kept)} GROUP BY ALL"


@dataclass(frozen=True)
class Binned:
    """One chart at one site, before anything is pooled."""

    tally: Tally
    rows: RowCounts
    meeting: Ints  # the rows that meet each of the chart's `tested_conditions`
    finest: float  # see `finest_magnitude`


def tally_rows(rows: SiteRows, chart: ChartSpec, grid: Grid) -> Binned:
    groups = rows.query(tally_query(rows, chart, grid))
    places = np.array([axis.positions(groups[f"{name}_"]) for name, axis in grid.axes.items()])
    # A row that is left out for several reasons counts under the first of these.
    left_out, fate = (_FILTERED, MISSING, OUTSIDE, RARE), np.array(groups["state"])
    for reason in left_out[1:]:
        fate[(fate == _USABLE) & (places == reason).any(axis=0)] = reason
    fates = RowCounts(
        *(int(groups[COUNT][fate == reason].sum()) for reason in (*left_out, _USABLE))
    )

    usable = fate == _USABLE
    if (person := person_column(rows.spec)) and groups["nameless"][usable].any():
        raise DataError(
            f"some rows have no {person.name!r}, so there is no bound on what one person adds. "
            f'Fill it in, or leave them out with where = [["{person.name}", "!=", ""]].'
        )
    by_group = {name: np.asarray(groups[name])[usable] for name in (COUNT, HITS) if name in groups}
    by_group |= read_power_sums(groups, usable, chart.value)
    tally = Tally.added_up(grid, grid.cells_at(places[:, usable]), by_group)
    meeting = np.fromiter(read_condition_counts(rows, chart, groups), np.int64)
    return Binned(tally, fates, meeting, finest_magnitude(groups, usable))


def _aggregates(rows: SiteRows, chart: ChartSpec) -> list[str]:
    aggregates = [f'count(*) AS "{COUNT}"']
    if conditions := chart.statistic.conditions:
        aggregates.append(
            f"count(*) FILTER ({rows.meets(conditions, chart.value.missing)}) AS {HITS}"
        )
    aggregates += condition_counts_sql(rows, chart)
    if column := value_column(rows.spec, chart):
        aggregates += power_sums_sql(rows.name(column), chart.value)
    if person := person_column(rows.spec):
        aggregates.append(f"bool_or({rows.name(person)} IS NULL) AS nameless")
    return aggregates


def _bounded_rows(rows: SiteRows, kept: str) -> str:
    """Under a person's privacy, only so many of that person's rows, picked at random."""
    person, privacy = person_column(rows.spec), rows.spec.privacy
    if not person or not privacy:
        return "rows"
    who = rf"regexp_replace(lower(nfc_normalize(trim({rows.name(person)}))), '\.0+$', '')"
    rank = f"row_number() OVER (PARTITION BY {who}, ({kept}) IS TRUE ORDER BY lot)"
    return f"(FROM (SELECT *, random() AS lot FROM rows) QUALIFY {rank} <= {privacy.max_rows})"
