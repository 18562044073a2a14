"""Pools the spread behind each mean's interval, and keeps only the standard errors that are safe.

Rows that are each a person need one more sum, which travels beside the totals: their squares. With
`person`, someone's rows go together, so the error is the cluster-robust one, from each person's
deviation from the pooled mean. That takes an exchange after the totals:

    person   values   deviation from the mean of 5
    0        2, 4     (2 - 5) + (4 - 5) = -4          squares: 16 + 1 + 9 = 26
    1        6        1                               error² = 26 * 3 / (3 - 1) / 4²
    2        8        3                               with 3 - 1 degrees of freedom

With one row each that is Student's. An interval states the squares, so a mean goes without one if
they are 0, which gives every row's value, or if over 90% of them are one person's.
"""

from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.binning.power_sums import squares_width
from tasks.pooling.counts import Counted
from tasks.privacy.dominance import MOST
from tasks.privacy.tabulation import Tabulation
from tasks.regressors.table import sum_features
from tasks.statistics.features import PEOPLE, SQUARES, STANDARD_ERROR, TOTAL, Tally
from tasks.statistics.mean import standard_errors
from tasks.sums.program import Peers, Program, concealed
from tasks.sums.wide import any_site


def pools_spread(table: Tabulation) -> bool:
    """A min-count of 2 lets a group of two through, whose sum and squares give both values."""
    return table.chart.has_interval and table.min_count != 2


def pool_squares(counted: Counted, peers: Peers) -> Program[Floats]:
    """By fresh cell, the squared deviations from its mean. By people, it needs the totals."""
    table, fresh = counted.cells, counted.cells.fresh
    unit, by_people = 10 ** (2 * table.chart.value.precision), PEOPLE in table.pooled.features

    def integers(squares: Floats) -> NDArray[Any]:
        return np.array([round(Fraction(each) * unit) for each in squares.tolist()], object)

    def of_equal_rows(tally: Tally) -> NDArray[Any]:
        rows = np.maximum(tally.count[fresh], 1).astype(object)
        return np.asarray(tally.features[TOTAL][fresh].astype(object) ** 2 // rows)

    own = integers(_deviations(counted, table.pooled if by_people else table.own)[0, fresh])
    own = own if by_people else own + of_equal_rows(table.own)
    cells, wide = table.pooled.cells[fresh], {SQUARES: squares_width(table.chart.value)}
    sums = sum_features(Tally(table.pooled.grid, cells, {SQUARES: own}), cells, wide, peers)
    squares = (yield from concealed(sums)).features[SQUARES]
    # Side by side with the totals, it resumes after them.
    squares = squares if by_people else squares - of_equal_rows(table.pooled)
    return np.asarray(squares / unit, float).clip(0)


def keep_safe_errors(counted: Counted, squares: Floats | None, peers: Peers) -> Program[None]:
    """`squares` is none if they have yet to be pooled."""
    table, fresh = counted.cells, counted.cells.fresh
    if squares is None:
        squares = yield from pool_squares(counted, peers)
    if table.min_count:
        largest = _deviations(counted, table.pooled)[1, fresh]
        squares = squares * ~(yield from any_site(largest > MOST * squares, peers))
    errors = np.zeros(len(fresh))
    errors[fresh] = standard_errors(table.pooled.select(fresh), squares, table.chart.value)
    table.pooled = table.pooled.with_features({STANDARD_ERROR: errors})
    if table.previous:  # a figure that was published as a sum has none
        table.previous.figures.features.setdefault(STANDARD_ERROR, np.zeros(len(fresh)))


def _deviations(counted: Counted, around: Tally) -> Floats:
    table = counted.cells
    totals = (around.features[TOTAL] / 10**table.chart.value.precision).astype(float)
    means = totals / np.maximum(around.count, 1)
    return counted.own.entries.deviations(table.index_of(counted.own.cells), means)
