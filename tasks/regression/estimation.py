"""Least squares, and Newton's method for the other families, through the sum.

Least squares is one sum, of the products of all columns. The other families start from the same
sum, of weighted products: each site fits its own rows, and sends the quadratic that its
log-likelihood is near that fit. The sum of those has its maximum near the pooled fit, and gives
every column's mean and spread. Each further exchange is a Newton step in those standard units, and
about doubles the correct digits:

    exchange   sent, for k coefficients                     moves the log odds by
    1          products (k + 1, k + 1)                      0.5
    2          log-likelihood, gradient (k), Hessian (k, k) 0.02
    3          the same                                     0.0002
    4          the same                                     0.00000002, so its Hessian is the fit's

Every decision is taken from pooled sums, with `algebra`.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.privacy.dominance import MOST
from tasks.regression.algebra import Singular, dot, inverse, product, times
from tasks.regression.likelihoods import LIKELIHOODS, Family, Sample
from tasks.regression.real_sums import (
    ROUNDING,
    Moments,
    from_triangle,
    pool_moments,
    pool_reals,
    triangle,
)
from tasks.sums.program import Peers, Program, together
from tasks.sums.wide import any_site

MAX_STEPS = 25
_SETTLED = 1e-7  # the root mean square of a step's change in the linear predictor
_COLLAPSED = 1e-3  # of the information at the start, along a step
_OWN_STEPS, _LONGEST_OWN_STEP = 8, 4


class Separated(Exception):
    """These columns' coefficients grow without end."""

    def __init__(self, columns: Iterable[int]) -> None:
        self.columns = list(columns)


class Dominated(Exception):
    """One person has nearly all the variance of some combination of the columns."""


@dataclass(frozen=True)
class Estimates:
    coefficients: Floats  # (terms,), in the columns' own units
    errors: Floats  # standard errors
    freedom: float  # of their t distribution; infinite for the normal
    intercept: float = 0


@dataclass(frozen=True)
class Pooling:
    """What all sites know before a fit."""

    peers: Peers
    rows: int
    people: int  # with fewer than rows, errors are cluster-robust
    min_count: int

    @property
    def is_clustered(self) -> bool:
        return self.people < self.rows

    def small_sample_factor(self, parameters: int) -> float:
        """Stata's and statsmodels', for a cluster-robust variance."""
        return self.people / (self.people - 1) * (self.rows - 1) / (self.rows - parameters)


def estimate(
    family: Family, sample: Sample, pooling: Pooling, intercept: float | None = None
) -> Program[Estimates]:
    """Raises `Singular`, `Separated` or `Dominated`, at every site alike.

    Given an `intercept`, all sites start from that alone, so no sum tells of a site's own fit.
    """
    if family == "linear":
        return _least_squares(sample, pooling)
    return _maximum_likelihood(family, sample, pooling, intercept)


def moments_of(columns: Floats, peers: Peers) -> Program[Moments]:
    origin = _means(columns)
    centred = _with_ones(columns - origin)
    return pool_moments(centred.T @ centred, origin, peers)


def check_leverage(
    columns: Floats, weights: Floats, person: Ints, moments: Moments, pooling: Pooling
) -> Program[None]:
    """A person's leverage is their largest share of any combination's sum of squares."""
    if not pooling.min_count:
        return
    size = columns.shape[1]
    precision = inverse(moments.scatter[:size, :size])
    sums = _by_person((columns - moments.means[:size]) * weights[:, None], person)
    over = ((sums @ precision) * sums).sum(axis=1) > MOST * np.bincount(person, weights)
    if (yield from any_site(np.array([over.any()]), pooling.peers))[0]:
        raise Dominated


def _least_squares(sample: Sample, pooling: Pooling) -> Program[Estimates]:
    columns, terms = np.column_stack([sample.x, sample.y]), sample.x.shape[1]
    moments = yield from moments_of(columns, pooling.peers)
    unexplained = 1 / inverse(moments.scatter)[-1, -1]
    covariance = inverse(moments.scatter[:-1, :-1])
    slopes = times(covariance, moments.scatter[-1, :-1])
    checks: list[Program[Any]] = [
        check_leverage(columns, np.ones(len(columns)), sample.person, moments, pooling)
    ]
    if pooling.is_clustered:
        centred = columns - moments.means
        scores = centred[:, :-1] * (centred @ np.append(-slopes, 1))[:, None]
        # In units of the residuals' spread, or fourth powers would not fit the sum.
        checks.append(pool_reals(_meat(scores, sample.person) / unexplained, pooling.peers))
    _, *meat = yield from together(checks)
    freedom: float = pooling.rows - terms - 1
    if meat:
        covariance = _sandwich(covariance, meat[0]) * pooling.small_sample_factor(terms + 1)
    variances = np.diag(covariance) * unexplained / (1 if meat else freedom)
    intercept = moments.means[-1] - dot(slopes, moments.means[:-1])
    return Estimates(slopes, np.sqrt(variances), math.inf if meat else freedom, intercept)


