"""Which positions of two axes share values, and how two charts' filters lie to each other.

It follows from the specs and the grids alone. Each column's values are sorted into classes once,
for all the tabulations that use it, and only if two of them use it differently.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, partial
from itertools import chain, product

import numpy as np

from tasks.arrays import Bools, Ints, distinct_columns
from tasks.binning.columns import axis_columns, columns_by_role
from tasks.privacy.suppression.value_classes import ColumnUse, Domain, classify, uses_in
from tasks.privacy.tabulation import Tabulation
from tasks.reading import Column

FILTER = ""  # in place of a channel


class Overlaps:
    def __init__(self, tables: Sequence[Tabulation]) -> None:
        self._uses: dict[Domain, dict[str, ColumnUse]] = defaultdict(dict)
        # By tabulation and domain: each channel or condition on it, and the key of that use.
        self._keys: dict[Tabulation, dict[Domain, list[tuple[str, str]]]] = {}
        self._columns: dict[Tabulation, dict[str, list[Column]]] = {}  # of its axes, by channel
        self._selecting: dict[Tabulation, list[Column]] = {}  # of its filter, and summed formulas
        # Of no method: that would be a reference cycle, and keep every table after the run.
        self._outcomes = cache(partial(_classified, self._uses))
        self.add(tables)

    def add(self, tables: Iterable[Tabulation]) -> None:
        """Once any question has been asked, they must place rows as some of the others do."""
        for table in tables:
            by_role = columns_by_role(table.spec, table.chart)
            self._columns[table] = {
                channel: axis_columns(table.spec, table.chart, channel)
                for channel in table.chart.axes
            }
            self._selecting[table] = by_role["filter"] + [c for c in by_role["value"] if c.formula]
            self._keys[table] = defaultdict(list)
            for channel, use in _uses_of(table):
                self._uses[use.domain][use.key] = use
                self._keys[table][use.domain].append((channel, use.key))

    def domains(self, table: Tabulation) -> set[Domain]:
        """Those of its axes and its filter."""
        return set(self._keys[table])

    def domain(self, table: Tabulation, channel: str) -> Domain:
        column = self._columns[table][channel][0]
        return column.name, column.kind == "time"

    def sources(self, table: Tabulation) -> set[str]:
        """The stored columns that decide where its rows go."""
        return {source.name for column in self._placing(table) for source in column.sources}

    def are_tied(self, one: Tabulation, other: Tabulation) -> bool:
        """Whether a formula ties their axes or filters together, in a way that no class shows."""
        return _any_tied(self._placing(one), self._placing(other))

    def are_tied_axes(self, one: Tabulation, channel: str, other: Tabulation, its: str) -> bool:
        return _any_tied(self._columns[one][channel], self._columns[other][its])

    def is_filtered(self, one: Tabulation, channel: str, other: Tabulation) -> bool:
        """Whether the other picks its rows by the column of that axis, or by one tied to it."""
        columns = self._columns[one][channel]
        is_named = any(test.column == columns[0].name for test in other.where)
        return is_named or _any_tied(columns, self._selecting[other])

    def _placing(self, table: Tabulation) -> list[Column]:
        return [*chain(*self._columns[table].values()), *self._selecting[table]]

    def positions(self, one: Tabulation, channel: str, other: Tabulation, its: str) -> Ints:
        """(2, pairs): the positions on two axes of one domain that share a value.

        A position that also holds values beyond the other axis is paired with -1.
        """
        domain = self.domain(one, channel)
        if domain != self.domain(other, its):  # a formula ties them, so any two may
            lengths = len(one.grid.axes[channel]) + 1, len(other.grid.axes[its]) + 1
            return np.indices(lengths).reshape(2, -1)[:, 1:] - 1
        keys = dict(self._keys[one][domain])[channel], dict(self._keys[other][domain])[its]
        if keys[0] == keys[1]:
            return np.tile(np.arange(len(one.grid.axes[channel])), (2, 1))
        outcomes = np.array([self._outcomes(domain)[key] for key in keys])
        return distinct_columns(np.maximum(outcomes, -1))

    def admitted(self, one: Tabulation, channel: str, other: Tabulation) -> Bools:
        """By position, whether the other's filter lets any of its values through."""
        domain, length = self.domain(one, channel), len(one.grid.axes[channel])
        passes = self._admits(other, domain, only=FILTER)
        if passes is None or one.chart.axes[channel].lat:
            return np.ones(length, bool)
        positions = self._outcomes(domain)[dict(self._keys[one][domain])[channel]]
        return np.isin(np.arange(length), positions[passes])

    def are_disjoint(self, one: Tabulation, other: Tabulation) -> bool:
        for domain in self.domains(one) & self.domains(other):
            if self._keys[one][domain] != self._keys[other][domain]:
                admitted = self._admits(one, domain), self._admits(other, domain)
                if not np.all(np.array(admitted), axis=0).any():
                    return True
        return False

    def are_nested(self, one: Tabulation, other: Tabulation) -> bool:
        """Whether one's filter lets through all that the other's does."""
        return self._includes(one, other) or self._includes(other, one)

    def _includes(self, wide: Tabulation, narrow: Tabulation) -> bool:
        if wide.where <= narrow.where:
            return True
        for domain in self.domains(wide):
            if (passes := self._admits(wide, domain, only=FILTER)) is not None:
                needed = self._admits(narrow, domain)
                if needed is None or (needed & ~passes).any():
                    return False
        return True

    def _admits(self, table: Tabulation, domain: Domain, only: str | None = None) -> Bools | None:
        """By class, whether it lets it through; none if it makes no such use of the domain."""
        uses = self._keys[table].get(domain, ())
        keys = [key for channel, key in uses if only in (None, channel)]
        return np.all([self._outcomes(domain)[key] >= 0 for key in keys], axis=0) if keys else None


def _classified(by_domain: dict[Domain, dict[str, ColumnUse]], domain: Domain) -> dict[str, Ints]:
    uses = by_domain[domain]
    return dict(zip(uses, classify(list(uses.values())), strict=True))


def _any_tied(some: list[Column], others: list[Column]) -> bool:
    return any(_are_tied(*two) for two in product(some, others))


def _are_tied(one: Column, other: Column) -> bool:
    if one.name == other.name or not (one.formula or other.formula):
        return False
    return not {each.name for each in one.sources}.isdisjoint(each.name for each in other.sources)


def _uses_of(table: Tabulation) -> Iterator[tuple[str, ColumnUse]]:
    """Those that place its rows, with their channels. For axes of points, see `shared_places`."""
    uses = uses_in(table.spec, table.chart, table.grid.axes, is_flag=False)
    channels = [*table.grid.axes, *[FILTER] * len(table.chart.where)]
    return (each for each in zip(channels, uses, strict=False) if not each[1].latitude)
