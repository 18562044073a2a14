"""Where the same rows fall in several charts, from one grouping query."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field

from tasks.arrays import Floats, Ints
from tasks.binning.columns import value_column
from tasks.binning.entries import Entries, entries_sql
from tasks.binning.placing import number_sql, numbered, placing_sql, read_places, selected
from tasks.binning.site_rows import SiteRows
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec, Spec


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
    cells = {
        key: read_places(answer, [names[each] for each in placing[1:]], charts[key][2])[0]
        for key, placing in placings.items()
    }
    manner = {key: answer[names[placing[0]]] for key, placing in placings.items()}
    values = {key: answer[names[each]] for key, each in added.items()}
    return Joint(Entries.read(answer), cells, manner, values)


def _manner_sql(rows: SiteRows, chart: ChartSpec) -> str:
    test = rows.meets(chart.statistic.conditions, chart.value.missing)
    if column := value_column(rows.spec, chart):
        test = f"{number_sql(rows, chart)} = {rows.name(column)}"
    return f"(({test}) IS TRUE)::INTEGER"
