"""Sums modulo a prime, and through them sums of integers too large to add directly.

Each site's residues are blinded with a share of zero. Otherwise their plain sum would tell, by
its size, how many sites had something to add.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.sums.program import Peers

# Under 2^32, so that products fit 64 bits and 100 sites' residues stay within SUM_LIMIT.
PRIMES = (4_294_967_291, 4_294_967_279, 4_294_967_231)
WIDTH = len(PRIMES)  # values sent for each wide integer
_PRODUCT = math.prod(PRIMES)
WIDE_LIMIT = _PRODUCT // 200  # for one site's integers, so that 100 sites' sum keeps its sign


def blinded(residues: Ints, prime: int, peers: Peers) -> Ints:
    return (residues + peers.share_of_zero(len(residues), prime)) % prime


def to_residues(integers: NDArray[Any], peers: Peers) -> Ints:
    """What a site sends for an array of Python integers: `WIDTH` times as many values."""
    return np.concatenate(
        [blinded((integers % prime).astype(np.int64), prime, peers) for prime in PRIMES]
    )


def from_residues(pooled: Ints) -> NDArray[Any]:
    """The pooled Python integers, by the Chinese remainder theorem."""
    residues = pooled.reshape(WIDTH, -1) % np.array(PRIMES)[:, None]
    occupied = residues.any(axis=0)
    bases = [_PRODUCT // prime * pow(_PRODUCT // prime, -1, prime) for prime in PRIMES]
    combined = np.array(bases, object) @ residues[:, occupied].astype(object)
    integers = np.zeros(len(occupied), object)
    integers[occupied] = (combined + _PRODUCT // 2) % _PRODUCT - _PRODUCT // 2
    return integers
