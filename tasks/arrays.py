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


def index_in(ordered: Ints, wanted: Ints) -> Ints:
    """Where each wanted number stands among the sorted ones; -1 if it is not there."""
    if not len(ordered):
        return np.full(len(wanted), -1)
    at = np.minimum(np.searchsorted(ordered, wanted), len(ordered) - 1)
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
    order = np.argsort(right, kind="stable")
    first, end = (np.searchsorted(right[order], left, side) for side in ("left", "right"))
    repeated = np.repeat(np.arange(len(left)), end - first)
    offsets = np.arange(len(repeated)) - np.repeat(
        np.cumsum(end - first) - (end - first), end - first
    )
    return repeated, order[first[repeated] + offsets]
