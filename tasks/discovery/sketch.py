"""A table that can be summed over sites, and from whose sum the items can be read back.

It is an invertible Bloom lookup table over a prime field. An item adds its weight times
(1, its numbers, its checksum) to one cell in each of four parts. A cell that holds one item
alone gives that item away, which is then taken out of its other cells, and so on. The sum is
that of the pooled items, so it does not show how they were spread over the sites.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Ints
from tasks.sums.wide import PRIMES

PRIME = PRIMES[0]
_PARTS = 4

Item = tuple[int, ...]


def keyed_rows(secret: bytes, messages: Iterable[bytes], count: int) -> Ints:
    """A row of `count` numbers under the prime for each message."""
    keyed, digests = hashlib.blake2b(key=secret, digest_size=8 * count), bytearray()
    for message in messages:
        each = keyed.copy()
        each.update(message)
        digests += each.digest()
    return np.asarray(np.frombuffer(digests, "<u8") % PRIME, np.int64).reshape(-1, count)


def keyed_numbers(secret: bytes, message: bytes, count: int) -> Item:
    return tuple(keyed_rows(secret, [message], count)[0].tolist())


@dataclass(frozen=True)
class Sketch:
    """Reads back up to about three items for each of `part_size` cells."""

    secret: bytes
    part_size: int
    item_length: int

    @property
    def length(self) -> int:
        return _PARTS * self.part_size * (self.item_length + 2)

    def encode(self, weights: Mapping[Item, int]) -> Ints:
        items = np.array(list(weights), np.int64).reshape(len(weights), self.item_length)
        return self.encode_rows(items, np.array([each % PRIME for each in weights.values()], int))

    def encode_rows(self, items: Ints, weights: Ints) -> Ints:
        """`items` has a row for each item."""
        table = np.zeros((_PARTS * self.part_size, self.item_length + 2), np.int64)
        cells, checksums = self._place(items)
        rows = _times(np.column_stack([np.ones_like(weights), items, checksums]), weights[:, None])
        np.add.at(table, cells, rows[:, None])
        return table.ravel() % PRIME

    def decode(self, pooled: Ints) -> dict[Item, int] | None:
        """The items with their summed weights; none if there are too many to tell apart."""
        table = pooled.reshape(-1, self.item_length + 2) % PRIME
        weights: dict[Item, int] = {}
        pending = np.arange(len(table))
        while len(pending := pending[table[pending, 0] > 0]) and len(weights) <= len(table):
            rows = table[pending]
            distinct, which = np.unique(rows[:, 0], return_inverse=True)
            inverses = np.array([pow(weight, -1, PRIME) for weight in distinct.tolist()])
            numbers = _times(rows[:, 1:], inverses[which, None])
            cells, checksums = self._place(numbers[:, :-1])
            alone = (checksums == numbers[:, -1]) & (cells == pending[:, None]).any(axis=1)
            # An item may be alone in several of its cells, and is taken out once.
            taken = np.flatnonzero(alone)[np.unique(cells[alone], axis=0, return_index=True)[1]]
            items = map(tuple, numbers[taken, :-1].tolist())
            weights.update(zip(items, rows[taken, 0].tolist(), strict=True))
            np.subtract.at(table, cells[taken], rows[taken, None])
            pending = np.unique(cells[taken])
            table[pending] %= PRIME
        return None if table.any() else weights

    def _place(self, items: Ints) -> tuple[Ints, Ints]:
        """Each item's cell in each part, and its checksum."""
        packed, width = items.astype("<u8").tobytes(), 8 * self.item_length
        messages = (b"place" + packed[at : at + width] for at in range(0, len(packed), width))
        numbers = keyed_rows(self.secret, messages, 1 + _PARTS)
        return np.arange(_PARTS) * self.part_size + numbers[:, 1:] % self.part_size, numbers[:, 0]


def _times(left: Ints, right: Ints) -> Ints:
    """Modulo the prime. A product of two residues fits 64 bits only without a sign."""
    return (left.astype(np.uint64) * right.astype(np.uint64) % PRIME).astype(np.int64)
