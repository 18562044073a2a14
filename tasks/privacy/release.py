"""The one noisy sum of a chart, and what is read from it."""

import math
import secrets
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.features import COUNT, Tally
from tasks.program import Ask, Peers, Program
from tasks.spec import Spec


@dataclass(frozen=True)
class Noisy:
    tally: Tally
    epsilon: float
    noise: float
    notes: tuple[str, ...]

    def interval(self, cells: Ints) -> tuple[Floats, Floats]:
        count = self.tally.dense()[cells]
        return np.maximum(count - 2 * self.noise, 0), count + 2 * self.noise


def noisy_sum(spec: Spec, name: str, own: Tally, peers: Peers, coalition: int) -> Program[Noisy]:
    assert spec.privacy
    if spec.charts[name].value.kind != "count":
        raise NotImplementedError("only counts are noised so far")
    epsilon = spec.privacy.epsilon / len(spec.charts)
    decay, honest = math.exp(-epsilon / spec.privacy.max_rows), peers.sites - coalition

    def noised() -> Ints:
        random = np.random.default_rng(secrets.randbits(128))
        up, down = random.negative_binomial(1 / honest, 1 - decay, (2, own.grid.size))
        return np.asarray(own.dense() + up - down, np.int64)

    pooled = yield Ask(own.grid.size, noised)
    noise = math.sqrt(2 * decay * peers.sites / honest) / (1 - decay)
    return Noisy(Tally.from_dense(own.grid, {COUNT: pooled.astype(float)}), epsilon, noise, ())
