"""Sums modulo a prime, and through them sums of integers too large to add directly.

Each site's residues are blinded with a share of zero. Otherwise their plain sum would tell, by
its size, how many sites had something to add.
"""

import math
import secrets
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Ints
from tasks.sums.program import Ask, Peers, Program

# Under 2^32, so that products fit 64 bits and 100 sites' residues stay within SUM_LIMIT.
PRIMES = (4_294_967_291, 4_294_967_279, 4_294_967_231)
WIDTH = len(PRIMES)  # values sent for each wide integer, unless it needs more
_AT_ONCE = 2**15  # Python's integers take ten times the memory of numpy's


@cache
def _moduli(width: int) -> tuple[int, ...]:
    """The primes, and then the next numbers that share no factor with any before them."""
    moduli, candidate = list(PRIMES), PRIMES[-1]
    while len(moduli) < width:
        candidate -= 1
        if math.gcd(candidate, math.prod(moduli)) == 1:
            moduli.append(candidate)
    return tuple(moduli)


def modulus(place: int) -> int:
    return _moduli(place + 1)[place]


def residues(integers: NDArray[Any], place: int) -> Ints:
    return np.asarray(integers % modulus(place), np.int64)


def site_limit(width: int) -> int:
    """For one site's integers, so that the sum of 100 sites keeps its sign."""
    return math.prod(_moduli(width)) // 200


def blinded(values: Ints, prime: int, peers: Peers) -> Ints:
    return (values + peers.share_of_zero(len(values), prime)) % prime


def random_weight() -> int:
    return 1 + secrets.randbelow(PRIMES[0] - 1)


def random_residues(length: int) -> Ints:
    """From 1 to just under the first prime."""
    words = np.frombuffer(secrets.token_bytes(8 * length), np.uint64)
    return (1 + words % (PRIMES[0] - 1)).astype(np.int64)


def to_votes(answers: Sequence[bool] | Bools, peers: Peers) -> Ints:
    """What a site sends so that the sum tells whether any site says yes, and not how many do."""
    return blinded(random_residues(len(answers)) * np.asarray(answers, bool), PRIMES[0], peers)


def from_votes(pooled: Ints) -> Bools:
    return np.asarray(pooled % PRIMES[0] != 0)


def any_site(answers: Bools, peers: Peers) -> Program[Bools]:
    """One exchange, which tells for each question whether any site says yes."""
    return from_votes((yield Ask(len(answers), lambda: to_votes(answers, peers), True)))


def to_residues(integers: NDArray[Any], peers: Peers, width: int = WIDTH) -> Ints:
    """What a site sends for an array of Python integers: `width` times as many values."""
    return np.concatenate(
        [blinded(residues(integers, at), modulus(at), peers) for at in range(width)]
    )


def from_residues(pooled: Ints, width: int = WIDTH) -> NDArray[Any]:
    """The pooled Python integers, by the Chinese remainder theorem."""
    moduli, product = _moduli(width), math.prod(_moduli(width))
    sums = pooled.reshape(width, len(pooled) // width)
    bases = np.array([product // each * pow(product // each, -1, each) for each in moduli], object)
    integers = np.zeros(sums.shape[1], object)
    occupied = np.flatnonzero(sums.any(axis=0))
    for some in np.array_split(occupied, len(occupied) // _AT_ONCE + 1):
        combined = bases @ sums[:, some].astype(object)
        integers[some] = (combined + product // 2) % product - product // 2
    return integers
