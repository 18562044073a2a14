"""Finds, for each sensitive cell, a row that it may truly hold: one that is in no empty cell.

An alternative removes a row from a sensitive cell, but the cell fixes only some of that row's
columns. Say that the cell is "men under 40", and another chart has no one under 40 in the north.
Then the example row (under 40, m, north) cannot exist, and becomes (under 40, m, south).

`example_rows` has the shape (sensitive cells, columns), and is changed in place. Where no guess
succeeds the row stays as it was, and `path_search` pays UNLIKELY for removing it.
"""

import math

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.linked_tables import LinkedTables

_FEW_CLASSES = 32
_ROUNDS = 16
_GUESSES = 20_000  # in a round


def make_examples_feasible(linked: LinkedTables, random: np.random.RandomState) -> None:
    rows, spans = linked.example_rows, linked.classes.spans
    first, end = np.array([(span.start, span.stop) for span in spans]).T
    few = end - first <= _FEW_CLASSES
    row_types = math.prod((end - first).tolist())
    infeasible = ~_feasible(linked, rows, linked.sensitive)

    def attempt(at: Ints, tried: Ints) -> None:
        feasible = _feasible(linked, tried, linked.sensitive[at])
        solved, earliest = np.unique(at[feasible], return_index=True)
        rows[solved], infeasible[solved] = tried[feasible][earliest], False

    for column in np.flatnonzero(few):  # change one column at a time
        for other in range(first[column], end[column]):
            if len(at := np.flatnonzero(infeasible)):
                attempt(at, np.where(np.arange(len(spans)) == column, other, rows[at]))

    if len(at := np.flatnonzero(infeasible)):  # a fine chart's row may serve a coarse chart too
        donor, feasible = np.zeros(len(linked.unprotected), np.int64), np.flatnonzero(~infeasible)
        for entries in linked.locate(rows[feasible])[1].T:
            solved, earliest = np.unique(entries, return_index=True)
            donor[solved] = feasible[earliest]
        attempt(at, rows[donor[linked.sensitive[at]]])

    for done in range(_ROUNDS):  # where grids cross, several columns must change at once
        if len(at := np.flatnonzero(infeasible)):
            at = np.repeat(at, min(1 + _GUESSES // len(at), row_types))
            draws, reach = random.randint(0, 2**31, (len(at), len(spans)), np.int64), 1 + done // 4
            nearby = np.clip(rows[at] + draws % (2 * reach + 1) - reach, first, end - 1)
            any_class = np.where(draws % 2, first + draws // 2 % (end - first), rows[at])
            attempt(at, np.where(few, any_class, nearby))


def _feasible(linked: LinkedTables, rows: Ints, targets: Ints) -> Bools:
    """Whether each row is in its target entry and, unless that is empty, in no empty cell."""
    entries = linked.locate(rows)[1]
    possible = linked.known_empty[targets] | ~linked.known_empty[entries].any(axis=1)
    return np.asarray((entries == targets[:, None]).any(axis=1) & possible)
