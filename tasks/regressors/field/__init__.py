"""`field`: a multi-resolution Poisson regressor that puts its weights where the rows are.

The grid is halved again and again into *boxes*. Each *split* of a box has one weight, the odds of
its first half, and a cell's count is all the rows passed down through the splits above it. The
modules share one example, a grid of four cells:

    level 0              16              odds 12 : 4
    level 1        12          4         odds 9 : 3, and all in the first half
    cells        9    3      4   0

    pyramid          the boxes of each level, with their halves and neighbours
    tree             a model: the splits' weights, and the counts that they predict
    field_network    the trees that make up one saved model
    split_schedule   which splits the sites measure in each round, and the pooled counts so far
    tree_fitting     from those counts to trees of a given size

The first two axes are the *map*, and any others cut it into *slices*, such as its hours.
"""

import numpy as np
import torch

from tasks.arrays import Ints
from tasks.grid.cell_grid import Grid
from tasks.regressors.field.field_network import FieldNetwork, map_shape, ordered_axes, uniform
from tasks.regressors.field.split_schedule import SplitSchedule
from tasks.regressors.field.tree_fitting import TreeFitter
from tasks.regressors.network import one_thread
from tasks.regressors.training import check_cells, train
from tasks.spec import ChartSpec
from tasks.statistics.features import Fit, Tally
from tasks.sums.program import Ask, Peers, Program

__all__ = ["MAX_CELLS", "FieldNetwork", "check", "fit"]

MAX_CELLS = 2**22

_PARAMETERS_PER_VALUE = 4  # a round's update is a quarter of the model's size
_SHORTEST_UPDATE = 1024


def check(grid: Grid, chart: ChartSpec) -> None:
    check_cells(grid, "field", MAX_CELLS)


def fit(name: str, own: Tally, chart: ChartSpec, peers: Peers) -> Program[Fit]:
    check(own.grid, chart)
    return train(name, own, chart, peers, _FieldLearner(own, chart))


class _FieldLearner:
    def __init__(self, own: Tally, chart: ChartSpec) -> None:
        self._own, self._chart, self._grid = own, chart, own.grid
        self._first_round = True
        max_splits = max(chart.parameters, _SHORTEST_UPDATE)
        self._whole = SplitSchedule(own.grid.shape, max_splits)
        self._map: SplitSchedule | None = None
        if map_shape(own.grid) != own.grid.shape and own.grid.size > chart.parameters:
            self._map = SplitSchedule(map_shape(own.grid), max_splits)
        self._schedules = [self._map, self._whole] if self._map else [self._whole]
        # The same length in every round, whatever the data.
        length = max(chart.parameters // _PARAMETERS_PER_VALUE, _SHORTEST_UPDATE)
        self._length = min(length, sum(schedule.splits for schedule in self._schedules))

    @property
    def known(self) -> Ints:
        return self._whole.box_counts.rows[-1][:-1].numpy()

    def ask(self) -> Ask | None:
        room = self._length
        if self._map:
            self._map.choose(room // 2)
            room -= self._map.chosen_count
        self._whole.choose(room)
        first_round, self._first_round = self._first_round, False
        if first_round or any(schedule.chosen_count for schedule in self._schedules):
            return Ask(self._length, self._update)
        return None

    def _update(self) -> Ints:
        counts = torch.from_numpy(self._own.dense()).view(self._grid.shape)
        with one_thread():
            parts = [part for schedule in self._schedules for part in schedule.statistics(counts)]
        unused = self._length - sum(map(len, parts))
        return np.concatenate([*parts, np.zeros(unused, np.int64)])

    def learn(self, summed: Ints, rows: int) -> FieldNetwork:
        unread = torch.tensor(summed)
        for schedule in self._schedules:
            schedule.record(unread, rows)
            unread = unread[schedule.chosen_count :]
        grid, parameters, ordered = self._grid, self._chart.parameters, ordered_axes(self._grid)
        if self._map:
            no_detail = uniform(map_shape(grid))
            map_ = TreeFitter(self._map.box_counts, no_detail, ordered).closest(parameters // 2)
            baseline = map_(no_detail, ordered).expand(grid.shape)
            # Too many cells for a weight each: the map becomes the baseline of every slice.
            if baseline.count_nonzero() > parameters:
                slices = TreeFitter(self._whole.box_counts, baseline, ordered)
                # A tolerance asks for the pooled counts themselves, sampling noise included.
                solve = slices.closest if self._chart.tolerance else slices.shrunk
                return FieldNetwork(grid, solve(parameters - map_.size), map_)
        whole = TreeFitter(self._whole.box_counts, uniform(grid.shape), ordered)
        return FieldNetwork(grid, whole.closest(parameters))
