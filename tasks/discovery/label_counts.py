"""The labels of a column, in three sums that do not show which sites hold one, or how many.

1. Counts by keyed hash.
2. For labels with enough pooled rows, the hashes and lengths of their spellings.
3. Those spellings, byte by byte.

The last two carry random weights in place of counts: a spelling may be one site's habit, and its
count would then be that site's own figure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from itertools import accumulate, compress

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.discovery.sketch import PRIME, Item, Sketch, keyed_numbers
from tasks.errors import LimitError
from tasks.grid.findings import LabelCounts
from tasks.reading.cell_text import is_missing
from tasks.reading.numbers import is_number
from tasks.spec.spelling import MAX_LABELS, label_key, renamed
from tasks.sums.program import Ask, Peers, Program, concealed, summed
from tasks.sums.wide import blinded, from_votes, random_weight, to_votes

MAX_LABEL_BYTES = 1000
MAX_NUMBERS = 31  # that stay labels, as the days of a month do
_COUNT_CELLS = 4096  # reads back some 12,000 labels
_CHUNK = 3  # bytes in a number below the prime


def find_labels(
    rows: SiteRows,
    values: str,
    renames: Mapping[str, str],
    fewest: int,
    peers: Peers,
    axis: str,
    *,
    unless_numbers: bool,
    by_people: bool,
) -> Program[LabelCounts | None]:
    """Each label of at least `fewest` pooled people; none if they are many numbers, and may be."""
    secret = peers.secret

    def hashed(text: str) -> Item:
        return keyed_numbers(secret, text.encode(), 2)

    own = _own_spellings(rows, values, renames)
    own_counts = {hashed(key): spellings.total() for key, spellings in own.items()}
    sketch = Sketch(secret, _COUNT_CELLS, 2)

    def counted() -> Ints:
        vote = to_votes([not unless_numbers or not all(map(is_quantity, own))], peers)
        return np.append(blinded(sketch.encode(own_counts), PRIME, peers), vote)

    pooled = yield Ask(sketch.length + 1, counted)
    counts, (has_text,) = sketch.decode(pooled[:-1]), from_votes(pooled[-1:])
    if not has_text and (counts is None or len(counts) > MAX_NUMBERS):
        return None
    if counts is None or len(counts) > MAX_LABELS:
        raise LimitError(
            f"{axis} has over {MAX_LABELS:,} labels. If it holds numbers or times, give it bins "
            "or a unit; else narrow it with `where`, or list its `categories`."
        )
    common = {item for item, count in counts.items() if count >= fewest}
    if by_people:
        people = own_counts
        if rows.spec.person:
            people = {hashed(key): n for key, n in _own_people(rows, values, renames).items()}
        listed = sorted(common)
        pooled = yield from concealed(summed(np.array([people.get(i, 0) for i in listed], int)))
        common = set(compress(listed, pooled >= fewest))
    usual = [_commonest(spellings) for key, spellings in own.items() if hashed(key) in common]
    own_texts = {(*hashed(text), len(text.encode())): text.encode() for text in usual}
    spellings = yield from _list_spellings(own_texts, len(common), peers)
    if spellings is None or any(length > MAX_LABEL_BYTES for *_, length in spellings):
        raise LimitError(
            f"{axis} has a label of over {MAX_LABEL_BYTES:,} bytes, or the sites spell its labels "
            "in too many ways. List its `categories`."
        )
    texts = yield from _spell(own_texts, spellings, peers)
    best = {label_key(text): text for text in sorted(texts, key=plainness, reverse=True)}
    by_text = {text: counts[hashed(key)] for key, text in best.items()}
    return LabelCounts(by_text, has_rare=len(common) < len(counts))


def is_quantity(label: str) -> bool:
    """A number, or a word for a missing one. Leading zeros make a code."""
    return bool(is_missing(label)) or (is_number(label) and not re.match(r"0\d", label))


def _own_spellings(
    rows: SiteRows, values: str, renames: Mapping[str, str]
) -> dict[str, Counter[str]]:
    # Enough to pass the limit: a site that stopped here would show that the labels are its.
    query = f"SELECT v, count(*) AS n FROM {values} WHERE v NOTNULL GROUP BY v"
    found = rows.query(f"{query} ORDER BY n DESC, v LIMIT {20 * MAX_LABELS}")
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    for label, count in zip(found["v"].tolist(), found["n"].tolist(), strict=True):
        text = renamed(label, renames)
        if key := label_key(text):
            spellings[key][text] += count
        if len(spellings) > MAX_LABELS:
            break
    return spellings


def _own_people(rows: SiteRows, values: str, renames: Mapping[str, str]) -> Counter[str]:
    """By label. Someone may be under two of its spellings, which SQL cannot tell are one."""
    found = rows.query(
        f"SELECT DISTINCT v, hash(who) AS who FROM {values} WHERE v NOTNULL AND who NOTNULL"
    )
    spellings = found["v"].tolist()
    key_of = {label: label_key(renamed(label, renames)) for label in set(spellings)}
    distinct = set(zip(map(key_of.get, spellings), found["who"].tolist(), strict=True))
    return Counter(str(key) for key, _ in distinct)


def _commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda text: (-spellings[text], plainness(text)))


def plainness(text: str) -> tuple[bool, bool, int, str]:
    """Puts "Cash" before "cash" before "CASH", and "UA" before "ua"."""
    return text.isupper() and len(text) > 3, text.islower(), len(text.encode()), text


def _list_spellings(
    own: Mapping[Item, bytes], labels: int, peers: Peers
) -> Program[list[Item] | None]:
    sketch = Sketch(peers.secret, max(1024, labels * min(peers.sites, 12) // 2), 3)

    def weighted() -> Ints:
        return blinded(sketch.encode({item: random_weight() for item in own}), PRIME, peers)

    found = sketch.decode((yield Ask(sketch.length, weighted, follows_data=True)))
    return None if found is None else sorted(found)


def _spell(own: Mapping[Item, bytes], spellings: list[Item], peers: Peers) -> Program[list[str]]:
    """Each holder sends w and w times the text's chunks; the sums' quotient is the text."""
    bounds = [0, *accumulate(1 + -(-length // _CHUNK) for *_, length in spellings)]
    starts, ends = bounds[:-1], bounds[1:]

    def weighted() -> Ints:
        vector = np.zeros(bounds[-1], np.int64)
        for item, start, end in zip(spellings, starts, ends, strict=True):
            if text := own.get(item):
                offsets = range(0, len(text), _CHUNK)
                chunks = [int.from_bytes(text[at : at + _CHUNK], "little") for at in offsets]
                weight = random_weight()
                vector[start:end] = [weight * number % PRIME for number in (1, *chunks)]
        return blinded(vector, PRIME, peers)

    pooled = (yield Ask(bounds[-1], weighted, follows_data=True)).tolist()
    texts = []
    for (*_, length), start, end in zip(spellings, starts, ends, strict=True):
        inverse = pow(pooled[start], -1, PRIME)
        chunks = [value * inverse % PRIME for value in pooled[start + 1 : end]]
        spelt = b"".join(chunk.to_bytes(_CHUNK, "little") for chunk in chunks)
        texts.append(spelt[:length].decode())
    return texts
