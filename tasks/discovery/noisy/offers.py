"""Labels, in one sum. Each site offers those whose own noisy count passes a threshold.

The sites do not hide from each other by sharing the noise here, as they do elsewhere: a member
could lift any label over a pooled threshold with rows of its own, and see who else spells it out.

A label travels in pieces of 27 bytes, as items of one `Sketch` for all questions. "Card", with a
noisy count of 412 under question 3, is one item of that weight:

    (hash, hash, 3 * 64 + 0, "Car", "d" and the end mark, 0, 0, 0, 0, 0, 0, 0)

The sum gives each label that some site offered with the total of its noisy counts, and not who did.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from tasks.arrays import Ints
from tasks.discovery.label_counts import MAX_LABEL_BYTES, plainness
from tasks.discovery.sketch import PRIME, Item, Sketch, keyed_numbers
from tasks.errors import LimitError
from tasks.grid.findings import LabelCounts
from tasks.privacy.differential.noise import TruncatedNoise
from tasks.spec.spelling import MAX_LABELS, label_key
from tasks.sums.program import Ask, Peers, Program
from tasks.sums.wide import blinded

_CHUNK, _CHUNKS = 3, 9  # bytes in a number below the prime, and numbers in a piece
_PIECE = _CHUNK * _CHUNKS
_MOST_PIECES = 64
_END = b"\x01"
_FEWEST_CELLS, _USUAL_CELLS, _MOST_CELLS = 512, 2048, 8192  # each reads back about three pieces


def offered(counts: Mapping[str, int], noise: TruncatedNoise) -> dict[str, int]:
    """The labels that may leave a site, with their noisy counts."""
    short = [label for label in counts if len(label.encode()) <= MAX_LABEL_BYTES]
    noisy = np.array([counts[label] for label in short], np.int64) + noise.draw(len(short))
    return {short[at]: int(noisy[at]) for at in np.flatnonzero(noisy > noise.bound).tolist()}


def pool_labels(
    own: Sequence[Mapping[str, int]], noise: TruncatedNoise, units: int | None, peers: Peers
) -> Program[list[LabelCounts]]:
    """By question. `units` is the noisy total of their counts, if a first look gave one."""
    cells = _USUAL_CELLS if units is None else units // (noise.bound + 1) // 2
    sketch = Sketch(peers.secret, min(max(cells, _FEWEST_CELLS), _MOST_CELLS), 3 + _CHUNKS)

    def encoded() -> Ints:
        weights = {
            piece: count
            for question, counts in enumerate(own)
            for label, count in offered(counts, noise).items()
            for piece in _pieces(question, label, peers.secret)
        }
        return blinded(sketch.encode(weights), PRIME, peers)

    pieces = sketch.decode((yield Ask(sketch.length, encoded, follows_data=True)))
    by_question = _joined(pieces or {})
    if pieces is None or any(len(labels) > MAX_LABELS for labels in by_question.values()):
        raise LimitError(
            "the sites offer more labels, or longer ones, than one run can carry. "
            "List the `categories` of the column that has most, or narrow it with `where`."
        )
    return [merged(by_question[question]) for question in range(len(own))]


def _pieces(question: int, label: str, secret: bytes) -> list[Item]:
    spelt = label.encode() + _END
    name = keyed_numbers(secret, spelt, 2)
    starts = range(0, -(-len(spelt) // _PIECE) * _PIECE, _CHUNK)
    chunks = [int.from_bytes(spelt[at : at + _CHUNK], "little") for at in starts]
    return [
        (*name, question * _MOST_PIECES + index, *chunks[index * _CHUNKS :][:_CHUNKS])
        for index in range(len(chunks) // _CHUNKS)
    ]


def _joined(pieces: Mapping[Item, int]) -> defaultdict[int, dict[str, int]]:
    """By question, the labels with their counts."""
    spelt: defaultdict[Item, bytes] = defaultdict(bytes)
    for (*name, place), chunks, count in sorted((i[:3], i[3:], n) for i, n in pieces.items()):
        piece = b"".join(chunk.to_bytes(_CHUNK, "little") for chunk in chunks)
        spelt[place // _MOST_PIECES, count, *name] += piece
    labels: defaultdict[int, dict[str, int]] = defaultdict(dict)
    for (question, count, *_), text in spelt.items():
        labels[question][text.rstrip(b"\0").removesuffix(_END).decode()] = count
    return labels


def merged(spellings: Mapping[str, int]) -> LabelCounts:
    best = {label_key(text): text for text in sorted(spellings, key=plainness, reverse=True)}
    counts: Counter[str] = Counter()
    for text, count in spellings.items():
        counts[best[label_key(text)]] += count
    return LabelCounts(dict(counts), has_rare=False)
