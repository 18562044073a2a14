"""Estimates a model's pooled relative error, sum(|model - pooled|) / sum(pooled).

A sum of values with Cauchy weights is itself Cauchy, and its median size is the sum of the values'
sizes. The sites add up such projections of their counts once; from then on each can measure any
model alone, by projecting it too. The arithmetic is exact, so all get the same figure.
"""

import math
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.sums.program import Peers
from tasks.sums.wide import WIDTH, from_residues, to_residues

PROJECTIONS = 700  # the estimate's standard deviation is about 1.6 / sqrt(PROJECTIONS) of itself

_WORK = 2**21  # weights; a larger grid is cut into groups of cells that share the projections
_FEWEST_PER_GROUP = 9
_WEIGHT_UNIT = 2**5
_WEIGHT_LIMIT = 2**25
_ROW_UNIT = 2**14


class ErrorEstimator:
    """The error estimate for a grid of `cells` cells. A small grid is measured cell by cell."""

    def __init__(self, cells: int) -> None:
        self._exact = cells <= WIDTH * PROJECTIONS
        self._cells = cells

    @property
    def length(self) -> int:
        if self._exact:
            return self._cells
        return WIDTH * math.prod(_weights(self._cells)[1].shape[:2])

    def sketch(self, counts: Ints, peers: Peers) -> Ints:
        """A site's part. Projections are too large to add directly."""
        return counts if self._exact else to_residues(self._project(counts), peers)

    def error(self, model: Floats, sketch: Ints, rows: int, known: Ints | None = None) -> float:
        """The error of a model of `rows` pooled rows, given the sum of the sites' sketches.

        `known` has the pooled counts of some cells, and zeros. Those need no estimating.
        """
        predicted = np.rint(model * _ROW_UNIT).astype(np.int64)
        if self._exact:
            gap = float(np.abs(predicted - sketch * _ROW_UNIT).sum())
        else:
            rest = predicted if known is None else np.where(known, known * _ROW_UNIT, predicted)
            gap = float(np.abs(predicted - rest).sum()) + self._distance(rest, sketch)
        return gap / _ROW_UNIT / max(rows, 1)

    def _distance(self, predicted: Ints, sketch: Ints) -> float:
        # Either side may wrap around 64 bits; their difference is still right.
        pooled = from_residues(sketch).astype(np.int64) * _ROW_UNIT
        gaps = np.abs(self._project(predicted) - pooled)
        groups, per_group, _ = _weights(self._cells)[1].shape
        medians = np.sort(gaps.reshape(groups, per_group))[:, per_group // 2]
        bias: float = 1 + 1.25 / (per_group - 0.5)  # the mean of the median of so few
        return math.fsum(medians.tolist()) / bias / _WEIGHT_UNIT

    def _project(self, values: Ints) -> Ints:
        cells, weights = _weights(self._cells)
        projections: Ints = np.einsum("gpc,gc->gp", weights, np.append(values, 0)[cells])
        return projections.ravel()


@lru_cache(maxsize=4)
def _weights(size: int) -> tuple[Ints, NDArray[np.int32]]:
    """Cells by group, padded with `size`, and weights by group, projection and cell."""
    per_group = min(max(_WORK // size, _FEWEST_PER_GROUP), PROJECTIONS) | 1
    groups = round(PROJECTIONS / per_group)
    random = np.random.RandomState(0)  # the one generator whose stream NumPy never changes
    cells = np.minimum(random.permutation(groups * math.ceil(size / groups)), size)
    cells = np.sort(cells.reshape(groups, -1))
    weights = np.empty((groups, per_group, cells.shape[1]), np.int32)
    for group in weights:
        u = random.uniform(-1, 1, group.shape)
        # Within 1% of tan(pi u / 2), which processors round differently.
        cauchy = u * (math.pi / 2 - 0.2976 * u * u) / (1 - u * u)
        group[:] = np.rint(cauchy * _WEIGHT_UNIT).clip(-_WEIGHT_LIMIT, _WEIGHT_LIMIT)
    return cells, weights
