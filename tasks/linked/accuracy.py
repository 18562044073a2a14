"""How far off the model typically is, under no filter, one and two. It reads no rows.

A *view* is one chart under some filters, each of which holds 5% to 60% of the rows. Its error is
the sum of its cells' absolute errors over the sum of their counts. Two steps estimate the mean:

1. A parametric bootstrap. Synthetic rows from the model are measured with fresh noise and fitted
   again, and there the error of every view is known: say 2% under one filter.
2. Real rows are rougher than the model's. So the held-out marginals, which no fit has seen, are
   compared with the model. If they differ from it as their noise plus 1.4 times the bootstrap's
   errors would, the stated error is 2.8%.

The held-out noise is often larger than the error, so that factor is a posterior mean: it stays near
a prior where they say little.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.privacy.differential.noise import Noise
from tasks.regressors.mixture import Marginal, Measurement, Mixture

BRUSH_SHARES = 0.05, 0.6
SMALLEST_VIEW = 0.01  # of the rows, where two filters meet
TOO_SMALL = 0.15  # the typical error under one filter, from which a page is not worth exploring
UNSURE = 0.25  # a view's error, from which it is greyed
TOO_SMALL_NOTE = (
    "There are too few rows for a linked page at this epsilon: filtered charts are far off. "
    "Ask for exact figures, with a spec that has neither `linked` nor [privacy]."
)

_VIEWS, _TRIES = 150, 40
_MOST_ROWS = 600_000  # synthetic ones; each stands for several if there are more
_FACTORS = np.geomspace(0.6, 20, 36)
_USUAL_FACTORS = {1: 1.1, 2: 1.2}  # by number of filters, as on public tables
_PRIOR_WIDTH, _SPREAD_OF_TABLES = 0.15, 0.2  # widths of the logarithm
_DRAWS = 40


@dataclass(frozen=True)
class Accuracy:
    """By number of filters from 0, for as many as the model's attributes allow."""

    typical: tuple[float, ...]  # a view's mean relative error
    per_root: tuple[float, ...]  # a cell's mean absolute error, over the root of its count
    fewest_rows: float  # a smaller selection may be nothing but noise

    @property
    def too_small(self) -> bool:
        return self.typical[:2][-1] > TOO_SMALL

    def of_view(self, counts: Floats, filters: int) -> float:
        per_root = self.per_root[: filters + 1][-1]
        return float(per_root * np.sqrt(counts).sum() / max(counts.sum(), 1e-9))


@dataclass(frozen=True)
class Scene:
    """An axis that views chart and filter by, with the position of each state on it."""

    attribute: int
    positions: Ints  # negative for a state off the axis
    in_runs: bool  # a filter takes neighbouring positions, and not any set of them

    def totals(self, by_state: Floats) -> Floats:
        on = self.positions >= 0
        return np.bincount(self.positions[on], by_state[on]).astype(float)


def measure_accuracy(
    mixture: Mixture,
    fit: Callable[[Sequence[Measurement]], Mixture],
    fitted: Sequence[tuple[Measurement, Noise]],
    held_out: Sequence[tuple[Measurement, Noise]],
    scenes: Sequence[Scene],
) -> Accuracy:
    random = np.random.default_rng(0)
    count = int(min(mixture.rows, _MOST_ROWS))
    rows, weight = mixture.sample(count, random), mixture.rows / count
    ones = np.ones(count, np.int64)

    def counted(marginal: Marginal) -> Floats:
        return np.asarray(weight * marginal.count(mixture.states, rows, ones), float)

    def measured(each: Measurement, noise: Noise) -> Measurement:
        drawn = _unit_noise(noise, random, each.counts.shape) * np.sqrt(each.variance)
        return replace(each, counts=counted(each.marginal) + drawn)

    again = fit([measured(*each) for each in fitted])
    tests = [
        _Test(each, noise, mixture.predict(each.marginal), wrong)
        for each, noise in held_out
        for wrong in [again.predict(each.marginal) - counted(each.marginal)]
    ]
    typical, per_root = [], []
    for filters in range(min(3, len({scene.attribute for scene in scenes}))):
        errors, roots = np.mean(_views(again, rows, weight, scenes, filters, random), axis=0)
        factor = _factor(tests, max(filters, 1), random)
        typical.append(float(factor * errors))
        per_root.append(float(factor * errors / roots))
    noise = float(np.median([noise.deviation for _, noise in fitted]))
    return Accuracy(tuple(typical), tuple(per_root), 5 * noise)


