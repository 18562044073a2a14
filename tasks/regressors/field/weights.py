"""From pooled statistics to weights of bounded size: solve each split, and keep the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from tasks.regressors.field.field_network import Relief
from tasks.regressors.field.pyramid import box_sums
from tasks.regressors.field.survey import Evidence
from tasks.regressors.field.tree import (
    EMPTY_SIZE,
    MARK,
    WORD,
    Split,
    Tree,
    filled_halves,
    interpolate,
    shares,
)

_PEAK_SHARES = (0.45, 0.75)  # of the parameters; smooth maps do better with none
_FEWEST_BITS = 8  # a split with no weight is ranked as this dear, for the splits that it leads to
_ROW_UNIT = 2**10


class _Solved(NamedTuple):
    """The measured splits of one level that hold rows."""

    boxes: Tensor
    halves: Tensor
    kinds: Tensor
    odds: Tensor
    bits: Tensor  # what each adds to the file
    gains: Tensor  # the rows that each moves, compared with interpolating


@dataclass(frozen=True)
class Problem:
    """Some evidence, and the shaped base that holds wherever there is none."""

    evidence: Evidence
    base: Tensor
    ordered: Sequence[bool]

    def closest(self, parameters: int) -> Relief:
        """The relief of that size which comes nearest to the evidence."""
        solved = self._solve()
        complete = self._tree(solved)
        if EMPTY_SIZE + complete.size <= parameters:
            return Relief(Tree.packed(0), complete)
        reliefs = [Relief(Tree.packed(0), self._tree(solved, parameters - EMPTY_SIZE))]
        counts = self.evidence.rows[-1]
        cells = counts.nonzero().flatten()
        cells = cells[counts[cells].argsort(descending=True, stable=True)]
        for share in _PEAK_SHARES:
            if relief := self._with_peaks(cells[: int(share * parameters)], parameters):
                reliefs.append(relief)
        wanted = complete(self.base, self.ordered)

        def distance(relief: Relief) -> int:
            gaps = (relief(self.base, self.ordered) - wanted).abs()
            return int((gaps * _ROW_UNIT).long().sum())  # integers add up alike everywhere

        return min(reliefs, key=distance)

    def shrunk(self, parameters: int) -> Relief:
        """The relief that leaves the base only as far as chance cannot explain."""
        ground = self._tree(self._solve(shrink=True), parameters - EMPTY_SIZE)
        return Relief(Tree.packed(0), ground)

    def _with_peaks(self, cells: Tensor, parameters: int) -> Relief | None:
        of_peaks, of_ground = self.evidence.parted(cells)
        high = Problem(of_peaks, self.base, self.ordered)
        peaks = high._tree(high._solve())
        if peaks.size + EMPTY_SIZE >= parameters:
            return None
        between = self.base * (of_peaks.rows[-1][:-1].view(self.base.shape) == 0)
        low = Problem(of_ground, between, self.ordered)
        return Relief(peaks, low._tree(low._solve(), parameters - peaks.size))

    def _solve(self, shrink: bool = False) -> list[_Solved]:
        evidence, solved = self.evidence, []
        bases = box_sums(self.base, evidence.shape)
        for depth, level in enumerate(evidence.levels):
            rows = evidence.rows[depth].double()
            boxes = (evidence.measured[depth] & (rows > 0)).nonzero().flatten()
            halves = level.halves(boxes)
            guess = interpolate(level, boxes, rows, bases[depth : depth + 2], self.ordered)
            pulls = evidence.rows[depth + 1][halves].double()
            if shrink:
                pulls = pulls + _prior_rows(pulls, guess) * guess
            filled = pulls > 0
            kinds = filled[0] * Split.FIRST + filled[1] * Split.SECOND
            marks = filled.sum(0) * (depth + 1 < len(evidence.levels))
            bits = WORD * (kinds == Split.WEIGHTED) + MARK * marks
            gains = (shares(pulls)[0] - guess[0]).abs() * rows[boxes]
            solved.append(_Solved(boxes, halves, kinds, pulls[0] / pulls[1], bits, gains))
        return solved

    def _tree(self, solved: list[_Solved], parameters: float = math.inf) -> Tree:
        keep = self._prune(solved, (parameters - EMPTY_SIZE) * WORD - MARK)
        marks, odds, marked = [], [], torch.tensor([0])
        for level, splits, kept in zip(self.evidence.levels, solved, keep, strict=True):
            places = torch.full((level.size,), -1)
            places[splits.boxes[kept]] = kept.nonzero().flatten()
            places = places[marked]
            trained = places[places >= 0]
            kinds = splits.kinds[trained]
            marks.append(torch.zeros_like(marked).masked_scatter(places >= 0, kinds))
            odds.append(splits.odds[trained][kinds == Split.WEIGHTED])
            marked = splits.halves[:, trained][filled_halves(kinds)]
        return Tree.packed(int(self.evidence.rows[0][0]), marks, odds)

    def _prune(self, solved: list[_Solved], bits: float) -> Sequence[Tensor]:
        """Which splits fit. Each is worth as much as the best one that it leads to."""
        if sum(int(splits.bits.sum()) for splits in solved) <= bits:
            return [torch.ones_like(splits.boxes, dtype=torch.bool) for splits in solved]
        worths: list[Tensor] = []
        below = torch.zeros(self.base.numel() + 1, dtype=torch.float64)
        for level, splits in zip(self.evidence.levels[::-1], solved[::-1], strict=True):
            own = splits.gains / splits.bits.clamp(min=_FEWEST_BITS)
            worths.insert(0, own.maximum(below[splits.halves].amax(0)))
            below = below.new_zeros(level.size + 1).index_put_((splits.boxes,), worths[0])
        order = torch.cat(worths).argsort(descending=True, stable=True)
        costs = torch.cat([splits.bits for splits in solved])
        keep = torch.empty_like(costs, dtype=torch.bool)
        keep[order] = costs[order].cumsum(0) <= int(bits)
        return torch.split(keep, [len(splits.boxes) for splits in solved])


def _prior_rows(rows: Tensor, guess: Tensor) -> float:
    """How many rows the guess is worth on one level: a beta-binomial's prior, by its moments."""
    in_doubt = (guess > 0).all(0)
    (first, second), guess = rows[:, in_doubt], guess[:, in_doubt]
    total = first + second
    surprise = first - total * guess[0]
    excess = surprise * surprise / (total * guess[0] * guess[1]) - 1
    room = int(total.long().sum()) - len(total)
    return max(room / max(math.fsum(excess.tolist()), 1.0) - 1, 0.0)
