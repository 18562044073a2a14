"""The joint model of a linked page: a mixture of product distributions, fitted to noisy marginals.

Each of K components stands for 1 / K of the rows, and has a distribution over the states of each
attribute. Within a component the attributes are independent. With 100 rows and two components:

                  day   night      centre   airport
    component 0   0.9   0.1        0.8      0.2
    component 1   0.2   0.8        1.0      0.0

    rows at night in the centre = 100 / 2 * (0.1 * 0.8 + 0.8 * 1.0) = 44

A *factor* is such an array in the shape (states, components), or any sum of its rows. Only
`mixture_network` needs torch.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Floats, Ints

_COMPONENTS_AT_ONCE = 64  # bounds the memory that a table of many dimensions takes


@dataclass(frozen=True)
class Marginal:
    """A table of counts over some attributes, each with its states in `shape` even runs."""

    attributes: tuple[int, ...]
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def runs(self, states: Sequence[int]) -> list[Ints]:
        """For each of its attributes, the run that each state lies in."""
        return [
            np.arange(states[attribute]) * length // states[attribute]
            for attribute, length in zip(self.attributes, self.shape, strict=True)
        ]

    def count(self, states: Sequence[int], rows: Ints, weights: Ints) -> Ints:
        """Flat. `rows` has states in the shape (attributes, rows); each row is in one cell."""
        cells = np.zeros(rows.shape[1], np.int64)
        for attribute, length, run in zip(
            self.attributes, self.shape, self.runs(states), strict=True
        ):
            cells = cells * length + run[rows[attribute]]
        return np.bincount(cells, weights, self.size).astype(np.int64)


@dataclass(frozen=True)
class Measurement:
    marginal: Marginal
    counts: Floats  # flat, and noisy
    variance: Floats  # of the noise on each


@dataclass(frozen=True)
class Mixture:
    rows: float
    factors: tuple[Floats, ...]  # by attribute

    @property
    def states(self) -> list[int]:
        return [len(factor) for factor in self.factors]

    @property
    def components(self) -> int:
        return int(self.factors[0].shape[1])

    @property
    def independent(self) -> "Mixture":
        """The same counts by each attribute, with no pattern between them."""
        return Mixture(self.rows, tuple(each.mean(axis=1, keepdims=True) for each in self.factors))

    def table(self, factors: Sequence[Floats]) -> Floats:
        """The counts over these factors, which are of different attributes: a dimension each."""
        first, *others = factors
        counts = np.zeros((len(first), math.prod(map(len, others))))
        for start in range(0, self.components, _COMPONENTS_AT_ONCE):
            part = slice(start, start + _COMPONENTS_AT_ONCE)
            product = np.ones_like(first[:1, part])
            for factor in others:
                product = (product[:, None] * factor[:, part]).reshape(-1, product.shape[1])
            counts += first[:, part] @ product.T
        return counts.reshape([len(factor) for factor in factors]) * self.rows / self.components

    def predict(self, marginal: Marginal) -> Floats:
        runs = zip(marginal.attributes, marginal.runs(self.states), strict=True)
        starts = [(at, np.flatnonzero(np.diff(run, prepend=-1))) for at, run in runs]
        return self.table(
            [np.add.reduceat(self.factors[at], first) for at, first in starts]
        ).ravel()

    def sample(self, count: int, random: np.random.Generator) -> Ints:
        """Rows of states in the shape (attributes, rows), ordered by component."""
        sizes = np.bincount(np.arange(count) % self.components, minlength=self.components)
        return np.array(
            [
                np.concatenate(
                    [
                        random.choice(len(factor), size, p=chances)
                        for size, chances in zip(sizes, factor.T, strict=True)
                    ]
                )
                for factor in self.factors
            ]
        )


def estimate_rows(measurements: Sequence[Measurement]) -> float:
    """Every marginal adds up to all rows. Each total counts by the inverse of its variance."""
    totals = [each.counts.sum() for each in measurements]
    weights = [1 / each.variance.sum() for each in measurements]
    return max(float(np.average(totals, weights=weights)), 1.0)
