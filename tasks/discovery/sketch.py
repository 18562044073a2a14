"""A table that can be summed over sites, and from whose sum the items can be read back.

It is an invertible Bloom lookup table over a prime field. An item adds its weight times
(1, its numbers, its checksum) to one cell in each of four parts. A cell that holds one item
alone gives that item away, which is then taken out of its other cells, and so on. The sum is
that of the pooled items, so it does not show how they were spread over the sites.
"""

import hashlib
import struct
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Ints
from tasks.sums.wide import PRIMES

PRIME = PRIMES[0]
_PARTS = 4

Item = tuple[int, ...]


def keyed_numbers(secret: bytes, message: bytes, count: int) -> Item:
    digest = hashlib.blake2b(message, key=secret, digest_size=8 * count).digest()
    return tuple(word % PRIME for word in struct.unpack(f"<{count}Q", digest))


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
        table = np.zeros((_PARTS * self.part_size, self.item_length + 2), np.int64)
        for item, weight in weights.items():
            cells, checksum = self._place(item)
            table[cells] += [weight * number % PRIME for number in (1, *item, checksum)]
        return table.ravel() % PRIME

    def decode(self, pooled: Ints) -> dict[Item, int] | None:
        """The items with their summed weights; none if there are too many to tell apart."""
        table = pooled.reshape(-1, self.item_length + 2) % PRIME
        weights: dict[Item, int] = {}
        pending = np.flatnonzero(table[:, 0]).tolist()
        while pending and len(weights) <= len(table):
            weight, *sums = row = table[cell := pending.pop()].tolist()
            if not weight:
                continue
            inverse = pow(weight, -1, PRIME)
            *item, checksum = (value * inverse % PRIME for value in sums)
            cells, expected = self._place(tuple(item))
            if checksum == expected and cell in cells:
                weights[tuple(item)] = weight
                table[cells] = (table[cells] - row) % PRIME
                pending += cells
        return None if table.any() else weights

    def _place(self, item: Item) -> tuple[list[int], int]:
        packed = struct.pack(f"<{len(item)}Q", *item)
        checksum, *places = keyed_numbers(self.secret, b"place" + packed, 1 + _PARTS)
        size = self.part_size
        return [part * size + place % size for part, place in enumerate(places)], checksum
