"""One site's log-likelihood at given coefficients, with its derivatives.

All of them add up over sites. For Cox that holds because each site is a stratum: a row is compared
only with those at risk at its own site. With n rows and k coefficients, a design is (n, k).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from tasks.arrays import Floats, Ints

Family = Literal["linear", "logistic", "poisson", "cox"]

_LARGEST_LOG = 100  # a step that goes past it is undone, and must not overflow first


@dataclass(frozen=True)
class Sample:
    """A site's complete rows."""

    x: Floats  # (n, terms), with no intercept
    y: Floats  # (n,): the outcome; 1 or 0 for an event
    time: Floats  # (n,): of the event or its censoring; for Poisson, the exposure
    person: Ints  # (n,), numbered from 0


@dataclass(frozen=True)
class Derivatives:
    log_likelihood: float
    scores: Floats  # (n, k): each row's part of the gradient
    information: Floats  # (k, k): minus the Hessian
    weights: Floats  # (n,): each row's weight in that


Likelihood = Callable[[Sample, Floats, Floats], Derivatives]


def logistic(sample: Sample, design: Floats, coefficients: Floats) -> Derivatives:
    log_odds = design @ coefficients
    log_yes, log_no = -np.logaddexp(0, -log_odds), -np.logaddexp(0, log_odds)
    total = np.where(sample.y > 0, log_yes, log_no).sum()
    return _of_glm(total, design, sample.y - np.exp(log_yes), np.exp(log_yes + log_no))


def poisson(sample: Sample, design: Floats, coefficients: Floats) -> Derivatives:
    log_mean = np.minimum(design @ coefficients + np.log(sample.time), _LARGEST_LOG)
    mean = np.exp(log_mean)
    return _of_glm((sample.y * log_mean - mean).sum(), design, sample.y - mean, mean)


def _of_glm(total: float, design: Floats, residuals: Floats, weights: Floats) -> Derivatives:
    return Derivatives(total, design * residuals[:, None], (design.T * weights) @ design, weights)


def cox(sample: Sample, design: Floats, coefficients: Floats) -> Derivatives:
    """Efron's rule: of d events at one time, the l-th sees the risk set less l/d of all d."""
    events = np.flatnonzero(sample.y)
    if not len(events):
        return Derivatives(0, 0 * design, np.zeros((design.shape[1],) * 2), 0 * sample.y)
    times, at = np.unique_inverse(sample.time)
    events = events[np.argsort(at[events], kind="stable")]
    when = at[events]
    ties = np.bincount(when)[when]
    gone = ((np.arange(len(events)) - np.searchsorted(when, when)) / ties)[:, None]

    def by_time(values: Floats, places: Ints) -> Floats:
        return np.column_stack([np.bincount(places, each, len(times)) for each in values.T])

    design = design - design.mean(axis=0)
    log_risk = np.clip(design @ coefficients, -_LARGEST_LOG, _LARGEST_LOG)
    risk = np.exp(log_risk)[:, None]
    weighted = np.column_stack([risk, risk * design])
    at_risk = np.cumsum(by_time(weighted, at)[::-1], axis=0)[::-1]
    seen = at_risk[when] - gone * by_time(weighted[events], when)[when]  # (events, 1 + k)
    total, means = seen[:, :1], seen[:, 1:] / seen[:, :1]

    # Each row's cumulative hazard, and the same weighted by the risk sets' means.
    jumps = np.column_stack([1 / total, means / total])
    hazards = np.cumsum(by_time(jumps, when), axis=0)[at]
    hazards[events] -= by_time(gone * jumps, when)[when]
    expected = risk * hazards[:, :1]
    scores = risk * hazards[:, 1:] - expected * design
    scores[events] += design[events] - by_time(means, when)[when] / ties[:, None]
    information = (design * expected).T @ design - means.T @ means
    log_likelihood = log_risk[events].sum() - np.log(total).sum()
    return Derivatives(log_likelihood, scores, information, expected[:, 0])


LIKELIHOODS: dict[Family, Likelihood] = {"logistic": logistic, "poisson": poisson, "cox": cox}
