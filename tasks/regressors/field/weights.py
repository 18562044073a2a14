"""From pooled statistics to a tree of bounded size: solve each split, and keep the best."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from tasks.regressors.field.network import MARK, WORD, Split, Tree, filled_halves, interpolate
from tasks.regressors.field.pyramid import box_sums
from tasks.regressors.field.survey import Survey


@dataclass(frozen=True)
class _Solved:
    """The measured splits of one level that hold rows."""

    boxes: Tensor
    halves: Tensor
    kinds: Tensor
    odds: Tensor
    bits: Tensor  # what each adds to the file
    gains: Tensor  # the rows that each moves, compared with interpolating


def fit_tree(
    survey: Survey, base: Tensor, ordered: Sequence[bool], parameters: int, shrink: bool
) -> Tree:
    """The tree of at most `parameters` that best corrects `base`."""
    if not survey.levels:
        return Tree.packed(torch.zeros(0), torch.zeros(0))
    solved = _solve(survey, box_sums(base.expand(survey.shape)), ordered, shrink)
    keep = _prune(survey, solved, parameters * WORD - MARK)
    marks, odds, marked = [], [], torch.tensor([0])
    for level, splits, kept in zip(survey.levels, solved, keep, strict=True):
        places = torch.full((level.size,), -1)
        places[splits.boxes[kept]] = kept.nonzero().flatten()
        places = places[marked]
        trained = places[places >= 0]
        kinds = splits.kinds[trained]
        marks.append(torch.zeros_like(marked).masked_scatter(places >= 0, kinds))
        odds.append(splits.odds[trained][kinds == Split.WEIGHTED])
        marked = splits.halves[:, trained][filled_halves(kinds)]
    return Tree.packed(torch.cat(marks), torch.cat(odds))


def _solve(
    survey: Survey, bases: list[Tensor], ordered: Sequence[bool], shrink: bool
) -> list[_Solved]:
    solved, known = [], bases[0]
    for depth, level in enumerate(survey.levels):
        rows = survey.rows[depth].double()
        boxes = (survey.measured[depth] & (rows > 0)).nonzero().flatten()
        halves = level.halves(boxes)
        pulls = interpolate(level, boxes, rows, (known, bases[depth + 1]), ordered)
        guess = pulls / (pulls[0] + pulls[1])
        pulls = survey.rows[depth + 1][halves].double()
        if shrink:
            pulls = pulls + _prior_rows(pulls, guess) * guess
        filled = pulls > 0
        kinds = filled[0] * Split.FIRST + filled[1] * Split.SECOND
        marks = filled.sum(0) * (depth + 1 < len(survey.levels))
        bits = WORD * (kinds == Split.WEIGHTED) + MARK * marks
        gains = (pulls[0] / (pulls[0] + pulls[1]) - guess[0]).abs() * rows[boxes]
        solved.append(_Solved(boxes, halves, kinds, pulls[0] / pulls[1], bits, gains))
        known = bases[depth + 1]
    return solved


def _prior_rows(rows: Tensor, guess: Tensor) -> float:
    """How many rows the guess is worth on one level: a beta-binomial's, by its moments."""
    open_ = (guess > 0).all(0)
    first, total, share = rows[0, open_], rows[:, open_].sum(0), guess[:, open_]
    surprise = first - total * share[0]
    excess = surprise * surprise / (total * share[0] * share[1]) - 1
    spread, room = math.fsum(excess.tolist()), float((total - 1).sum())
    return max(room / max(spread, 1.0) - 1, 0.0)


def _prune(survey: Survey, solved: list[_Solved], bits: int) -> list[Tensor]:
    """Which splits to keep. Each is worth as much as the best one that it leads to."""
    worths: list[Tensor] = []
    below = torch.zeros(len(survey.rows[-1]), dtype=torch.float64)
    for level, splits in zip(survey.levels[::-1], solved[::-1], strict=True):
        own = splits.gains / splits.bits.clamp(min=MARK * 4)
        worths.insert(0, own.maximum(below[splits.halves].amax(0)))
        below = below.new_zeros(level.size + 1).index_put_((splits.boxes,), worths[0])
    costs = torch.cat([splits.bits for splits in solved])
    keep = torch.ones_like(costs, dtype=torch.bool)
    if costs.sum() > bits:
        order = torch.cat(worths).argsort(descending=True, stable=True)
        keep[order] = costs[order].cumsum(0) <= bits
    return list(keep.split([len(splits.boxes) for splits in solved]))
