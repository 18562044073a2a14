"""From pooled counts to trees of bounded size: solve each measured split, and keep the best.

A split's optimal odds are the ratio of its halves' rows. Its *gain* is the number of rows that it
moves, compared with interpolating. In the package's example the top split, 12 : 4, would be
interpolated as 8 : 8, so it gains 4 rows. It takes 36 bits: 32 for its odds, and 2 for each half's
mark. If the splits do not all fit, those with the least gain for each bit are pruned.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from tasks.regressors.field.field_network import TreePair
from tasks.regressors.field.pyramid import box_sums
from tasks.regressors.field.split_schedule import BoxCounts
from tasks.regressors.field.tree import (
    EMPTY_SIZE,
    MARK_BITS,
    PARAMETER_BITS,
    SplitKind,
    Tree,
    filled_halves,
    interpolate,
    shares,
)

_PEAK_SHARES = (0.45, 0.75)  # of the parameters; smooth maps do better with none
_FEWEST_BITS = 8  # a split with no odds is ranked as this large, for the splits that it leads to
_ROW_UNIT = 2**10  # distances are compared in this fraction of a row


class _SolvedSplits(NamedTuple):
    """The measured splits of one level that hold rows."""

    boxes: Tensor  # (splits,), as are all but `halves`
    halves: Tensor  # (2, splits)
    kinds: Tensor
    odds: Tensor
    bits: Tensor  # what each adds to the file
    gains: Tensor  # the rows that each moves, compared with interpolating


@dataclass(frozen=True)
class TreeFitter:
    """Fits trees to the pooled counts. The baseline holds wherever nothing was measured."""

    box_counts: BoxCounts
    baseline: Tensor
    ordered: Sequence[bool]

    def closest(self, parameters: int) -> TreePair:
        """The pair of trees of that size which comes nearest to the pooled counts."""
        solved = self._solve()
        complete = self._tree(solved)
        if EMPTY_SIZE + complete.size <= parameters:
            return TreePair(Tree.packed(0), complete)
        pairs = [TreePair(Tree.packed(0), self._tree(solved, parameters - EMPTY_SIZE))]
        counts = self.box_counts.rows[-1]
        cells = counts.nonzero().flatten()
        cells = cells[counts[cells].argsort(descending=True, stable=True)]
        for share in _PEAK_SHARES:
            if pair := self._with_peaks(cells[: int(share * parameters)], parameters):
                pairs.append(pair)
        wanted = complete(self.baseline, self.ordered)

        def distance(pair: TreePair) -> int:
            gaps = (pair(self.baseline, self.ordered) - wanted).abs()
            return int((gaps * _ROW_UNIT).long().sum())  # integers add up alike everywhere

        return min(pairs, key=distance)

    def shrunk(self, parameters: int) -> TreePair:
        """Trees shrunk towards the baseline, which they leave only beyond sampling noise."""
        ground = self._tree(self._solve(shrink=True), parameters - EMPTY_SIZE)
        return TreePair(Tree.packed(0), ground)

    def _with_peaks(self, cells: Tensor, parameters: int) -> TreePair | None:
        of_peaks, of_ground = self.box_counts.partition(cells)
        peak_fitter = TreeFitter(of_peaks, self.baseline, self.ordered)
        peaks = peak_fitter._tree(peak_fitter._solve())
        if peaks.size + EMPTY_SIZE >= parameters:
            return None
        off_peaks = self.baseline * (of_peaks.rows[-1][:-1].view(self.baseline.shape) == 0)
        ground_fitter = TreeFitter(of_ground, off_peaks, self.ordered)
        return TreePair(peaks, ground_fitter._tree(ground_fitter._solve(), parameters - peaks.size))

    def _solve(self, shrink: bool = False) -> list[_SolvedSplits]:
        box_counts, solved = self.box_counts, []
        baselines = box_sums(self.baseline, box_counts.shape)
        for depth, level in enumerate(box_counts.levels):
            rows = box_counts.rows[depth].double()
            boxes = (box_counts.measured[depth] & (rows > 0)).nonzero().flatten()
            halves = level.halves(boxes)
            guess = interpolate(level, boxes, rows, baselines[depth : depth + 2], self.ordered)
            rates = box_counts.rows[depth + 1][halves].double()
            if shrink:
                rates = rates + _prior_rows(rates, guess) * guess
            filled = rates > 0
            kinds = filled[0] * SplitKind.FIRST + filled[1] * SplitKind.SECOND
            marks = filled.sum(0) * (depth + 1 < len(box_counts.levels))
            bits = PARAMETER_BITS * (kinds == SplitKind.WEIGHTED) + MARK_BITS * marks
            gains = (shares(rates)[0] - guess[0]).abs() * rows[boxes]
            solved.append(_SolvedSplits(boxes, halves, kinds, rates[0] / rates[1], bits, gains))
        return solved

    def _tree(self, solved: list[_SolvedSplits], parameters: float = math.inf) -> Tree:
        keep = self._prune(solved, (parameters - EMPTY_SIZE) * PARAMETER_BITS - MARK_BITS)
        marks, odds, marked = [], [], torch.tensor([0])
        for level, splits, kept in zip(self.box_counts.levels, solved, keep, strict=True):
            places = torch.full((level.size,), -1)
            places[splits.boxes[kept]] = kept.nonzero().flatten()
            places = places[marked]
            trained = places[places >= 0]
            kinds = splits.kinds[trained]
            marks.append(torch.zeros_like(marked).masked_scatter(places >= 0, kinds))
            odds.append(splits.odds[trained][kinds == SplitKind.WEIGHTED])
            marked = splits.halves[:, trained][filled_halves(kinds)]
        return Tree.packed(int(self.box_counts.rows[0][0]), marks, odds)

    def _prune(self, solved: list[_SolvedSplits], bits: float) -> Sequence[Tensor]:
        """Which splits fit. Each ranks as high as the best one below it, which needs it."""
        if sum(int(splits.bits.sum()) for splits in solved) <= bits:
            return [torch.ones_like(splits.boxes, dtype=torch.bool) for splits in solved]
        priorities: list[Tensor] = []
        below = torch.zeros(self.baseline.numel() + 1, dtype=torch.float64)
        for level, splits in zip(self.box_counts.levels[::-1], solved[::-1], strict=True):
            own = splits.gains / splits.bits.clamp(min=_FEWEST_BITS)
            priorities.insert(0, own.maximum(below[splits.halves].amax(0)))
            below = below.new_zeros(level.size + 1).index_put_((splits.boxes,), priorities[0])
        order = torch.cat(priorities).argsort(descending=True, stable=True)
        costs = torch.cat([splits.bits for splits in solved])
        keep = torch.empty_like(costs, dtype=torch.bool)
        keep[order] = costs[order].cumsum(0) <= int(bits)
        return torch.split(keep, [len(splits.boxes) for splits in solved])


def _prior_rows(rows: Tensor, guess: Tensor) -> float:
    """The strength in rows of one level's beta-binomial prior, by the method of moments."""
    uncertain = (guess > 0).all(0)
    (first, second), guess = rows[:, uncertain], guess[:, uncertain]
    total = first + second
    residual = first - total * guess[0]
    overdispersion = residual * residual / (total * guess[0] * guess[1]) - 1
    freedom = int(total.long().sum()) - len(total)
    return max(freedom / max(math.fsum(overdispersion.tolist()), 1.0) - 1, 0.0)
