"""The labels with the most rows among very many, without reading the counts of them all.

One sum counts the rows in buckets of about eight labels. No label has more rows than its bucket,
so the fullest buckets are read first, and the search ends when none that is left could matter.
For the top two:

    bucket   rows   its labels, once read
    0        950    900, 30, 20
    1        420    400, 15, 5             the second largest so far has 400
    2        410    210, 200               read too, since it could hold a label of 400
    3        60                            never read

Reading a label takes eight values, and counting a bucket one. So if many buckets could still
matter, those are split in eight and counted again, at most twice. The result is exact whatever the
counts, but if they are all alike, every bucket has to be read.
"""

import heapq
from collections.abc import Callable, Mapping

import numpy as np

from tasks.discovery.hashed_counts import OwnCounts, read_counts
from tasks.discovery.sketch import Item
from tasks.sums.program import Peers, Program, concealed, summed

Counts = dict[Item, int]

_LABELS_IN_BUCKET = 8
_MOST_BUCKETS = 2**18
_PIECES, _SPLITS = 8, 2
_WORTH_SPLITTING = 1000  # buckets
_GROWTH, _LARGEST_BATCH = 16, 170_000  # buckets, and labels, read at a time


def least_of_top(counts: Mapping[Item, int], top: int) -> int:
    """The rows that a label needs to be among the largest."""
    return heapq.nlargest(top, counts.values())[-1] if len(counts) >= top else 0


def find_largest(
    own: OwnCounts,
    about: int,
    top: int,
    fewest: int,
    most: int,
    common_among: Callable[[Counts], Program[Counts]],
    peers: Peers,
) -> Program[Counts | None]:
    """Common labels that include the `top` and their ties; none if over `most` must be read."""
    length = min(about // _LABELS_IN_BUCKET, _MOST_BUCKETS)
    buckets = own.hashes[:, 0] % length
    unread = (yield from concealed(summed(own.by_bucket(buckets, length)))).copy()
    common: Counts = {}
    batch, splits, in_bucket = 2 * top + 64, 0, about // length
    while len(left := np.flatnonzero(unread >= (needed := max(fewest, least_of_top(common, top))))):
        # The first batch comes before any split, since it often settles the search.
        if batch > 2 * top + 64 and splits < _SPLITS and len(left) > _WORTH_SPLITTING:
            kept = np.isin(buckets, left)
            own, parents = own.select(kept), np.searchsorted(left, buckets[kept])
            buckets = parents * _PIECES + own.hashes[:, 1] // _PIECES**splits % _PIECES
            pooled = yield from concealed(summed(own.by_bucket(buckets, len(left) * _PIECES)))
            unread, splits, in_bucket = pooled.copy(), splits + 1, 1 + in_bucket // _PIECES
            continue
        fullest = left[np.argsort(-unread[left], kind="stable")]
        chosen = fullest[: min(batch, _LARGEST_BATCH // in_bucket)]
        # A bucket may be among the fullest because it has more labels than most.
        expected = min(len(chosen) * (in_bucket + 3), int(unread[chosen].sum()))
        # Room is left for a small sketch to grow, which fails now and then by chance.
        own_part = own.select(np.isin(buckets, chosen))
        counts = yield from read_counts(own_part, expected, max(most, 10_000), peers)
        if counts is None or (most := most - len(counts)) < 0:
            return None
        common |= yield from common_among({i: n for i, n in counts.items() if n >= needed})
        unread[chosen], batch = 0, batch * _GROWTH
    return common
