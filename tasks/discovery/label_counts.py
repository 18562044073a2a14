"""The labels of a column, in sums that do not show which sites hold one, or how many.

1. Counts by keyed hash: one small sum, and more only if there are many labels.
2. For labels with enough pooled rows, the hashes and lengths of their spellings.
3. Those spellings, byte by byte.

The last two carry random weights in place of counts: a spelling may be one site's habit, and its
count would then be that site's own figure.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from functools import cached_property
from itertools import accumulate, compress

import numpy as np

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.discovery.hashed_counts import SMALLEST_PART, OwnCounts, read_counts, take_census
from tasks.discovery.largest import Counts, find_largest, least_of_top
from tasks.discovery.sketch import PRIME, Item, Sketch, keyed_numbers, keyed_rows
from tasks.errors import LimitError
from tasks.grid.findings import LabelCounts
from tasks.reading.cell_text import is_missing
from tasks.reading.numbers import is_number
from tasks.spec.spelling import MAX_LABELS, label_key, renamed
from tasks.sums.program import Ask, Peers, Program, concealed, summed
from tasks.sums.wide import blinded, random_weight

MAX_LABEL_BYTES = 1000
MAX_NUMBERS = 31  # that stay labels, as the days of a month do
MAX_LABELS_WITH_TOP = 1_000_000
_CHUNK = 3  # bytes in a number below the prime


class _OwnLabels:
    """This site's labels, by `label_key`. Past `most`, it holds only some and `is_cut`."""

    def __init__(
        self, rows: SiteRows, values: str, renames: Mapping[str, str], most: int, secret: bytes
    ) -> None:
        self._rows, self._values, self._renames, self._secret = rows, values, renames, secret
        limit = max(20 * MAX_LABELS, 2 * most)  # of spellings
        query = f"SELECT v, count(*) AS n FROM {values} WHERE v NOTNULL GROUP BY v"
        found = rows.query(f"{query} ORDER BY n DESC, v LIMIT {limit}")
        self._spellings = found["v"].tolist(), found["n"].tolist()
        self._key_of: dict[str, str] = {}
        totals: dict[str, int] = {}
        for label, count in zip(*self._spellings, strict=True):
            if key := label_key(renamed(label, renames)):
                self._key_of[label] = key
                totals[key] = totals.get(key, 0) + count
            if len(totals) > most:
                break
        self.keys, self.is_cut = list(totals), len(totals) > most or len(found["v"]) == limit
        hashes = keyed_rows(secret, map(str.encode, totals), 2)
        self.counts = OwnCounts(hashes, np.array(list(totals.values()), np.int64))

    def among(self, items: Collection[Item]) -> dict[Item, str]:
        """The keys of those that this site holds."""
        near = np.flatnonzero(np.isin(self.counts.hashes[:, 0], [item[0] for item in items]))
        held = zip(map(tuple, self.counts.hashes[near].tolist()), near.tolist(), strict=True)
        return {item: self.keys[at] for item, at in held if item in items}

    def people(self, counts: Counts) -> Ints:
        """For each of these labels, in the order of their hashes."""
        keys = self.among(counts)
        return np.array([self._people[keys.get(item)] for item in sorted(counts)], np.int64)

    @cached_property
    def _people(self) -> Counter[str | None]:
        """By key. Someone may be under two spellings, which SQL cannot tell are one."""
        if not self._rows.spec.person:
            return Counter(dict(zip(self.keys, self.counts.rows.tolist(), strict=True)))
        pairs = f"SELECT DISTINCT v, hash(who) AS who FROM {self._values}"
        found = self._rows.query(f"{pairs} WHERE v NOTNULL AND who NOTNULL")
        keys = map(self._key_of.get, found["v"].tolist())
        return Counter(key for key, _ in set(zip(keys, found["who"].tolist(), strict=True)) if key)

    def usual_spellings(self, keys: Collection[str]) -> dict[Item, bytes]:
        """The commonest of each, by its hash and length."""
        spellings: dict[str, Counter[str]] = defaultdict(Counter)
        for label, count in zip(*self._spellings, strict=True):
            if (key := self._key_of.get(label, "")) in keys:
                spellings[key][renamed(label, self._renames)] += count
        usual = [_commonest(each).encode() for each in spellings.values()]
        return {(*keyed_numbers(self._secret, text, 2), len(text)): text for text in usual}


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
    top: int | None,
) -> Program[LabelCounts | None]:
    """Each label of at least `fewest` pooled people; none if they are many numbers, and may be."""
    most = MAX_LABELS_WITH_TOP if top else MAX_LABELS
    own = _OwnLabels(rows, values, renames, most, peers.secret)
    # A vote, since a site that stopped here would show that the many labels are its.
    answers = [not unless_numbers or not all(map(is_quantity, own.keys)), own.is_cut]
    census = yield from take_census(own.counts, answers, peers)
    (has_text, is_cut), counts = census.votes, census.counts
    if not has_text and max(census.at_least, len(counts or ())) > MAX_NUMBERS:
        return None

    def common_among(counts: Counts) -> Program[Counts]:
        listed = sorted(item for item, count in counts.items() if count >= fewest)
        common = {item: counts[item] for item in listed}
        if not by_people:
            return common
        people = yield from concealed(summed(own.people(common)))
        return dict(compress(common.items(), people >= fewest))

    common = None
    if top and census.about > MAX_LABELS and not is_cut:
        search = find_largest(own.counts, census.about, top, fewest, most, common_among, peers)
        common = yield from search
    elif census.about <= 3 * most and not is_cut:
        if counts is None:
            counts = yield from read_counts(own.counts, census.about, most, peers)
        common = None if counts is None else (yield from common_among(counts))
    if common is None:
        raise _too_many(axis, top)

    has_rare = counts is None or len(common) < len(counts)
    keys, wanted = _to_spell(own, common, top)
    texts = yield from _spell_out(own.usual_spellings(keys), wanted, axis, peers)
    best = {label_key(text): text for text in sorted(texts, key=plainness, reverse=True)}
    found = {text: common[keyed_numbers(peers.secret, k.encode(), 2)] for k, text in best.items()}
    return LabelCounts(found, has_rare)


