"""The array types used throughout, and a few ways to look up and group their values."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Shapes = NDArray[np.object_]  # of shapely, in longitude and latitude
Bools = NDArray[np.bool_]


def distinct(positions: Ints) -> Ints:
    """In order. On an axis's positions it is quicker than np.unique."""
    return np.flatnonzero(np.bincount(positions))


def distinct_columns(table: Ints) -> Ints:
    """As np.unique with axis=1, in about a third of its time."""
    table = table[:, np.lexsort(table[::-1])]
    is_first = np.ones(table.shape[1], bool)
    is_first[1:] = (table[:, 1:] != table[:, :-1]).any(axis=0)
    return table[:, is_first]


def stable_order(keys: Ints) -> Ints:
    """A stable argsort. Small keys are sorted together with their indices, which is quicker."""
    bits = len(keys).bit_length()
    if keys.min(initial=0) < 0 or int(keys.max(initial=0)).bit_length() + bits > 63:
        return np.argsort(keys, kind="stable")
    return np.sort(keys.astype(np.int64) << bits | np.arange(len(keys))) & ((1 << bits) - 1)


def index_in(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted number stands among sorted, distinct ones; -1 if it is not there."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    size = int(ordered[-1]) + 1
    if ordered[0] >= 0 and size < 8 * len(wanted):  # so a table is quicker than a search
        table = np.full(size + 1, -1)
        table[ordered] = np.arange(len(ordered))
        return table[np.clip(wanted, -1, size)]
    order, at = stable_order(np.maximum(wanted, 0)), np.empty(len(wanted), np.int64)
    at[order] = np.searchsorted(ordered[:-1], wanted[order])  # in order, it stays in the cache
    return np.where(ordered[at] == wanted, at, -1)


def looked_up(values: NDArray[Any], at: Ints, absent: object) -> NDArray[Any]:
    """`values[at]`, with `absent` where `at` is -1."""
    return np.append(values, np.array([absent], values.dtype))[at]


def sums_by(group: Ints, values: NDArray[Any], groups: int) -> NDArray[Any]:
    """By group, the sum of its values, of their own type. Those of group -1 are left out."""
    sums = np.zeros(groups + 1, values.dtype)
    np.add.at(sums, group, values)
    return sums[:-1]


def maxima_by(group: Ints, values: NDArray[Any], groups: int) -> NDArray[Any]:
    """The same for the largest value, or 0."""
    maxima = np.zeros(groups + 1, values.dtype)
    np.maximum.at(maxima, group, values)
    return maxima[:-1]


def equal_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    """The indices of every two equal numbers, one from each array."""
    order = stable_order(right)
    first, end = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    matches = end - first
    at = np.repeat(end - np.cumsum(matches), matches)
    at += np.arange(len(at))
    return np.repeat(np.arange(len(left)), matches), order[at]
