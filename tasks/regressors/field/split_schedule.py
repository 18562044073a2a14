"""Which splits the sites measure in which round, and the pooled counts that result. All integers.

Under the Poisson loss, a site's gradient for a split's log-odds is `share * box - first`, where
`box` and `first` are its rows in the box and in the box's first half. The box's pooled rows are
known from the split above, so the sum of `first` is the split's sufficient statistic.

For the package's example, with room for two splits in a round:

    round 1    the top box, and its first half    the sites' sum is [12, 9]    so 12 : 4 and 9 : 3
    round 2    its second half                    [4]                          so 4 : 0

Lists run by level, and their tensors have the shape (boxes + 1,), as in `pyramid`.
"""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from tasks.regressors.field.pyramid import Level, box_sums, pyramid

_FRACTION_BITS = 23  # of a box's expected rows, which halve at each unmeasured split above it


@dataclass(frozen=True)
class BoxCounts:
    """By level: which boxes' splits are measured, and the pooled rows of the boxes they reach."""

    shape: tuple[int, ...]
    measured: list[Tensor]
    rows: list[Tensor]  # one level more, the cells

    @property
    def levels(self) -> tuple[Level, ...]:
        return pyramid(self.shape)

    def partition(self, cells: Tensor) -> tuple[Self, Self]:
        """The counts of these measured cells alone, and those of all the others."""
        counts = self.rows[-1][:-1]
        chosen = box_sums(torch.zeros_like(counts).index_put_((cells,), counts[cells]), self.shape)
        others = [rows - part for rows, part in zip(self.rows, chosen, strict=True)]
        parts = [type(self)(self.shape, self.measured, rows) for rows in (chosen, others)]
        return parts[0], parts[1]


class SplitSchedule:
    """Measures a pyramid from the top, fullest boxes first.

    It ends when `max_splits` splits each have more rows in both halves than any box left to split.
    """

    def __init__(self, shape: tuple[int, ...], max_splits: int) -> None:
        self.levels = pyramid(shape)
        sizes = [1, *(level.finer_size for level in self.levels)]
        self.box_counts = BoxCounts(
            shape,
            measured=[torch.zeros(size + 1, dtype=torch.bool) for size in sizes[:-1]],
            rows=[torch.zeros(size + 1, dtype=torch.int64) for size in sizes],
        )
        self.box_counts.rows[0][0] = 1  # a stand-in until the first sum gives the rows
        self.chosen: list[Tensor] = []
        self._largest = torch.zeros(max_splits, dtype=torch.int64)  # rows in the smaller half

    @property
    def splits(self) -> int:
        return sum(level.size for level in self.levels)

    @property
    def chosen_count(self) -> int:
        return sum(map(len, self.chosen))

    def choose(self, most: int) -> None:
        """Pick this round's splits, by level. One may lie below another of the same round."""
        rows, threshold = self.box_counts.rows, int(self._largest.min()) << _FRACTION_BITS
        boxes, expected = torch.tensor([0]), rows[0][:1] << _FRACTION_BITS
        candidates, best = [], expected[:0]
        for depth, level in enumerate(self.levels):
            eligible = (expected > threshold) & (boxes < level.size)
            boxes, expected = boxes[eligible], expected[eligible]
            measured = self.box_counts.measured[depth][boxes]
            candidates.append((boxes[~measured], expected[~measured]))
            best = torch.cat([best, expected[~measured]])
            if len(best) >= most:
                best = best.topk(most, sorted=False).values
                threshold = int(best.min())
            halves = level.halves(boxes)
            known = rows[depth + 1][halves] << _FRACTION_BITS
            boxes, expected = halves.flatten(), known.where(measured, expected >> 1).flatten()
        self.chosen, ties = [], most - int((best > threshold).sum())
        for boxes, expected in candidates:
            tied = boxes[expected == threshold][:ties]
            ties -= len(tied)
            self.chosen.append(torch.cat([boxes[expected > threshold], tied]))

    def statistics(self, counts: Tensor) -> list[Tensor]:
        """One site's rows in the first half of each chosen box."""
        shape = self.box_counts.shape
        steps = zip(
            self.levels, self.chosen, box_sums(counts.sum_to_size(shape), shape)[1:], strict=True
        )
        return [finer[level.halves(boxes)[0]] for level, boxes, finer in steps]

    def record(self, summed: Tensor, pooled_rows: int) -> None:
        """Take in the sum of all sites' statistics."""
        rows, largest = self.box_counts.rows, [self._largest]
        rows[0][0] = pooled_rows
        for depth, (level, boxes) in enumerate(zip(self.levels, self.chosen, strict=True)):
            first, summed = summed[: len(boxes)], summed[len(boxes) :]
            halves = torch.stack([first, rows[depth][boxes] - first])
            rows[depth + 1][level.halves(boxes)] = halves
            self.box_counts.measured[depth][boxes] = True
            largest.append(halves.amin(0))
        self._largest = torch.cat(largest).topk(len(self._largest), sorted=False).values
