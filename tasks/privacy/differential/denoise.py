"""Estimates counts from noisy ones by empirical Bayes. It reads nothing but the noisy sums.

A regression ranks the cells by what their surroundings suggest. Among cells of like rank, the
distribution of true counts is found by deconvolution, and is each one's prior. The estimate is the
posterior median, which has the least absolute error and leaves empty regions empty.
"""

import math
from collections.abc import Iterator

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.cell_grid import Grid
from tasks.privacy.differential.noise import Noise

MIN_CELLS = 400  # fewer teach no prior, and are drawn as summed
_GROUP_CELLS = 200
_MAX_GROUPS = 48
_RADII = (1, 2, 4, 10)
_CLEAR = 12  # standard deviations above zero, past which a count is left as it is
_FITTED_CELLS = 200_000
_EM_STEPS = 150
_STRAY_CELLS = 0.1  # in each group, this many are expected to hold any count at all


def denoised(grid: Grid, counts: Floats, noise: Noise) -> Floats:
    if noise.deviation < 0.1:
        return counts
    estimate = counts
    for _ in range(2):  # the second time, the surroundings are themselves denoised
        rank = _suggested(grid, counts, estimate, noise.deviation)
        estimate = _posterior_median(counts, _groups(rank, counts > noise.deviation), noise)
    return estimate


def _suggested(grid: Grid, counts: Floats, estimate: Floats, deviation: float) -> Floats:
    scaled = [(values / deviation).reshape(grid.shape) for values in (counts, estimate)]
    clues = np.array([np.ones(grid.size), *_clues(grid, *scaled)], np.float32)
    some = slice(None, None, 2 * (grid.size // _FITTED_CELLS // 2) + 1)
    weights = np.linalg.lstsq(clues.T[some], np.arcsinh(counts[some] / deviation), rcond=1e-5)[0]
    return np.asarray(weights.astype(np.float32) @ clues)


def _clues(grid: Grid, counts: Floats, estimate: Floats) -> Iterator[Floats]:
    """Summaries of each cell's surroundings, none of which includes the cell itself."""
    axes = [axis for axis, length in enumerate(grid.shape) if length > 1]
    ordered = [
        index
        for index, axis in enumerate(grid.axes.values())
        if len(axis) > 1 and not axis.is_ranked
    ]
    plane, damped = ordered[:2], np.arcsinh(estimate)
    for axis in axes:
        others = (counts.sum(axis, keepdims=True) - counts) / (grid.shape[axis] - 1)
        yield np.arcsinh(others).ravel()
    for axis in ordered:
        yield _around(damped, [axis], 1)
        yield _around(damped, [axis], 2)
    for radius in _RADII if plane else ():
        yield np.arcsinh(_around(counts, plane, radius))
        yield _around(damped, plane, radius)


def _around(values: Floats, axes: list[int], radius: int) -> Floats:
    """The mean of the other cells in a box."""
    from scipy.ndimage import uniform_filter

    cells = (2 * radius + 1) ** len(axes)
    box = uniform_filter(values, 2 * radius + 1, mode="constant", axes=axes) * cells
    return np.asarray((box - values) / (cells - 1)).ravel()


def _groups(rank: Floats, raised: Bools) -> Ints:
    """Runs of cells by rank, shorter where more of them stand out from the noise."""
    order = np.argsort(rank, kind="stable")
    reached = np.cumsum(0.1 + raised[order])
    groups = min(_MAX_GROUPS, len(rank) // _GROUP_CELLS)
    ends = rank[order][np.searchsorted(reached, reached[-1] * np.arange(1, groups) / groups)]
    return np.searchsorted(ends, rank)


def _posterior_median(counts: Floats, group: Ints, noise: Noise) -> Floats:
    step = max(1, int(noise.deviation / 8))
    top = math.ceil(_CLEAR * noise.deviation / step) + 3
    seen, truths = np.arange(-top, 2 * top + 1), np.arange(2 * top + 1)
    likelihood = noise.chances(step * (seen[:, None] - truths))
    level = np.clip(np.rint(counts / step), -top, 2 * top).astype(np.int64) + top
    groups = int(group.max()) + 1
    observed = np.bincount(group * len(seen) + level, minlength=groups * len(seen))
    observed = observed.reshape(groups, -1)

    prior = np.tile(1 / (1.0 + truths), (groups, 1))
    for _ in range(_EM_STEPS):
        prior *= (observed / (prior @ likelihood.T)) @ likelihood
        prior = _smoothed(prior) + 1e-9
    # Take each cell's own vote out of its prior, or every outlier would vouch for itself.
    own = prior[:, None, :] * likelihood / (prior @ likelihood.T)[:, :, None]
    others = np.maximum(prior[:, None, :] - own, 0) + _STRAY_CELLS / len(truths)
    below = np.cumsum(others * likelihood, axis=2)
    median = (below < below[:, :, -1:] / 2).sum(axis=2) * step
    return np.where(level - top > top, counts, median[group, level])


def _smoothed(prior: Floats) -> Floats:
    """Keeps the prior from breaking into spikes, except at zero, where there is a true one."""
    flow = np.diff(prior[:, 1:], axis=1) * np.minimum(
        0.25, 0.002 * np.arange(1, prior.shape[1] - 1) ** 2
    )
    smoothed = prior.copy()
    smoothed[:, 1:-1] += flow
    smoothed[:, 2:] -= flow
    return smoothed
