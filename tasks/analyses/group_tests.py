"""The usual tests of a difference between groups, from their published figures alone."""

import numpy as np
from scipy import special

from tasks.arrays import Floats

_LEAST_EXPECTED = 5  # in a cell, for the chi-squared approximation


def compare_means(rows: Floats, means: Floats, sds: Floats) -> dict[str, float]:
    """Welch's t test of two groups, or the analysis of variance of more."""
    if len(rows) == 2:
        errors = sds**2 / rows
        freedom = errors.sum() ** 2 / (errors**2 / (rows - 1)).sum()
        t = abs(means[0] - means[1]) / np.sqrt(errors.sum())
        return {"welch_t": float(2 * special.stdtr(freedom, -t))}
    between, within = len(rows) - 1, rows.sum() - len(rows)
    explained = rows @ (means - rows @ means / rows.sum()) ** 2 / between
    ratio = explained / ((rows - 1) @ sds**2 / within)
    return {"anova": float(special.fdtrc(between, within, ratio))}


def compare_counts(counts: Floats) -> dict[str, float]:
    """Pearson's chi-squared test, uncorrected, or Fisher's exact test of a sparse 2 by 2 table."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    if min(counts.shape) < 2:
        return {}
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    is_sparse = expected.min() < _LEAST_EXPECTED
    if is_sparse and counts.shape == (2, 2):
        from scipy.stats import fisher_exact

        return {"fisher": float(fisher_exact(counts.astype(np.int64)).pvalue)}
    freedom = (counts.shape[0] - 1) * (counts.shape[1] - 1)
    p = special.chdtrc(freedom, ((counts - expected) ** 2 / expected).sum())
    return {"sparse_chi_squared" if is_sparse else "chi_squared": float(p)}
