"""Sums of floats of any size, as wide integers with 256 binary places.

Years near 2000 have squares near 4,000,000 and a variance near 30, so raw products in floats would
lose five digits. Each site therefore multiplies about its own means, in floats, and moves the
result to the origin in integers. The pooled sums are moved to the pooled means in integers too.
"""

import math
import random
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import from_residues, to_residues

LARGEST = 1e30  # of a value in a row, so that sums of products fit
ROUNDING = 1e-13  # a column whose spread is a smaller part of its mean is constant
_PLACES, _WIDTH = 256, 17
_ONE = 1 << _PLACES


@dataclass(frozen=True)
class Moments:
    weight: float
    means: Floats  # (columns,)
    scatter: Floats  # (columns, columns): sums of products about the means


def pool_reals(own: Floats, peers: Peers) -> Program[Floats]:
    pooled = yield from _pool(_fixed(own), peers)
    return np.asarray(pooled / _ONE, float)


def pool_moments(products: Floats, origin: Floats, peers: Peers) -> Program[Moments]:
    """`products` has this site's sums of products of 1 and of each column less its `origin`."""
    shift = np.diag([_ONE] * len(products))
    shift[0, 1:] = [int(math.ldexp(each, _PLACES)) for each in origin]
    own = shift.T @ _fixed(products.ravel()).reshape(products.shape) @ shift >> 2 * _PLACES
    raw = from_triangle((yield from _pool(triangle(own), peers)))
    weight, sums = raw[0, 0], raw[0, 1:]
    scatter = (raw[1:, 1:] * weight - np.outer(sums, sums)) / (weight * _ONE)
    means, scatter = (sums / weight).astype(float), scatter.astype(float)
    varies = np.abs(np.diag(scatter)) > weight / _ONE * (ROUNDING * means) * (ROUNDING * means)
    return Moments(weight / _ONE, means, scatter - np.diag(np.diag(scatter) * ~varies))


def triangle(symmetric: NDArray[Any]) -> NDArray[Any]:
    return symmetric[np.triu_indices(len(symmetric))]


def from_triangle(values: NDArray[Any]) -> NDArray[Any]:
    size = math.isqrt(2 * len(values))
    symmetric, upper = np.zeros((size, size), values.dtype), np.triu_indices(size)
    symmetric[upper] = symmetric[upper[::-1]] = values
    return symmetric


def _pool(own: NDArray[Any], peers: Peers) -> Program[NDArray[Any]]:
    pooled = yield Ask(_WIDTH * len(own), lambda: to_residues(own, peers, _WIDTH), True)
    return from_residues(pooled, _WIDTH)


def _fixed(values: Floats) -> NDArray[Any]:
    """With noise below each float's last bit. Else a sum would end in its smallest term's bits."""
    noise = random.Random(values.tobytes())
    whole = [int(math.ldexp(value, _PLACES)) for value in values.tolist()]
    return np.array([each + noise.randint(0, abs(each) >> 53) for each in whole], object)
