"""Leaves out further intervals, so that none that is withheld follows from the others.

Squares add up as totals do. So beside the interval of all rows, and those of wards A and B, that of
ward C is no secret. The smallest of the others then goes too. Its mean stays.
"""

from collections.abc import Sequence

import numpy as np

from tasks.arrays import Bools, looked_up
from tasks.privacy.differencing.cuts import parts_of
from tasks.privacy.differencing.pairs import Pair
from tasks.privacy.tabulation import Tabulation
from tasks.statistics.features import SQUARES, STANDARD_ERROR


def cover_withheld_intervals(pairs: Sequence[Pair]) -> None:
    """Until no part of any pair lacks just one interval, or only those that were unsafe."""
    pairs = [pair for pair in pairs if any(map(_has_errors, pair.sides))]
    pairs = [pair for pair in pairs if all(map(_states_spread, pair.sides))]
    unsafe = {side: _lacks_spread(side) for pair in pairs for side in pair.sides}
    while any(
        _cover(pair, np.concatenate([unsafe[side] for side in pair.sides])) for pair in pairs
    ):
        pass


def _cover(pair: Pair, unsafe: Bools) -> bool:
    """Whether it has left any interval out."""
    sides = pair.sides
    if not (lacking := np.concatenate(list(map(_lacks_spread, sides)))).any():
        return False
    graph = pair.graph()
    part = looked_up(parts_of(graph.links, graph.size), np.concatenate(graph.nodes), -1)
    absent, secret = (np.bincount(part[cells], minlength=graph.size) for cells in (lacking, unsafe))
    exposed = (absent == 1) | ((secret > 0) & (absent == secret))
    movable = np.concatenate([side.fresh & _has_errors(side) for side in sides]) & ~lacking
    cells = np.flatnonzero(movable & looked_up(exposed, part, False))
    people = np.concatenate([side.pooled.people for side in sides])
    cells = cells[np.argsort(people[cells], kind="stable")]
    chosen = np.isin(np.arange(len(part)), cells[np.unique(part[cells], return_index=True)[1]])
    for side, its in zip(sides, np.split(chosen, [len(sides[0].known)]), strict=True):
        if its.any():
            side.pooled.features[STANDARD_ERROR][its] = 0
    return bool(len(cells))


def _has_errors(table: Tabulation) -> bool:
    return STANDARD_ERROR in table.pooled.features


def _states_spread(table: Tabulation) -> bool:
    return _has_errors(table) or SQUARES in table.pooled.features


def _lacks_spread(table: Tabulation) -> Bools:
    """Of the known cells: a mean with no interval, or an sd that will be hidden."""
    figures = table.displayed(table.fixed)
    if _has_errors(table):
        return np.asarray(table.known & (figures.features[STANDARD_ERROR] == 0))
    return np.asarray(table.fresh & (table.chart.statistic.smallest_group(figures) == 1))
