"""Where the same rows fall in several charts, from one grouping query."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.binning.columns import value_column
from tasks.binning.entries import Entries, entries_sql
from tasks.binning.placing import USABLE, number_sql, numbered, placing_sql, read_places, selected
from tasks.binning.site_rows import SiteRows
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import COUNT

_USABLE = "usable"


@dataclass(frozen=True)
class Joint:
    entries: Entries
    cells: dict[Hashable, Ints]  # by chart and entry; -1 where the chart leaves it out
    # By chart and entry: whether it is a hit of a share, or is cut to a sum's bounds. Rows for
    # which two charts disagree on that add something else to each.
    manner: dict[Hashable, Ints]
    values: dict[Hashable, Floats] = field(default_factory=dict)  # what each row of an entry adds


def place_jointly(
    rows: SiteRows, charts: Mapping[Hashable, tuple[Spec, str, Grid]], *, by_value: bool = False
) -> Joint:
    """The entries have the sums of the last chart's column, if it has one."""
    placings, added, number = {}, {}, None
    for key, (spec, name, grid) in charts.items():
        with rows.read_as(spec):
            placings[key] = [
                _manner_sql(rows, spec.charts[name]),
                *placing_sql(rows, spec.charts[name], grid),
            ]
            number = number_sql(rows, spec.charts[name])
            if by_value:
                added[key] = f"({number or placings[key][0]})::DOUBLE"
    names = numbered(
        [*(each for placing in placings.values() for each in placing), *added.values()]
    )
    columns = [*selected(names), *entries_sql(rows, number)]
    answer = rows.query(f"SELECT {', '.join(columns)} FROM rows GROUP BY ALL")
    cells = {}
    unfiltered: list[tuple[object, Ints]] = []  # a report has the same axes under many filters
    usable = {_USABLE: np.full(len(answer[COUNT]), USABLE)}
    for key, (_, *places, state) in placings.items():
        axes = [names[each] for each in places], charts[key][2]
        found = next((its for other, its in unfiltered if other == axes), None)
        if found is None:
            found = read_places(answer | usable, [*axes[0], _USABLE], axes[1])[0]
            unfiltered.append((axes, found))
        cells[key] = np.where(answer[names[state]] == USABLE, found, -1)
    manner = {key: answer[names[placing[0]]] for key, placing in placings.items()}
    values = {key: answer[names[each]] for key, each in added.items()}
    return Joint(Entries.read(answer), cells, manner, values)


def _manner_sql(rows: SiteRows, chart: ChartSpec) -> str:
    test = rows.meets(chart.statistic.conditions, chart.value.missing)
    if column := value_column(rows.spec, chart):
        test = f"{number_sql(rows, chart)} = {rows.name(column)}"
    return f"(({test}) IS TRUE)::INTEGER"
