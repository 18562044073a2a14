"""The two noisy sums of a linked page, and the model that each site then fits to them by itself.

Nothing but `_noisy_sum` sends anything. docs/linked.md has the argument for the guarantee.
"""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from fractions import Fraction
from functools import lru_cache, partial

import numpy as np

from tasks.arrays import Ints
from tasks.linked.accuracy import Scene, measure_accuracy
from tasks.linked.attributes import Attribute
from tasks.linked.halving import halve, shares_within
from tasks.linked.joint_file import encode_model
from tasks.linked.joint_model import Grouping, JointModel
from tasks.linked.location import Location
from tasks.linked.marginals import (
    ALL_ROWS,
    ModelBudget,
    Plan,
    first_plan,
    second_plan,
    wanted_states,
)
from tasks.linked.partition import Partition
from tasks.privacy.differential.noise import Noise
from tasks.regressors.mixture import Marginal, Measurement
from tasks.spec import Spec
from tasks.sums.program import Ask, Peers, Program, together

SUMS = 2
_LEAST_VARIANCE = 0.25  # under a huge epsilon, so that no cell has all the weight


@dataclass(frozen=True)
class _Summed:
    counts: Ints
    noise: Noise

    @property
    def variance(self) -> float:
        return max(self.noise.deviation**2, _LEAST_VARIANCE)


@dataclass(frozen=True)
class _Released:
    """All that the fit reads. It is the same at every site of a run, which `digest` names."""

    digest: bytes
    first: dict[Marginal, _Summed] = field(compare=False)
    fitted: dict[Marginal, _Summed] = field(compare=False)
    held_out: dict[Marginal, _Summed] = field(compare=False)
    states: list[Ints] = field(compare=False)  # by attribute and value
    spec: Spec = field(compare=False)
    attributes: Sequence[Attribute] = field(compare=False)
    budget: ModelBudget = field(compare=False)
    min_count: int = field(compare=False)
    found: dict[str, tuple[str, ...]] = field(compare=False)


def train(
    spec: Spec,
    attributes: Sequence[Attribute],
    own: tuple[Ints, Ints],
    budget: ModelBudget,
    peers: Peers,
    min_count: int,
    found: dict[str, tuple[str, ...]],
) -> Program[bytes]:
    """The content of the model's file. `own` is what `read_values` gives."""
    values, weights = own
    plan = first_plan(attributes)
    sizes = [attribute.size for attribute in attributes]
    first = yield from _measure(plan, budget, sizes, values, weights)

    signal = budget.signal(int(first[ALL_ROWS].counts[0]))
    states = [np.arange(size) for size in sizes]
    for marginal, summed in first.items():
        for at in marginal.attributes:
            wide = attributes[at]
            wanted = wanted_states(wide, len(attributes), signal)
            states[at] = halve(summed.counts.reshape(wide.shape), wide.inside, wanted)
    sizes = [int(each.max()) + 1 for each in states]
    rows = np.array([each[value] for each, value in zip(states, values, strict=True)])
    plans = second_plan(sizes, signal, 1 - sum(plan.values(), Fraction(0)))
    fitted, held_out = yield from together(
        [_measure(p, budget, sizes, rows, weights) for p in plans]
    )

    sums = first, fitted, held_out
    summed_up = (each.counts.tobytes() for by_marginal in sums for each in by_marginal.values())
    digest = hashlib.sha256(b"".join([peers.secret, *summed_up])).digest()
    return _model(_Released(digest, *sums, states, spec, attributes, budget, min_count, found))


def _measure(
    plan: Plan, budget: ModelBudget, sizes: Sequence[int], rows: Ints, weights: Ints
) -> Program[dict[Marginal, _Summed]]:
    programs = [
        _noisy_sum(marginal.count(sizes, rows, weights), budget.noise(part))
        for marginal, part in plan.items()
    ]
    return dict(zip(plan, (yield from together(programs)), strict=True))


def _noisy_sum(own: Ints, noise: Noise) -> Program[_Summed]:
    return _Summed((yield Ask(len(own), lambda: own + noise.share(len(own)))), noise)


@lru_cache(maxsize=1)  # slow, and the same at each site of a rehearsal
def _model(released: _Released) -> bytes:
    from tasks.regressors.mixture.mixture_network import fit_mixture

    attributes, states = released.attributes, released.states
    wide = {at: each for marginal, each in released.first.items() for at in marginal.attributes}

    def measurements(sums: dict[Marginal, _Summed]) -> list[tuple[Measurement, Noise]]:
        return [
            (Measurement(m, each.counts.astype(float), np.full(m.size, each.variance)), each.noise)
            for m, each in sums.items()
        ]

    fitted = measurements(released.fitted)
    for at, each in wide.items():
        counts, cells = np.bincount(states[at], each.counts), np.bincount(states[at])
        whole, variance = Marginal((at,), counts.shape), cells.astype(float) * each.variance
        fitted.append((Measurement(whole, counts.astype(float), variance), each.noise))
    ordered = [
        (int(each[: part.inside].max()) + 1) * (part.is_ordered and not attribute.is_map)
        for attribute, each in zip(attributes, states, strict=True)
        for part in attribute.parts[:1]
    ]
    fit = partial(fit_mixture, [int(each.max()) + 1 for each in states], ordered)
    mixture = fit([measurement for measurement, _ in fitted])

    groupings = [Grouping(each, np.ones(len(each))) for each in states]
    for at, each in wide.items():
        totals = mixture.rows * mixture.factors[at].mean(axis=1)
        table, inside = each.counts.reshape(attributes[at].shape), attributes[at].inside
        shares = shares_within(table, inside, each.noise, states[at], totals)
        groupings[at] = Grouping(states[at], shares, each.noise.deviation)
    scenes = list(_scenes(attributes, groupings))
    accuracy = measure_accuracy(mixture, fit, fitted, measurements(released.held_out), scenes)
    budget, today = released.budget, datetime.now(UTC).date().isoformat()
    facts = budget.sites, float(budget.epsilon), released.min_count, today, released.found
    return encode_model(
        JointModel(released.spec, tuple(attributes), tuple(groupings), mixture, accuracy, *facts)
    )


def _scenes(attributes: Sequence[Attribute], groupings: Sequence[Grouping]) -> Iterator[Scene]:
    """One for each distinct axis of the page, and one for the regions of a map."""
    for at, (attribute, grouping) in enumerate(zip(attributes, groupings, strict=True)):
        part = attribute.parts[0]
        if attribute.is_map or grouping.is_coarser:
            within = grouping.states.reshape(attribute.shape)[tuple(map(slice, attribute.inside))]
            states = np.arange(grouping.states.max() + 1)
            yield Scene(at, np.where(states <= within.max(), states, -1), in_runs=True)
        elif isinstance(part, Location):
            yield Scene(at, part.positions, in_runs=False)
        elif isinstance(part, Partition):
            axes = [row for cut, row in zip(part.cuts, part.outcomes, strict=True) if cut.axis]
            for positions in {row.tobytes(): row for row in axes}.values():
                yield Scene(at, positions, part.is_ordered)
