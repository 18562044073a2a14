"""A linearly homomorphic message authentication code (MAC) for the sum.

CKKS decrypts a wrong sum without complaint, and a coordinator can add to a ciphertext with no
key. Each site appends <r, x> plus a pad, modulo a prime; r and the pads come from a secret of the
sites. To pass, a change d to the sum needs <r, d>, which the coordinator can only guess.

Modulo 101, with r = (7, 30) and pads 5 and 9:

    site a   x = (1, 2)   tag   7 + 60 + 5 = 72
    site b   x = (3, 0)   tag  21 +  0 + 9 = 30
    sum      X = (4, 2)   tags 72 + 30 = 1, and 28 + 60 + 5 + 9 = 1: accepted
    altered  X = (5, 2)   35 + 60 + 5 + 9 = 8: refused

The real prime has 61 bits, so a tag travels as two limbs that each fit a 40-bit residue.
"""

import numpy as np
from numpy.typing import NDArray

from strategies.masks import derive, stream

PRIME = 2**61 - 1
TAG_LENGTH = 2
_LIMB_BITS = 31
_BLOCK = 2**16  # values multiplied at a time: fits the cache, and no partial sum overflows


class LinearMac:
    """For one step of one run."""

    def __init__(self, secret: bytes, salt: bytes, sites: int) -> None:
        self._weights_key = derive(secret, salt, "check weights")
        self._pads: list[int] = stream(derive(secret, salt, "check pads"), sites).tolist()

    def tag(self, values: NDArray[np.int64], site: int, blind: int) -> list[int]:
        """`blind` is a share of zero: without it, the limbs' carries would depend on the split."""
        tag = (self._inner_product(values) + self._pads[site] + blind) % PRIME
        return list(divmod(tag, 2**_LIMB_BITS))

    def accepts(self, values: NDArray[np.int64], limbs: NDArray[np.int64]) -> bool:
        high, low = int(limbs[0]), int(limbs[1])
        expected = self._inner_product(values) + sum(self._pads)
        return (expected - (high << _LIMB_BITS) - low) % PRIME == 0

    def _inner_product(self, values: NDArray[np.int64]) -> int:
        """Exact, in machine integers: r is cut into four 16-bit limbs and x into two."""
        weights = stream(self._weights_key, len(values)).view("<u2").reshape(-1, 4)
        occupied = np.flatnonzero(values)
        total = 0
        for start in range(0, len(occupied), _BLOCK):
            block = occupied[start : start + _BLOCK]
            products = np.stack(np.divmod(values[block], 2**20)) @ weights[block].astype(np.int64)
            for place, (high, low) in enumerate(products.T.tolist()):
                total += (high * 2**20 + low) << (16 * place)
        return total
