"""Two charts that a formula ties together, although they name different columns.

What two formulas have in common cannot be read off their text, so it is counted in the rows. A pair
is looked at in up to three *views*, and must have no small cut in any:

    view       a row lies between the charts if              finds
    rows       only one of them has it                       2 * weight under a nested filter
    nonzero    it is other than zero in only one of them     2 * weight * (age < 44), and under 45
    values     it adds something else to each                weight * (age != 44) beside weight

The first two ignore the values, so they are only for formulas with a linear term in common. Beside
a formula, a share adds 1 or 0 for a row, and a count adds 1.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.binning.columns import axis_column, columns_by_role
from tasks.binning.entries import Entries
from tasks.binning.joint import Joint
from tasks.formula.linear_terms import linear_terms
from tasks.privacy.differencing.pairs import Pair
from tasks.privacy.tabulation import Tabulation
from tasks.reading import Column


def are_tied_values(pair: Pair) -> bool:
    """Whether they measure different things, which a formula may make nearly the same."""
    one, other = pair.sides
    if one.measured == other.measured or not any(each.formula for each in _both_measured(pair)):
        return False
    if any(side.chart.task.summarise for side in pair.sides):
        return all(side.chart.task.summarise for side in pair.sides) and _share_a_term(pair)
    if one.measured is None or other.measured is None:
        counts, values = (one, other) if one.measured is None else (other, one)
        is_count = not values.chart.statistic.column or _has_condition(pair)
        return is_count and bool(pair.overlaps.sources(counts) & _sources(values))
    return bool(_sources(one) & _sources(other))


def views(pair: Pair, joint: Joint) -> Iterator[Joint]:
    """`joint` has the values of both sides, unless one of them cannot be placed."""
    if pair.one not in joint.cells:
        yield joint
        return
    alike = dict.fromkeys(joint.manner, np.zeros_like(joint.entries.rows))
    rows = replace(joint, manner=alike, values={})
    nonzero = {
        side: np.where(joint.values[side] != 0, joint.cells[side], -1) for side in pair.sides
    }
    if _share_a_term(pair):
        yield rows
        if _has_condition(pair):
            yield replace(rows, cells=dict(nonzero.items()))
    if not pair.one.chart.task.summarise:
        yield _by_values(pair, joint, nonzero)


def _by_values(pair: Pair, joint: Joint, cells: dict[Tabulation, Ints]) -> Joint:
    """A row with two values is entered again, as in `other` alone. It still joins the two nodes."""
    one, other = pair.sides
    differs = ~np.isclose(joint.values[one], joint.values[other], rtol=1e-12, atol=0)
    again = np.flatnonzero(differs & (cells[one] >= 0) & (cells[other] >= 0))
    entries = np.append(np.arange(len(differs)), again)
    placed = np.append(cells[one], np.full_like(again, -1)), cells[other][entries]
    alike = np.zeros_like(entries)
    return Joint(
        joint.entries.select(entries),
        {one: placed[0], other: placed[1]},
        {one: alike, other: alike},
    )


def differences(entries: Entries, by_row: Floats) -> Entries:
    """Entries whose rows each add `by_row`."""
    total = entries.rows * by_row
    return replace(entries, signed=total, absolute=np.abs(total), largest=np.abs(by_row))


def _measured(table: Tabulation) -> list[Column]:
    if channel := table.chart.summarised:
        return (
            [axis_column(table.spec, table.chart, channel)] if channel in table.chart.axes else []
        )
    return columns_by_role(table.spec, table.chart)["value"]


def _both_measured(pair: Pair) -> list[Column]:
    return [*_measured(pair.one), *_measured(pair.other)]


def _sources(table: Tabulation) -> set[str]:
    return {source.name for column in _measured(table) for source in column.sources}


def _has_condition(pair: Pair) -> bool:
    return any(each.formula and each.formula.has_condition for each in _both_measured(pair))


def _share_a_term(pair: Pair) -> bool:
    def terms(table: Tabulation) -> set[str]:
        columns = [] if table.chart.statistic.conditions else _measured(table)
        return {t for c in columns for t in (linear_terms(c.formula) if c.formula else [c.name])}

    return bool(terms(pair.one) & terms(pair.other))
