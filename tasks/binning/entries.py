"""Who is behind a site's rows, and how much of a sum is one person's.

A grouping query returns *entries*: rows that agree on their place, and on their person if a column
names one. Identifiers become numbers here, and nothing in this module leaves the site.

    entry    cell   person   rows   total
    0        0      0        8      160
    1        0      1        1       30        cell 0 has 9 rows and 2 people, and 160 of its
    2        1      1        2       64        190 are one person's
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Floats, Ints, looked_up, maxima_by, sums_by
from tasks.binning.columns import person_column
from tasks.binning.site_rows import Answer, SiteRows
from tasks.statistics.features import COUNT

_NAMELESS = 0


def person_sql(rows: SiteRows) -> str | None:
    """The same text for each way to write one identifier, as 17 and 17.0; null if there is none."""
    if not (person := person_column(rows.spec)):
        return None
    return rf"regexp_replace(lower(nfc_normalize(trim({rows.name(person)}))), '\.0+$', '')"


def entries_sql(rows: SiteRows, number: str | None) -> list[str]:
    """What `Entries.read` needs of a query that groups by all. `number` is a summed column."""
    selected = [f'count(*) AS "{COUNT}"']
    if person := person_sql(rows):
        selected.append(f"CASE WHEN {person} NOTNULL THEN hash({person}) ELSE 0 END AS person")
    if number:
        selected += [f"sum({number}) AS signed", f"sum(abs({number})) AS absolute"]
        selected.append(f"max(abs({number})) AS largest")
    return selected


def spread_sql(rows: SiteRows, number: str) -> list[str]:
    """What `Entries.deviations` needs besides. With a `person`, the entries' sums will do."""
    if person_sql(rows):
        return []
    finite = f"CASE WHEN abs({number}) < 1e100 THEN {number} ELSE 0 END"  # infinity would raise
    variance = f"var_pop({finite}) AS variance"
    return [variance, f"min({number}) AS lowest", f"max({number}) AS highest"]


@dataclass(frozen=True)
class Entries:
    """Every method takes each entry's group, or -1 for none, and answers by group."""

    rows: Ints
    person: Ints | None = None
    signed: Floats | None = None  # the sum of the values
    absolute: Floats | None = None  # the sum of their sizes
    largest: Floats | None = None  # the largest size
    variance: Floats | None = None  # these three come from `spread_sql`
    lowest: Floats | None = None
    highest: Floats | None = None

    @classmethod
    def read(cls, answer: Answer) -> Self:
        person = None
        if "person" in answer:
            hashes = np.append(np.uint64(_NAMELESS), np.asarray(answer["person"], np.uint64))
            person = np.unique_inverse(hashes).inverse_indices[1:]
        sums = (answer.get(name) for name in [field.name for field in fields(cls)][2:])
        return cls(np.asarray(answer[COUNT], np.int64), person, *sums)

    def select(self, which: Bools | Ints) -> Self:
        arrays = (getattr(self, field.name) for field in fields(self))
        kept: list[Any] = [None if array is None else array[which] for array in arrays]
        return type(self)(*kept)

    def people(self, group: Ints, groups: int) -> Ints:
        """Rows that name no one may be anyone's, so they add a person only to an empty group."""
        rows = sums_by(group, self.rows, groups)
        if self.person is None:
            return rows
        of_person, person, _ = self._by_person(group)
        named = np.bincount(of_person[person != _NAMELESS], minlength=groups)
        return np.maximum(named, rows > 0)

    def most_rows(self) -> int:
        """Of any one person."""
        return 1 if self.person is None else int(np.bincount(self.person, self.rows, 1).max())

    def contributions(self, group: Ints, groups: int, sign: Ints | int = 1) -> Floats:
        """(3, groups): the sum, the size of the largest person's part, and all parts' sizes."""
        assert self.signed is not None and self.absolute is not None and self.largest is not None
        signed, largest, absolute = self.signed * sign, self.largest, self.absolute
        total = sums_by(group, signed, groups)
        if self.person is not None:
            parts = signed[group >= 0]
            group, _, part_of_entry = self._by_person(group)
            largest = absolute = np.abs(sums_by(part_of_entry, parts, len(group)))
        return np.array(
            [total, maxima_by(group, largest, groups), sums_by(group, absolute, groups)]
        )

    def deviations(self, group: Ints, means: Floats) -> Floats:
        """(2, groups): people's squared deviations from these means, in all and at most."""
        assert self.signed is not None
        centre = looked_up(means, group, 0)
        excess = self.signed - self.rows * centre
        if self.person is None:
            assert self.variance is not None and self.lowest is not None
            assert self.highest is not None
            squares = self.rows * self.variance + excess**2 / self.rows
            largest = np.maximum(self.highest - centre, centre - self.lowest) ** 2
        else:
            parts = excess[group >= 0]
            group, _, part_of_entry = self._by_person(group)
            squares = largest = sums_by(part_of_entry, parts, len(group)) ** 2
        return np.array(
            [sums_by(group, squares, len(means)), maxima_by(group, largest, len(means))]
        )

    def _by_person(self, group: Ints) -> tuple[Ints, Ints, NDArray[Any]]:
        """The distinct pairs of group and person, and the pair of each entry that has a group."""
        assert self.person is not None
        everyone = int(self.person.max(initial=0)) + 1
        pairs, pair_of_entry = np.unique_inverse((group * everyone + self.person)[group >= 0])
        return pairs // everyone, pairs % everyone, pair_of_entry
