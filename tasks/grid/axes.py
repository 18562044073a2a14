"""The agreed axes of a chart, and the grid of cells that they span."""

import json
import math
from dataclasses import dataclass
from typing import Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints

Unit = Literal["hour", "day", "week", "month", "quarter", "year"]

# A period's number counts from 1970: (numpy unit, units in a period, units before period 0).
PERIODS: dict[Unit, tuple[str, int, int]] = {
    "hour": ("h", 1, 0),
    "day": ("D", 1, 0),
    "week": ("D", 7, 3),  # weeks start on Monday, and 1970 began on a Thursday
    "month": ("M", 1, 0),
    "quarter": ("M", 3, 0),
    "year": ("Y", 1, 0),
}


@dataclass(frozen=True)
class Bins:
    """Numeric bins. The first and last edge may be infinite."""

    column: str
    title: str
    edges: tuple[float, ...]
    log: bool = False

    def __len__(self) -> int:
        return len(self.edges) - 1

    def keys(self) -> list[str]:
        """How a table names each bin: by its lower edge."""
        return [f"{edge:.15g}" for edge in self.edges[:-1]]


@dataclass(frozen=True)
class Labels:
    """Categories. `ordered` when their order means something: declared, numeric or of time."""

    column: str
    title: str
    labels: tuple[str, ...]
    ordered: bool = False
    has_other: bool = False  # the last label stands for all those outside `top`

    def __len__(self) -> int:
        return len(self.labels)

    def keys(self) -> list[str]:
        return list(self.labels)


@dataclass(frozen=True)
class Periods:
    """`count` consecutive hours, days, weeks, months, quarters or years."""

    column: str
    title: str
    unit: Unit
    first: int
    count: int

    def __len__(self) -> int:
        return self.count

    def edges(self) -> NDArray[np.datetime64]:
        """The start of each period, and the end of the last."""
        base, length, before = PERIODS[self.unit]
        numbers = np.arange(self.first, self.first + self.count + 1) * length - before
        return numbers.astype(f"M8[{base}]").astype("M8[m]" if base == "h" else "M8[D]")

    def keys(self) -> list[str]:
        return [str(start) for start in self.edges()[:-1]]


Axis = Bins | Labels | Periods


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
        if not places.size:
            return np.zeros(0, np.int64)
        return np.asarray(np.ravel_multi_index(tuple(places), self.shape), np.int64)

    def positions(self, cells: Ints) -> dict[str, Ints]:
        """Each cell's index along every axis."""
        if not len(cells):
            return dict.fromkeys(self.axes, cells)
        return dict(zip(self.axes, np.unravel_index(cells, self.shape), strict=True))


_AXIS_TYPES: dict[str, type[Axis]] = {kind.__name__: kind for kind in (Bins, Labels, Periods)}


def grid_to_json(grid: Grid) -> str:
    axes = grid.axes.items()
    return json.dumps({name: [type(axis).__name__, vars(axis)] for name, axis in axes})


def grid_from_json(text: str) -> Grid:
    axes = json.loads(text).items()
    return Grid({name: msgspec.convert(fields, _AXIS_TYPES[kind]) for name, (kind, fields) in axes})
