"""`field`: a multi-resolution Poisson regressor that puts its weights where the rows are."""

import numpy as np
import torch

from tasks.arrays import Ints
from tasks.grid.cell_grid import Grid
from tasks.regressors.field.field_network import Field, flat, map_shape, ordered_axes
from tasks.regressors.field.survey import Survey
from tasks.regressors.field.weights import Problem
from tasks.regressors.network import one_thread
from tasks.regressors.training import check_cells, train
from tasks.spec import ChartSpec
from tasks.statistics.features import Fit, Tally
from tasks.sums.program import Ask, Peers, Program

__all__ = ["MAX_CELLS", "Field", "check", "fit"]

MAX_CELLS = 2**22

_PARAMETERS_PER_VALUE = 4  # a round's update is a quarter of the model's size
_SHORTEST_UPDATE = 1024


def check(grid: Grid, chart: ChartSpec) -> None:
    check_cells(grid, "field", MAX_CELLS)


def fit(name: str, own: Tally, chart: ChartSpec, peers: Peers) -> Program[Fit]:
    check(own.grid, chart)
    return train(name, own, chart, peers, _Learner(own, chart))


class _Learner:
    def __init__(self, own: Tally, chart: ChartSpec) -> None:
        self._own, self._chart, self._grid = own, chart, own.grid
        self._opening = True
        enough = max(chart.parameters, _SHORTEST_UPDATE)
        self._whole = Survey(own.grid.shape, enough)
        self._map: Survey | None = None
        if map_shape(own.grid) != own.grid.shape and own.grid.size > chart.parameters:
            self._map = Survey(map_shape(own.grid), enough)
        self._surveys = [self._map, self._whole] if self._map else [self._whole]
        # The same length in every round, whatever the data.
        length = max(chart.parameters // _PARAMETERS_PER_VALUE, _SHORTEST_UPDATE)
        self._length = min(length, sum(survey.splits for survey in self._surveys))

    @property
    def known(self) -> Ints:
        return self._whole.evidence.rows[-1][:-1].numpy()

    def ask(self) -> Ask | None:
        room = self._length
        if self._map:
            self._map.choose(room // 2)
            room -= self._map.asked
        self._whole.choose(room)
        opening, self._opening = self._opening, False
        if opening or any(survey.asked for survey in self._surveys):
            return Ask(self._length, self._update)
        return None

    def _update(self) -> Ints:
        counts = torch.from_numpy(self._own.dense()).view(self._grid.shape)
        with one_thread():
            parts = [part for survey in self._surveys for part in survey.statistics(counts)]
        unused = self._length - sum(map(len, parts))
        return np.concatenate([*parts, np.zeros(unused, np.int64)])

    def learn(self, summed: Ints, rows: int) -> Field:
        unread = torch.tensor(summed)
        for survey in self._surveys:
            survey.record(unread, rows)
            unread = unread[survey.asked :]
        grid, parameters, ordered = self._grid, self._chart.parameters, ordered_axes(self._grid)
        if self._map:
            even = flat(map_shape(grid))
            map_ = Problem(self._map.evidence, even, ordered).closest(parameters // 2)
            base = map_(even, ordered).expand(grid.shape)
            # Too many cells for a weight each: the slices share the detail of their map.
            if base.count_nonzero() > parameters:
                slices = Problem(self._whole.evidence, base, ordered)
                # A tolerance asks for the pooled counts themselves, chance and all.
                solve = slices.closest if self._chart.tolerance else slices.shrunk
                return Field(grid, solve(parameters - map_.size), map_)
        whole = Problem(self._whole.evidence, flat(grid.shape), ordered)
        return Field(grid, whole.closest(parameters))
