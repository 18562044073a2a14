"""`paper`: the published network, trained by plain FedAvg with one local epoch a round."""

from functools import partial

import numpy as np
import torch

from tasks.arrays import Ints
from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.regressors.network import one_thread
from tasks.regressors.paper.epoch import train_epoch
from tasks.regressors.paper.paper_network import (
    UNIT,
    WEIGHT_LIMIT,
    Paper,
    coordinates,
    weight_count,
)
from tasks.regressors.saved import load_model
from tasks.regressors.training import check_cells, train
from tasks.spec import ChartSpec
from tasks.statistics.features import Fit, Tally
from tasks.sums.program import Ask, Peers, Program

__all__ = ["MAX_CELLS", "Paper", "check", "fit"]

MAX_CELLS = 2**21


def check(grid: Grid, chart: ChartSpec) -> None:
    check_cells(grid, "paper", MAX_CELLS)
    if chart.parameters < (size := weight_count(grid)):
        raise SpecError(
            f"'paper' has {size:,} parameters, and the chart allows {chart.parameters:,}. "
            'Raise parameters, or use model = "field".'
        )


def fit(
    name: str, own: Tally, chart: ChartSpec, peers: Peers, start: bytes | None = None
) -> Program[Fit]:
    """`start` is the file of a model to train further. Every site must be given the same one."""
    check(own.grid, chart)
    network = Paper.untrained(own.grid) if start is None else load_model(start).network
    if not isinstance(network, Paper) or network.grid != own.grid:
        raise SpecError(
            f"the model to resume is not a 'paper' model on the grid of {name!r}. "
            "Use the spec that trained it."
        )
    return train(name, own, chart, peers, _Learner(own, peers.sites, network))


class _Learner:
    known = None

    def __init__(self, own: Tally, sites: int, network: Paper) -> None:
        self._own, self._sites, self._network = own, sites, network

    def ask(self) -> Ask:
        return Ask(self._network.size, partial(self._update, self._network))

    def _update(self, network: Paper) -> Ints:
        grid, weights = network.grid, network.weights.detach()
        if rows := int(network.rows):  # the targets' scale, which the first round finds
            # A site's counts times the number of sites average to the pooled counts.
            targets = torch.from_numpy(self._own.dense() * (self._sites * grid.size / rows))
            generator = torch.Generator().manual_seed(int(network.epochs))
            order = torch.randperm(grid.size, generator=generator)
            with one_thread():
                inputs = coordinates(grid)[order].float()
                weights = train_epoch(grid, weights, inputs, targets[order].float())
        bounded = weights.nan_to_num().clamp(-WEIGHT_LIMIT, WEIGHT_LIMIT)
        return (bounded * UNIT).round().numpy().astype(np.int64)

    def learn(self, summed: Ints, rows: int) -> Paper:
        before = self._network
        mean = torch.from_numpy(summed / (self._sites * UNIT))
        self._network = Paper(before.grid, mean, rows, int(before.epochs) + bool(before.rows))
        return self._network
