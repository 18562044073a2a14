"""A site's side of FedAvg: an epoch on its own counts, then the mean of all sites' changes.

**Targets.** Counts are in multiples of the pooled mean, times the number of sites, so that the
sites' targets average to the pooled chart. A site's exposure is its rows over the average site's.

**Drift.** Sites that each fit their own counts average to a geometric mean, not to the chart. So
as the learning rate decays, a site's targets move from its counts to the shared model's prediction.
In a cell where the model is right at 10, and three equal sites have 20, 5 and 5:

    decay    targets               their mean    their geometric mean
    1        20,   5,    5         10            7.94
    0.1      11,   9.5,  9.5       10            9.98

The mean of the targets equals the prediction only where that is the pooled count, so the optimum
stays where it was.
"""

from functools import partial

import numpy as np
import torch

from tasks.arrays import Floats, Ints
from tasks.regressors.network import one_thread
from tasks.regressors.paper.epoch import train_epoch
from tasks.regressors.paper.initial import layer_rates
from tasks.regressors.paper.packing import pack, packed_length, unpack
from tasks.regressors.paper.paper_network import UNIT, Paper, coordinates
from tasks.statistics.features import Tally
from tasks.sums.program import Ask

_RATE = 0.1
_CELLS_AT_FULL_RATE = 2**13


def base_rate(cells: int) -> float:
    """Lower for a long epoch, in which the sites would move too far apart to be averaged."""
    return _RATE * min(1.0, _CELLS_AT_FULL_RATE / cells)


def decay(done: int, schedule: int) -> float:
    """The factor on the rate after `done` rounds: 1 for half the schedule, then down to 0."""
    return min(1.0, 2 * (schedule - done) / schedule)


class PaperLearner:
    """It keeps nothing but the shared model, so a saved model is all that resuming needs."""

    known = None

    def __init__(
        self, own: Tally, sites: int, network: Paper, schedule: int, *, correct_drift: bool
    ) -> None:
        self._own, self._sites, self._network, self._schedule = own, sites, network, schedule
        self._correct_drift = correct_drift and sites > 1
        self._rate = base_rate(own.grid.size)

    def ask(self) -> Ask:
        network = self._network
        if network.rows:
            return Ask(packed_length(network.size), partial(self._update, network))
        # Targets need the pooled rows, which this round finds. It also settles where all start.
        return Ask(network.size, lambda: np.rint(_weights(network) * UNIT).astype(np.int64))

    def learn(self, summed: Ints, rows: int) -> Paper:
        """Sites must agree to the last bit, so this uses only what IEEE 754 rounds in one way."""
        before, units = self._network, self._sites * UNIT
        if before.rows:
            steps = unpack(summed, before.size) / (units * self._rate)
            weights = _weights(before) - self._rates(before) * steps
        else:
            weights = summed / units
        self._network = Paper(
            before.grid,
            torch.from_numpy(weights),
            rows,
            before.rounds,
            self._schedule,
            bool(before.log_link),
        )
        return self._network

    @one_thread()
    def _update(self, network: Paper) -> Ints:
        """The steps, not the weights: those of slow layers and late rounds would round to zero."""
        counts = self._own.dense() * self._sites
        exposure = float(counts.sum() / int(network.rows))
        order = np.random.RandomState(network.rounds).permutation(len(counts))
        inputs = coordinates(network.grid.shape).numpy()
        if self._correct_drift:
            own_share = decay(network.rounds, self._schedule)
            counts = own_share * counts + (1 - own_share) * exposure * network.counts()
        targets = counts / network.mean_count
        steps = train_epoch(network, self._rates(network), inputs[order], targets[order], exposure)
        return pack(steps.astype(np.float64) * (UNIT * self._rate), self._sites)

    def _rates(self, network: Paper) -> Floats:
        return layer_rates(network.grid.shape) * (
            self._rate * decay(network.rounds, self._schedule)
        )


def _weights(network: Paper) -> Floats:
    return network.weights.detach().numpy().astype(np.float64)
