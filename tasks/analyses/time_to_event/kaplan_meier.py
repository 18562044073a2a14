"""The Kaplan-Meier estimate with its band, and the log-rank test, from pooled risk sets."""

from statistics import NormalDist

import numpy as np

from tasks.analyses.time_to_event.risk_sets import RiskSets
from tasks.arrays import Floats, Ints

_Z = NormalDist().inv_cdf(0.975)


def surviving(sets: RiskSets, times: Floats) -> Floats:
    """(3, groups, times): the share just after each time, and the ends of its 95% interval.

    The interval is Greenwood's on the scale of log(-log), so it stays between 0 and 1.
    """
    before = ((0, 0), (1, 0))
    events, at_risk = np.pad(sets.events, before), np.maximum(np.pad(sets.at_risk, before), 1.0)
    left, at = at_risk - events, np.searchsorted(sets.times, times, side="right")
    share = np.cumprod(left / at_risk, axis=1)[:, at]
    variance = np.cumsum(events / (at_risk * np.maximum(left, 1)), axis=1)[:, at]
    is_inside = (share > 0) & (share < 1)
    reach = _Z * np.sqrt(variance) / -np.log(np.where(is_inside, share, 0.5))
    return np.array([share, share ** np.exp(reach), share ** np.exp(-reach)])


def log_rank(events: Ints, at_risk: Ints) -> float | None:
    """The p-value that all groups have one hazard; none if no two are ever at risk at an event."""
    from scipy.special import chdtrc

    all_events, all_at_risk = events.sum(axis=0), np.maximum(at_risk.sum(axis=0), 1)
    shares = at_risk / all_at_risk
    excess = (events - shares * all_events).sum(axis=1)
    weights = all_events * (all_at_risk - all_events) / np.maximum(all_at_risk - 1, 1)
    covariance = (np.diag(shares @ weights) - (shares * weights) @ shares.T)[1:, 1:]
    if not (freedom := np.linalg.matrix_rank(covariance, 1e-9, hermitian=True)):
        return None
    return float(chdtrc(freedom, excess[1:] @ np.linalg.pinv(covariance) @ excess[1:]))
