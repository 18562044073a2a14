"""A summed formula is withheld where one of its steps picks out a small group.

The mean of `1 + weight * (age == 44)` over 400 people gives the weight of the two who are 44. So in
each cell the sites count the people for whom a step is not zero, and for a condition those who
fail it too, as for both sides of a share:

    step                       people
    age == 44                  2 meet it, 398 fail it
    weight * (age == 44)       2
    1 + weight * (age == 44)   400
"""

from collections.abc import Iterator

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.binning.columns import columns_by_role
from tasks.binning.entries import Entries, entries_sql
from tasks.binning.placing import numbered, placing_sql, read_places, selected
from tasks.formula.expression import COLUMN, Formula
from tasks.privacy.members import is_small
from tasks.privacy.tabulation import Tabulation
from tasks.reading import Column
from tasks.sums.program import Peers, Program, summed
from tasks.sums.wide import any_site


def protect_formula_steps(rows: SiteRows, table: Tabulation, peers: Peers) -> Program[None]:
    """Takes two exchanges, and none for a chart that sums no formula."""
    values = (
        columns_by_role(table.spec, table.chart)["value"] if table.chart.statistic.column else []
    )
    steps = list(dict.fromkeys(step for v in values if v.formula for step in _steps(v.formula)))
    if not steps or table.min_count < 2:
        return
    asked = table.fresh
    own = _own_people(rows, table, steps)[:, asked]
    pooled = (yield from summed(own.ravel())).reshape(own.shape)
    objects = is_small(pooled, table.min_count) | is_small(pooled - own, table.min_count)
    small = np.zeros_like(asked)
    small[asked] = yield from any_site(np.asarray(objects.any(axis=0)), peers)
    table.hold(small)


def _steps(formula: Formula) -> Iterator[Formula]:
    """A condition counts as a whole, however it is made."""
    if formula.type == "truth":
        yield formula
    elif formula.type == "number" and formula.operation != COLUMN and any(formula.readings()):
        if formula.operation != "one or zero":
            yield formula
        for operand in formula.operands:
            yield from _steps(operand)


def _own_people(rows: SiteRows, table: Tabulation, steps: list[Formula]) -> Ints:
    """(groups, cells)."""
    names = [rows.name(Column.computed(step, "number")) for step in steps]
    tests = [f"({name} != 0) IS TRUE" for name in names]
    tests += [f"({n} = 0) IS TRUE" for n, s in zip(names, steps, strict=True) if s.type == "truth"]
    placing = placing_sql(rows, table.chart, table.grid)
    named = numbered([*placing, *tests])
    columns = ", ".join([*selected(named), *entries_sql(rows, None)])
    answer = rows.query(f"SELECT {columns} FROM rows GROUP BY ALL")
    at = table.index_of(read_places(answer, [named[each] for each in placing], table.grid)[0])
    people, cells = Entries.read(answer).people, len(table.known)
    return np.array([people(np.where(answer[named[test]], at, -1), cells) for test in tests])
