"""Which splits are trained in which round, and their pooled statistics. All of it is integers.

Under the Poisson loss, a site's gradient for a split's log-odds is `share * box - first`, where
`box` and `first` are its rows in the box and in the box's first half. The box's pooled rows are
known from the split above, so one summed value puts the weight at its pooled optimum.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tasks.regressors.field.pyramid import Level, box_sums, pyramid

_FRACTION = 23  # bits; the rows expected in a box are halved at each unmeasured split above it


@dataclass(frozen=True)
class Evidence:
    """By level: which boxes' splits are measured, and the pooled rows of the boxes they reach."""

    shape: tuple[int, ...]
    measured: list[Tensor]
    rows: list[Tensor]  # one level more, the cells

    @property
    def levels(self) -> tuple[Level, ...]:
        return pyramid(self.shape)

    def parted(self, cells: Tensor) -> tuple[Self, Self]:
        """The evidence on these measured cells alone, and on all the others."""
        counts = self.rows[-1][:-1]
        chosen = box_sums(torch.zeros_like(counts).index_put_((cells,), counts[cells]), self.shape)
        others = [rows - part for rows, part in zip(self.rows, chosen, strict=True)]
        parts = [type(self)(self.shape, self.measured, rows) for rows in (chosen, others)]
        return parts[0], parts[1]


class Survey:
    """Measures a pyramid from the top, fullest boxes first.

    It ends when `enough` splits each have more rows in both halves than any box left to split.
    """

    def __init__(self, shape: tuple[int, ...], enough: int) -> None:
        self.levels = pyramid(shape)
        sizes = [1, *(level.finer_size for level in self.levels)]
        self.evidence = Evidence(
            shape,
            measured=[torch.zeros(size + 1, dtype=torch.bool) for size in sizes[:-1]],
            rows=[torch.zeros(size + 1, dtype=torch.int64) for size in sizes],
        )
        self.evidence.rows[0][0] = 1  # until the first sum tells
        self.chosen: list[Tensor] = []
        self._fullest = torch.zeros(enough, dtype=torch.int64)  # by their lighter half

    @property
    def splits(self) -> int:
        return sum(level.size for level in self.levels)

    @property
    def asked(self) -> int:
        return sum(map(len, self.chosen))

    def choose(self, most: int) -> None:
        """Pick this round's splits, by level. One may lie below another of the same round."""
        rows, floor = self.evidence.rows, int(self._fullest.min()) << _FRACTION
        boxes, expected = torch.tensor([0]), rows[0][:1] << _FRACTION
        candidates, best = [], expected[:0]
        for depth, level in enumerate(self.levels):
            worthy = (expected > floor) & (boxes < level.size)
            boxes, expected = boxes[worthy], expected[worthy]
            measured = self.evidence.measured[depth][boxes]
            candidates.append((boxes[~measured], expected[~measured]))
            best = torch.cat([best, expected[~measured]])
            if len(best) >= most:
                best = best.topk(most, sorted=False).values
                floor = int(best.min())
            halves = level.halves(boxes)
            known = rows[depth + 1][halves] << _FRACTION
            boxes, expected = halves.flatten(), known.where(measured, expected >> 1).flatten()
        self.chosen, ties = [], most - int((best > floor).sum())
        for boxes, expected in candidates:
            tied = boxes[expected == floor][:ties]
            ties -= len(tied)
            self.chosen.append(torch.cat([boxes[expected > floor], tied]))

    def statistics(self, counts: Tensor) -> list[Tensor]:
        """One site's rows in the first half of each chosen box."""
        shape = self.evidence.shape
        steps = zip(
            self.levels, self.chosen, box_sums(counts.sum_to_size(shape), shape)[1:], strict=True
        )
        return [finer[level.halves(boxes)[0]] for level, boxes, finer in steps]

    def record(self, summed: Tensor, pooled_rows: int) -> None:
        """Take in the sum of all sites' statistics."""
        rows, fullest = self.evidence.rows, [self._fullest]
        rows[0][0] = pooled_rows
        for depth, (level, boxes) in enumerate(zip(self.levels, self.chosen, strict=True)):
            first, summed = summed[: len(boxes)], summed[len(boxes) :]
            halves = torch.stack([first, rows[depth][boxes] - first])
            rows[depth + 1][level.halves(boxes)] = halves
            self.evidence.measured[depth][boxes] = True
            fullest.append(halves.amin(0))
        self._fullest = torch.cat(fullest).topk(len(self._fullest), sorted=False).values
