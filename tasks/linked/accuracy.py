"""How far off the model typically is, and how far a given view is. It reads no rows.

A *view* is one chart under some filters. Its error is the sum of its cells' absolute errors over
the sum of their counts. Three steps estimate it:

1. A parametric bootstrap. Synthetic rows from the model are measured with fresh noise and fitted
   again, and there the error of every view is known: say 2% under one filter.
2. Real rows also have patterns that the model missed, and more of them where it found strong ones.
   A cell's *pattern* is its count less what independent axes would give it. The held-out marginals,
   which no fit has seen, are compared with the model. If they differ from it as their noise, the
   bootstrap's errors and a random quarter of each pattern would, every view gets that quarter too.
3. A regression on those views gives the error of any other, from what its counts show. Under a
   click on an airport that may be

       1.1 for hours by place  x  0.05 for its size  x  0.8 for its contrast  =  4.4%

   Its *size* enters as the sum of its counts' roots over their sum, and its *contrast* as the sum
   of its patterns over the same, each to a fitted power.

The held-out tables are few and noisy, so they can show a miss and cannot rule one out. That part
has a posterior, which stays near the least that public tables have unless they show more.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.privacy.differential.noise import Noise
from tasks.regressors.mixture import Marginal, Measurement, Mixture

BRUSH_SHARES = 0.05, 0.6  # of the rows, in a usual filter
SMALLEST_VIEW = 0.01  # of the rows, where two filters meet
TOO_SMALL = 0.15  # the typical error under one filter, from which a page is not worth exploring
LEAST_CONTRAST = 0.3  # added to each, since a view with no pattern still has an error
UNSURE = 0.25  # a view's error, from which it is greyed
TOO_SMALL_NOTE = (
    "There are too few rows for a linked page at this epsilon: filtered charts are far off. "
    "Ask for exact figures, with a spec that has neither `linked` nor [privacy]."
)

_VIEWS, _TRIES = 200, 40  # draws of the filters, under each of which every other axis is charted
_MOST_ROWS = 600_000  # synthetic ones; each stands for several if there are more
_MISSED_PARTS = np.geomspace(0.01, 3, 48)
_LEAST_PARTS = {1: 0.01, 2: 0.1}  # by number of filters
_PRIOR_WIDTH, _SPREAD_OF_TABLES = 0.3, 0.3  # widths of the logarithm
_DRAWS = 40
_RIDGE = 3  # where views are few, it keeps the powers near 0 and a factor near the others


@dataclass(frozen=True)
class Accuracy:
    typical: tuple[float, ...]  # a usual view's mean error, by number of filters from 0
    per_root: tuple[float, ...]  # the regression's factor, by the same
    fewest_rows: float  # a smaller selection may be nothing but noise
    powers: tuple[float, float] = (0, 0)  # of a view's size and its contrast
    by_attributes: dict[str, float] = field(default_factory=dict)  # that factor, as for "0,3"

    @property
    def too_small(self) -> bool:
        """Also if a usual view under two filters is greyed: few rows make each figure unsure."""
        return self.typical[:2][-1] > TOO_SMALL or self.typical[-1] > UNSURE

    def error_per_root(self, attributes: Collection[int], counts: Floats, usual: Floats) -> float:
        """A cell's mean absolute error, over the root of its count.

        `usual` has the view's shape if its attributes were independent.
        """
        of_any = self.per_root[: max(len(attributes), 1)][-1]
        factor = self.by_attributes.get(_key(attributes), of_any)
        return float(factor * np.prod(_traits(counts, usual) ** self.powers))


def _key(attributes: Collection[int]) -> str:
    return ",".join(map(str, sorted(attributes)))


def _pattern(counts: Floats, usual: Floats) -> Floats:
    return np.asarray(counts - usual * counts.sum() / max(usual.sum(), 1e-300))


def _traits(counts: Floats, usual: Floats) -> Floats:
    """A view's size and its contrast."""
    sums = np.array([np.sqrt(counts).sum(), np.abs(_pattern(counts, usual)).sum()])
    return np.asarray(sums / max(counts.sum(), 1e-9) + (1e-9, LEAST_CONTRAST))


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
    in_one_table = {_key(each.marginal.attributes) for each, _ in fitted}

    def is_fitted(attributes: Sequence[int]) -> bool:
        return len(attributes) < 3 or _key(attributes) in in_one_table

    unfitted = [test for test in tests if not is_fitted(test.held_out.marginal.attributes)]
    parts = {True: _missed_parts(tests, 1, random), False: _missed_parts(unfitted, 2, random)}
    fewest = 5 * float(np.median([noise.deviation for _, noise in fitted]))

    def error(view: _View) -> float:
        pattern, missed = _pattern(view.estimate, view.usual), parts[is_fitted(view.attributes)]
        off = _with_missed(view.estimate - view.true, pattern, missed, random)
        total = max(view.true.sum(), view.estimate.sum() / 2, 1e-9)
        return float(np.abs(off).sum(axis=1).mean() / total)

    numbers = range(min(3, len({scene.attribute for scene in scenes})))
    views = [v for n in numbers for v in _views(again, rows, weight, scenes, n, fewest, random)]
    return _regressed(views, np.array(list(map(error, views))), fewest)