def _maximum_likelihood(
    family: Family, sample: Sample, pooling: Pooling, intercept: float | None
) -> Program[Estimates]:
    products, origin, weights = _own_quadratic(family, sample, intercept)
    moments = yield from pool_moments(products, origin, pooling.peers)
    scatter, terms = moments.scatter[:-1, :-1], sample.x.shape[1]
    slopes = times(inverse(scatter), moments.scatter[-1, :-1])
    spreads = np.sqrt(np.diag(scatter) / moments.weight)
    design, start = (sample.x - moments.means[:-1]) / spreads, slopes * spreads
    information = scatter / np.outer(spreads, spreads)
    programs: list[Program[Any]] = []
    if family != "cox":
        design, start = _with_ones(design), np.append(moments.means[-1], start)
        information = np.pad(information, (1, 0))
        information[0, 0] = moments.weight
        programs.append(check_leverage(sample.x, weights, sample.person, moments, pooling))
    programs.append(_newton(family, sample, design, start, information, pooling))
    coefficients, covariance = (yield from together(programs))[-1]
    if pooling.is_clustered and family != "cox":
        covariance = covariance * pooling.small_sample_factor(terms + 1)
    errors = np.sqrt(np.diag(covariance))
    return Estimates(coefficients[-terms:] / spreads, errors[-terms:] / spreads, math.inf)


def _newton(
    family: Family, sample: Sample, design: Floats, start: Floats, first: Floats, pooling: Pooling
) -> Program[tuple[Floats, Floats]]:
    """The coefficients and their covariance. `first` is the information that gave the start."""
    size, best, step, highest = len(start), np.zeros_like(start), start, -math.inf
    for _ in range(MAX_STEPS):
        own = LIKELIHOODS[family](sample, design, best + step)
        sent = [[own.log_likelihood], own.scores.sum(axis=0), triangle(own.information)]
        sent += [_meat(own.scores, sample.person)] if pooling.is_clustered else []
        pooled = yield from pool_reals(np.concatenate(sent), pooling.peers)
        (height,), gradient, upper, meat = np.split(pooled, np.cumsum([*map(len, sent[:3])]))
        if height < highest - 1e-9 * abs(highest):
            step = step / 2
            continue
        best, highest, information = best + step, height, from_triangle(upper)
        try:
            covariance = inverse(information)
        except Singular:
            break
        step = times(covariance, gradient)
        gain = dot(step, gradient)
        # A row weighs at most a quarter, so further steps would sum over a few people.
        if family == "logistic" and information[0, 0] < pooling.min_count / 4:
            break
        if gain < _SETTLED * _SETTLED * information[0, 0]:
            return best + step, _sandwich(covariance, meat) if len(meat) else covariance
        if gain < _COLLAPSED * dot(step, times(first, step)):
            break
    moving = np.abs(step[size - sample.x.shape[1] :])
    raise Separated(np.flatnonzero(moving >= moving.max() / 5).tolist())


def _own_quadratic(
    family: Family, sample: Sample, intercept: float | None
) -> tuple[Floats, Floats, Floats]:
    """For `pool_moments`, the products and origin of its weighted least squares; and the weights.

    The last column is the working response. A site may have too few rows for a fit of its own,
    so a ridge holds it near the model with no terms.
    """
    origin = _means(sample.x)
    centred = sample.x - origin
    spreads = np.sqrt(_means(centred**2))
    constant = spreads <= ROUNDING * np.abs(origin)
    centred[:, constant], spreads[constant] = 0, 1
    design, events = _with_ones(centred), sample.y.sum() + 0.5
    units, null = np.append(1, 1 / spreads), np.zeros(design.shape[1])
    if family != "cox":
        against = sample.time.sum() if family == "poisson" else len(design) + 1 - events
        null[0] = math.log(events / (against or 1)) if intercept is None else intercept
    standard, moved = design * units, np.zeros_like(null)
    for _ in range(_OWN_STEPS if intercept is None else 0):
        own = LIKELIHOODS[family](sample, standard, null + moved)
        step = np.linalg.solve(own.information + np.eye(len(null)), own.scores.sum(axis=0) - moved)
        longest = np.abs(standard @ step).max(initial=0)
        moved += step / max(1, longest / _LONGEST_OWN_STEP)
        if longest < 0.1:
            break
    coefficients = (null + moved) * units
    own = LIKELIHOODS[family](sample, design, coefficients)
    products = np.pad(own.information, (0, 1))
    products[-1, :-1] = products[:-1, -1] = own.information @ coefficients + own.scores.sum(axis=0)
    if family == "cox":  # it has no intercept, and so no origin
        products[0, 0], origin = sample.y.sum(), 0 * origin
    return products, np.append(origin, 0), own.weights


def _means(columns: Floats) -> Floats:
    """Zeros at a site with no rows."""
    return np.asarray(columns.sum(axis=0) / max(len(columns), 1))


def _with_ones(columns: Floats) -> Floats:
    return np.column_stack([np.ones(len(columns)), columns])


def _by_person(values: Floats, person: Ints) -> Floats:
    return np.column_stack([np.bincount(person, column) for column in values.T])


def _meat(scores: Floats, person: Ints) -> Floats:
    sums = _by_person(scores, person)
    return triangle(sums.T @ sums)


def _sandwich(bread: Floats, meat: Floats) -> Floats:
    return product(product(bread, from_triangle(meat)), bread)
