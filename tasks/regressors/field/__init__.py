"""`field`: a multi-resolution Poisson regressor that puts its weights where the rows are."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from tasks.arrays import Ints
from tasks.axes import Grid
from tasks.features import Fit, Tally
from tasks.program import Ask, Peers, Program
from tasks.regressors.field.network import ROWS_SIZE, Field, Tree, map_shape, ordered_axes
from tasks.regressors.field.survey import Survey
from tasks.regressors.field.weights import fit_tree
from tasks.regressors.network import one_thread
from tasks.regressors.training import check_cells, train
from tasks.spec import ChartSpec

__all__ = ["MAX_CELLS", "Field", "check", "fit"]

MAX_CELLS = 2**22

_ROUNDS_TO_FILL = 4  # a round trains this fraction of the parameters
_FEWEST_SPLITS = 1024


def check(grid: Grid, chart: ChartSpec) -> None:
    check_cells(grid, "field", MAX_CELLS)


def fit(name: str, own: Tally, chart: ChartSpec, peers: Peers) -> Program[Fit]:
    check(own.grid, chart)
    return train(name, own, chart, peers, _Learner(own, chart))


class _Learner:
    def __init__(self, own: Tally, chart: ChartSpec) -> None:
        self._own, self._chart, grid = own, chart, own.grid
        # Slices too many for a weight a cell borrow their detail from the map of them all.
        sliced = map_shape(grid) != grid.shape and grid.size > chart.parameters
        shapes = [map_shape(grid), grid.shape] if sliced else [grid.shape]
        self._surveys = [Survey(shape) for shape in shapes]
        self._chosen: list[list[Tensor]] = []
        # The same length in every round, whatever the data.
        width = max(chart.parameters // _ROUNDS_TO_FILL, _FEWEST_SPLITS)
        self._width = min(width, sum(survey.splits for survey in self._surveys))

    def ask(self) -> Ask | None:
        opening, self._chosen, room = not self._chosen, [], self._width
        for number, survey in enumerate(self._surveys):
            self._chosen.append(survey.choose(room // (len(self._surveys) - number)))
            room -= _splits(self._chosen[-1])
        if room == self._width and not opening:
            return None
        return Ask(self._width, partial(self._update, self._chosen))

    def _update(self, chosen: list[list[Tensor]]) -> Ints:
        counts = torch.from_numpy(self._own.dense()).view(self._own.grid.shape)
        parts = [torch.zeros(0, dtype=torch.int64)]
        with one_thread():
            for survey, boxes in zip(self._surveys, chosen, strict=True):
                parts += survey.statistics(boxes, counts)
            update = torch.cat(parts).numpy()
        return np.pad(update, (0, self._width - len(update)))

    def learn(self, summed: Ints, rows: int) -> Field:
        grid, unread = self._own.grid, torch.tensor(summed)
        room, base = self._chart.parameters - ROWS_SIZE, torch.ones((), dtype=torch.float64)
        trees: list[Tree] = []
        for number, (survey, chosen) in enumerate(zip(self._surveys, self._chosen, strict=True)):
            survey.record(chosen, unread[: _splits(chosen)], rows)
            unread = unread[_splits(chosen) :]
            if trees:
                total = torch.tensor(rows, dtype=torch.float64)
                base = trees[0](total, base.expand(map_shape(grid)), ordered_axes(grid))
            # A tolerance asks for the pooled counts themselves, chance and all.
            shrink = bool(trees) and self._chart.tolerance is None
            share = room // (len(self._surveys) - number)
            trees.append(fit_tree(survey, base, ordered_axes(grid), share, shrink))
            room -= trees[-1].size
        return Field(grid, rows, trees)


def _splits(chosen: list[Tensor]) -> int:
    return sum(map(len, chosen))
