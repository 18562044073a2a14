"""Finds an alternative by integer programming, where the search for a short chain has failed.

Cells of earlier runs cannot be hidden, so every change to them must be made up for, and that can
take a long chain. The unknowns are how many rows of each kind near the target to add or remove.
"""

import math
from itertools import product

import numpy as np

from tasks.arrays import Bools, Ints, sums_by
from tasks.privacy.suppression.chains import IMPOSSIBLE, Search
from tasks.privacy.suppression.linked_tables import LinkedTables
from tasks.privacy.suppression.targets import Targets

MAX_KINDS = 512  # of rows to add
_MOST_ROWS = 8  # of one kind
_MAX_NODES = 200  # of the solver's search: counted and not timed, so that all sites agree
_FEWEST_TRIES, _MOST_TRIES = 48, 192  # on a page


def tries_for(linked: LinkedTables) -> int:
    """More where there are few kinds of row, since each try is then quick."""
    kinds = math.prod(int(linked.plausible[span].sum()) for span in linked.classes.spans)
    return min(_FEWEST_TRIES * max(MAX_KINDS // max(kinds, 1), 1), _MOST_TRIES)


def alternative(
    search: Search, targets: Targets, target: Ints, near: Ints
) -> tuple[Ints, Ints] | None:
    """The entries that a cheap one alters, and by how much. `near` is a row in the target."""
    # Here, since few pages need them.
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import csr_array, eye_array, hstack

    data, linked = search.data, search.data.linked
    classes = _classes_around(near, linked.classes.spans, search.usable)
    added = np.array(list(product(*classes)), np.int64).reshape(-1, len(classes))
    removed = np.flatnonzero(np.isin(data.rows, np.concatenate(classes)).all(axis=1))
    located = np.concatenate([linked.locate(added), data.entries[removed]])
    signs = np.repeat([1, -1], [len(added), len(removed)])
    most = np.minimum(np.append(np.full(len(added), _MOST_ROWS), data.weights[removed]), _MOST_ROWS)
    moves = signs * targets.measure(target, located[None])[0]
    if not moves.any():
        return None

    kind, table = np.nonzero(located != linked.in_none)
    entries, entry = np.unique_inverse(located[kind, table])
    prices = search.prices[entries]
    down, up = np.minimum(search.down[entries], 0), np.maximum(search.up[entries], 0)
    reach = most.sum()  # no count can change by more
    bounds = np.where(prices > 0, np.clip([down, up], -reach, reach), [[-reach], [reach]])

    # Further unknowns say by how much each cell that can be hidden leaves its bounds.
    priced = np.flatnonzero((prices > 0) & (prices < IMPOSSIBLE))
    excess = eye_array(len(entries), format="csc")[:, priced]
    changes = csr_array((signs[kind], (entry, kind)), shape=(len(entries), len(signs)))
    within = LinearConstraint(hstack([changes, excess, -excess]), *bounds)
    moves = np.pad(moves, (0, 2 * len(priced)))
    # A random cost for each row leaves one best answer, for every site to find.
    costs = np.append(1 + linked.draw(1024, signs.shape) / 1024, np.tile(prices[priced], 2))
    limits = Bounds(0, np.append(most, np.full(2 * len(priced), reach)))
    answers = [
        milp(
            costs,
            integrality=np.arange(len(costs)) < len(signs),
            bounds=limits,
            constraints=[within, LinearConstraint(direction * moves, lb=1)],
            options={"node_limit": _MAX_NODES},
        )
        for direction in (1, -1)
    ]
    for answer in sorted((each for each in answers if each.x is not None), key=lambda a: a.fun):
        amounts = np.clip(np.rint(answer.x[: len(signs)]), 0, most).astype(np.int64)
        change = sums_by(entry, (signs * amounts)[kind], len(entries))
        # The solver rounds, so its answer is checked in whole numbers.
        if ((down <= change) & (change <= up) | (prices < IMPOSSIBLE)).all():
            return entries[change != 0], change[change != 0]
    return None


def _classes_around(row: Ints, spans: list[slice], usable: Bools) -> list[Ints]:
    """By column, as many of the classes nearest to the row's as MAX_KINDS allows."""
    nearest = []
    for own, span in zip(row, spans, strict=True):
        classes = span.start + np.flatnonzero(usable[span])
        nearest.append(classes[np.argsort(np.abs(classes - own), kind="stable")])
    sizes = [min(len(each), MAX_KINDS) for each in nearest]
    while math.prod(sizes) > MAX_KINDS:
        sizes[sizes.index(max(sizes))] -= 1
    return [each[:size] for each, size in zip(nearest, sizes, strict=True)]
