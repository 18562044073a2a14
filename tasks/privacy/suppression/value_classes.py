"""Groups the values of a column into classes, within which no chart tells them apart.

Say that one chart bins age by the edges 0, 40 and 100, and another keeps the rows with age >= 65.
`classify` places sample ages as a site would, and keeps one class for each distinct outcome:

    class     below 0   above 100   no value   0 to 40   40 to 65   65 to 100
    axis      OUTSIDE   OUTSIDE     MISSING    0         1          1
    filter    OUTSIDE   0           MISSING    OUTSIDE   OUTSIDE    0

That array has the shape (uses, classes). Later steps need the outcomes only, and not the values.
"""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import datetime
from functools import cached_property, lru_cache
from itertools import pairwise
from typing import Any, Literal, Self

import numpy as np

from tasks.arrays import Ints, distinct_columns
from tasks.binning.columns import axis_columns, condition_column, value_column
from tasks.binning.samples import Times, finest_step, place_samples, turning_times, with_recurring
from tasks.grid.axis import MISSING, OUTSIDE, RARE, Axis
from tasks.reading import Column
from tasks.spec import ChartSpec, Condition, Spec
from tasks.spec.conditions import ColumnKind, Scalar
from tasks.spec.spelling import label_key, label_text

Role = Literal["axis", "summed over", "filter", "share", "value", "flag"]
Domain = tuple[str, bool]  # a column, and whether it is read as times
_UNLISTED = "\1"  # stands for every label that no chart names
_ANY_DAY = np.array(["2000-01-01"], "M8[us]")


@dataclass(frozen=True)
class ColumnUse:
    """One way in which a chart reads a column.

    It gives each value an outcome: a position on the axis, 0 if it meets the condition, or else
    MISSING or OUTSIDE.
    """

    column: str
    kind: ColumnKind
    role: Role
    missing: tuple[Scalar, ...]
    test: Axis | Condition | None = None
    latitude: Column | None = None  # if it places points, whose longitude is `column`

    @property
    def domain(self) -> Domain:
        return self.column, self.kind == "time"

    @cached_property
    def key(self) -> str:
        """Equal for uses that place every value alike."""
        test: object = self.test
        if isinstance(self.test, Axis):
            placing = (each.name for each in fields(self.test) if each.name != "title")
            test = [getattr(self.test, name) for name in placing]
        return repr((self.column, self.kind, self.missing, test))

    @property
    def in_outline(self) -> Self:
        """For where only its range matters. A box has a thousand bins."""
        if not isinstance(self.test, Axis):
            return self
        has_every_time = self.repeat_step and not self.test.landmarks()
        return replace(self, test=None if has_every_time else self.test.coarsest)

    @property
    def repeat_step(self) -> str | None:
        return self.test.repeat_step if isinstance(self.test, Axis) else None

    @property
    def splits_days(self) -> bool:
        if isinstance(self.test, Condition):
            return any(isinstance(operand, datetime) for operand in self.test.operands)
        return self.test is not None and self.test.splits_days


def uses_in(
    spec: Spec, chart: ChartSpec, axes: Mapping[str, Axis], *, is_flag: bool
) -> Iterator[ColumnUse]:
    """One for each of these axes, and then the others. `is_flag`: it may sum only 0s and 1s."""

    def use(column: Column, role: Role, test: Axis | Condition | None = None) -> ColumnUse:
        return ColumnUse(column.name, column.kind, role, column.missing, test)

    for channel, axis in axes.items():
        column, *latitude = axis_columns(spec, chart, channel)
        yield replace(use(column, "axis", axis), latitude=next(iter(latitude), None))
    for test in chart.where:
        yield use(condition_column(spec, test), "filter", test)
    for test in chart.statistic.conditions:
        yield use(condition_column(spec, test, chart.value.missing), "share", test)
    if summed := value_column(spec, chart):
        yield use(summed, "value")
        if is_flag:
            yield use(summed, "share", Condition(summed.name, ">", 0))
            yield use(summed, "flag", Condition(summed.name, "in", (0, 1)))


def classify(uses: Sequence[ColumnUse], *, whole: bool = False) -> Ints:
    """The outcomes of one column's uses, in the shape (uses, classes).

    `whole` says that a reader may know its numbers to be whole.
    """
    keys = repr([(use.key, use.role == "summed over") for use in uses])
    asked = _Uses(hashlib.sha256(keys.encode()).digest(), list(uses))
    try:
        return _classified(asked, whole)
    finally:
        asked.uses.clear()  # the cache outlives the run, and its labels must not


@dataclass(frozen=True)
class _Uses:
    digest: bytes
    uses: list[ColumnUse] = field(compare=False)


@lru_cache(maxsize=16)  # a rehearsal asks the same for each of its sites
def _classified(asked: _Uses, whole: bool) -> Ints:
    uses = [use.in_outline if use.role == "summed over" else use for use in asked.uses]
    samples = _sample_times(uses) if uses[0].kind == "time" else sample_keys(uses, whole=whole)
    return distinct_columns(outcomes_of(samples, uses))


def outcomes_of(samples: Times | list[str], uses: Sequence[ColumnUse]) -> Ints:
    """By use and sample, and last for no value."""
    keys = samples if isinstance(samples, list) else []
    outcomes = np.zeros((len(uses), len(samples) + 1), np.int64)
    if tested := [at for at, use in enumerate(uses) if use.test is not None]:
        tests = [(use.kind, use.test) for use in uses if use.test is not None]
        outcomes[tested, :-1] = place_samples(samples, tests)
    outcomes[outcomes == RARE] = OUTSIDE
    outcomes[:, -1] = MISSING
    for use, outcome in zip(uses, outcomes, strict=True):
        codes = set(map(_key, use.missing))
        outcome[[at for at, key in enumerate(keys) if key in codes]] = MISSING
        if use.role == "summed over":
            outcome[outcome > 0] = 0
    return outcomes


def sample_keys(uses: Sequence[ColumnUse], *, whole: bool = False) -> list[str]:
    """Every value that a use names, and one from each gap between the numbers among them."""
    named: set[Any] = {_UNLISTED}
    last_edges = set()  # not sampled themselves: whole numbers often stop just short of one
    for use in uses:
        named.update(map(label_text, use.missing))
        if isinstance(use.test, Condition):
            named.update(map(label_text, use.test.operands))
        elif use.test is not None:
            landmarks = list(use.test.landmarks())
            if use.kind == "number":
                last_edges.add(landmarks.pop())
            named.update(landmarks)
    keys = set(map(_key, named)) - {""}
    points = sorted(
        number for number in last_edges.union(map(as_number, keys)) if np.isfinite(number)
    )
    gaps = [(low + high) / 2 for low, high in pairwise(points)]
    if whole and all(point.is_integer() for point in points):
        gaps = [gap // 1 for gap in gaps]
    beyond = [-2 * abs(points[0]) - 1, 2 * abs(points[-1]) + 1] if points else [0.0]
    return sorted(keys | set(map(_key, gaps + beyond)))


def _sample_times(uses: Sequence[ColumnUse]) -> Times:
    """Both sides of every edge and, for parts of time, up to a year of days or hours after it."""
    edges = np.union1d(_ANY_DAY, turning_times([use.test for use in uses if use.test is not None]))
    times = np.union1d(edges - 1, edges)
    if steps := {use.repeat_step for use in uses if use.repeat_step}:
        return with_recurring(times, finest_step(steps))
    return times


def _key(value: object) -> str:
    return label_key(label_text(value))


def as_number(key: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(key, key))
    except ValueError:
        return np.nan
