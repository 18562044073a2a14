"""The field: the pooled rows, passed down a pyramid by one learnt weight for each split.

A cell's log-count is a sum with one term from each resolution. Predictions use only addition,
multiplication and division, element by element, which every processor rounds alike.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tasks.arrays import Floats
from tasks.axes import Grid, Labels
from tasks.regressors.field.pyramid import MAP_AXES, Level, box_sums, pyramid
from tasks.regressors.network import Network

WORD = 32  # bits in a parameter
MARK = 2  # bits that say what kind of split a box has

_MARK_SHIFTS = torch.arange(0, 8, MARK, dtype=torch.uint8)
_OWN_PULL = 3  # a half lies three times as near its own box's centre as its neighbour's
_FLOAT32_DRIFT = 2e-6


class Split(IntEnum):
    """One bit for each half that has rows. An untrained split, and all below it, interpolate."""

    UNTRAINED = 0
    FIRST = 1
    SECOND = 2
    WEIGHTED = 3


class Tree(nn.Module):
    """Marks for the boxes that hold rows, level by level, and the odds of the weighted ones."""

    marks: Tensor

    def __init__(self, marks: Tensor, odds: Tensor) -> None:
        super().__init__()
        self.register_buffer("marks", marks)
        self.odds = nn.Parameter(odds)

    @classmethod
    def packed(cls, splits: Tensor, odds: Tensor) -> Self:
        per_byte = len(_MARK_SHIFTS)
        quads = pad(splits.byte(), (0, -len(splits) % per_byte)).view(-1, per_byte)
        return cls((quads << _MARK_SHIFTS).sum(1, dtype=torch.uint8), odds.float())

    @property
    def size(self) -> int:
        return len(self.odds) + math.ceil(len(self.marks) * 8 / WORD)

    def forward(self, rows: Tensor, base: Tensor, ordered: Sequence[bool]) -> Tensor:
        """Share `rows` among the cells. Where untrained, in proportion to the shaped `base`."""
        splits = ((self.marks[:, None] >> _MARK_SHIFTS) & Split.WEIGHTED).flatten()
        odds, bases = self.odds.double(), box_sums(base)
        mass, marked = pad(rows.view(1), (0, 1)), torch.tensor([0])
        for depth, level in enumerate(pyramid(tuple(base.shape))):
            kinds, splits = splits[: len(marked)], splits[len(marked) :]
            trained, kinds = marked[kinds != Split.UNTRAINED], kinds[kinds != Split.UNTRAINED]
            filled = filled_halves(kinds)
            weighted = (kinds == Split.WEIGHTED).nonzero().flatten()
            pulls = filled.double()
            pulls[0, weighted], odds = odds[: len(weighted)], odds[len(weighted) :]

            guessed = (mass.detach().index_fill(0, trained, 0) > 0).nonzero().flatten()
            guess = interpolate(level, guessed, mass, bases[depth : depth + 2], ordered)
            boxes, pulls = torch.cat([trained, guessed]), torch.cat([pulls, guess], 1)
            halves = level.halves(boxes)
            parts = mass[boxes] * (pulls / (pulls[0] + pulls[1]))
            mass = mass.new_zeros(level.finer_size + 1).index_put_((halves,), parts)
            marked = halves[:, : len(trained)][filled]
        return mass[:-1].view(base.shape)


def filled_halves(kinds: Tensor) -> Tensor:
    return torch.stack([kinds & Split.FIRST, kinds & Split.SECOND]).bool()


def interpolate(
    level: Level, boxes: Tensor, mass: Tensor, bases: Sequence[Tensor], ordered: Sequence[bool]
) -> Tensor:
    """The untrained pull of each box's two halves: their base, leaning to the fuller neighbour."""
    base, finer_base = bases
    pulls = finer_base[level.halves(boxes)]
    if not ordered[level.axis]:
        return pulls
    beside = level.neighbours(boxes)
    near_mass = _OWN_PULL * mass[boxes] + mass[beside]
    return pulls * (near_mass / (_OWN_PULL * base[boxes] + base[beside]))


def ordered_axes(grid: Grid) -> list[bool]:
    return [not isinstance(axis, Labels) or axis.ordered for axis in grid.axes.values()]


def map_shape(grid: Grid) -> tuple[int, ...]:
    """The grid with its slices added up."""
    return tuple(n if axis < MAP_AXES else 1 for axis, n in enumerate(grid.shape))


class Field(Network):
    """One tree over the whole grid, or one over its map and a second that slices that map."""

    kind = "field"
    rows: Tensor

    def __init__(self, grid: Grid, rows: int, trees: Sequence[Tree]) -> None:
        super().__init__()
        self.grid = grid
        self.register_buffer("rows", torch.tensor(rows, dtype=torch.float64))
        self.trees = nn.ModuleList(trees)

    @classmethod
    def restore(cls, grid: Grid, state: dict[str, Tensor]) -> Self:
        names = [f"trees.{number}" for number in range(len(state) // 2)]
        trees = [Tree(state[f"{name}.marks"], state[f"{name}.odds"]) for name in names]
        return cls(grid, int(state["rows"]), trees)

    @property
    def size(self) -> int:
        return ROWS_SIZE + sum(tree.size for tree in self.children_trees)

    @property
    def children_trees(self) -> list[Tree]:
        return [tree for tree in self.trees if isinstance(tree, Tree)]

    def forward(self) -> Tensor:
        """Every cell's count, shaped."""
        counts = torch.ones((), dtype=torch.float64)
        shapes = (map_shape(self.grid), self.grid.shape)[-len(self.trees) :]
        for tree, shape in zip(self.trees, shapes, strict=True):
            counts = tree(self.rows, counts.expand(shape), ordered_axes(self.grid))
        return counts

    def counts(self) -> Floats:
        counts = self.forward().detach().flatten()
        # Weights are rounded to 32 bits, and a count of 2.9999999 would fall under a minimum of 3.
        whole = counts.round()
        return whole.where((counts - whole).abs() <= _FLOAT32_DRIFT * counts, counts).numpy()


ROWS_SIZE = 2  # the pooled rows, in 64 bits
