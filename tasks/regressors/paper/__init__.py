"""`paper`: the published network, trained by FedAvg with one local epoch a round."""

import torch

from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.regressors.network import one_thread
from tasks.regressors.paper.initial import initial_weights
from tasks.regressors.paper.learner import PaperLearner
from tasks.regressors.paper.paper_network import Paper, weight_count
from tasks.regressors.saved import load_chart_model
from tasks.regressors.training import check_cells, train
from tasks.spec import ChartSpec
from tasks.statistics.features import Fit, Tally
from tasks.sums.program import Peers, Program

__all__ = ["MAX_CELLS", "Paper", "check", "fit", "untrained"]

MAX_CELLS = 2**21


def check(grid: Grid, chart: ChartSpec) -> None:
    check_cells(grid, "paper", MAX_CELLS)
    if chart.parameters < (size := weight_count(grid.shape)):
        raise SpecError(
            f"'paper' has {size:,} parameters, and the chart allows {chart.parameters:,}. "
            'Raise parameters, or use model = "field".'
        )


def untrained(grid: Grid) -> Paper:
    with one_thread():
        return Paper(grid, torch.from_numpy(initial_weights(grid.shape)))


def fit(
    name: str, own: Tally, chart: ChartSpec, peers: Peers, start: bytes | None = None
) -> Program[Fit]:
    """`start` is the file of a model to train further. Every site must be given the same one."""
    check(own.grid, chart)
    network = untrained(own.grid) if start is None else load_chart_model(start).network
    if not isinstance(network, Paper) or network.grid != own.grid:
        raise SpecError(
            f"the model to resume is not a 'paper' model on the grid of {name!r}. "
            "Use the spec that trained it."
        )
    schedule = _schedule(name, chart, network)
    learner = PaperLearner(
        own, peers.sites, network, schedule, correct_drift=chart.drift_correction
    )
    rounds = min(chart.rounds, schedule - network.rounds)
    return train(name, own, chart.model_copy(update={"rounds": rounds}), peers, learner)


def _schedule(name: str, chart: ChartSpec, network: Paper) -> int:
    """The round at which the learning rate reaches zero, counting those of earlier runs."""
    if chart.schedule is None:
        unfinished = network.rounds < network.schedule
        return int(network.schedule) if unfinished else network.rounds + chart.rounds
    if chart.schedule <= network.rounds:
        raise SpecError(
            f"the model to resume has had {network.rounds:,} rounds, and the schedule of {name!r} "
            f"ends at {chart.schedule:,}. Raise schedule, or remove it."
        )
    return chart.schedule