def _too_many(axis: str, top: int | None) -> LimitError:
    if top:
        return LimitError(
            f"{axis} has over {MAX_LABELS_WITH_TOP:,} labels. Narrow it with `where`, or list its "
            "`categories`."
        )
    return LimitError(
        f"{axis} has over {MAX_LABELS:,} labels. If it holds numbers or times, give it bins or a "
        "unit; else set `top` in every chart of it, narrow it with `where`, or list its "
        "`categories`."
    )


def _to_spell(own: _OwnLabels, common: Counts, top: int | None) -> tuple[set[str], int]:
    """The keys that this site spells, and about how many all the sites do."""
    least = least_of_top(common, top) if top else 0
    above = {item for item, count in common.items() if count > least}
    tied = {item for item, count in common.items() if count == least}
    keys = list(own.among(tied).values())
    sample = len(tied)
    if top and len(tied) > MAX_LABELS:
        # Too many to spell and sort. A hash with no secret draws the same sample in every run.
        sample = min(2 * (top - len(above)) + 100, len(tied))
        draws = keyed_rows(b"", map(str.encode, keys), 1)[:, 0]
        keys = list(compress(keys, draws < PRIME * sample // len(tied)))
    return {*own.among(above).values(), *keys}, len(above) + sample


def is_quantity(label: str) -> bool:
    """A number, or a word for a missing one. Leading zeros make a code."""
    return bool(is_missing(label)) or (is_number(label) and not re.match(r"0\d", label))


def _commonest(spellings: Counter[str]) -> str:
    return min(spellings, key=lambda text: (-spellings[text], plainness(text)))


def plainness(text: str) -> tuple[bool, bool, int, str]:
    """Puts "Cash" before "cash" before "CASH", and "UA" before "ua"."""
    return text.isupper() and len(text) > 3, text.islower(), len(text.encode()), text


def _spell_out(
    own: Mapping[Item, bytes], labels: int, axis: str, peers: Peers
) -> Program[list[str]]:
    """Sites mostly spell alike, so only a second try has room for a spelling from each."""
    for part in (
        max(SMALLEST_PART // 2, 3 * labels // 5),
        max(1024, labels * min(peers.sites, 12) // 2),
    ):
        spellings = yield from _list_spellings(own, Sketch(peers.secret, part, 3), peers)
        if spellings is not None:
            break
    if spellings is None or any(length > MAX_LABEL_BYTES for *_, length in spellings):
        raise LimitError(
            f"{axis} has a label of over {MAX_LABEL_BYTES:,} bytes, or the sites spell its labels "
            "in too many ways. List its `categories`."
        )
    return (yield from _spell(own, spellings, peers))


def _list_spellings(
    own: Mapping[Item, bytes], sketch: Sketch, peers: Peers
) -> Program[list[Item] | None]:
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
