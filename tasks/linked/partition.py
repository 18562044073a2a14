"""Cuts one column into the classes that a spec tells apart, and no finer.

Say that a histogram bins age by the edges 20, 40 and 80, and another chart keeps age >= 65:

    class       20 to 40   40 to 65   65 to 80   under 20   over 80   no value
    histogram   0          1          1          OUTSIDE    OUTSIDE   MISSING
    filter      OUTSIDE    OUTSIDE    0          OUTSIDE    0         OUTSIDE

That array of outcomes has the shape (cuts, classes). It is found by placing sample values with the
SQL that places rows. The classes within the first axis come first, in its order.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.binning import SiteRows
from tasks.binning.filters import condition_sql, wanted_keys
from tasks.binning.samples import Times, finest_step, place_samples, turning_times, with_recurring
from tasks.grid import sql
from tasks.grid.axis import MISSING, OUTSIDE, RARE, Axis
from tasks.reading import Column
from tasks.spec import Condition
from tasks.spec.conditions import ColumnKind
from tasks.spec.spelling import label_key, label_text, natural_order

UNLISTED = "(unlisted)"  # stands for every label that no cut names
_ANY_DAY = np.array(["2001-01-01"], "M8[us]")

Samples = Times | list[str]


@dataclass(frozen=True)
class Cut:
    """An axis, which gives a value its position, or a condition, which gives 0 if it is met."""

    test: Axis | Condition
    kind: ColumnKind  # how it reads the column
    stated: str = ""  # an axis's keys in the spec, as JSON
    tells_missing: bool = True  # a filter does not: it only lets a row through or not

    @property
    def axis(self) -> Axis | None:
        return self.test if isinstance(self.test, Axis) else None

    @property
    def is_of_numbers(self) -> bool:
        """A bare column in which numbers were found has bins, and is still read as labels."""
        return self.kind == "number" or bool(self.kind == "label" and self.axis and self.axis.scale)

    def outcomes(self, placed: Ints) -> Ints:
        placed = np.where(placed == RARE, OUTSIDE, placed)
        return placed if self.tells_missing else np.where(placed < 0, OUTSIDE, placed)


@dataclass(frozen=True, eq=False)
class Partition:
    column: Column
    cuts: tuple[Cut, ...]  # the longest axis first
    outcomes: Ints

    def __len__(self) -> int:
        return int(self.outcomes.shape[1])

    @property
    def inside(self) -> int:
        """How many classes lie within the first axis; all of them, if there is none."""
        return int((self.outcomes[0] >= 0).sum()) if self.cuts[0].axis else len(self)

    @property
    def is_ordered(self) -> bool:
        """Whether neighbouring classes are alike. Listed names have an order, but are not."""
        axis = self.cuts[0].axis
        return bool(axis and (axis.scale or natural_order(axis.keys())))

    def select(self, rows: SiteRows) -> list[str]:
        """SQL whose answers `read` turns into each row's class."""
        name = rows.name(self.column)
        labels = partial(rows.label_counts, name)
        return [
            cut.test.place(name)
            if isinstance(cut.test, Axis)
            else sql.placed(name, {condition_sql(cut.test, name, labels): "0"})
            for cut in self.cuts
        ]

    def read(self, answers: Sequence[NDArray[Any]]) -> Ints:
        placed = [
            cut.outcomes(cut.axis.positions(answer) if cut.axis else np.asarray(answer, np.int64))
            for cut, answer in zip(self.cuts, answers, strict=True)
        ]
        return self.classes(np.array(placed))

    def classes(self, outcomes: Ints) -> Ints:
        """Outcomes that no sample had go to the last class: failing on them would tell of a row."""
        known, found = self._signatures, _signatures(outcomes)
        order = np.argsort(known)
        nearest = order[np.searchsorted(known, found, sorter=order).clip(max=len(self) - 1)]
        return np.where(known[nearest] == found, nearest, len(self) - 1)

    @cached_property
    def _signatures(self) -> Ints:
        return _signatures(self.outcomes)


