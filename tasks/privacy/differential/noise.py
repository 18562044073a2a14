"""A site's share of discrete Laplace noise, drawn exactly, with integers from the system's CSPRNG.

Discrete Laplace noise is the difference of two geometric variables, and a geometric variable is
the sum of n independent Pólya variables of shape 1/n. So the shares of any n sites add up to it.
"""

import math
import os
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from tasks.arrays import Bools, Floats, Ints

_FINE = 2**16  # a scale is rounded up to a multiple of 1 / _FINE
_TABULATED_SCALE = 64  # past it, the distribution only stretches


@dataclass(frozen=True)
class Noise:
    """The shares of `sites - coalition` sites add up to Z, with P(Z = z) ~ exp(-|z| / scale)."""

    scale: Fraction
    sites: int
    coalition: int

    def share(self, length: int) -> Ints:
        outside = self.sites - self.coalition
        if outside == 1:
            return _whole_laplace(self.scale, length)
        up, down = _polya(_geometric(self.scale, 2 * length), outside).reshape(2, length)
        return np.asarray(up - down)

    @property
    def deviation(self) -> float:
        """The standard deviation of all sites' shares together."""
        rate = 1 / float(self.scale)
        return math.sqrt(2 * self._shape * math.exp(-rate)) / -math.expm1(-rate)

    @property
    def reach(self) -> float:
        """All sites' shares together are within this of zero at least 95% of the time."""
        tabulated = Noise(min(self.scale, Fraction(_TABULATED_SCALE)), self.sites, self.coalition)
        chances = tabulated.chances(np.arange(math.ceil(4 * tabulated.deviation) + 2))
        reach = int(np.searchsorted(2 * chances.cumsum() - chances[0], 0.95))
        stretch = float(self.scale / tabulated.scale)
        return reach if stretch == 1 else (reach + 0.5) * stretch

    def chances(self, values: Ints) -> Floats:
        """How likely all sites' shares are to add up to each value."""
        stretch = max(1.0, float(self.scale) / _TABULATED_SCALE)
        decay = math.exp(-stretch / float(self.scale))
        size = 2 ** math.ceil(math.log2(64 + 64 * self.deviation / stretch))
        angles = 2 * np.pi * np.fft.rfftfreq(size)
        spectrum = ((1 - decay) ** 2 / (1 - 2 * decay * np.cos(angles) + decay**2)) ** self._shape
        table = np.maximum(np.fft.irfft(spectrum, size)[: size // 2], 1e-15)
        return np.asarray(
            np.interp(np.abs(values) / stretch, np.arange(size // 2), table) / stretch
        )

    @property
    def _shape(self) -> float:
        return self.sites / (self.sites - self.coalition)


def _whole_laplace(scale: Fraction, length: int) -> Ints:
    """OpenDP's sampler. It has none for a part of the noise."""
    from opendp import domains, measurements, metrics, mod

    mod.enable_features("contrib")
    integers = domains.vector_domain(domains.atom_domain(T="i64"))
    rounded_up = math.nextafter(float(scale), math.inf)
    add_noise = measurements.make_laplace(integers, metrics.l1_distance(T="i64"), rounded_up)
    return np.array(add_noise(np.zeros(length, np.int64)), np.int64)


def _polya(geometric: Ints, parts: int) -> Ints:
    """One of `parts` independent, equally distributed terms that add up to a geometric variable.

    The cycles of a random permutation of geometrically many items have independent Poisson counts
    by length. Keeping each cycle with chance 1 / parts divides those Poisson rates by `parts`.
    """
    kept, left = np.zeros_like(geometric), geometric.copy()
    at = np.flatnonzero(left)
    while len(at):
        cycle = 1 + _below(left[at])
        kept[at] += cycle * (_below(np.full(len(at), parts)) == 0)
        left[at] -= cycle
        at = at[left[at] > 0]
    return kept


def _geometric(scale: Fraction, length: int) -> Ints:
    """P(G = g) ~ exp(-g / scale), as in Canonne, Kamath and Steinke (2020)."""
    period = math.ceil(scale * _FINE)
    drawn = np.zeros(length, np.int64)
    at = np.arange(length)
    while len(at):  # the remainder of a geometric variable of scale `period`
        drawn[at] = _below(np.full(len(at), period))
        at = at[~_survives(drawn[at], period)]
    at = np.arange(length)
    while len(at):  # and its quotient
        at = at[_survives(np.ones_like(at), 1)]
        drawn[at] += period
    return drawn // _FINE


def _survives(numerators: Ints, denominator: int) -> Bools:
    """True with chance exp(-numerator / denominator), for fractions up to 1."""
    survives, at, term = np.ones(len(numerators), bool), np.arange(len(numerators)), 1
    while len(at):
        at = at[_below(np.full(len(at), denominator * term)) < numerators[at]]
        survives[at] = term % 2 == 0
        term += 1
    return survives


def _below(limits: Ints) -> Ints:
    """A uniform integer from zero up to each limit."""
    words = (np.frombuffer(os.urandom(8 * len(limits)), np.uint64) >> 2).astype(np.int64)
    drawn = words % limits
    if (uneven := words - drawn + limits > 2**62).any():
        drawn[uneven] = _below(limits[uneven])
    return drawn
