"""Two small integers in each value of a sum, which halves the encryption and the traffic.

A pair (high, low) travels as high * 2^20 + low, and pairs add up place by place. In base 100:

    site a   (3, -7)    293
    site b   (1,  2)    102
    sum      (4, -5)    395 = 4 * 100 - 5
"""

import math

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.sums.program import SUM_LIMIT

_BASE = math.isqrt(2 * SUM_LIMIT)


def packed_length(length: int) -> int:
    return (length + 1) // 2


def pack(values: Floats, sites: int) -> Ints:
    """Rounds the values, and clips them to where the sum over `sites` cannot leave its place."""
    limit = (_BASE // 2 - 1) // sites
    whole = np.rint(np.nan_to_num(values).clip(-limit, limit)).astype(np.int64)
    high, low = np.pad(whole, (0, len(whole) % 2)).reshape(2, -1)
    packed: Ints = high * _BASE + low
    return packed


def unpack(summed: Ints, length: int) -> Ints:
    high = (summed + _BASE // 2) // _BASE
    return np.concatenate([high, summed - high * _BASE])[:length]