def partitions(column: Column, cuts: Sequence[Cut]) -> list[Partition]:
    """One, unless the cuts cross: hours and weekdays would make 168 classes, so they stay apart."""
    cuts = sorted(dict.fromkeys(cuts), key=lambda cut: -len(cut.axis or ()))
    every = [*cuts, *(below for cut in cuts for below in _below(column, cut))]
    outcomes = dict(zip(every, sample_outcomes(every, sample_values(every)), strict=True))

    def joined(group: list[Cut]) -> Partition:
        return Partition(column, tuple(group), _distinct(np.array([outcomes[c] for c in group])))

    def nests(group: list[Cut], cut: Cut) -> bool:
        return joined([*group, cut]).inside <= joined(group).inside + (len(cut.axis or ()) or 2)

    groups: list[list[Cut]] = []
    for cut in cuts:
        fitting = (group for group in groups if column.kind != "time" or nests(group, cut))
        if (group := next(fitting, None)) is None:
            groups.append([cut, *_below(column, cut)])
        else:
            group.append(cut)
    return list(map(joined, groups))


def sample_values(cuts: Sequence[Cut]) -> Samples:
    """Sorted values with every outcome of the cuts. Labels and numbers are given as text."""
    if cuts[0].kind == "time":
        edges = turning_times([cut.test for cut in cuts])
        times = np.union1d(edges - 1, edges) if len(edges) else _ANY_DAY
        steps = {cut.axis.repeat_step for cut in cuts if cut.axis} - {None}
        return with_recurring(times, finest_step(steps)) if steps else times
    labels: list[str] = []
    numbers: set[float] = set()
    for cut in cuts:
        named = cut.test.landmarks() if isinstance(cut.test, Axis) else cut.test.operands
        if cut.is_of_numbers:
            numbers.update(each for each in map(float, map(str, named)) if math.isfinite(each))
            continue
        spellings = cut.test.keys() if isinstance(cut.test, Axis) else sorted(wanted_keys(cut.test))
        labels += [*map(label_text, named), *spellings, UNLISTED]
    points = sorted(numbers or ([] if labels else [0.0]))
    between = [low / 2 + high / 2 for low, high in pairwise(points)]
    beyond = [points[0] - abs(points[0]) - 1, points[-1] + abs(points[-1]) + 1] if points else []
    spelt = {label_key(label): label for label in reversed(labels)}  # as it was first written
    distinct = [spelt[key] for key in dict.fromkeys(map(label_key, labels))]
    return [*distinct, *map(repr, sorted({*points, *between, *beyond}))]


def sample_outcomes(cuts: Sequence[Cut], samples: Samples) -> Ints:
    """In the shape (cuts, samples + 1). The last is for a row with no value."""
    placed = place_samples(samples, [(cut.kind, cut.test) for cut in cuts])
    return np.array(
        [cut.outcomes(np.append(each, MISSING)) for cut, each in zip(cuts, placed, strict=True)]
    )


def _distinct(outcomes: Ints) -> Ints:
    first = np.sort(np.unique(_signatures(outcomes), return_index=True)[1])
    position = outcomes[0, first]
    order = np.argsort(np.where(position < 0, position.max() + 1, position), kind="stable")
    return outcomes[:, first[order]]


def _below(column: Column, cut: Cut) -> list[Cut]:
    """Tells the two ends beyond an axis apart, so that a later `>=` at an edge can be answered."""
    if not cut.axis or not cut.axis.scale or 0 in cut.axis.open_ends:
        return []
    start = cut.axis.scale.edges[0].item()
    return [Cut(Condition(column.name, "<", start), column.kind, tells_missing=False)]


def _signatures(outcomes: Ints) -> Ints:
    """A 64-bit hash of each column of outcomes."""
    signature = np.zeros(outcomes.shape[1], np.int64)
    for row in outcomes:
        signature = signature * 6_364_136_223_846_793_005 + row
    return signature
