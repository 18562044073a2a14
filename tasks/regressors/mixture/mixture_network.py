"""Fits the mixture to noisy marginals by gradient descent. It reads nothing else.

The loss has two parts. One is each cell's squared error over its variance. The other is the mutual
information between the component and each attribute, so that of the many mixtures that fit, the
one with the least dependence wins. Without it the components invent interactions of three
attributes, which no marginal contradicts.

An attribute's logits have the shape (states, components). They are the sum of its overall logits,
of a part for each state and, if its states are ordered, of bumps that neighbours share.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.optim.adam import adam

from tasks.arrays import Floats
from tasks.regressors.mixture import Marginal, Measurement, Mixture, estimate_rows
from tasks.regressors.network import one_thread

COMPONENTS = 640  # at most; a model of fewer than ten attributes has fewer
STEPS = 300

_RATES = 0.2, 0.04  # of the components' own logits, and of the overall ones
_ADAM: dict[str, Any] = {"beta1": 0.9, "beta2": 0.99, "eps": 1e-8, "weight_decay": 0}
_ADAM |= {"amsgrad": False, "maximize": False}
_START = 0.1  # the standard deviation of the first logits
_RESTRAINT = 3  # see `_information_weight`
_ROUGHNESS = 0.2  # a count's variance around a smooth model, as a part of the count
_LEAST_LOG = -25.0  # smaller chances would become subnormal numbers, which are slow
_BUMPS = 32  # at most, of the narrower kind


class MixtureNetwork(nn.Module):
    def __init__(self, overall: Sequence[Floats], ordered: Sequence[int]) -> None:
        """`overall` has each attribute's rough counts; `ordered`, how many of its states are."""
        super().__init__()
        generator = torch.Generator().manual_seed(0)
        components = min(COMPONENTS, 240 + 40 * len(overall))

        def start(rows: int) -> Tensor:
            return _START * torch.randn(rows, components, generator=generator)

        self.bumps = [_bumps(len(each), n) for each, n in zip(overall, ordered, strict=True)]
        self.overall = nn.ParameterList(_tensor(np.log(each))[:, None] for each in overall)
        self.own = nn.ParameterList(start(len(each)) for each in overall)
        self.shared = nn.ParameterList(start(each.shape[1]) for each in self.bumps)

    def forward(self) -> list[Tensor]:
        """The logarithm of each attribute's factor."""
        logits = (
            torch.addmm(own, bumps, shared, beta=0.6) if len(shared) else own
            for own, bumps, shared in zip(self.own, self.bumps, self.shared, strict=True)
        )
        return [
            torch.log_softmax(each + overall, 0).clamp(min=_LEAST_LOG)
            for each, overall in zip(logits, self.overall, strict=True)
        ]


def fit_mixture(
    states: Sequence[int], ordered: Sequence[int], measurements: Sequence[Measurement]
) -> Mixture:
    """Every attribute must be in some marginal with all its states."""
    overall = [_rough_counts(at, size, measurements) for at, size in enumerate(states)]
    rows, cells = estimate_rows(measurements), _Cells(states, measurements)
    information_weight = _information_weight(rows, measurements)
    network = MixtureNetwork(overall, ordered)
    groups = _Adam([*network.own, *network.shared]), _Adam(list(network.overall))
    with one_thread(), torch.enable_grad():
        for step in range(STEPS):
            logs = network()
            factors = [each.exp() for each in logs]
            fitted = cells.shares(factors) * rows
            variance = cells.variance + _ROUGHNESS * fitted.detach()
            misfit = ((fitted - cells.counts).square() / variance).sum() / 2
            loss = misfit + information_weight * sum(map(_information, factors, logs))
            network.zero_grad()
            torch.autograd.backward(loss)
            for group, rate in zip(groups, _RATES, strict=True):
                group.step(rate * min(1, 2 * (1 - step / STEPS)))
        logs = network()
    return Mixture(rows, tuple(each.detach().double().softmax(0).numpy() for each in logs))


