"""The cells that a chart's axes span."""

import json
import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import msgspec
import numpy as np

from tasks.arrays import Bools, Ints
from tasks.grid.axes import AXES
from tasks.grid.axis import Axis


@dataclass(frozen=True)
class Grid:
    """Axes by channel, in channel order. A cell is a flat index in C order."""

    axes: dict[str, Axis]

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(len(axis) for axis in self.axes.values())

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def cells_at(self, places: Ints) -> Ints:
        """The cells at those indices, which have a row for each axis."""
        if not places.size:  # a grid with no axis has one cell
            return np.zeros(0 if self.axes else places.shape[1], np.int64)
        return np.asarray(np.ravel_multi_index(tuple(places), self.shape), np.int64)

    def positions(self, cells: Ints) -> dict[str, Ints]:
        """Each cell's index along every axis."""
        if not len(cells) or not self.axes:
            return dict.fromkeys(self.axes, cells)
        return dict(zip(self.axes, np.unravel_index(cells, self.shape), strict=True))

    def along(self, cells: Ints, channel: str) -> Ints:
        """Each cell's index along one axis; 0 if there is no such axis."""
        if channel not in self.axes or not len(cells):
            return np.zeros_like(cells)
        length, *later = self.shape[list(self.axes).index(channel) :]
        return cells // math.prod(later) % length

    def lies_at(self, cells: Ints, position_of: Callable[[Axis], int | None]) -> Bools:
        """By cell, whether it has that position on any axis which has one."""
        found = np.zeros(len(cells), bool)
        for channel, axis in self.axes.items():
            if (position := position_of(axis)) is not None:
                found |= self.along(cells, channel) == position
        return found

    def groups(self, cells: Ints, channels: Iterable[str]) -> Ints:
        """A number from 0 for each cell, the same for cells that agree on these channels."""
        return np.unique_inverse(self.project(cells, channels)[1]).inverse_indices

    def project(self, cells: Ints, channels: Iterable[str]) -> tuple["Grid", Ints]:
        """The grid of only these channels, and each cell's place on it."""
        axes = {name: self.axes[name] for name in filter(set(channels).__contains__, self.axes)}
        places = np.zeros_like(cells)
        for channel, axis in axes.items():
            places = places * len(axis) + self.along(cells, channel)
        return Grid(axes), places


def grid_to_json(grid: Grid) -> str:
    return json.dumps({channel: axis.stored for channel, axis in grid.axes.items()})


def grid_from_json(text: str) -> Grid:
    types, axes = {kind.__name__: kind for kind in AXES.values()}, json.loads(text).items()
    return Grid({name: msgspec.convert(fields, types[kind]) for name, (kind, fields) in axes})
