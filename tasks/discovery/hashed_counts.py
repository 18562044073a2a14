"""Pooled rows by a keyed hash of the label, in sums whose size follows the number of labels.

The first sum has a fixed, small size. It holds a sketch that reads back some 180 labels, and the
rows in each of 32 x 20 strata. A label falls in level k with chance 2^-(k+1), so the strata that
have any rows tell about how many labels there are (Flajolet and Martin's probabilistic counting):

    labels    strata with rows    what follows
    2         2                   nothing: the sketch has them
    1,000     about 170           one sketch, sized for the estimate
    500,000   about 460           `top` only: see `largest.py`

A site's n labels are `hashes`, of shape (n, 2), with their `rows`, of shape (n,).
"""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.discovery.sketch import PRIME, Item, Sketch
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import blinded, from_votes, to_votes

SMALLEST_PART = 64
_GROUPS, _LEVELS = 32, 20  # the estimate is within about 14%, up to ten million labels


@dataclass(frozen=True)
class OwnCounts:
    hashes: Ints
    rows: Ints

    def select(self, chosen: Bools) -> "OwnCounts":
        return OwnCounts(self.hashes[chosen], self.rows[chosen])

    def by_bucket(self, buckets: Ints, length: int) -> Ints:
        return np.bincount(buckets, self.rows, length).astype(np.int64)


@dataclass(frozen=True)
class Census:
    counts: dict[Item, int] | None  # none if the small sketch is too small
    at_least: int  # labels
    about: int
    votes: list[bool]  # whether any site said yes


def take_census(own: OwnCounts, answers: Sequence[bool], peers: Peers) -> Program[Census]:
    sketch, strata = Sketch(peers.secret, SMALLEST_PART, 2), _GROUPS * _LEVELS

    def counted() -> Ints:
        bits = np.searchsorted(2 ** np.arange(33 - _LEVELS, 32), own.hashes[:, 1], side="right")
        by_stratum = own.by_bucket(own.hashes[:, 0] % _GROUPS * _LEVELS + bits, strata)
        residues = np.append(sketch.encode_rows(own.hashes, own.rows), by_stratum)
        return np.append(blinded(residues, PRIME, peers), to_votes(answers, peers))

    pooled = yield Ask(sketch.length + strata + len(answers), counted)
    table, by_stratum, votes = np.split(pooled, [sketch.length, sketch.length + strata])
    occupied = int(np.count_nonzero(by_stratum % PRIME))
    return Census(sketch.decode(table), occupied, _labels(occupied), from_votes(votes).tolist())


def _labels(occupied: int) -> int:
    """With many labels, each doubling fills one more stratum in each group."""
    doublings, rest = divmod(occupied, _GROUPS)
    # 2^(rest / 32) as a fraction, since processors differ in the last digit of a power.
    return int(_GROUPS * 2**doublings * Fraction(10219, 10000) ** rest * Fraction(794, 1000))


def read_counts(
    own: OwnCounts, about: int, most: int, peers: Peers
) -> Program[dict[Item, int] | None]:
    """The pooled rows of each label; none if there are over `most`."""
    largest = max(SMALLEST_PART, 2 * most // 5)
    part = min(max(SMALLEST_PART, about // 2), largest)
    while (counts := (yield from _read_with(Sketch(peers.secret, part, 2), own, peers))) is None:
        if part == largest:
            return None
        part = min(2 * part, largest)
    return counts if len(counts) <= most else None


def _read_with(sketch: Sketch, own: OwnCounts, peers: Peers) -> Program[dict[Item, int] | None]:
    def encoded() -> Ints:
        return blinded(sketch.encode_rows(own.hashes, own.rows), PRIME, peers)

    return sketch.decode((yield Ask(sketch.length, encoded, follows_data=True)))
