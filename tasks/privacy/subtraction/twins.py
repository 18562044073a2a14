"""Finds a twin for every small cell: other data, with another count there, and the same page.

A twin is the true data with a path of rows removed and added in turn, each of which differs from
the one before in one column. Shown cells that it would alter are hidden, so the cheapest is sought.
All of it is integer arithmetic in a fixed order, so every site hides the same cells.
"""

from dataclasses import dataclass

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.subtraction.web import IMPOSSIBLE, Web, net_change

_MISSED = 2**12 * IMPOSSIBLE  # the price of a path that leaves its target as it is
_MANY = 200
_BATCH_VALUES = 2**21


@dataclass(frozen=True)
class _Effort:
    steps: int
    paths: int  # kept from each step to the next
    classes: int  # tried in each column


def protect(web: Web) -> None:
    rows = web.examples.copy()
    if len(rows) > _MANY:
        _guess_free_twins(web, rows)
    pending = np.flatnonzero(web.exposed[web.targets])
    effort = _Effort(8, 24, 32) if len(pending) <= _MANY // 2 else _Effort(6, 8, 12)
    effort = effort if len(pending) <= 4 * _MANY else _Effort(4, 2, 4)
    values = effort.paths * effort.classes * rows.shape[1] * (int(web.table.max()) + 1)
    while len(pending):
        # Few at a time, and far apart, so that later ones reuse the cells hidden for earlier ones.
        batch = pending[::8][: max(1, _BATCH_VALUES // values)]
        _search(web, web.targets[batch], rows[batch], effort)
        web.exposed[web.targets[batch]] = False
        pending = pending[web.exposed[web.targets[pending]]]


def _guess_free_twins(web: Web, rows: Ints) -> None:
    """Most cells of a large chart can pass a row to another hidden cell, or trade with one."""
    random = np.random.RandomState(0)  # the one generator whose numbers never change
    spans = web.classes.spans
    columns = sorted(range(len(spans)), key=lambda column: spans[column].stop - spans[column].start)
    _settle(web, rows, columns)
    left = len(rows)
    while True:
        for column in columns:
            for trade in (True, False):
                at = np.flatnonzero(web.exposed[web.targets])
                path = np.stack([rows[at]] * 2 + [rows[random.permutation(at)]] * 2, axis=1)
                path[:, 1, column], path[:, 3, column] = path[:, 2, column], path[:, 0, column]
                if not trade:
                    path, span = path[:, :2], spans[column]
                    path[:, 1, column] = random.randint(span.start, span.stop, len(at), np.int64)
                useful = path[:, 0, column] != path[:, 1, column]
                _accept_free(web, path[useful], web.targets[at[useful]])
        left, before = int(web.exposed.sum()), left
        if left < _MANY // 4 or left > 0.95 * before:
            return


def _settle(web: Web, rows: Ints, columns: list[int]) -> None:
    """Alter the examples that cannot be rows of their targets, where one column does it."""

    def fits(rows: Ints, targets: Ints) -> Bools:
        slots = web.locate(rows)[1]
        possible = web.vacant[targets] | ~web.vacant[slots].any(axis=1)
        return np.asarray((slots == targets[:, None]).any(axis=1) & possible)

    unfit = np.flatnonzero(~fits(rows, web.targets))
    for column in columns:
        span = web.classes.spans[column]
        for other in range(span.start, span.stop) if span.stop - span.start <= 32 else ():
            tried = rows[unfit]
            tried[:, column] = other
            fit = fits(tried, web.targets[unfit])
            rows[unfit[fit]], unfit = tried[fit], unfit[~fit]


def _accept_free(web: Web, paths: Ints, targets: Ints) -> None:
    size = max(1, _BATCH_VALUES // 4 // (int(web.table.max()) + 1))
    for start in range(0, len(paths), size):
        path, target = paths[start : start + size], targets[start : start + size]
        signs = np.where(web.vacant[target], 1, -1)[:, None] * (-1) ** np.arange(path.shape[1])
        keys, slots = web.locate(path)
        price = np.zeros(len(path), np.int64)
        for step in range(path.shape[1]):
            before = net_change(keys, signs[:, :step], keys[:, step])
            price += web.price(slots[:, step], before, signs[:, step])
        web.accept(path[price == 0], signs[price == 0])


def _search(web: Web, targets: Ints, examples: Ints, effort: _Effort) -> None:
    """A beam search for all targets at once. Arrays run by target, path, step and column."""
    rows, signs, price = _first_rows(web, targets, examples, effort)
    best = np.full(len(targets), _MISSED)
    twins = np.repeat(examples[:, None], effort.steps, axis=1)
    twin_signs = np.zeros(twins.shape[:2], np.int64)
    at, moved = np.arange(len(targets)), signs[:, :, 0]
    for step in range(1, effort.steps + 1):
        cheapest = np.arange(len(at)), price.argmin(axis=1)
        better = price[cheapest] < best[at]
        best[at[better]] = price[cheapest][better]
        twins[at[better], :step] = rows[cheapest][better]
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
    web.accept(twins, twin_signs)


def _first_rows(web: Web, targets: Ints, rows: Ints, effort: _Effort) -> tuple[Ints, Ints, Ints]:
    """The cheapest rows to remove from each target and to add to it, found column by column."""
    rows, signs = np.stack([rows, rows], axis=1), np.tile([-1, 1], (len(rows), 1))
    before = None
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
