"""The figures that a reader must not be able to work out: sensitive counts, and differences.

Each *target* is a sum of entries with signs, and they are listed by term. In the package's example,
with a chart of the women by age:

    target    0                1                  1
    entry     men under 40     all under 40       women under 40
    sign      +                +                  -

Every alternative gets a random number, and adds it, times its change, to the *trace* of each entry
that it alters. If a target's traces do not add up to zero, some alternative has altered it.
"""

import numpy as np

from tasks.arrays import Ints
from tasks.privacy.suppression.count_tables import Certainty
from tasks.privacy.suppression.differences import small_differences
from tasks.privacy.suppression.linked_tables import LinkedTables


class Targets:
    def __init__(self, linked: LinkedTables) -> None:
        self.linked, entries = linked, linked.entries
        cells = np.flatnonzero(entries.sensitive)
        # The spec alone may rule out the rows of a share's side, and then hiding is no help.
        possible = (linked.locate(linked.examples[cells]) == cells[:, None]).any(axis=1)
        cells = cells[
            possible | ((entries.certainty == Certainty.EXACT) & (entries.counts > 0))[cells]
        ]
        terms = [(np.arange(len(cells)), cells, np.ones_like(cells))]
        self.count = self._cells = len(cells)
        for numbers, members, signs in small_differences(linked):
            terms.append((self.count + numbers, members, signs))
            self.count += int(numbers.max()) + 1
        numbers, members, signs = map(np.concatenate, zip(*terms, strict=True))
        keys = numbers * len(linked.table_of) + members
        order = np.argsort(keys, kind="stable")
        self._keys, self.entries, self._signs = keys[order], members[order], signs[order]
        self.starts = np.searchsorted(numbers[order], np.arange(self.count + 1))  # of their terms
        self.traces = np.zeros_like(entries.counts)

    def added(self, entries: Ints) -> Ints:
        """Makes each of these entries a target, and returns their numbers."""
        numbers = self.count + np.arange(len(entries))
        self.count += len(entries)
        self._keys = np.append(self._keys, numbers * len(self.linked.table_of) + entries)
        self.starts = np.append(self.starts, len(self.entries) + 1 + np.arange(len(entries)))
        self.entries = np.append(self.entries, entries)
        self._signs = np.append(self._signs, np.ones_like(entries))
        return numbers

    def terms(self, target: int) -> Ints:
        return self.entries[self.starts[target] : self.starts[target + 1]]

    def measure(self, targets: Ints, entries: Ints) -> Ints:
        """See `chains.Measure`."""
        first, last = self.entries[self.starts[targets]], self.entries[self.starts[targets + 1] - 1]
        one, other = (
            entries[np.arange(len(first)), :, self.linked.table_of[e]] for e in (first, last)
        )
        if targets.max() < self._cells:
            return np.asarray(one == first[:, None], np.int64)
        keys = targets[:, None] * len(self.linked.table_of) + np.stack([one, other])
        at = np.searchsorted(self._keys[:-1], keys)
        values = (self._keys[at] == keys) * self._signs[at]
        return np.asarray(values[0] + values[1] * (first != last)[:, None])

    def record(self, alternative: Ints, entries: Ints, change: Ints) -> None:
        numbers = self.linked.hashes((int(alternative.max(initial=0)) + 1,))
        np.add.at(self.traces, entries, change * numbers[alternative])

    def unprotected(self, targets: Ints) -> Ints:
        sizes = self.starts[targets + 1] - self.starts[targets]
        firsts = np.cumsum(sizes) - sizes
        terms = np.arange(sizes.sum()) + (self.starts[targets] - firsts).repeat(sizes)
        traces = self.traces[self.entries[terms]] * self._signs[terms]
        return targets[np.add.reduceat(traces, firsts) == 0] if len(targets) else targets
