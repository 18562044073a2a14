"""Synthetic counts, and regressors trained on them with a plain sum."""

import numpy as np

from tasks.grid.axes import Bins
from tasks.grid.cell_grid import Grid
from tasks.spec import ChartSpec
from tasks.statistics.features import COUNT, Tally
from tests.plain import run_plain

CHANNELS = ("x", "y", "color", "facet", "frame")


def grid_of(shape):
    edges = [tuple(map(float, range(n + 1))) for n in shape]
    return Grid({name: Bins(name, name, e) for name, e in zip(CHANNELS, edges, strict=False)})


def chart_of(**keys):
    return ChartSpec(type="heatmap", x="x", y="y", **keys)


def program_of(regressor, counts, peers, grid=None, start=None, **keys):
    own = Tally.from_dense(grid or grid_of(counts.shape), {COUNT: counts.ravel()})
    return regressor.fit("map", own, chart_of(**keys), peers, *([start] if start else []))


def trained(regressor, sites, sums=None, **keys):
    """The fit, which must be the same at every site."""
    fits = run_plain(lambda own, peers: program_of(regressor, own, peers, **keys), sites, sums)
    assert all(fit.model == fits[0].model and fit.errors == fits[0].errors for fit in fits)
    return fits[0]


def error(fit, pooled):
    return np.abs(fit.pooled.dense() - pooled.ravel()).sum() / pooled.sum()


def hills(shape, height):
    x, y = np.meshgrid(*(np.linspace(-2, 2, n) for n in shape), indexing="ij")
    return height * np.exp(-x * x - y * y) * (1.2 + np.sin(3 * x) * np.cos(2 * y))


def city(shape, seed=0):
    """Counts that vary smoothly, with spikes of all sizes."""
    random = np.random.default_rng(seed)
    return random.poisson(hills(shape, 5) * random.lognormal(0, 1.5, shape))


def by_lot(pooled, shares=(1 / 3, 1 / 3, 1 / 3)):
    return list(np.moveaxis(np.random.default_rng(1).multinomial(pooled, shares), -1, 0))


def by_district(pooled):
    district = np.arange(pooled.size).reshape(pooled.shape) * 3 // pooled.size
    return [pooled * (district == site) for site in range(3)]