def _regressed(views: Sequence["_View"], errors: Floats, fewest_rows: float) -> Accuracy:
    filters = np.array([len(view.attributes) - 1 for view in views])
    keys, key = np.unique_inverse([_key(view.attributes) for view in views])
    is_usual = np.array([view.is_usual for view in views])
    traits = np.array([_traits(view.estimate, view.usual) for view in views])

    def means(groups: Ints, values: Floats) -> Floats:
        return np.bincount(groups, values) / np.bincount(groups)

    logs = np.log([*traits.T, errors / traits[:, 0] + 1e-9])
    centred = logs - [means(key, each)[key] for each in logs]
    products = centred @ centred.T
    powers = np.linalg.solve(products[:2, :2] + _RIDGE * np.eye(2), products[:2, 2])
    factors = np.exp(logs[2] - powers @ logs[:2])
    per_root = means(filters, factors)
    trust = (np.bincount(key) / (np.bincount(key) + _RIDGE))[key]
    by_key = means(key, trust * factors + (1 - trust) * per_root[filters])
    return Accuracy(
        tuple(means(filters[is_usual], errors[is_usual]).tolist()),
        tuple(per_root.tolist()),
        fewest_rows,
        tuple(powers.tolist()),
        dict(zip(keys.tolist(), by_key.round(4).tolist(), strict=True)),
    )


@dataclass(frozen=True)
class _View:
    attributes: tuple[int, ...]
    is_usual: bool  # whether it counts towards `typical`
    estimate: Floats
    true: Floats
    usual: Floats  # its shape with no filter


