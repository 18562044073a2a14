"""A sum of many small counts, several to a value, since a sum's cost goes with its length.

Each count gets the bits of a bound on its total, so none carries into the next:

    at most    5     0    12      1
    bits       0-2        3-6     7
    counts     2     0    9       1      sent as 2 + 9 * 8 + 1 * 128
"""

import numpy as np

from tasks.arrays import Ints
from tasks.sums.program import SUM_LIMIT, Peers, Program, summed

_BITS = SUM_LIMIT.bit_length() - 1


def summed_within(own: Ints, most: Ints) -> Program[Ints]:
    """Arrays of one shape. `most` is the same at every site, and no total is above it."""
    widths = np.searchsorted(1 << np.arange(_BITS), most.ravel(), side="right")
    # A count that starts within the room ends within the value.
    room = _BITS + 1 - widths.max(initial=1)
    value, shift = np.divmod(np.cumsum(widths) - widths, room)
    packed = np.zeros(value.max(initial=0) + 1, np.int64)
    np.add.at(packed, value, own.ravel().astype(np.int64) << shift)
    pooled = yield from summed(packed)
    return np.reshape(pooled[value] >> shift & (1 << widths) - 1, own.shape)


def summed_up_to(cap: int, own: Ints, peers: Peers) -> Program[tuple[Ints, Ints]]:
    """The counts of all sites, and of the others. Each is exact under `cap`, or else at least that.

    No site adds more than `cap`, so a sum needs few bits, and tells members less.
    """
    capped = np.minimum(own, cap)
    of_all = yield from summed_within(capped, np.full_like(capped, peers.sites * cap))
    return of_all, of_all - capped
