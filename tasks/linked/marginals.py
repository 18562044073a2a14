"""Which marginals the sites measure, and each one's part of the model's epsilon.

For a map, the hour, the day and the firm of half a million rides, the parts are about:

    first sum    all rows 1%      the whole map 18%
    second sum   region x hour 20%      region x day 23%      region x firm 14%
                 hour x day x firm 18%
                 and 6% for coarse tables of three attributes, which only test the fit

A row is in one cell of each marginal, so the parts add up to the guarantee. They are fractions that
add up to exactly 1. Planning uses only operations that IEEE 754 rounds alike on every processor.
"""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations

from tasks.linked.attributes import Attribute
from tasks.privacy.differential.noise import Noise
from tasks.regressors.mixture import Marginal

Plan = dict[Marginal, Fraction]

MAX_STATES = 512  # an attribute with more values is wide, as is every map
ALL_ROWS = Marginal((), ())

_ROWS_PART, _WIDE_PART, _ALL_WIDE_PART = Fraction(1, 100), Fraction(9, 50), Fraction(2, 5)
_TEST_PART = Fraction(3, 50)
_TESTS, _TESTED_STATES, _TESTED_BRUSHES = 8, 128, 3
_REGION_ROWS, _FEWEST_REGIONS, _MOST_REGIONS = 300, 8, 1024
_MOST_CELLS, _MOST_CELLS_IN_ALL = 2**17, 2**19


@dataclass(frozen=True)
class ModelBudget:
    epsilon: Fraction
    max_rows: int  # of one unit
    sites: int
    coalition: int

    def noise(self, part: Fraction) -> Noise:
        """For a marginal with this part of epsilon. A unit changes its cells by `max_rows`."""
        return Noise(self.max_rows / (self.epsilon * part), self.sites, self.coalition)

    def signal(self, rows: int) -> float:
        return float(rows * self.epsilon / self.max_rows)


def is_wide(attribute: Attribute) -> bool:
    return attribute.is_map or attribute.size > MAX_STATES


def first_plan(attributes: Sequence[Attribute]) -> Plan:
    """The number of rows, and each wide attribute by all its values."""
    wide = [at for at, attribute in enumerate(attributes) if is_wide(attribute)]
    part = min(_WIDE_PART, _ALL_WIDE_PART / max(len(wide), 1))
    part = part if len(attributes) > 1 else Fraction(4, 5)
    return {ALL_ROWS: _ROWS_PART} | {Marginal((at,), (attributes[at].size,)): part for at in wide}


def wanted_states(attribute: Attribute, attributes: int, signal: float) -> int:
    """Of a wide attribute. `signal` is the rows, times epsilon, over the most rows of one unit."""
    if not attribute.is_map:
        return MAX_STATES
    return min(max(int(signal / _REGION_ROWS / attributes), _FEWEST_REGIONS), _MOST_REGIONS)


def second_plan(states: Sequence[int], signal: float, left: Fraction) -> tuple[Plan, Plan]:
    """The marginals to fit and those held out, which together spend what is `left`."""
    tests = _tests(states)
    for_tests = _TEST_PART if tests else Fraction(0)
    # The fourth root: between the least noise on each table, and the least on all cells.
    weights = {each: math.isqrt(math.isqrt(each.size << 32)) for each in _fitted(states, signal)}
    return _shared(weights, left - for_tests), _shared(dict.fromkeys(tests, 1), for_tests)


def _shared(weights: Mapping[Marginal, int], part: Fraction) -> Plan:
    total = sum(weights.values())
    return {marginal: part * weight / total for marginal, weight in weights.items()}


def _fitted(states: Sequence[int], signal: float) -> list[Marginal]:
    """Every pair of attributes, some of them within a triple."""
    by_size = sorted(range(len(states)), key=lambda at: -states[at])
    pairs, triples = list(combinations(by_size, 2)), list(combinations(by_size, 3))
    most = min(_MOST_CELLS, _MOST_CELLS_IN_ALL // max(len(pairs), 1))

    def cells(attributes: tuple[int, ...]) -> int:
        return math.prod(states[at] for at in attributes)

    def gain(triple: tuple[int, ...]) -> float:
        """Above 1 if it serves its unmeasured pairs for less epsilon than they would take apart.

        It earns a credit for its own interaction, as far as its cells stand above the noise.
        """
        roots = [math.sqrt(cells(pair)) for pair in combinations(triple, 2) if pair in pairs]
        clarity = min(1.0, max(signal, 0) / (2 * len(states)) / cells(triple))
        saving = math.sqrt(math.fsum(roots) / math.sqrt(cells(triple)))
        return saving * (1 + clarity / len(triples)) if cells(triple) <= most else 0

    chosen: list[tuple[int, ...]] = []
    while triples and gain(best := max(triples, key=gain)) > 1:
        chosen.append(best)
        pairs = [pair for pair in pairs if not set(pair) <= set(best)]
    marginals = [_within(each, states, most) for each in (*chosen, *pairs)]
    whole = {side for each in marginals for side in zip(each.attributes, each.shape, strict=True)}
    return marginals + [
        Marginal((at,), (n,)) for at, n in enumerate(states) if (at, n) not in whole
    ]


def _within(attributes: tuple[int, ...], states: Sequence[int], most: int) -> Marginal:
    shape = [states[at] for at in attributes]
    while math.prod(shape) > most:
        shape[shape.index(max(shape))] = (max(shape) + 1) // 2
    return Marginal(attributes, tuple(shape))


def _tests(states: Sequence[int]) -> list[Marginal]:
    """Each has an attribute to chart and up to two to filter by, picked by a hash."""

    def shuffled(salt: int) -> list[int]:
        return sorted(range(len(states)), key=lambda at: hashlib.sha256(bytes([salt, at])).digest())

    tests = []
    for number, charted in enumerate(shuffled(0)[: _TESTS * (len(states) > 1)], 1):
        brushed = [at for at in shuffled(number) if at != charted][:2]
        lengths = [min(states[at], _TESTED_BRUSHES) for at in brushed]
        tests.append(
            Marginal((charted, *brushed), (min(states[charted], _TESTED_STATES), *lengths))
        )
    return tests
