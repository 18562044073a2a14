"""A linked page's trained model: the counts on any axes, under any filters, that it has cuts for.

It has three levels. An attribute's *values* are what the spec tells apart, such as a map's cells.
The mixture knows *states*: the values themselves, or for a wide attribute boxes of them. A chart
has *positions*, and a `Placement` gives each value its position.

    counts([hour], [weekend])   = for each hour, the sum over components k of
                                  rows / K * P(hour | k) * P(Saturday or Sunday | k)
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from tasks.arrays import Floats, Ints
from tasks.linked.accuracy import Accuracy
from tasks.linked.attributes import Attribute, formula_names
from tasks.linked.location import Location
from tasks.linked.within_regions import variance_of_pieces
from tasks.regressors.mixture import Mixture
from tasks.spec import Spec

if TYPE_CHECKING:
    import pyarrow

# Regions times other cells. Past it, as for one map under a box on another, the error of those
# small cells dwarfs the box's.
_MOST_PIECES = 2**22


@dataclass(frozen=True, eq=False)
class Placement:
    """An axis, or a filter, in the terms of one attribute."""

    attribute: int
    positions: Ints  # by value. A filter lets through those that are not negative
    size: int = 1

    def only(self, wanted: Sequence[int] | Ints) -> "Placement":
        """The filter for some of its positions."""
        return Placement(self.attribute, np.where(np.isin(self.positions, wanted), 0, -1))


@dataclass(frozen=True)
class Grouping:
    """How an attribute's values make up its states."""

    states: Ints  # by value
    shares: Floats  # by value: its part of its state's rows
    noise: float = 0  # the standard deviation on one value's count, if states group values

    @property
    def is_coarser(self) -> bool:
        return int(self.states.max()) + 1 < len(self.states)


