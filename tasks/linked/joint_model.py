"""A linked page's trained model: the counts on any axes, under any filters, that it has cuts for.

It has three levels. An attribute's *values* are what the spec tells apart, such as a map's cells.
The mixture knows *states*: the values themselves, or for a wide attribute boxes of them. A chart
has *positions*, and a `Placement` gives each value its position.

    counts([hour], [weekend])   = for each hour, the sum over components k of
                                  rows / K * P(hour | k) * P(Saturday or Sunday | k)
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import csr_array

from tasks.arrays import Bools, Floats, Ints
from tasks.linked.accuracy import Accuracy
from tasks.linked.attributes import Attribute
from tasks.regressors.mixture import Mixture
from tasks.spec import Spec

if TYPE_CHECKING:
    import pyarrow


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

    kind = "mixture"

    @property
    def parameters(self) -> int:
        return sum(factor.size for factor in self.mixture.factors)

    def counts(self, axes: Sequence[Placement], filters: Sequence[Placement] = ()) -> Floats:
        """The estimated rows, with a dimension for each axis."""
        factors, expansions, order = [], [], []
        for attribute in dict.fromkeys(each.attribute for each in (*axes, *filters)):
            own = [at for at, axis in enumerate(axes) if axis.attribute == attribute]
            passing = self._passing(attribute, [*axes, *filters])
            weights = self._weights(attribute, [axes[at] for at in own], passing)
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
        """The typical relative error of those counts; of a map's regions, and not of its cells."""
        finer = set(self.finer_than_states(axes))
        known = [axis for axis in axes if axis.attribute not in finer]
        for attribute in finer:
            states = self.groupings[attribute].states
            known.append(Placement(attribute, states, int(states.max()) + 1))
        involved = len({each.attribute for each in (*axes, *filters)})
        return self.accuracy.of_view(self.counts(known, [*axes, *filters]), max(involved - 1, 0))

    def finer_than_states(self, axes: Sequence[Placement]) -> Iterator[int]:
        """The attributes of which these axes have more cells than the mixture has states."""
        for attribute in dict.fromkeys(axis.attribute for axis in axes):
            cells = math.prod(axis.size for axis in axes if axis.attribute == attribute)
            if self.groupings[attribute].is_coarser and cells > self.mixture.states[attribute]:
                yield attribute

    def synthetic_rows(self, rows: int | None = None, seed: int = 0) -> "pyarrow.Table":
        """Made-up rows with the model's columns and patterns; as many as it holds, by default."""
        from tasks.linked.synthetic_rows import draw_rows

        return draw_rows(self, round(self.mixture.rows) if rows is None else rows, seed)

    def save(self, path: str | PathLike[str]) -> None:
        from tasks.linked.joint_file import encode_model

        Path(path).write_bytes(encode_model(self))

    def __repr__(self) -> str:
        columns = dict.fromkeys(p.column.name for each in self.attributes for p in each.parts)
        return f"<fedvis model of {', '.join(columns)}>"

    def _passing(self, attribute: int, placements: Sequence[Placement]) -> Bools:
        own = [each.positions >= 0 for each in placements if each.attribute == attribute]
        return np.asarray(np.logical_and.reduce(own))

    def _weights(self, attribute: int, axes: Sequence[Placement], passing: Bools) -> csr_array:
        """In the shape (cells of these axes, states): the part of a state's rows in each cell."""
        grouping, cells = self.groupings[attribute], np.zeros(int(passing.sum()), np.int64)
        for axis in axes:
            cells = cells * axis.size + axis.positions[passing]
        shape = math.prod(axis.size for axis in axes), self.mixture.states[attribute]
        return csr_array((grouping.shares[passing], (cells, grouping.states[passing])), shape)
