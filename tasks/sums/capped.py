"""Sums of counts that matter only up to a threshold, several to each pooled value."""

import numpy as np

from tasks.arrays import Ints
from tasks.sums.program import SUM_LIMIT, Peers, Program, summed


def summed_up_to(cap: int, own: Ints, peers: Peers) -> Program[tuple[Ints, Ints]]:
    """The counts of all sites, and of the others. Each is exact under `cap`, or else at least that.

    No site adds more than `cap`, so a sum needs few bits, and tells members less.
    """
    bits = (peers.sites * cap).bit_length() or 1
    shifts = np.arange(max(1, (SUM_LIMIT.bit_length() - 1) // bits)) * bits
    capped = np.minimum(own, cap)
    padded = np.pad(capped, (0, -len(own) % len(shifts))).reshape(-1, len(shifts))
    pooled = yield from summed((padded << shifts).sum(axis=1))
    of_all = (pooled[:, None] >> shifts & ((1 << bits) - 1)).ravel()[: len(own)]
    return of_all, of_all - capped
