"""Protects each sensitive cell by an alternative: other data that differs there but fits the page.

An alternative is the true data changed along an alternating path: rows are removed and added in
turn, and each differs from the one before in one column. The shown cells that a path alters must be
hidden, so the cheapest is sought. For the 2 in the package's example:

    path                                                 must hide
    - (under 40, m)                                      23
    - (under 40, m)  + (under 40, f)                     21         the cheapest
    - (under 40, m)  + (40 or more, m)                   12, 23, 27

A *swap* is a path of four steps in which two rows exchange one class. It leaves every one-way
margin as it is. A path's *target* is the sensitive entry that it has to alter.

Paths have the shape (targets, paths, steps, columns), their signs (targets, paths, steps) and their
costs (targets, paths). All is integer arithmetic in a fixed order, so every site hides the same.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tasks.arrays import Ints
from tasks.privacy.suppression.example_rows import make_examples_feasible
from tasks.privacy.suppression.linked_tables import IMPOSSIBLE, UNLIKELY, LinkedTables, net_change

_MISSED = 2**12 * IMPOSSIBLE  # the cost of a path that leaves its target as it is
_MANY = 100  # unprotected cells; with more, each gets less effort
_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class _SearchEffort:
    steps: int
    paths: int  # kept from each step to the next
    classes: int  # tried in each column
    partners: int  # tried for a swap


def protect(linked: LinkedTables) -> None:
    """Hide cells, by setting their costs to zero, until each sensitive one has an alternative."""
    random = np.random.RandomState(0)  # numpy keeps this generator's numbers across releases
    spans = linked.classes.spans
    columns = sorted(range(len(spans)), key=lambda column: spans[column].stop - spans[column].start)
    make_examples_feasible(linked, random)
    _guess_free_paths(linked, columns, random)
    pending = np.flatnonzero(linked.unprotected[linked.sensitive])
    effort = _SearchEffort(8, 24, 32, 64) if len(pending) <= _MANY else _SearchEffort(6, 8, 12, 32)
    effort = effort if len(pending) <= 8 * _MANY else _SearchEffort(4, 2, 4, 4)
    values = effort.paths * effort.classes * len(spans) * linked.table_count
    while len(pending):
        # Few at a time, and far apart, so that later ones reuse the cells hidden for earlier ones.
        batch = pending[::8][: max(1, _BATCH_VALUES // values)]
        _beam_search(linked, batch, effort, random)
        linked.unprotected[linked.sensitive[batch]] = False
        pending = pending[linked.unprotected[linked.sensitive[pending]]]


def _guess_free_paths(
    linked: LinkedTables, columns: list[int], random: np.random.RandomState
) -> None:
    """Try random moves and swaps, which protect most cells of a large chart at no cost."""
    left, size = len(linked.sensitive), max(1, _BATCH_VALUES // 16 // linked.table_count)
    while left > _MANY:
        for column, moving in product(columns, (False, True)):
            pending = np.flatnonzero(linked.unprotected[linked.sensitive])
            pending = np.tile(pending, 1 + 20 * _MANY // (len(pending) + _MANY))
            for at in np.split(pending, range(size, len(pending), size)):
                paths, signs = _swaps(linked, at, column, random)
                if moving:
                    paths, signs, span = paths[:, :2], signs[:, :2], linked.classes.spans[column]
                    paths[:, 1, column] = random.randint(span.start, span.stop, len(at), np.int64)
                useful = linked.alters(at, paths[:, 0, column], paths[:, 1, column])
                paths, signs = paths[useful], signs[useful]
                free = linked.path_costs(paths, signs) == 0
                linked.accept(paths[free], signs[free])
        left, before = int(linked.unprotected.sum()), left
        if left > 0.9 * before:
            return


def _swaps(
    linked: LinkedTables, at: Ints, column: int, random: np.random.RandomState
) -> tuple[Ints, Ints]:
    """Paths in which a row of each target swaps one class with another sensitive cell's row."""
    table = linked.table_of[linked.sensitive[at]]
    first, end = (
        np.searchsorted(linked.sensitive_tables, table, side) for side in ("left", "right")
    )
    partners = first + random.randint(0, 2**31, at.shape, np.int64) % (end - first)
    paths = linked.example_rows[np.stack([at, at, partners, partners], axis=-1)]
    paths[..., 1, column], paths[..., 3, column] = paths[..., 2, column], paths[..., 0, column]
    first_sign = np.where(linked.known_empty[linked.sensitive[at]], 1, -1)
    return paths, first_sign[..., None] * (-1) ** np.arange(4)


def _cheapest_swaps(
    linked: LinkedTables, batch: Ints, effort: _SearchEffort, random: np.random.RandomState
) -> tuple[Ints, Ints, Ints]:
    at = np.repeat(batch[:, None], effort.partners, axis=1)
    swaps = [_swaps(linked, at, column, random) for column in range(len(linked.classes.spans))]
    paths, signs = (np.concatenate(part, axis=1) for part in zip(*swaps, strict=True))
    inside = (linked.locate(paths)[1] == linked.sensitive[batch, None, None, None]).any(axis=-1)
    costs = np.where((inside * signs).sum(axis=-1), linked.path_costs(paths, signs), _MISSED)
    cheapest = np.arange(len(batch)), costs.argmin(axis=1)
    return paths[cheapest], signs[cheapest], costs[cheapest]