class _Adam:
    """torch's own step. Its class for that would import its compiler, which takes two seconds."""

    def __init__(self, parameters: list[Tensor]) -> None:
        self._parameters = [each for each in parameters if each.numel()]
        self._moments = [list(map(torch.zeros_like, self._parameters)) for _ in range(2)]
        self._steps = [torch.zeros(()) for _ in self._parameters]

    def step(self, rate: float) -> None:
        gradients = [cast(Tensor, each.grad) for each in self._parameters]
        state = self._parameters, gradients, self._moments[0], self._moments[1]
        with torch.no_grad():
            adam(*state, [], self._steps, fused=True, lr=rate, **_ADAM)


class _Cells:
    """All measured cells in one vector. Marginals that start alike share one matrix product."""

    def __init__(self, states: Sequence[int], measurements: Sequence[Measurement]) -> None:
        by_first = defaultdict(list)
        self.runs: dict[tuple[int, int], Tensor] = {}
        for each in measurements:
            sides = _sides(each.marginal)
            by_first[sides[0]].append(each)
            self.runs |= zip(sides, map(torch.tensor, each.marginal.runs(states)), strict=True)
        self.blocks = {
            first: [_sides(each.marginal)[1:] for each in block]
            for first, block in by_first.items()
        }
        self.counts, self.variance = (
            torch.cat(
                [
                    _tensor(
                        np.hstack([getattr(m, name).reshape(length, -1) for m in block])
                    ).ravel()
                    for (_, length), block in by_first.items()
                ]
            )
            for name in ("counts", "variance")
        )

    def shares(self, factors: Sequence[Tensor]) -> Tensor:
        ones = torch.ones_like(factors[0][:1])
        summed = {
            (attribute, length): factors[attribute]
            if length == len(run)
            else torch.zeros(length, ones.numel()).index_add(0, run, factors[attribute])
            for (attribute, length), run in self.runs.items()
        }
        blocks = [
            summed[first]
            @ torch.cat([_product([summed[s] for s in sides] or [ones]) for sides in block]).T
            for first, block in self.blocks.items()
        ]
        return torch.cat([block.ravel() for block in blocks]) / ones.numel()


def _sides(marginal: Marginal) -> list[tuple[int, int]]:
    return list(zip(marginal.attributes, marginal.shape, strict=True))


def _product(factors: Sequence[Tensor]) -> Tensor:
    """The Khatri-Rao product: a row for each combination of the factors' rows."""
    product, *others = factors
    for factor in others:
        product = (product[:, None] * factor).flatten(0, 1)
    return product


def _information(factor: Tensor, log: Tensor) -> Tensor:
    overall = factor.mean(1)
    return torch.dot(factor.ravel(), log.ravel()) / factor.shape[1] - overall @ overall.log()


def _information_weight(rows: float, measurements: Sequence[Measurement]) -> float:
    """The penalty clears interactions weaker than its weight over the misfit's, which grows as the
    square of rows over noise. Noise looks like an interaction of noise over rows. So the weight
    should grow with their ratio; on public tables of 1,000 to 4M rows, this power did best.
    """
    variances = [
        each.variance.mean() + _ROUGHNESS * rows / each.counts.size for each in measurements
    ]
    return float(_RESTRAINT * (rows**2 / np.median(variances)) ** (1 / 3))


def _rough_counts(attribute: int, states: int, measurements: Sequence[Measurement]) -> Floats:
    """Where the fit starts: the attribute's own counts, from every marginal that has them."""
    total, precision = np.zeros(states), np.zeros(states)
    for each in measurements:
        if (attribute, states) in (sides := _sides(each.marginal)):
            others = tuple(at for at, side in enumerate(sides) if side[0] != attribute)
            variance = each.variance.reshape(each.marginal.shape).sum(others)
            total += each.counts.reshape(each.marginal.shape).sum(others) / variance
            precision += 1 / variance
    return np.maximum(total / precision, 0.3 / np.sqrt(precision))


def _bumps(states: int, ordered: int) -> Tensor:
    """Bell curves of two widths over the first `ordered` states, as (states, bumps)."""
    kinds = [np.zeros((states, 0))]
    for width in np.array([1, 3]) * max(1, ordered / _BUMPS) if ordered > 2 else ():
        distance = np.arange(states)[:, None] - np.arange(0, ordered, width)
        bells = np.exp(-((distance / width) ** 2) / 2).round(6)
        bells[ordered:] = 0
        kinds.append(0.6 * bells / np.sqrt((bells**2).sum() / ordered))
    return _tensor(np.hstack(kinds))


def _tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)
