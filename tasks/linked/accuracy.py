"""How far off the model typically is, under no filter, one and two. It reads no rows.

A *view* is one chart under some filters, each of which holds 5% to 60% of the rows. Its error is
the sum of its cells' absolute errors over the sum of their counts. Two steps estimate the mean:

1. A parametric bootstrap. Synthetic rows from the model are measured with fresh noise and fitted
   again, and there the error of every view is known: say 2% under one filter.
2. Real rows also have patterns that the model missed, and more of them where it found strong ones.
   A cell's *pattern* is its count less what independent axes would give it. The held-out marginals,
   which no fit has seen, are compared with the model. If they differ from it as their noise, the
   bootstrap's errors and a random quarter of each pattern would, every view gets that quarter too.

The held-out tables are few and noisy, so they can show a miss and cannot rule one out. That part
has a posterior, which stays near the least that public tables have unless they show more.
"""

from collections.abc import Callable, Iterator, Sequence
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

_VIEWS, _TRIES = 120, 40  # draws of the filters, under each of which every other axis is charted
_MOST_ROWS = 600_000  # synthetic ones; each stands for several if there are more
_MISSED_PARTS = np.geomspace(0.01, 3, 48)
_LEAST_PARTS = {1: 0.01, 2: 0.14}  # by number of filters
_PRIOR_WIDTH, _SPREAD_OF_TABLES = 0.3, 0.3  # widths of the logarithm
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


@dataclass(frozen=True)
class Scene:
    """An axis that views chart and filter by, with the position of each state on it."""

    attribute: int
    positions: Ints  # negative for a state off the axis
    in_runs: bool  # a filter takes neighbouring positions, and not any set of them

    def totals(self, by_state: Floats | Ints) -> Floats:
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
        errors, roots = zip(*_views(again, rows, weight, scenes, filters, random), strict=True)
        chances = _posterior(tests, max(filters, 1), random)
        typical.append(float(np.average(np.mean(errors, axis=0), weights=chances)))
        per_root.append(typical[-1] / float(np.mean(roots)))
    noise = float(np.median([noise.deviation for _, noise in fitted]))
    return Accuracy(tuple(typical), tuple(per_root), 5 * noise)


def _views(
    model: Mixture,
    rows: Ints,
    weight: float,
    scenes: Sequence[Scene],
    filters: int,
    random: np.random.Generator,
) -> Iterator[tuple[Floats, float]]:
    """For each random view: its error by missed part, and its cells' roots over their sum."""
    by_state = [factor.mean(axis=1) for factor in model.factors]
    for _ in range(_VIEWS if filters else 1):
        for _ in range(_TRIES):
            distinct: dict[int, Scene] = {}
            for at in random.permutation(len(scenes)):
                distinct.setdefault(scenes[at].attribute, scenes[at])
            brushed = list(distinct.values())[:filters]
            masks = {s.attribute: _brush(s, by_state[s.attribute], random) for s in brushed}
            passing = [mask[None] @ model.factors[at] for at, mask in masks.items()]
            selected = model.table(passing).item() if passing else model.rows
            # An axis such as 96% to 4% has no such filter.
            are_usual = all(BRUSH_SHARES[0] <= each.mean() <= BRUSH_SHARES[1] for each in passing)
            if are_usual and selected >= SMALLEST_VIEW * model.rows:
                break
        kept = np.arange(rows.shape[1])
        for attribute, mask in masks.items():
            kept = kept[mask[rows[attribute, kept]]]
        for charted in (scene for scene in scenes if scene.attribute not in masks):
            at = charted.attribute
            estimate = charted.totals(model.table([model.factors[at], *passing]).ravel())
            true = weight * charted.totals(np.bincount(rows[at, kept], minlength=len(by_state[at])))
            pattern = estimate - selected * charted.totals(by_state[at])
            errors = np.abs(_with_missed(estimate - true, pattern, random)).sum(axis=1)
            total = max(true.sum(), estimate.sum() / 2, 1e-9)
            yield errors / total, np.sqrt(estimate).sum() / total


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


def _with_missed(errors: Floats, pattern: Floats, random: np.random.Generator) -> Floats:
    """With a first dimension for `_MISSED_PARTS`."""
    missed = pattern * random.normal(size=errors.shape)
    return np.asarray(errors + np.multiply.outer(_MISSED_PARTS, missed))


def _posterior(tests: Sequence[_Test], filters: int, random: np.random.Generator) -> Floats:
    """By simulated moments: how likely is each missed part to leave residuals of the size seen?"""
    seen, simulated = 0.0, np.zeros((len(_MISSED_PARTS), _DRAWS))
    for test in tests:
        shape = test.held_out.marginal.shape
        noise = test.noise.deviation * _unit_noise(test.noise, random, (_DRAWS, *shape))
        arrays = test.held_out.counts - test.predicted, test.predicted, test.bootstrap_errors
        # For one filter of two, each of them in turn is summed away.
        for away in [(-1,), (-2,)] if len(shape) > filters + 1 else [()]:
            tables = [each.reshape(shape).sum(away) for each in arrays]
            residual, count, error = (each.ravel() for each in tables)
            by_filters = tables[1].reshape(shape[0], -1)
            pattern = count - np.outer(by_filters.sum(1), by_filters.sum(0)).ravel() / count.sum()
            drawn = noise.sum(away).reshape(_DRAWS, -1)
            weights = count / (count + drawn.var() + 1e-9)  # a full cell's error shows above noise
            seen += float(np.abs(residual) @ weights)
            simulated += np.abs(_with_missed(error + drawn, pattern, random)) @ weights
    mean = simulated.mean(axis=1)
    slope = np.gradient(mean, np.log(_MISSED_PARTS))
    variance = simulated.var(axis=1) + (slope * _SPREAD_OF_TABLES) ** 2 + 1e-9
    # Student's t with 4 degrees of freedom, so that clear evidence overrules the prior.
    unusual = np.log(_MISSED_PARTS / _LEAST_PARTS[filters]) / _PRIOR_WIDTH
    logs = -2.5 * np.log1p(unusual**2 / 4) - ((seen - mean) ** 2 / variance + np.log(variance)) / 2
    logs[_LEAST_PARTS[filters] > _MISSED_PARTS] = -np.inf
    return np.asarray(np.exp(logs - logs.max()))


def _unit_noise(noise: Noise, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Like the pooled noise, with a variance of 1. It protects nothing, so it need not be exact."""
    positive, negative = random.gamma(noise.shape, size=(2, *shape))
    return np.asarray((positive - negative) / np.sqrt(2 * noise.shape))
