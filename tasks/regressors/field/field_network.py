"""The model as a torch module. Its attributes' names are the tensors' names in a saved file.

    whole.peaks, whole.ground    the fullest cells of the whole grid, and all its other cells
    map.peaks, map.ground        the same for the slices added up; only in a large sliced grid

Each is a `Tree`. Where there is a `map`, its prediction is the baseline of `whole`.
"""

from collections.abc import Sequence
from typing import Self

import torch
from torch import Tensor, nn

from tasks.arrays import Floats
from tasks.grid.cell_grid import Grid
from tasks.regressors.field.pyramid import MAP_AXES
from tasks.regressors.field.tree import Tree
from tasks.regressors.network import Network

_ONE_ROW = 0.999  # 32-bit weights may predict a single row as slightly less than 1


def ordered_axes(grid: Grid) -> list[bool]:
    return [not axis.is_ranked for axis in grid.axes.values()]


def map_shape(grid: Grid) -> tuple[int, ...]:
    """The grid with its slices added up."""
    return tuple(n if axis < MAP_AXES else 1 for axis, n in enumerate(grid.shape))


def uniform(shape: tuple[int, ...]) -> Tensor:
    """The baseline that prefers no cell."""
    return torch.ones((), dtype=torch.float64).expand(shape)


class TreePair(nn.Module):
    """One tree for the fullest cells, and one for the background.

    In a tree of their own, isolated peaks cost one weight each, and not one at every level.
    """

    def __init__(self, peaks: Tree, ground: Tree) -> None:
        super().__init__()
        self.peaks, self.ground = peaks, ground

    @property
    def size(self) -> int:
        return self.peaks.size + self.ground.size

    def forward(self, baseline: Tensor, ordered: Sequence[bool]) -> Tensor:
        if not self.peaks.rows:
            return self.ground.forward(baseline, ordered)
        peaks = self.peaks.forward(baseline, ordered)
        return peaks + self.ground.forward(baseline * (peaks == 0), ordered)


class FieldNetwork(Network):
    """The trees of the whole grid, which may take their detail from those of the map alone."""

    kind = "field"

    def __init__(self, grid: Grid, whole: TreePair, map_: TreePair | None = None) -> None:
        super().__init__()
        self.grid, self.whole, self.map = grid, whole, map_

    @classmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        def tree(name: str) -> Tree:
            return Tree(*(state[f"{name}.{part}"] for part in ("rows", "marks", "odds")))

        names = ["whole", "map"] if "map.peaks.rows" in state else ["whole"]
        pairs = [TreePair(tree(f"{name}.peaks"), tree(f"{name}.ground")) for name in names]
        return cls(grid, *pairs)

    @property
    def size(self) -> int:
        return self.whole.size + (self.map.size if self.map else 0)

    def forward(self) -> Tensor:
        """Every cell's count, shaped."""
        baseline, ordered = uniform(map_shape(self.grid)), ordered_axes(self.grid)
        if self.map:
            baseline = self.map(baseline, ordered)
        counts: Tensor = self.whole(baseline.expand(self.grid.shape), ordered)
        return counts

    def counts(self) -> Floats:
        # Whole rows: 2.9999999 would fall under a minimum of 3, and the decimals of an
        # interpolated cell would spell out the count of a hidden neighbour.
        counts = self.forward().detach().flatten()
        return counts.round().where(counts > _ONE_ROW, counts).numpy()