def _views(
    model: Mixture,
    rows: Ints,
    weight: float,
    scenes: Sequence[Scene],
    filters: int,
    random: np.random.Generator,
) -> list[tuple[float, float]]:
    """For each random view: its relative error, and the sum of its cells' roots over their sum."""
    by_state = [factor.mean(axis=1) for factor in model.factors]
    views = []
    for _ in range(_VIEWS if filters else 3 * len(scenes)):
        for _ in range(_TRIES):
            distinct: dict[int, Scene] = {}
            for at in random.permutation(len(scenes)):
                distinct.setdefault(scenes[at].attribute, scenes[at])
            charted, *brushed = list(distinct.values())[: filters + 1]
            masks = {s.attribute: _brush(s, by_state[s.attribute], random) for s in brushed}
            passing = [mask[None] @ model.factors[at] for at, mask in masks.items()]
            estimate = charted.totals(
                model.table([model.factors[charted.attribute], *passing]).ravel()
            )
            if estimate.sum() >= SMALLEST_VIEW * model.rows:
                break
        kept = np.ones(rows.shape[1], bool)
        for attribute, mask in masks.items():
            kept &= mask[rows[attribute]]
        states = np.bincount(rows[charted.attribute][kept], minlength=len(charted.positions))
        true = weight * charted.totals(states.astype(float))
        total = max(true.sum(), estimate.sum() / 2, 1e-9)
        views.append((np.abs(estimate - true).sum() / total, np.sqrt(estimate).sum() / total))
    return views


def _brush(scene: Scene, by_state: Floats, random: np.random.Generator) -> Bools:
    """By state. If no brush holds a usual part of the rows, the last that was tried."""
    shares = scene.totals(by_state)
    for _ in range(_TRIES):
        order = np.arange(len(shares)) if scene.in_runs else random.permutation(len(shares))
        first, last = np.sort(random.integers(len(shares), size=2))
        if BRUSH_SHARES[0] <= shares[order[first : last + 1]].sum() <= BRUSH_SHARES[1]:
            break
    return np.isin(scene.positions, order[first : last + 1])


@dataclass(frozen=True)
class _Test:
    held_out: Measurement
    noise: Noise
    predicted: Floats
    bootstrap_errors: Floats


def _factor(tests: Sequence[_Test], filters: int, random: np.random.Generator) -> float:
    """By simulated moments: how large must errors be, to leave residuals of the size seen?"""
    seen, simulated = 0.0, np.zeros((len(_FACTORS), _DRAWS))
    for test in tests:
        shape = test.held_out.marginal.shape
        noise = test.noise.deviation * _unit_noise(test.noise, random, (_DRAWS, *shape))
        arrays = test.held_out.counts - test.predicted, test.predicted, test.bootstrap_errors
        # For one filter of two, each of them in turn is summed away.
        for away in [(-1,), (-2,)] if len(shape) > filters + 1 else [()]:
            residual, count, error = (each.reshape(shape).sum(away).ravel() for each in arrays)
            drawn = noise.sum(away).reshape(_DRAWS, -1)
            weights = count / (count + drawn.var() + 1e-9)  # a full cell's error shows above noise
            seen += float(np.abs(residual) @ weights)
            simulated += [np.abs(factor * error + drawn) @ weights for factor in _FACTORS]
    logs, mean = np.log(_FACTORS), simulated.mean(axis=1)
    variance = simulated.var(axis=1) + (np.gradient(mean, logs) * _SPREAD_OF_TABLES) ** 2 + 1e-9
    # Student's t with 4 degrees of freedom, so that clear evidence overrules the prior.
    unusual = (logs - np.log(_USUAL_FACTORS[filters])) / _PRIOR_WIDTH
    posterior = -2.5 * np.log1p(unusual**2 / 4)
    posterior -= ((seen - mean) ** 2 / variance + np.log(variance)) / 2
    return float(np.exp(np.average(logs, weights=np.exp(posterior - posterior.max()))))


def _unit_noise(noise: Noise, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Like the pooled noise, with a variance of 1. It protects nothing, so it need not be exact."""
    positive, negative = random.gamma(noise.shape, size=(2, *shape))
    return np.asarray((positive - negative) / np.sqrt(2 * noise.shape))
