"""Which splits are trained in which round, and their pooled statistics. All of it is integers.

With the Poisson loss, a site's gradient for the weight of a split is `share * box - first`: its
rows in the box and in the box's first half are all that it depends on. The box's pooled rows are
known from the split above, so one summed value puts the weight at its pooled optimum.
"""

import torch
from torch import Tensor

from tasks.regressors.field.pyramid import box_sums, pyramid

_FRACTION = 23  # bits; rows expected in a box that lies below unmeasured splits


class Survey:
    """The pooled rows in the boxes of a pyramid, measured from the top, fullest boxes first."""

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.levels = shape, pyramid(shape)
        sizes = [1, *(level.finer_size for level in self.levels)]
        self.rows = [torch.zeros(size + 1, dtype=torch.int64) for size in sizes]
        self.measured = [torch.zeros(size + 1, dtype=torch.bool) for size in sizes[:-1]]
        self.rows[0][0] = 1  # until the first sum tells

    @property
    def splits(self) -> int:
        return sum(level.size for level in self.levels)

    def choose(self, most: int) -> list[Tensor]:
        """The boxes to split next, by level. A split may lie below another of the same round."""
        boxes, expected = torch.tensor([0]), self.rows[0][:1] << _FRACTION
        candidates, best, floor = [], expected[:0], 0
        for depth, level in enumerate(self.levels):
            worthy = (expected > floor) & (boxes < level.size)
            boxes, expected = boxes[worthy], expected[worthy]
            measured = self.measured[depth][boxes]
            candidates.append((boxes[~measured], expected[~measured]))
            best = torch.cat([best, expected[~measured]])
            if len(best) >= most > 0:
                best = best.topk(most, sorted=False).values
                floor = int(best.min())
            halves = level.halves(boxes)
            known = self.rows[depth + 1][halves] << _FRACTION
            boxes, expected = halves.flatten(), known.where(measured, expected >> 1).flatten()
        chosen, ties = [], most - int((best > floor).sum())
        for boxes, expected in candidates:
            tied = boxes[expected == floor][:ties]
            ties -= len(tied)
            chosen.append(torch.cat([boxes[expected > floor], tied])[:most])
        return chosen

    def statistics(self, chosen: list[Tensor], counts: Tensor) -> list[Tensor]:
        """One site's rows in the first half of each chosen box."""
        sums = box_sums(counts.sum_to_size(self.shape))
        steps = zip(self.levels, chosen, sums[1:], strict=True)
        return [finer[level.halves(boxes)[0]] for level, boxes, finer in steps]

    def record(self, chosen: list[Tensor], summed: Tensor, rows: int) -> None:
        self.rows[0][0] = rows
        firsts = summed.split([len(boxes) for boxes in chosen]) if chosen else ()
        for depth, (boxes, first) in enumerate(zip(chosen, firsts, strict=True)):
            second = self.rows[depth][boxes] - first
            self.rows[depth + 1][self.levels[depth].halves(boxes)] = torch.stack([first, second])
            self.measured[depth][boxes] = True
