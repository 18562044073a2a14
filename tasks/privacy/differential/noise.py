"""A site's share of discrete Laplace noise, drawn exactly, with integers from the system's CSPRNG.

Discrete Laplace noise is the difference of two geometric variables, and a geometric variable is
the sum of n independent Pólya variables of shape 1/n. So the shares of any n sites add up to it.

With three sites and a coalition of one, n is 2. Each site adds X - Y to each value, where X and Y
are Pólya variables of shape 1/2. A site that subtracts its own share is left with the other two,
which make the full noise. The pooled sum has all three, and so 1.5 times the variance.

Arrays are flat, with one element for each value of a site's vector.
"""

import math
import os
from dataclasses import dataclass
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import Self

import numpy as np

from tasks.arrays import Bools, Floats, Ints

_SCALE_DENOMINATOR = 2**16  # a scale is rounded up to a fraction with this denominator
_TABULATED_SCALE = 64  # a larger scale's distribution is taken to be this one's, stretched


@dataclass(frozen=True)
class Noise:
    """The shares of `sites - coalition` sites add up to Z, with P(Z = z) ~ exp(-|z| / scale)."""

    scale: Fraction
    sites: int
    coalition: int

    def share(self, length: int) -> Ints:
        honest = self.sites - self.coalition
        if honest == 1:
            return _discrete_laplace(self.scale, length)
        positive, negative = _polya(_geometric(self.scale, 2 * length), honest).reshape(2, length)
        return np.asarray(positive - negative)

    @property
    def deviation(self) -> float:
        """The standard deviation of all sites' shares together."""
        rate = 1 / float(self.scale)
        return math.sqrt(2 * self.shape * math.exp(-rate)) / -math.expm1(-rate)

    @property
    def reach(self) -> float:
        """The margin of error: all sites' shares add up to no more, either way, 95% of the time."""
        tabulated = Noise(min(self.scale, Fraction(_TABULATED_SCALE)), self.sites, self.coalition)
        pmf = tabulated.pmf(np.arange(math.ceil(4 * tabulated.deviation) + 2))
        reach = int(np.searchsorted(2 * pmf.cumsum() - pmf[0], 0.95))
        stretch = float(self.scale / tabulated.scale)
        return reach if stretch == 1 else (reach + 0.5) * stretch

    def pmf(self, values: Ints) -> Floats:
        """How likely all sites' shares are to add up to each value, by Fourier inversion."""
        stretch = max(1.0, float(self.scale) / _TABULATED_SCALE)
        decay = math.exp(-stretch / float(self.scale))
        size = 2 ** math.ceil(math.log2(64 + 64 * self.deviation / stretch))
        angles = 2 * np.pi * np.fft.rfftfreq(size)
        spectrum = ((1 - decay) ** 2 / (1 - 2 * decay * np.cos(angles) + decay**2)) ** self.shape
        table = np.maximum(np.fft.irfft(spectrum, size)[: size // 2], 1e-15)
        return np.asarray(
            np.interp(np.abs(values) / stretch, np.arange(size // 2), table) / stretch
        )

    @property
    def shape(self) -> float:
        """Of the Pólya variables of all sites, added up."""
        return self.sites / (self.sites - self.coalition)


@dataclass(frozen=True)
class TruncatedNoise:
    """One site's own noise, with P(Z = z) ~ exp(-|z| / scale) up to `bound` and nothing beyond.

    A count of 0 never passes `bound`, so only the counts that exist need noise. One more unit
    changes an outcome's chance by a factor of at most exp(1 / scale), except for the one outcome
    that it makes possible, whose chance is P(Z = bound). See Desfontaines, Voss, Gipson and
    Mandayam, "Differentially private partition selection" (2022).
    """

    scale: Fraction
    bound: int

    @classmethod
    def private_at(cls, epsilon: Fraction, delta: Fraction) -> Self:
        scale = Fraction(math.ceil(_SCALE_DENOMINATOR / epsilon), _SCALE_DENOMINATOR)
        with localcontext(prec=40):  # decimals, so that every processor has the same bound
            rate, chance = (Decimal(x.numerator) / x.denominator for x in (1 / scale, delta))
            decay = (-rate).exp()
            # P(Z = k) = decay^k (1 - decay) / (1 + decay - 2 decay^(k + 1)), solved for k.
            odds = (1 - decay + 2 * chance * decay) / (chance * (1 + decay))
            return cls(scale, math.ceil(odds.ln() / rate))

    def draw(self, length: int) -> Ints:
        drawn, at = np.zeros(length, np.int64), np.arange(length)
        while len(at):
            drawn[at] = _geometric(self.scale, len(at)) - _geometric(self.scale, len(at))
            at = at[np.abs(drawn[at]) > self.bound]
        return drawn


def _discrete_laplace(scale: Fraction, length: int) -> Ints:
    """The full noise, from OpenDP, which has no sampler for a share of it."""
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
        cycle = 1 + _uniform_below(left[at])
        kept[at] += cycle * (_uniform_below(np.full(len(at), parts)) == 0)
        left[at] -= cycle
        at = at[left[at] > 0]
    return kept


def _geometric(scale: Fraction, length: int) -> Ints:
    """P(G = g) ~ exp(-g / scale), as in Canonne, Kamath and Steinke (2020)."""
    period = math.ceil(scale * _SCALE_DENOMINATOR)
    drawn = np.zeros(length, np.int64)
    at = np.arange(length)
    while len(at):  # the remainder of a geometric variable of scale `period`
        drawn[at] = _uniform_below(np.full(len(at), period))
        at = at[~_bernoulli_exp(drawn[at], period)]
    at = np.arange(length)
    while len(at):  # and its quotient
        at = at[_bernoulli_exp(np.ones_like(at), 1)]
        drawn[at] += period
    return drawn // _SCALE_DENOMINATOR


def _bernoulli_exp(numerators: Ints, denominator: int) -> Bools:
    """True with chance exp(-numerator / denominator), for fractions up to 1."""
    success, at, term = np.ones(len(numerators), bool), np.arange(len(numerators)), 1
    while len(at):
        at = at[_uniform_below(np.full(len(at), denominator * term)) < numerators[at]]
        success[at] = term % 2 == 0
        term += 1
    return success


def _uniform_below(limits: Ints) -> Ints:
    """A uniform integer from zero up to but not including each limit, by rejection sampling."""
    words = (np.frombuffer(os.urandom(8 * len(limits)), np.uint64) >> 2).astype(np.int64)
    drawn = words % limits
    if (rejected := words - drawn + limits > 2**62).any():
        drawn[rejected] = _uniform_below(limits[rejected])
    return drawn