@dataclass(frozen=True, eq=False, repr=False)
class JointModel:
    """Differentially private, so it and all that follows from it may be published."""

    spec: Spec  # that it was trained for
    attributes: tuple[Attribute, ...]
    groupings: tuple[Grouping, ...]
    mixture: Mixture
    accuracy: Accuracy
    sites: int
    epsilon: float  # its own part of the spec's
    min_count: int
    date: str  # of its training
    found: dict[str, tuple[str, ...]]  # by column, the notes on how its axis was found

    kind = "mixture"

    @property
    def parameters(self) -> int:
        return sum(factor.size for factor in self.mixture.factors)

    @cached_property
    def column_names(self) -> dict[str, str]:
        """By `Column.name`, the spec's name for each column that it holds."""
        names = formula_names(self.spec)
        parts = [part for each in self.attributes for part in each.parts]
        held = [part.column.name for part in parts]
        held += [part.latitude.name for part in parts if isinstance(part, Location)]
        return {name: names.get(name, name) for name in held}

    def counts(self, axes: Sequence[Placement], filters: Sequence[Placement] = ()) -> Floats:
        """The estimated rows, with a dimension for each axis."""
        factors, expansions, order = [], [], []
        for attribute in dict.fromkeys(each.attribute for each in (*axes, *filters)):
            own = [at for at, axis in enumerate(axes) if axis.attribute == attribute]
            weights = self._weights(attribute, axes, filters)
            factor = self.mixture.factors[attribute]
            # A map has more cells than regions, so its cells are filled in last.
            late = weights.shape[0] > weights.shape[1]
            factors.append(factor if late else weights @ factor)
            expansions.append(weights if late else None)
            order += own
        counts = self.mixture.table(factors or [np.ones((1, self.mixture.components))])
        for at, weights in enumerate(expansions):
            if weights is not None:
                moved = np.moveaxis(counts, at, 0)
                expanded = (weights @ moved.reshape(len(moved), -1)).reshape(-1, *moved.shape[1:])
                counts = np.moveaxis(expanded, 0, at)
        return counts.reshape([axes[at].size for at in order]).transpose(np.argsort(order))

    def error(self, axes: Sequence[Placement], filters: Sequence[Placement] = ()) -> float:
        """The typical relative error of those counts."""
        counts, (per_root, _) = self.counts(axes, filters), self._by_regions(axes, filters)
        of_regions, of_pieces = per_root**2 * counts, np.zeros(counts.shape)
        for attribute in self.cut_through(axes, filters):
            kept, variance = self._within_regions(attribute, axes, filters)
            of_regions, of_pieces = of_regions * kept, of_pieces + variance
        # A count of next to nothing is not off by its deviation, since it is seldom anything else.
        errors = np.minimum(np.sqrt(of_regions + 2 / math.pi * of_pieces), 2 * counts)
        return float(errors.sum() / max(counts.sum(), 1e-9))

    def error_by_regions(self, axes: Sequence[Placement], filters: Sequence[Placement]) -> float:
        """The same for a map in the model's own regions, as a page draws it."""
        per_root, counts = self._by_regions(axes, filters)
        return float(per_root * np.sqrt(counts).sum() / max(counts.sum(), 1e-9))

    def cut_through(
        self, axes: Sequence[Placement], filters: Sequence[Placement] = ()
    ) -> Iterator[int]:
        """The attributes of which some state is in more than one cell, or only partly filtered."""
        for attribute in dict.fromkeys(each.attribute for each in (*axes, *filters)):
            states = self.groupings[attribute].states
            cells, _ = self._cells(attribute, axes, filters)
            of_state = np.zeros(self.mixture.states[attribute], np.int64)
            of_state[states] = cells
            if (of_state[states] != cells).any():
                yield attribute

    def regions(self, attribute: int) -> Placement:
        """An attribute's states, as an axis."""
        states = self.groupings[attribute].states
        return Placement(attribute, states, self.mixture.states[attribute])

    def synthetic_rows(self, rows: int | None = None, seed: int = 0) -> "pyarrow.Table":
        """Made-up rows with the model's columns and patterns; as many as it holds, by default."""
        from tasks.linked.synthetic_rows import draw_rows

        return draw_rows(self, round(self.mixture.rows) if rows is None else rows, seed)

    def save(self, path: str | PathLike[str]) -> None:
        from tasks.linked.joint_file import encode_model

        Path(path).write_bytes(encode_model(self))

    def __repr__(self) -> str:
        return f"<fedvis model of {', '.join(self.column_names.values())}>"

    def _by_regions(
        self, axes: Sequence[Placement], filters: Sequence[Placement]
    ) -> tuple[float, Floats]:
        """A view's error per root and its counts, with regions for any cells that cut through."""
        cut = set(self.cut_through(axes, filters)) & {axis.attribute for axis in axes}
        known = [*(axis for axis in axes if axis.attribute not in cut), *map(self.regions, cut)]
        placed, independent = [*axes, *filters], replace(self, mixture=self.mixture.independent)
        counts, usual = self.counts(known, placed), independent.counts(known, placed)
        attributes = {each.attribute for each in placed}
        return self.accuracy.error_per_root(attributes, counts, usual), counts

    def _cells(
        self, attribute: int, axes: Sequence[Placement], filters: Sequence[Placement]
    ) -> tuple[Ints, int]:
        """By value, its cell on the axes of that attribute or else -1; and how many there are."""
        cells, size = np.zeros(len(self.groupings[attribute].states), np.int64), 1
        for axis in (each for each in axes if each.attribute == attribute):
            cells, size = cells * axis.size + axis.positions, size * axis.size
        passing = [each.positions >= 0 for each in (*axes, *filters) if each.attribute == attribute]
        return np.where(np.logical_and.reduce(passing), cells, -1), size

    def _weights(
        self, attribute: int, axes: Sequence[Placement], filters: Sequence[Placement]
    ) -> csr_array:
        """In the shape (cells of its axes, states): the part of a state's rows in each cell."""
        grouping, (cells, size) = self.groupings[attribute], self._cells(attribute, axes, filters)
        on, shape = cells >= 0, (size, self.mixture.states[attribute])
        return csr_array((grouping.shares[on], (cells[on], grouping.states[on])), shape)

    def _within_regions(
        self, attribute: int, axes: Sequence[Placement], filters: Sequence[Placement]
    ) -> tuple[Floats, Floats]:
        """By cell: the part of its regions' own variance that it keeps, and that of its pieces."""
        order = sorted(range(len(axes)), key=lambda at: axes[at].attribute != attribute)
        others, passing = (
            [e for e in each if e.attribute != attribute] for each in (axes, filters)
        )
        grouping, regions = self.groupings[attribute], self.regions(attribute)
        weights = self._weights(attribute, axes, filters)
        totals = self.counts([regions])
        if math.prod(axis.size for axis in others) * regions.size > _MOST_PIECES:
            return np.ones(()), np.zeros(())
        selected = self.counts([regions, *others], passing).reshape(regions.size, -1)
        variance = variance_of_pieces(
            grouping.shares * totals[grouping.states],
            grouping.noise,
            grouping.states,
            *self._cells(attribute, axes, filters),
            selected / totals[:, None],
        )
        kept = (weights.power(2) @ selected) / (weights @ selected + 1e-300)
        shape, back = [axes[at].size for at in order], np.argsort(order)
        return kept.reshape(shape).transpose(back), variance.reshape(shape).transpose(back)
