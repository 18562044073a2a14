"""Estimates counts from noisy ones by empirical Bayes. It reads nothing but the noisy sums.

A regression ranks the cells by what their surroundings predict, and cells of like rank form a
*stratum*. In each, the distribution of true counts is found by deconvolution, and is its cells'
prior. The estimate is the posterior median, which has the least absolute error.

Take a noisy count of 3, under noise with a standard deviation of 2. On a map's open water, nearly
all of its stratum is truly empty, so the estimate is 0. Among streets whose cells hold 2 to 6 rows,
it stays near 3.

Counts and strata have the shape (cells,), covariates (covariates, cells), priors (strata, true
values) and the likelihood (noisy values, true values).
"""

import math
from collections.abc import Iterator

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.cell_grid import Grid
from tasks.privacy.differential.noise import Noise

MIN_CELLS = 400  # fewer are too few to estimate a prior from, and are left as summed
_STRATUM_CELLS = 200
_MAX_STRATA = 48
_RADII = (1, 2, 4, 10)
_CLEAR_DEVIATIONS = 12  # a count this far above zero is left as it is
_FITTED_CELLS = 200_000
_EM_STEPS = 150
_PSEUDO_CELLS = 0.1  # added to each stratum's prior, evenly, so that no count is ruled out


def denoised(grid: Grid, counts: Floats, noise: Noise) -> Floats:
    if noise.deviation < 0.1:
        return counts
    sides = (side for axis in grid.axes.values() for side in axis.unfolded)
    grid, estimate = Grid({str(at): side for at, side in enumerate(sides)}), counts
    for _ in range(2):  # the second time, the surroundings are themselves denoised
        rank = _predicted(grid, counts, estimate, noise.deviation)
        estimate = _posterior_median(counts, _strata(rank, counts > noise.deviation), noise)
    return estimate


def _predicted(grid: Grid, counts: Floats, estimate: Floats, deviation: float) -> Floats:
    """Each cell's count, on an arcsinh scale, by least squares on its surroundings."""
    scaled = [(values / deviation).reshape(grid.shape) for values in (counts, estimate)]
    covariates = np.array([np.ones(grid.size), *_covariates(grid, *scaled)], np.float32)
    sample = slice(None, None, 2 * (grid.size // _FITTED_CELLS // 2) + 1)
    response = np.arcsinh(counts[sample] / deviation)
    weights = np.linalg.lstsq(covariates.T[sample], response, rcond=1e-5)[0]
    return np.asarray(weights.astype(np.float32) @ covariates)


def _covariates(grid: Grid, counts: Floats, estimate: Floats) -> Iterator[Floats]:
    """Summaries of each cell's surroundings, none of which includes the cell itself."""
    axes = [axis for axis, length in enumerate(grid.shape) if length > 1]
    ordered = [
        index
        for index, axis in enumerate(grid.axes.values())
        if len(axis) > 1 and not axis.is_ranked
    ]
    plane, compressed = ordered[:2], np.arcsinh(estimate)
    for axis in axes:
        others = (counts.sum(axis, keepdims=True) - counts) / (grid.shape[axis] - 1)
        yield np.arcsinh(others).ravel()
    for axis in ordered:
        yield _neighbour_mean(compressed, [axis], 1)
        yield _neighbour_mean(compressed, [axis], 2)
    for radius in _RADII if plane else ():
        yield np.arcsinh(_neighbour_mean(counts, plane, radius))
        yield _neighbour_mean(compressed, plane, radius)


def _neighbour_mean(values: Floats, axes: list[int], radius: int) -> Floats:
    """The mean of the other cells in a box."""
    from scipy.ndimage import uniform_filter

    cells = (2 * radius + 1) ** len(axes)
    box = uniform_filter(values, 2 * radius + 1, mode="constant", axes=axes) * cells
    return np.asarray((box - values) / (cells - 1)).ravel()


def _strata(rank: Floats, above_noise: Bools) -> Ints:
    """Runs of cells by rank, shorter where more of them stand out from the noise."""
    order = np.argsort(rank, kind="stable")
    reached = np.cumsum(0.1 + above_noise[order])
    strata = min(_MAX_STRATA, len(rank) // _STRATUM_CELLS)
    ends = rank[order][np.searchsorted(reached, reached[-1] * np.arange(1, strata) / strata)]
    return np.searchsorted(ends, rank)


def _posterior_median(counts: Floats, stratum: Ints, noise: Noise) -> Floats:
    step = max(1, int(noise.deviation / 8))
    top = math.ceil(_CLEAR_DEVIATIONS * noise.deviation / step) + 3
    noisy_values, true_values = np.arange(-top, 2 * top + 1), np.arange(2 * top + 1)
    likelihood = noise.pmf(step * (noisy_values[:, None] - true_values))
    level = np.clip(np.rint(counts / step), -top, 2 * top).astype(np.int64) + top
    strata = int(stratum.max()) + 1
    observed = np.bincount(
        stratum * len(noisy_values) + level, minlength=strata * len(noisy_values)
    )
    observed = observed.reshape(strata, -1)

    prior = np.tile(1 / (1.0 + true_values), (strata, 1))
    for _ in range(_EM_STEPS):
        prior *= (observed / (prior @ likelihood.T)) @ likelihood
        prior = _smoothed(prior) + 1e-9
    # Leave each cell out of its own prior, or an outlier would be its own evidence.
    own = prior[:, None, :] * likelihood / (prior @ likelihood.T)[:, :, None]
    others = np.maximum(prior[:, None, :] - own, 0) + _PSEUDO_CELLS / len(true_values)
    cumulative = np.cumsum(others * likelihood, axis=2)
    median = (cumulative < cumulative[:, :, -1:] / 2).sum(axis=2) * step
    return np.where(level - top > top, counts, median[stratum, level])


def _smoothed(prior: Floats) -> Floats:
    """Keeps the prior from breaking into spikes, except at zero, where there is a true one."""
    diffusion = np.diff(prior[:, 1:], axis=1) * np.minimum(
        0.25, 0.002 * np.arange(1, prior.shape[1] - 1) ** 2
    )
    smoothed = prior.copy()
    smoothed[:, 1:-1] += diffusion
    smoothed[:, 2:] -= diffusion
    return smoothed
