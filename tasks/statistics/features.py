"""The additive features of a grid's cells, at one site or pooled."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints, index_in, looked_up
from tasks.grid.cell_grid import Grid

COUNT = "count"  # rows; always present
HITS = "hits"  # rows that meet the condition of a `share`
PEOPLE = "people"  # present if a site names a `person`; one at two sites counts twice
HIT_PEOPLE, OTHER_PEOPLE = "hit people", "other people"  # the same for the sides of a share
TOTAL = "total"  # a column's sum in units of its last decimal; once pooled, Python integers
SQUARES = "squares"  # the same of its squares
STANDARD_ERROR = "standard error"  # of a mean, as a float; 0 where it has no interval

COUNTS = (COUNT, PEOPLE)  # pooled for every cell; the others only where these allow it


@dataclass(frozen=True)
class Tally:
    """Features of the occupied cells, which are sorted. Integers if exact, floats if estimated."""

    grid: Grid
    cells: Ints
    features: dict[str, NDArray[Any]]

    @property
    def count(self) -> NDArray[Any]:
        return self.features[COUNT]

    @property
    def people(self) -> NDArray[Any]:
        """What `min-count` counts: each row is a person of its own, unless a column names them."""
        return self.features.get(PEOPLE, self.count)

    def dense(self, feature: str = COUNT) -> NDArray[Any]:
        """One feature over the whole grid, flat."""
        values = self.features[feature]
        everywhere = np.zeros(self.grid.size, values.dtype)
        everywhere[self.cells] = values
        return everywhere

    def at(self, cells: Ints) -> "Tally":
        """On these cells, with zeros in those that it lacks."""
        at = index_in(self.cells, cells)
        features = {name: looked_up(values, at, 0) for name, values in self.features.items()}
        return Tally(self.grid, cells, features)

    def only(self, names: Iterable[str]) -> "Tally":
        """With those of its features that are named."""
        kept = {name: self.features[name] for name in names if name in self.features}
        return Tally(self.grid, self.cells, kept)

    def with_features(self, features: Mapping[str, NDArray[Any]]) -> "Tally":
        return Tally(self.grid, self.cells, self.features | dict(features))

    def select(self, keep: NDArray[Any]) -> "Tally":
        kept = {name: values[keep] for name, values in self.features.items()}
        return Tally(self.grid, self.cells[keep], kept)

    @classmethod
    def added_up(cls, grid: Grid, places: Ints, features: dict[str, NDArray[Any]]) -> "Tally":
        """From entries that may share a cell. Exact sums stay exact."""
        cells, cell_of_entry = np.unique_inverse(places)
        sums = {name: np.zeros(len(cells), values.dtype) for name, values in features.items()}
        for name, values in features.items():
            np.add.at(sums[name], cell_of_entry, values)
        return cls(grid, cells, sums)

    @classmethod
    def from_dense(cls, grid: Grid, features: dict[str, NDArray[Any]]) -> "Tally":
        return cls(grid, np.arange(grid.size), features).select(features[COUNT] > 0)


@dataclass(frozen=True)
class RowCounts:
    """What became of the rows that a chart was offered."""

    filtered: int  # did not meet `where`
    missing: int
    outside: int  # out of range, or with a label that is not among `categories`
    rare: int  # with a discovered label too rare to spell out; counts as hidden
    binned: int


@dataclass(frozen=True)
class Fit:
    """What a regressor found: the pooled features, and how it got there."""

    pooled: Tally
    rounds: int
    parameters: int
    errors: list[float] = field(default_factory=list)  # estimated, by round; none if exact
    model: bytes | None = None  # the content of a model file