def _beam_search(
    linked: LinkedTables, batch: Ints, effort: _SearchEffort, random: np.random.RandomState
) -> None:
    """Extend the cheapest paths step by step, for all targets at once, and accept the best."""
    targets = linked.sensitive[batch]
    best_rows = np.repeat(linked.example_rows[batch, None], effort.steps, axis=1)
    best_signs = np.zeros(best_rows.shape[:2], np.int64)
    best_rows[:, :4], best_signs[:, :4], best = _cheapest_swaps(linked, batch, effort, random)
    rows, signs, cost = _first_rows(linked, targets, linked.example_rows[batch], effort)
    at, changed = np.arange(len(targets)), signs[:, :, 0]  # by path, its net change in the target
    for step in range(1, effort.steps + 1):
        cheapest = np.arange(len(at)), cost.argmin(axis=1)
        better = cost[cheapest] < best[at]
        best[at[better]] = cost[cheapest][better]
        best_rows[at[better], :step] = rows[cheapest][better]
        best_signs[at[better]] = 0
        best_signs[at[better], :step] = signs[cheapest][better]
        searching = best[at] > 0
        if step == effort.steps or not searching.any():
            break
        at, rows, signs, cost, changed = (
            each[searching] for each in (at, rows, signs, cost, changed)
        )

        others, columns = _neighbours(linked, rows[:, :, -1], rows[:, :, 0], effort.classes)
        keys, entries = linked.locate(others)
        sign = -signs[:, :, -1:]
        before = net_change(linked.locate(rows)[0][:, :, None], signs[:, :, None], keys)
        costs = cost[:, :, None] + linked.cost(entries, before, sign)
        in_target = (entries == targets[at, None, None, None]).any(axis=-1)
        changes = changed[:, :, None] + sign * in_target
        costs[(changes == 0) | (others == rows[:, :, -1:]).all(axis=-1)] = _MISSED
        costs[cost >= _MISSED] = _MISSED
        path, other = _varied_cheapest(costs, columns, effort.paths)
        each = np.arange(len(at))[:, None]
        rows = np.concatenate([rows[each, path], others[each, path, other][:, :, None]], axis=2)
        signs = np.concatenate([signs[each, path], sign[each, path]], axis=2)
        cost, changed = costs[each, path, other], changes[each, path, other]
    # The spec alone may rule out rows on a share's empty side, and then hiding is no help.
    found = best < np.where(linked.known_empty[targets], UNLIKELY, IMPOSSIBLE)
    linked.accept(best_rows[found], best_signs[found])


def _first_rows(
    linked: LinkedTables, targets: Ints, rows: Ints, effort: _SearchEffort
) -> tuple[Ints, Ints, Ints]:
    """The cheapest rows to remove from each target and to add to it, found column by column."""
    rows, signs = np.stack([rows, rows], axis=1), np.tile([-1, 1], (len(rows), 1))
    before = np.full(signs.shape, -1)
    while True:
        others, _ = _neighbours(linked, rows, rows, effort.classes)
        entries = linked.locate(others)[1]
        costs = linked.cost(entries, np.zeros_like(entries), signs[:, :, None])
        costs[~(entries == targets[:, None, None, None]).any(axis=-1)] = _MISSED
        cheapest = costs.min(axis=2)
        if np.array_equal(cheapest, before):
            break
        before = cheapest
        rows = np.take_along_axis(others, costs.argmin(axis=2)[:, :, None, None], 2)[:, :, 0]
    order = np.argsort(costs, axis=2, kind="stable")[:, :, : effort.paths // 2]
    firsts = np.take_along_axis(others, order[..., None], 2).reshape(
        len(rows), -1, 1, rows.shape[2]
    )
    cost = np.take_along_axis(costs, order, 2).reshape(len(rows), -1)
    return firsts, np.repeat(signs, order.shape[2], axis=1)[:, :, None], cost


def _neighbours(linked: LinkedTables, rows: Ints, firsts: Ints, tried: int) -> tuple[Ints, Ints]:
    """Rows with one class changed, to a nearby one or that of the path's first row; and where."""
    blocks = [rows[:, :, None]]
    for column, span in enumerate(linked.classes.spans):
        size = span.stop - span.start
        steps = np.arange(2, 2 + min(size - 1, tried))
        nearby = (rows[:, :, column, None] - span.start + steps // 2 * (-1) ** steps) % size
        classes = span.start + nearby
        if size - 1 > tried:
            classes = np.concatenate([firsts[:, :, column, None], classes], axis=2)
        blocks.append(np.repeat(rows[:, :, None], classes.shape[2], axis=2))
        blocks[-1][:, :, :, column] = classes
    columns = np.repeat(np.arange(len(blocks)), [block.shape[2] for block in blocks])
    return np.concatenate(blocks, axis=2), columns


def _varied_cheapest(costs: Ints, columns: Ints, count: int) -> tuple[Ints, Ints]:
    """The path and the neighbour of the cheapest extensions, taken from each column in turn."""
    flat, columns = costs.reshape(len(costs), -1), np.tile(columns, costs.shape[1])
    turn = np.zeros_like(flat)
    for column in np.unique(columns):
        order = np.argsort(flat[:, columns == column], axis=1, kind="stable")
        turn[:, columns == column] = np.argsort(order, axis=1)
    return np.divmod(np.lexsort((flat, turn, flat >= _MISSED))[:, :count], costs.shape[2])