def _views(
    model: Mixture,
    rows: Ints,
    weight: float,
    scenes: Sequence[Scene],
    filters: int,
    fewest_rows: float,
    random: np.random.Generator,
) -> Iterator[_View]:
    """Every other draw looks for usual filters. The rest take any, from a single click up."""
    by_state = [factor.mean(axis=1) for factor in model.factors]
    shares = [scene.totals(by_state[scene.attribute]) for scene in scenes]
    for draw in range(_VIEWS if filters else 1):
        wants_usual = draw % 2 == 0
        brush = _usual_brush if wants_usual else _any_brush
        for _ in range(_TRIES):
            distinct: dict[int, int] = {}
            for at in random.permutation(len(scenes)):
                distinct.setdefault(scenes[at].attribute, at)
            masks = {
                of: np.isin(scenes[at].positions, brush(shares[at], scenes[at].in_runs, random))
                for of, at in list(distinct.items())[:filters]
            }
            passing = [mask[None] @ model.factors[at] for at, mask in masks.items()]
            selected = model.table(passing).item() if passing else model.rows
            # An axis such as 96% to 4% has no usual filter.
            is_usual = all(BRUSH_SHARES[0] <= each.mean() <= BRUSH_SHARES[1] for each in passing)
            is_usual &= selected >= SMALLEST_VIEW * model.rows
            if is_usual or (not wants_usual and selected >= min(fewest_rows, model.rows / 10)):
                break
        passes = np.ones(rows.shape[1], bool)
        for attribute, mask in masks.items():
            passes &= mask.take(rows[attribute])
        kept = np.flatnonzero(passes)
        for charted, usual in zip(scenes, shares, strict=True):
            if (at := charted.attribute) in masks:
                continue
            estimate = charted.totals(model.table([model.factors[at], *passing]).ravel())
            counts = np.bincount(rows[at].take(kept), minlength=len(by_state[at]))
            true = weight * charted.totals(counts)
            yield _View((at, *masks), is_usual or wants_usual, estimate, true, usual)


def _any_brush(shares: Floats, in_runs: bool, random: np.random.Generator) -> Ints:
    """Positions around a random row's, whose number has an even logarithm."""
    order = np.arange(len(shares)) if in_runs else random.permutation(len(shares))
    length = int(len(shares) ** random.random())
    around = random.choice(len(shares), p=shares[order] / shares.sum())
    first = max(int(around - random.integers(length)), 0)
    return order[first : first + length]


def _usual_brush(shares: Floats, in_runs: bool, random: np.random.Generator) -> Ints:
    """Positions that hold a usual part of the rows. If none do, the last that were tried."""
    for _ in range(_TRIES):
        order = np.arange(len(shares)) if in_runs else random.permutation(len(shares))
        first, last = np.sort(random.integers(len(shares), size=2))
        if BRUSH_SHARES[0] <= shares[order[first : last + 1]].sum() <= BRUSH_SHARES[1]:
            break
    return order[first : last + 1]


@dataclass(frozen=True)
class _Test:
    held_out: Measurement
    noise: Noise
    predicted: Floats
    bootstrap_errors: Floats


def _with_missed(
    errors: Floats, pattern: Floats, parts: Floats, random: np.random.Generator
) -> Floats:
    """With a first dimension for the `parts`."""
    missed = pattern * random.normal(size=errors.shape)
    return np.asarray(errors + np.multiply.outer(parts, missed))


def _missed_parts(tests: Sequence[_Test], filters: int, random: np.random.Generator) -> Floats:
    """Draws from the posterior: how likely is each part to leave residuals of the size seen?"""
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
            off = _with_missed(error + drawn, pattern, _MISSED_PARTS, random)
            simulated += np.abs(off) @ weights
    mean = simulated.mean(axis=1)
    slope = np.gradient(mean, np.log(_MISSED_PARTS))
    variance = simulated.var(axis=1) + (slope * _SPREAD_OF_TABLES) ** 2 + 1e-9
    # Student's t with 4 degrees of freedom, so that clear evidence overrules the prior.
    unusual = np.log(_MISSED_PARTS / _LEAST_PARTS[filters]) / _PRIOR_WIDTH
    logs = -2.5 * np.log1p(unusual**2 / 4) - ((seen - mean) ** 2 / variance + np.log(variance)) / 2
    logs[_LEAST_PARTS[filters] > _MISSED_PARTS] = -np.inf
    chances = np.exp(logs - logs.max())
    return random.choice(_MISSED_PARTS, _DRAWS, p=chances / chances.sum())


def _unit_noise(noise: Noise, random: np.random.Generator, shape: tuple[int, ...]) -> Floats:
    """Like the pooled noise, with a variance of 1. It protects nothing, so it need not be exact."""
    positive, negative = random.gamma(noise.shape, size=(2, *shape))
    return np.asarray((positive - negative) / np.sqrt(2 * noise.shape))
