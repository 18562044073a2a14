"""A grid at every resolution, from one box down to its cells, halving one axis at a time."""

import math
from dataclasses import dataclass
from functools import lru_cache

import torch
from torch import Tensor
from torch.nn.functional import pad

MAP_AXES = 2  # the first two axes are the map; any others slice it


@dataclass(frozen=True)
class Level:
    """The boxes of one resolution, numbered in C order, and the axis along which each splits.

    A tensor over a level ends in a spare zero, which stands for every box beyond the grid's edge.
    """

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
        """Each box's first and second half on the next level, as two rows."""
        stride, length = self._stride, self.shape[self.axis]
        line = boxes // stride
        outer = line // length
        along = 2 * (line - outer * length)
        first = boxes + (outer * self.finer[self.axis] + along - line) * stride
        second = torch.where(along + 1 < self.finer[self.axis], first + stride, self.finer_size)
        return torch.stack([first, second])

    def neighbours(self, boxes: Tensor) -> Tensor:
        """The boxes before and after each one along the axis, as two rows."""
        stride, length = self._stride, self.shape[self.axis]
        along = boxes // stride % length
        before = torch.where(along > 0, boxes - stride, self.size)
        return torch.stack([before, torch.where(along + 1 < length, boxes + stride, self.size)])

    def gather(self, finer: Tensor) -> Tensor:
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


@lru_cache
def pyramid(shape: tuple[int, ...]) -> tuple[Level, ...]:
    """The levels above the cells, coarsest first. Slices part first, then the map's longer side."""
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
        sums.insert(0, level.gather(sums[0]))
    return sums
