"""A site's values for one question, with each unit of privacy counted once at most."""

import math
from collections import Counter
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.binning import SiteRows
from tasks.binning.entries import person_sql
from tasks.discovery.label_counts import is_quantity
from tasks.privacy.differential.questions import Question
from tasks.reading.cell_text import is_missing
from tasks.reading.numbers import read_number
from tasks.spec.spelling import label_key, renamed


def number_in(label: str) -> float:
    """NaN for text, which takes in codes with leading zeros, and words such as true.

    A column's decimal commas stay as written if it has any text, so they are read here too.
    """
    if not is_quantity(label) or not any(map(str.isdigit, label)):
        return math.nan
    readings = (read_number(label, mark) for mark in ".,")
    return next((number for number in readings if number is not None), math.nan)


@dataclass(frozen=True)
class OwnValues:
    """Arrays have an element for each distinct value. A time is its day, counted from 1970."""

    question: Question
    values: list[str] | Floats
    units: Ints

    def labels(self) -> Counter[str]:
        """By spelling: were one label's spellings merged, a single row could choose among them."""
        counts: Counter[str] = Counter()
        for label, units in zip(self.values, self.units.tolist(), strict=True):
            if label_key(text := renamed(str(label), self.question.renames)):
                counts[text] += units
        return counts

    def histogram(self, edges: Floats, among: Bools | bool = True) -> Ints:
        """The end bins take what lies beyond them too."""
        kept = np.isfinite(self._numbers) & among
        bins = np.searchsorted(edges[1:-1], self._numbers[kept], "right")
        return np.bincount(bins, self.units[kept], len(edges) - 1).astype(np.int64)

    def whole(self) -> Bools:
        """Of a bare column, only those written plainly, so that they could serve as labels."""
        whole = self._numbers == np.floor(self._numbers)
        if isinstance(self.values, list):
            plain = [label_key(each).removeprefix("-").isdecimal() for each in self.values]
            whole &= np.array(plain, bool)
        return np.asarray(whole)

    def texts(self) -> int:
        """The units whose value is neither a number nor a word for a missing one."""
        if not isinstance(self.values, list):
            return 0
        others = np.flatnonzero(np.isnan(self._numbers)).tolist()
        return sum(int(self.units[at]) for at in others if not is_missing(self.values[at]))

    @cached_property
    def _numbers(self) -> Floats:
        if isinstance(self.values, list):
            return np.fromiter(map(number_in, self.values), float, len(self.values))
        return self.values


def read_values(rows: SiteRows, question: Question) -> OwnValues:
    value = rows.name(question.column)
    if question.sought == "days":
        value = f"floor(epoch({value}) / 86400)"
    kept = f"FROM rows WHERE {rows.meets(question.where)} AND {value} NOTNULL"
    values = f"SELECT {value} AS v {kept}"
    if person := person_sql(rows):
        # One row of each, whatever max-rows is: more would only call for more noise.
        values = f"SELECT arg_min({value}, random()) AS v {kept} GROUP BY {person}"
    found = rows.query(f"SELECT v, count(*) AS n FROM ({values}) GROUP BY v")
    distinct = found["v"].tolist() if question.may_be_labels else np.asarray(found["v"], float)
    return OwnValues(question, distinct, np.asarray(found["n"], np.int64))
