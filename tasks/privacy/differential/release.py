"""The one noisy sum of a chart, and what is read from it."""

import math
from dataclasses import dataclass

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.grid.axes import Grid
from tasks.grid.edges import written
from tasks.privacy.differential.budget import Allowance, allowance
from tasks.privacy.differential.denoise import MIN_CELLS, denoised
from tasks.privacy.differential.noise import Noise
from tasks.spec import Spec, ValueSpec
from tasks.statistics.features import COUNT, HITS, TOTAL, Tally
from tasks.sums.program import Ask, Peers, Program

_LAPLACE_REACH = 2.12  # in standard deviations; a weighted sum of such noises reaches no further


@dataclass(frozen=True)
class Noisy:
    """A chart's pooled features under noise."""

    tally: Tally  # the cells worth drawing
    allowance: Allowance
    sums: Floats  # side by cell, in rows, as they were summed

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
        notes = [part.guarantee(), f"With this noise {part.expected_noise()}."]
        if part.sides == 2:
            notes.append("One noisy pair of sums gives both a cell's count and its value.")
            notes.append("Cells that cannot be told from empty ones are left out.")
        elif self.tally.grid.size >= MIN_CELLS:
            notes.append("Small counts are denoised with the help of their neighbours.")
        return tuple(notes)

    def interval(self, cells: Ints) -> tuple[Floats, Floats]:
        """Where each cell's exact pooled value lies, 19 times in 20."""
        part, value = self.allowance, self.allowance.chart.value
        if value.kind == "count":
            count, drawn = self.sums[0, cells], self.tally.dense()[cells]
            reach = part.noise.reach
            return np.clip(count - reach, 0, drawn), np.maximum(count + reach, drawn)
        upper, lower = self.sums[:, cells]
        reach = max(part.noise.reach, _LAPLACE_REACH * part.noise.deviation) / part.weight
        low, high = (end / 10**value.decimals for end in _ends(value)) if value.bounds else (0, 1)
        if value.kind == "sum":
            total, margin = high * upper + low * lower, reach * math.hypot(low, high)
            return total - margin, total + margin
        least, most = _fieller(upper, upper + lower, reach)
        return low + least * (high - low), low + most * (high - low)


def noisy_sum(spec: Spec, name: str, own: Tally, peers: Peers, coalition: int) -> Program[Noisy]:
    part, grid = allowance(spec, name, peers.sites, coalition), own.grid
    length = part.sides * grid.size
    pooled = yield Ask(length, lambda: contribution(own, part) + part.noise.share(length))
    sums = pooled.reshape(part.sides, grid.size) / part.weight
    return Noisy(_estimate(grid, sums, part), part, sums)


def contribution(own: Tally, part: Allowance) -> Ints:
    """A site's vector before noise. One more row raises it by `part.weight` in all."""
    value, whole = part.chart.value, own.count * part.weight
    if value.kind == "count":
        sides = [whole]
    elif value.kind == "share":
        sides = [own.features[HITS], whole - own.features[HITS]]
    else:
        low, high = _ends(value)
        above = (own.features[TOTAL] - own.count.astype(object) * low) * part.weight
        upper = ((2 * above + high - low) // (2 * (high - low))).astype(np.int64)
        sides = [upper, whole - upper]
    vector = np.zeros((len(sides), own.grid.size), np.int64)
    vector[:, own.cells] = sides
    return vector.ravel()


def _ends(value: ValueSpec) -> tuple[int, int]:
    """The bounds in units of the last decimal, rounded outwards."""
    assert value.bounds
    low, high = (written(end) * 10**value.decimals for end in value.bounds)
    return math.floor(low), math.ceil(high)


def _estimate(grid: Grid, sums: Floats, part: Allowance) -> Tally:
    value, count = part.chart.value, sums.sum(axis=0)
    # Two sides' noise, added, is that of twice as many shares.
    shares, outside = part.sides * part.sites, part.sites - part.coalition
    noise = Noise(part.noise.scale / part.weight, shares, shares - outside)
    likely = denoised(grid, count, noise) if grid.size >= MIN_CELLS else count
    if value.kind == "count":
        return Tally.from_dense(grid, {COUNT: likely})
    cells = np.flatnonzero((likely > 0) & (count > max(noise.reach, 0.5)))
    count, upper = count[cells], sums[0, cells]
    if value.kind != "sum":
        upper = np.clip(upper, 0, count)
    features = {COUNT: count, HITS: upper}
    if value.column:
        low, high = map(float, _ends(value))
        features = {COUNT: count, TOTAL: low * count + (high - low) * upper}
    return Tally(grid, cells, features)


def _fieller(upper: Floats, count: Floats, reach: float) -> tuple[Floats, Floats]:
    """The fractions f from 0 to 1 with |upper - f count| <= reach * hypot(f, 1 - f)."""
    square, linear = count**2 - 2 * reach**2, upper * count - reach**2
    bounded = square > 0
    square = np.where(bounded, square, 1)
    root = np.sqrt(np.maximum(linear**2 - square * (upper**2 - reach**2), 0))
    least, most = np.clip([(linear - root) / square, (linear + root) / square], 0, 1)
    return np.where(bounded, least, 0), np.where(bounded, most, 1)
