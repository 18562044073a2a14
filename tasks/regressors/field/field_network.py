"""The field as a torch module: trees for the peaks and for the ground between them."""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from tasks.arrays import Floats
from tasks.grid.cell_grid import Grid
from tasks.regressors.field.pyramid import MAP_AXES
from tasks.regressors.field.tree import Tree
from tasks.regressors.network import Network

_ONE_ROW = 0.999  # as 32-bit weights may reproduce it


def ordered_axes(grid: Grid) -> list[bool]:
    return [not axis.is_ranked for axis in grid.axes.values()]


def map_shape(grid: Grid) -> tuple[int, ...]:
    """The grid with its slices added up."""
    return tuple(n if axis < MAP_AXES else 1 for axis, n in enumerate(grid.shape))


def flat(shape: tuple[int, ...]) -> Tensor:
    """The base that prefers no cell."""
    return torch.ones((), dtype=torch.float64).expand(shape)


class Relief(nn.Module):
    """The fullest cells, and the rest. Apart, a peak costs one weight, not one at every level."""

    def __init__(self, peaks: Tree, ground: Tree) -> None:
        super().__init__()
        self.peaks, self.ground = peaks, ground

    @property
    def size(self) -> int:
        return self.peaks.size + self.ground.size

    def forward(self, base: Tensor, ordered: Sequence[bool]) -> Tensor:
        if not self.peaks.rows:
            return self.ground.forward(base, ordered)
        peaks = self.peaks.forward(base, ordered)
        return peaks + self.ground.forward(base * (peaks == 0), ordered)


class Field(Network):
    """A relief of the whole grid, which may take its detail from a relief of the map alone."""

    kind = "field"

    def __init__(self, grid: Grid, whole: Relief, map_: Relief | None = None) -> None:
        super().__init__()
        self.grid, self.whole, self.map = grid, whole, map_

    @classmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        def tree(name: str) -> Tree:
            return Tree(*(state[f"{name}.{part}"] for part in ("rows", "marks", "odds")))

        names = ["whole", "map"] if "map.peaks.rows" in state else ["whole"]
        return cls(grid, *(Relief(tree(f"{name}.peaks"), tree(f"{name}.ground")) for name in names))

    @property
    def size(self) -> int:
        return self.whole.size + (self.map.size if self.map else 0)

    def forward(self) -> Tensor:
        """Every cell's count, shaped."""
        base, ordered = flat(map_shape(self.grid)), ordered_axes(self.grid)
        if self.map:
            base = self.map(base, ordered)
        counts: Tensor = self.whole(base.expand(self.grid.shape), ordered)
        return counts

    def counts(self) -> Floats:
        # Whole rows: 2.9999999 would fall under a minimum of 3, and the decimals of an
        # interpolated cell would spell out the count of a hidden neighbour.
        counts = self.forward().detach().flatten()
        return counts.round().where(counts > _ONE_ROW, counts).numpy()
