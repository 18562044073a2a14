"""The one noisy sum of a chart, and what is read from it."""

import math
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.privacy.differential.budget import Allowance, allowance, guarantee
from tasks.privacy.differential.caveats import discovery_notes, with_low_ends
from tasks.privacy.differential.denoise import MIN_CELLS, denoised
from tasks.privacy.differential.noise import Noise
from tasks.spec import Spec
from tasks.statistics.features import COUNT, Tally
from tasks.sums.program import Ask, Peers, Program

_LAPLACE_REACH = 2.12  # in standard deviations; a weighted sum of such noises reaches no further
_CLEAR_TOTAL, _CLEAR_CELL = 3, 7  # standard deviations


@dataclass(frozen=True)
class Noisy:
    """A chart's pooled features under noise."""

    tally: Tally  # the cells worth drawing
    allowance: Allowance
    sums: Floats  # side by cell, in rows, as they were summed
    end_notes: tuple[str, ...]  # on periods that the rows may not cover

    @property
    def epsilon(self) -> float:
        return float(self.allowance.epsilon)

    @property
    def noise(self) -> float:
        """The standard deviation of the noise on a count."""
        return self.allowance.count_deviation

    @property
    def notes(self) -> tuple[str, ...]:
        part = self.allowance
        notes = [guarantee(part.spec), f"With this noise {part.expected_noise()}."]
        if part.sides > 1:
            notes.append("The same noisy sums give both a cell's count and its value.")
            notes.append("Cells that cannot be told from empty ones are left out.")
        elif self.tally.grid.size >= MIN_CELLS:
            notes.append("Small counts are denoised with the help of their neighbours.")
        found = discovery_notes(part.spec, part.name, self.tally.grid)
        return (*self.end_notes, *notes, *found)

    def interval(self, cells: Ints) -> tuple[Floats, Floats]:
        """Where each cell's exact pooled value lies, 19 times in 20."""
        part, statistic = self.allowance, self.allowance.chart.statistic
        if statistic.counts_rows:  # a denoised count may have moved out of the noise's reach
            low, high = statistic.noise_interval(self.sums[:, cells], part.noise.reach)
            drawn = self.tally.dense()[cells]
            return np.minimum(low, drawn), np.maximum(high, drawn)
        reach = max(part.noise.reach, _LAPLACE_REACH * part.noise.deviation) / part.weight
        return statistic.noise_interval(self.sums[:, cells], reach)


def noisy_sum(spec: Spec, name: str, own: Tally, peers: Peers, coalition: int) -> Program[Noisy]:
    part, grid = allowance(spec, name, peers.sites, coalition), own.grid
    length = part.sides * grid.size
    pooled = yield Ask(length, lambda: contribution(own, part) + part.noise.share(length))
    sums = pooled.reshape(part.sides, grid.size) / part.weight
    grid, end_notes = with_low_ends(part.chart, grid, sums.sum(axis=0), part.count_deviation)
    return Noisy(_estimate(grid, sums, part), part, sums, end_notes)


def contribution(own: Tally, part: Allowance) -> Ints:
    """A site's vector before noise."""
    vector = np.zeros((part.sides, own.grid.size), np.int64)
    vector[:, own.cells] = part.chart.statistic.to_sides(own)
    return vector.ravel()


def _estimate(grid: Grid, sums: Floats, part: Allowance) -> Tally:
    statistic, count = part.chart.statistic, sums.sum(axis=0)
    # Several sides' noise, added, is that of as many times the shares.
    shares, outside = part.sides * part.sites, part.sites - part.coalition
    noise = Noise(part.noise.scale / part.weight, shares, shares - outside)
    likely = denoised(grid, count, noise) if grid.size >= MIN_CELLS else count
    likely = np.where(_needless(grid, count, part), 0, likely)
    if statistic.counts_rows:
        return Tally.from_dense(grid, {COUNT: likely})
    cells = np.flatnonzero((likely > 0) & (count > max(noise.reach, 0.5)))
    return Tally(grid, cells, {COUNT: count[cells], **statistic.from_sides(sums[:, cells])})


def _needless(grid: Grid, count: Floats, part: Allowance) -> Bools:
    """By cell, whether it lies in a place for what discovery missed, which holds only noise.

    Every found axis has such places, and their noise would pass for rows that do not exist.
    """
    needless = np.zeros(grid.size, bool)
    for channel in undeclared(part.chart):
        axis, positions = grid.axes[channel], grid.along(np.arange(grid.size), channel)
        for position in {axis.other, *axis.open_ends} - {None}:
            own = count[positions == position] / max(part.count_deviation, 0.1)
            if own.sum() < _CLEAR_TOTAL * math.sqrt(len(own)) and own.max() < _CLEAR_CELL:
                needless |= positions == position
    return needless
