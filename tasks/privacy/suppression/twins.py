"""Finds a twin for every small cell: other data, with another count there, and the same page.

A twin is the true data with a path of rows removed and added in turn, each of which differs from
the one before in one column. Shown cells that it would alter are hidden, so the cheapest is sought.
All of it is integer arithmetic in a fixed order, so every site hides the same cells.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tasks.arrays import Ints
from tasks.privacy.suppression.examples import settle_examples
from tasks.privacy.suppression.web import IMPOSSIBLE, UNLIKELY, Web, net_change

_MISSED = 2**12 * IMPOSSIBLE  # the price of a path that leaves its target as it is
_MANY = 100
_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class _Effort:
    steps: int
    paths: int  # kept from each step to the next
    classes: int  # tried in each column
    partners: int  # tried for a trade


def protect(web: Web) -> None:
    random = np.random.RandomState(0)  # the one generator whose numbers never change
    spans = web.classes.spans
    columns = sorted(range(len(spans)), key=lambda column: spans[column].stop - spans[column].start)
    settle_examples(web, random)
    _guess_free_twins(web, columns, random)
    pending = np.flatnonzero(web.exposed[web.targets])
    effort = _Effort(8, 24, 32, 64) if len(pending) <= _MANY else _Effort(6, 8, 12, 32)
    effort = effort if len(pending) <= 8 * _MANY else _Effort(4, 2, 4, 4)
    values = effort.paths * effort.classes * len(spans) * web.tables
    while len(pending):
        # Few at a time, and far apart, so that later ones reuse the cells hidden for earlier ones.
        batch = pending[::8][: max(1, _BATCH_VALUES // values)]
        _search(web, batch, effort, random)
        web.exposed[web.targets[batch]] = False
        pending = pending[web.exposed[web.targets[pending]]]


def _guess_free_twins(web: Web, columns: list[int], random: np.random.RandomState) -> None:
    """Most cells of a large chart can pass a row to another hidden cell, or trade with one."""
    left, size = len(web.targets), max(1, _BATCH_VALUES // 16 // web.tables)
    while left > _MANY:
        for column, moving in product(columns, (False, True)):
            pending = np.flatnonzero(web.exposed[web.targets])
            pending = np.tile(pending, 1 + 20 * _MANY // (len(pending) + _MANY))
            for at in np.split(pending, range(size, len(pending), size)):
                paths, signs = _trades(web, at, column, random)
                if moving:
                    paths, signs, span = paths[:, :2], signs[:, :2], web.classes.spans[column]
                    paths[:, 1, column] = random.randint(span.start, span.stop, len(at), np.int64)
                useful = web.alters(at, paths[:, 0, column], paths[:, 1, column])
                paths, signs = paths[useful], signs[useful]
                free = web.price_paths(paths, signs) == 0
                web.accept(paths[free], signs[free])
        left, before = int(web.exposed.sum()), left
        if left > 0.9 * before:
            return


def _trades(web: Web, at: Ints, column: int, random: np.random.RandomState) -> tuple[Ints, Ints]:
    """Paths in which a row of each target swaps one class with a row of another in its table."""
    table = web.table[web.targets[at]]
    first, end = (np.searchsorted(web.target_tables, table, side) for side in ("left", "right"))
    partners = first + random.randint(0, 2**31, at.shape, np.int64) % (end - first)
    paths = web.examples[np.stack([at, at, partners, partners], axis=-1)]
    paths[..., 1, column], paths[..., 3, column] = paths[..., 2, column], paths[..., 0, column]
    return paths, np.where(web.vacant[web.targets[at]], 1, -1)[..., None] * (-1) ** np.arange(4)


def _cheapest_trades(
    web: Web, batch: Ints, effort: _Effort, random: np.random.RandomState
) -> tuple[Ints, Ints, Ints]:
    at = np.repeat(batch[:, None], effort.partners, axis=1)
    trades = [_trades(web, at, column, random) for column in range(len(web.classes.spans))]
    paths, signs = (np.concatenate(part, axis=1) for part in zip(*trades, strict=True))
    inside = (web.locate(paths)[1] == web.targets[batch, None, None, None]).any(axis=-1)
    prices = np.where((inside * signs).sum(axis=-1), web.price_paths(paths, signs), _MISSED)
    cheapest = np.arange(len(batch)), prices.argmin(axis=1)
    return paths[cheapest], signs[cheapest], prices[cheapest]


def _search(web: Web, batch: Ints, effort: _Effort, random: np.random.RandomState) -> None:
    """A beam search for all targets at once. Arrays run by target, path, step and column."""
    targets = web.targets[batch]
    twins = np.repeat(web.examples[batch, None], effort.steps, axis=1)  # unused steps have no sign
    twin_signs = np.zeros(twins.shape[:2], np.int64)
    twins[:, :4], twin_signs[:, :4], best = _cheapest_trades(web, batch, effort, random)
    rows, signs, price = _first_rows(web, targets, web.examples[batch], effort)
    at, moved = np.arange(len(targets)), signs[:, :, 0]
    for step in range(1, effort.steps + 1):
        cheapest = np.arange(len(at)), price.argmin(axis=1)
        better = price[cheapest] < best[at]
        best[at[better]] = price[cheapest][better]
        twins[at[better], :step] = rows[cheapest][better]
        twin_signs[at[better]] = 0
        twin_signs[at[better], :step] = signs[cheapest][better]
        going = best[at] > 0
        if step == effort.steps or not going.any():
            break
        at, rows, signs, price, moved = (each[going] for each in (at, rows, signs, price, moved))

        others, columns = _neighbours(web, rows[:, :, -1], rows[:, :, 0], effort.classes)
        keys, slots = web.locate(others)
        sign = -signs[:, :, -1:]
        before = net_change(web.locate(rows)[0][:, :, None], signs[:, :, None], keys)
        prices = price[:, :, None] + web.price(slots, before, sign)
        moves = moved[:, :, None] + sign * (slots == targets[at, None, None, None]).any(axis=-1)
        prices[(moves == 0) | (others == rows[:, :, -1:]).all(axis=-1)] = _MISSED
        prices[price >= _MISSED] = _MISSED
        path, other = _varied_cheapest(prices, columns, effort.paths)
        each = np.arange(len(at))[:, None]
        rows = np.concatenate([rows[each, path], others[each, path, other][:, :, None]], axis=2)
        signs = np.concatenate([signs[each, path], sign[each, path]], axis=2)
        price, moved = prices[each, path, other], moves[each, path, other]
    # The spec alone may rule out rows on a share's empty side, and then hiding is no help.
    found = best < np.where(web.vacant[targets], UNLIKELY, _MISSED)
    web.accept(twins[found], twin_signs[found])


def _first_rows(web: Web, targets: Ints, rows: Ints, effort: _Effort) -> tuple[Ints, Ints, Ints]:
    """The cheapest rows to remove from each target and to add to it, found column by column."""
    rows, signs = np.stack([rows, rows], axis=1), np.tile([-1, 1], (len(rows), 1))
    before = np.full(signs.shape, -1)
    while True:
        others, _ = _neighbours(web, rows, rows, effort.classes)
        slots = web.locate(others)[1]
        prices = web.price(slots, np.zeros_like(slots), signs[:, :, None])
        prices[~(slots == targets[:, None, None, None]).any(axis=-1)] = _MISSED
        cheapest = prices.min(axis=2)
        if np.array_equal(cheapest, before):
            break
        before = cheapest
        rows = np.take_along_axis(others, prices.argmin(axis=2)[:, :, None, None], 2)[:, :, 0]
    order = np.argsort(prices, axis=2, kind="stable")[:, :, : effort.paths // 2]
    firsts = np.take_along_axis(others, order[..., None], 2).reshape(
        len(rows), -1, 1, rows.shape[2]
    )
    price = np.take_along_axis(prices, order, 2).reshape(len(rows), -1)
    return firsts, np.repeat(signs, order.shape[2], axis=1)[:, :, None], price


def _neighbours(web: Web, rows: Ints, firsts: Ints, tried: int) -> tuple[Ints, Ints]:
    """Rows that differ in one column, by a nearby class or the path's first; and that column."""
    blocks = [rows[:, :, None]]
    for column, span in enumerate(web.classes.spans):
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


def _varied_cheapest(prices: Ints, columns: Ints, count: int) -> tuple[Ints, Ints]:
    """The path and the neighbour of the cheapest extensions, taken from each column in turn."""
    flat, columns = prices.reshape(len(prices), -1), np.tile(columns, prices.shape[1])
    turn = np.zeros_like(flat)
    for column in np.unique(columns):
        order = np.argsort(flat[:, columns == column], axis=1, kind="stable")
        turn[:, columns == column] = np.argsort(order, axis=1)
    return np.divmod(np.lexsort((flat, turn, flat >= _MISSED))[:, :count], prices.shape[2])
