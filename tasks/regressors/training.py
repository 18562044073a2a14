"""The rounds of federated training: send an update, take in the sum, measure, stop or go on."""

from dataclasses import replace
from functools import partial
from typing import Protocol

import numpy as np

from tasks.arrays import Ints
from tasks.errors import LimitError
from tasks.grid.cell_grid import Grid
from tasks.regressors.error_sketch import ErrorEstimator
from tasks.regressors.network import Network, one_thread
from tasks.regressors.saved import model_file
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNT, Fit, Tally
from tasks.sums.program import Ask, Peers, Program, Progress


class Learner(Protocol):
    """One site's side of a training. All but its updates follows from the sums alone."""

    @property
    def known(self) -> Ints | None:
        """The pooled counts that the sums have given away, by cell, with zeros elsewhere."""

    def ask(self) -> Ask | None:
        """This round's update; none when there is nothing left to learn."""

    def learn(self, summed: Ints, rows: int) -> Network:
        """The shared model after a round, given the sum of the updates and the pooled rows."""


def check_cells(grid: Grid, model: str, limit: int) -> None:
    if grid.size > limit:
        raise LimitError(
            f"{model!r} takes at most {limit:,} cells, and this grid has {grid.size:,}. "
            'Use fewer bins, or model = "table".'
        )


def train(name: str, own: Tally, chart: ChartSpec, peers: Peers, learner: Learner) -> Program[Fit]:
    estimator = ErrorEstimator(own.grid.size)
    errors: list[float] = []
    while len(errors) < chart.rounds:
        with one_thread():
            ask = learner.ask()
        if ask is None:
            break
        if errors:
            summed = yield ask
        else:
            opening = partial(_opening, ask, estimator, own, peers)
            first = yield replace(ask, length=ask.length + estimator.length + 1, compute=opening)
            summed, sketch, rows = first[: ask.length], first[ask.length : -1], int(first[-1])
        with one_thread():
            network = learner.learn(summed, rows)
            counts = network.counts()
        errors.append(estimator.error(counts, sketch, rows, learner.known))
        peers.report(Progress(name, len(errors), chart.rounds, errors[-1]))
        if not rows or (chart.tolerance and errors[-1] <= chart.tolerance):
            break
    pooled = Tally.from_dense(own.grid, {COUNT: counts})
    return Fit(pooled, len(errors), network.size, errors, model_file(network))


def _opening(update: Ask, estimator: ErrorEstimator, own: Tally, peers: Peers) -> Ints:
    """The first message also carries what never changes: the sketch, and the number of rows."""
    sketch = estimator.sketch(own.dense(), peers)
    return np.concatenate([update.compute(), sketch, [own.count.sum()]])
