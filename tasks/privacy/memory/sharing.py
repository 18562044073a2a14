"""Gives every site the records that any has, through the encrypted sum.

Sites withhold alike only if they remember alike, and one may have joined since, lost a disk, or
stopped before the end of a run. A few values show whether they agree. If not, each lists what it
has in a stretch of the vector of its own, and the first that has a record sends it.
"""

import time
import zlib
from typing import Any

import numpy as np
from msgspec import msgpack

from tasks.arrays import Ints
from tasks.binning.fingerprints import Fingerprints
from tasks.privacy.memory.records import Memory, Record
from tasks.sums.program import Peers, Program, all_have, concealed, summed, together

_NAME_BYTES = 16


def share_records(memory: Memory, peers: Peers) -> Program[tuple[list[Record], float]]:
    """All the records, oldest first, and the time of this run by the first site's clock."""
    records = {bytes.fromhex(record.name): record for record in memory.records()}
    place = memory.members.index(memory.site)
    steps: list[Program[Any]] = [
        all_have(b"".join(sorted(records)), peers),
        summed(np.array([int(time.time()) * (place == 0)])),
    ]
    agree, pooled = yield from together(steps)
    if not agree:
        yield from concealed(_fill_in(memory, records, place, peers))
    ordered = sorted(records.values(), key=_place_in_time)
    # Later than all of them, even within a second, or if a clock was put back.
    return ordered, max([float(pooled[-1]), *(each.stored.moment + 1e-3 for each in ordered[-1:])])


def _place_in_time(record: Record) -> tuple[float, str, list[str], str]:
    """Within a run by their specs, so that what is hidden does not depend on the clock."""
    return record.stored.moment, record.stored.spec, record.stored.channels, record.name


def _fill_in(
    memory: Memory, records: dict[bytes, Record], place: int, peers: Peers
) -> Program[None]:
    listings = yield from _broadcast(b"".join(sorted(records)), place, peers)
    held = [set(_pieces(listing, _NAME_BYTES)) for listing in listings]
    to_send = held[place].difference(set.intersection(*held), *held[:place])
    contents = [records[name].content for name in sorted(to_send)]
    for packed in (yield from _broadcast(zlib.compress(msgpack.encode(contents)), place, peers)):
        for record in map(Record, msgpack.decode(zlib.decompress(packed), type=list[bytes])):
            if (name := bytes.fromhex(record.name)) not in records:
                took_part = memory.site in record.stored.members
                memory.keep(record, None if took_part else Fingerprints.of_nothing())
                records[name] = record


def _broadcast(own: bytes, place: int, peers: Peers) -> Program[list[bytes]]:
    """Every site's bytes, in two exchanges."""
    lengths = yield from summed((np.arange(peers.sites) == place) * len(own))
    ends = np.cumsum(-(-lengths // 4))
    vector, numbers = np.zeros(ends[-1], np.int64), _to_numbers(own)
    vector[ends[place] - len(numbers) : ends[place]] = numbers
    stretches = np.split((yield from summed(vector)), ends[:-1])
    return [each.astype("<u4").tobytes()[:n] for each, n in zip(stretches, lengths, strict=True)]


def _to_numbers(content: bytes) -> Ints:
    return np.frombuffer(content + bytes(-len(content) % 4), "<u4").astype(np.int64)


def _pieces(content: bytes, length: int) -> list[bytes]:
    return [content[at : at + length] for at in range(0, len(content), length)]
