"""Where each row falls in a chart, or why it does not: as SQL, and from that SQL's answer."""

import numpy as np

from tasks.arrays import Ints
from tasks.binning.columns import axis_columns, columns_by_role, value_column
from tasks.binning.power_sums import clamped
from tasks.binning.site_rows import Answer, SiteRows
from tasks.grid import sql
from tasks.grid.axis import MISSING, OUTSIDE, RARE
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec

FILTERED, USABLE = -4, 0
FATES = (FILTERED, MISSING, OUTSIDE, RARE, USABLE)  # a row has the first of these that applies


def placing_sql(rows: SiteRows, chart: ChartSpec, grid: Grid) -> list[str]:
    """A row's place on each axis, and then whether it meets the filter and has its values."""
    places = [axis.place(axis_sql(rows, chart, channel)) for channel, axis in grid.axes.items()]
    needed = columns_by_role(rows.spec, chart)["value"]
    incomplete = " OR ".join(f"{rows.name(column)} IS NULL" for column in needed) or "false"
    filtered = f"WHEN ({rows.meets(chart.where)}) IS NOT TRUE THEN {FILTERED}"
    return [*places, f"CASE {filtered} WHEN {incomplete} THEN {MISSING} ELSE {USABLE} END"]


def axis_sql(rows: SiteRows, chart: ChartSpec, channel: str) -> str:
    """What an axis places: a column, or the point that two make."""
    names = list(map(rows.name, axis_columns(rows.spec, chart, channel)))
    return sql.point(*names) if len(names) > 1 else names[0]


def numbered(expressions: list[str]) -> dict[str, str]:
    """A name for each distinct expression."""
    return {expression: f"p{at}" for at, expression in enumerate(dict.fromkeys(expressions))}


def selected(names: dict[str, str]) -> list[str]:
    return [f"{expression} AS {name}" for expression, name in names.items()]


def read_places(answer: Answer, names: list[str], grid: Grid) -> tuple[Ints, Ints]:
    """By group of the answer: its cell or -1, and its fate. `names` follow `placing_sql`."""
    *placed, state = (answer[name] for name in names)
    axes = grid.axes.values()
    places = np.array([axis.positions(each) for axis, each in zip(axes, placed, strict=True)])
    places, fate = places.reshape(len(axes), len(state)), np.array(state, np.int64)
    for reason in FATES[1:-1]:
        fate[(fate == USABLE) & (places == reason).any(axis=0)] = reason
    cells = np.full(len(fate), -1)
    cells[fate == USABLE] = grid.cells_at(places[:, fate == USABLE])
    return cells, fate


def number_sql(rows: SiteRows, chart: ChartSpec) -> str | None:
    """The value that a row adds to the chart's sum, if it has one."""
    column = value_column(rows.spec, chart)
    return clamped(f"coalesce({rows.name(column)}, 0)", chart.value.bounds) if column else None
