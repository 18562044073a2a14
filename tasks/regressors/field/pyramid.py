"""A grid at every resolution, from one box down to its cells, halving one axis at a time.

For the package's example, `pyramid((4,))` has two levels, of one box and of two:

    box_sums([9, 3, 4, 0])    [16, 0]    [12, 4, 0]    [9, 3, 4, 0, 0]

A tensor over a level has the shape (boxes + 1,). Its last element is a zero that stands for every
box beyond the grid's edge, such as the second half of the last box of an odd number.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import torch
from torch import Tensor
from torch.nn.functional import pad

MAP_AXES = 2  # the first two axes are the map; any others slice it


@dataclass(frozen=True)
class Level:
    """The boxes of one resolution, numbered in C order, and the axis along which each splits."""

    shape: tuple[int, ...]
    finer: tuple[int, ...]
    axis: int

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def finer_size(self) -> int:
        return math.prod(self.finer)

    def halves(self, boxes: Tensor) -> Tensor:
        """Each box's first and second half on the next level: (2, boxes)."""
        return torch.stack([side.take(boxes) for side in self._halves])

    def neighbours(self, boxes: Tensor) -> Tensor:
        """The boxes before and after each one along the axis: (2, boxes)."""
        return torch.stack([side.take(boxes) for side in self._neighbours])

    def sum_halves(self, finer: Tensor) -> Tensor:
        """Add up each box's halves."""
        lines = finer[:-1].view(-1, self.finer[self.axis], self._stride)
        sums = finer.new_zeros(self.size + 1)
        boxes = sums[:-1].view(-1, self.shape[self.axis], self._stride)
        boxes += lines[:, ::2]
        boxes[:, : lines.shape[1] // 2] += lines[:, 1::2]
        return sums

    @property
    def _stride(self) -> int:
        return math.prod(self.shape[self.axis + 1 :])

    @cached_property
    def _halves(self) -> tuple[Tensor, Tensor]:
        numbers = self._numbers(self.finer, before=0, after=self.finer[self.axis] % 2)
        return numbers[:, ::2].flatten(), numbers[:, 1::2].flatten()

    @cached_property
    def _neighbours(self) -> tuple[Tensor, Tensor]:
        numbers = self._numbers(self.shape, before=1, after=1)
        return numbers[:, :-2].flatten(), numbers[:, 2:].flatten()

    def _numbers(self, shape: tuple[int, ...], before: int, after: int) -> Tensor:
        """Every box's number, in lines along the axis that run on beyond the grid's edge."""
        lines = torch.arange(math.prod(shape)).view(-1, shape[self.axis], self._stride)
        return pad(lines, (0, 0, before, after), value=lines.numel())


@lru_cache(maxsize=8)
def pyramid(shape: tuple[int, ...]) -> tuple[Level, ...]:
    """The levels above the cells, coarsest first. Slices split first, then the longer map axis."""
    levels: list[Level] = []
    while math.prod(shape) > 1:
        axis = max(range(len(shape)), key=lambda a: (shape[a] > 1, a < MAP_AXES, shape[a]))
        coarser = tuple((n + 1) // 2 if a == axis else n for a, n in enumerate(shape))
        levels.insert(0, Level(coarser, shape, axis))
        shape = coarser
    return tuple(levels)


def box_sums(cells: Tensor, shape: tuple[int, ...]) -> list[Tensor]:
    """The sum in each box of each level, and last the cells themselves."""
    sums = [pad(cells.flatten(), (0, 1))]
    for level in reversed(pyramid(shape)):
        sums.insert(0, level.sum_halves(sums[0]))
    return sums
