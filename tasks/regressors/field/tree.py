"""Rows passed down a pyramid, by one learnt weight for each split: a hierarchical softmax.

Only boxes that hold rows are stored, level by level. Each has a *mark*, its `SplitKind` in two
bits, and a weighted one also has odds. The package's example is:

    rows     16                               shape ()
    marks    WEIGHTED; WEIGHTED, FIRST        (bytes,), four to a byte
    odds     12 / 4;   9 / 3                  (weighted splits,)

Below an untrained split, rows are interpolated. They follow a *baseline*, which has the grid's
shape and acts as a Poisson regression's exposure: it is uniform, or another tree's prediction.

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

PARAMETER_BITS = 32
MARK_BITS = 2
EMPTY_SIZE = 2  # in parameters: every tree stores its number of rows, in 64 bits

_MARK_SHIFTS = torch.arange(0, 8, MARK_BITS, dtype=torch.uint8)
_OWN_WEIGHT = 3  # a half lies three times as near its own box's centre as its neighbour's


class SplitKind(IntEnum):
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
        return EMPTY_SIZE + len(self.odds) + math.ceil(len(self.marks) * 8 / PARAMETER_BITS)

    def forward(self, baseline: Tensor, ordered: Sequence[bool]) -> Tensor:
        """Share the rows among the cells. The result has the shape of `baseline`."""
        if not self.rows:
            return torch.zeros_like(baseline)
        marks = ((self.marks[:, None] >> _MARK_SHIFTS) & SplitKind.WEIGHTED).flatten()
        odds, baselines = self.odds.double(), box_sums(baseline, baseline.shape)
        mass, marked = pad(self.rows.double().view(1), (0, 1)), torch.tensor([0])
        for depth, level in enumerate(pyramid(baseline.shape)):
            kinds, marks = marks[: len(marked)], marks[len(marked) :]
            is_trained = kinds != SplitKind.UNTRAINED
            trained, kinds = marked[is_trained], kinds[is_trained]
            filled = filled_halves(kinds)
            weighted = (kinds == SplitKind.WEIGHTED).nonzero().flatten()
            rates = filled.double()
            rates[0, weighted], odds = odds[: len(weighted)], odds[len(weighted) :]

            untrained = (mass > 0).index_fill_(0, trained, False).nonzero().flatten()
            guess = interpolate(level, untrained, mass, baselines[depth : depth + 2], ordered)
            boxes = torch.cat([trained, untrained])
            halves = level.halves(boxes)
            parts = mass.take(boxes) * torch.cat([shares(rates), guess], 1)
            mass = mass.new_zeros(level.finer_size + 1).put_(halves, parts)
            marked = halves[:, : len(trained)][filled]
        return mass[:-1].view(baseline.shape)


def filled_halves(kinds: Tensor) -> Tensor:
    """Whether each split's first and second half has rows: (2, splits)."""
    return torch.stack([kinds & SplitKind.FIRST, kinds & SplitKind.SECOND]).bool()


def shares(rates: Tensor) -> Tensor:
    """The rates of each box's halves, (2, boxes), scaled to add up to 1."""
    return rates / (rates[0] + rates[1])


def interpolate(
    level: Level, boxes: Tensor, mass: Tensor, baselines: Sequence[Tensor], ordered: Sequence[bool]
) -> Tensor:
    """Untrained splits' shares, (2, boxes): the baseline's, tilted to the fuller neighbour."""
    baseline, finer_baseline = baselines
    rates = finer_baseline.take(level.halves(boxes))
    if ordered[level.axis]:
        beside = level.neighbours(boxes)
        near_mass = _OWN_WEIGHT * mass.take(boxes) + mass.take(beside)
        rates = rates * (near_mass / (_OWN_WEIGHT * baseline.take(boxes) + baseline.take(beside)))
    return shares(rates)
