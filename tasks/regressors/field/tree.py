"""Rows passed down a pyramid, by one learnt weight for each split: a hierarchical softmax.

A cell's log-count is a sum with one term from each resolution. Predictions only add, multiply and
divide, element by element, which every processor rounds alike.
"""

import math
from collections.abc import Sequence
from enum import IntEnum
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from tasks.regressors.field.pyramid import Level, box_sums, pyramid

WORD = 32  # bits in a parameter
MARK = 2  # bits that say what kind of split a box has
EMPTY_SIZE = 2  # parameters; a tree's number of rows has 64 bits

_MARK_SHIFTS = torch.arange(0, 8, MARK, dtype=torch.uint8)
_OWN_PULL = 3  # a half lies three times as near its own box's centre as its neighbour's


class Split(IntEnum):
    """One bit for each half that has rows. An untrained split, and all below it, interpolate."""

    UNTRAINED = 0
    FIRST = 1
    SECOND = 2
    WEIGHTED = 3


class Tree(nn.Module):
    """Marks for the boxes that hold rows, level by level, and the odds of the weighted splits."""

    rows: Tensor
    marks: Tensor

    def __init__(self, rows: Tensor, marks: Tensor, odds: Tensor) -> None:
        super().__init__()
        self.register_buffer("rows", rows)
        self.register_buffer("marks", marks)
        self.odds = nn.Parameter(odds)

    @classmethod
    def packed(cls, rows: int, kinds: Sequence[Tensor] = (), odds: Sequence[Tensor] = ()) -> Self:
        nothing, per_byte = torch.zeros(0), len(_MARK_SHIFTS)
        marks = torch.cat([nothing, *kinds]).byte()
        marks = pad(marks, (0, -len(marks) % per_byte)).view(-1, per_byte) << _MARK_SHIFTS
        weights = torch.cat([nothing, *odds]).float()
        return cls(torch.tensor(rows), marks.sum(1, dtype=torch.uint8), weights)

    @property
    def size(self) -> int:
        return EMPTY_SIZE + len(self.odds) + math.ceil(len(self.marks) * 8 / WORD)

    def forward(self, base: Tensor, ordered: Sequence[bool]) -> Tensor:
        """Share the rows among the cells. Where untrained, in proportion to the shaped `base`."""
        if not self.rows:
            return torch.zeros_like(base)
        marks = ((self.marks[:, None] >> _MARK_SHIFTS) & Split.WEIGHTED).flatten()
        odds, bases = self.odds.double(), box_sums(base, base.shape)
        mass, marked = pad(self.rows.double().view(1), (0, 1)), torch.tensor([0])
        for depth, level in enumerate(pyramid(base.shape)):
            kinds, marks = marks[: len(marked)], marks[len(marked) :]
            trained, kinds = marked[kinds != Split.UNTRAINED], kinds[kinds != Split.UNTRAINED]
            filled = filled_halves(kinds)
            weighted = (kinds == Split.WEIGHTED).nonzero().flatten()
            pulls = filled.double()
            pulls[0, weighted], odds = odds[: len(weighted)], odds[len(weighted) :]

            guessed = (mass > 0).index_fill_(0, trained, False).nonzero().flatten()
            guess = interpolate(level, guessed, mass, bases[depth : depth + 2], ordered)
            boxes = torch.cat([trained, guessed])
            halves = level.halves(boxes)
            parts = mass.take(boxes) * torch.cat([shares(pulls), guess], 1)
            mass = mass.new_zeros(level.finer_size + 1).put_(halves, parts)
            marked = halves[:, : len(trained)][filled]
        return mass[:-1].view(base.shape)


def filled_halves(kinds: Tensor) -> Tensor:
    return torch.stack([kinds & Split.FIRST, kinds & Split.SECOND]).bool()


def shares(pulls: Tensor) -> Tensor:
    return pulls / (pulls[0] + pulls[1])


def interpolate(
    level: Level, boxes: Tensor, mass: Tensor, bases: Sequence[Tensor], ordered: Sequence[bool]
) -> Tensor:
    """The untrained shares of each box's halves: as their base, leaning to the fuller neighbour."""
    base, finer_base = bases
    pulls = finer_base.take(level.halves(boxes))
    if ordered[level.axis]:
        beside = level.neighbours(boxes)
        near_mass = _OWN_PULL * mass.take(boxes) + mass.take(beside)
        pulls = pulls * (near_mass / (_OWN_PULL * base.take(boxes) + base.take(beside)))
    return shares(pulls)
