"""Guesses changes to stand-in rows that would take a row out of an entry, or put one in.

Say that a chain has made a man under 40 a woman, so the entry "women" has one too many. The guesses
take random women, and change each in one of these ways:

    0 to 2   one column gets another class: any, one that some table treats alike, or a neighbour
    3        some columns are taken from another row
    4, 5     the chain's last change is reversed, so she becomes a man
    6        those columns are taken from the chain's first row, which closes a cycle
    7        she is removed

Where an entry has too few, rows are changed likewise and then given the classes that it needs, and
the last kind adds a row. A guess need not be good, nor even useful: `chains` checks and costs it.
"""

from dataclasses import dataclass

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.stand_in import StandIn

KINDS = 8
_REVERSED = slice(4, 7)


@dataclass(frozen=True)
class Past:
    """What the chains have done so far. The rows have the shape (chains, columns)."""

    first: Ints  # the row that was changed first
    old: Ints  # the one that was changed last
    new: Ints  # and what that became
    overfilled: Ints  # (chains, tables): the entries that it has filled too full, or -1


@dataclass(frozen=True)
class Need:
    data: StandIn
    entry: Ints  # (chains,)
    too_many: Bools
    example: Ints  # (chains, columns): a row that would fall in the entry
    past: Past | None = None

    def changes(self, choices: int) -> tuple[Ints, Ints]:
        """The numbers of stand-in rows, (chains, KINDS * choices), and what those become."""
        data, linked = self.data, self.data.linked
        numbers, example = self._sources(choices), self.example[:, None, None]
        old = np.where(numbers[..., None] > 0, data.rows.take(numbers, axis=0), example)
        rows = self._with_one_column_changed(old)
        donors = data.rows[linked.draw(len(data.rows), numbers[:, 3].shape)]
        taken = linked.draw(2, donors.shape) & (donors < linked.nowhere)
        rows[:, 3] = np.where(taken, donors, old[:, 3])
        if self.past:
            first, was, now = (r[:, None] for r in (self.past.first, self.past.old, self.past.new))
            changed = (was < linked.nowhere) & (now < linked.nowhere) & (was != now)
            rows[:, 4] = np.where(changed, was, old[:, 4])
            # By as many classes, since a column of hours stands for both the day and the hour.
            rows[:, 5] = linked.shifted(old[:, 5], changed * (was - now), old[:, 5])
            rows[:, 6] = np.where(changed & (first < linked.nowhere), first, old[:, 6])
        rows[self.too_many, -1] = linked.nowhere

        if (short := ~self.too_many).any():
            if not self.past:
                rows[short, _REVERSED] = old[short, _REVERSED]
            table = linked.table_of[self.entry[short], None, None, None]
            inside = linked.parts[table, rows[short]] == linked.parts[table, example[short]]
            rows[short] = np.where(inside, rows[short], example[short])
        return numbers.reshape(len(rows), -1), rows.reshape(len(rows), -1, rows.shape[3])

    def _sources(self, choices: int) -> Ints:
        """The rows to change, (chains, KINDS, choices)."""
        data, linked, short = self.data, self.data.linked, np.flatnonzero(~self.too_many)
        entries = np.tile(self.entry[:, None, None], (1, KINDS, choices))
        # A row that is to come in should be like the example, or like the row last added.
        like = np.stack([self.example, self.past.new if self.past else self.example], axis=1)
        near = linked.locate(like[short]).reshape(len(short), 2 * len(linked.tables))
        entries[short] = near[
            np.arange(len(short))[:, None, None], linked.draw(near.shape[1], entries[short].shape)
        ]
        numbers = data.any_in(entries)
        if self.past and choices > 1:  # the best of several, at leaving the overfilled entries
            others = data.any_in(entries[:, _REVERSED, :, None].repeat(2 * choices, axis=3))
            relief = data.entries.take(others, axis=0) == self.past.overfilled[:, None, None, None]
            best = relief.sum(axis=4).argmax(axis=3)[..., None]
            numbers[:, _REVERSED] = np.take_along_axis(others, best, 3)[..., 0]
        numbers[short, 5:7] = data.early(np.full((len(short), 2, choices), len(data.rows)))
        numbers[short, -1] = 0
        return numbers

    def _with_one_column_changed(self, old: Ints) -> Ints:
        """To leave an entry, that must be a column which its table reads."""
        linked, shape = self.data.linked, old.shape[:3]
        table = linked.table_of[self.entry, None, None]
        choice = np.where(
            self.too_many[:, None, None], linked.reads.sum(axis=1)[table], old.shape[3]
        )
        column = linked.read_first[table, linked.draw(choice, shape)][..., None]
        classes = np.take_along_axis(old, column, 3)
        other, alike = linked.any_beside(classes), classes[:, 1::4]
        other[:, 1::4] = linked.alike(linked.draw(len(linked.tables), alike.shape), alike)
        other[:, 2] = linked.shifted(
            classes[:, 2], linked.draw(2, other[:, 2].shape) * 2 - 1, other[:, 2]
        )
        rows = old.copy()
        np.put_along_axis(rows, column, other, 3)
        return rows
