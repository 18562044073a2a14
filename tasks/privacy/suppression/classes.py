"""Sorts the values of a column into classes, within which no chart tells them apart."""

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import pairwise
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Ints
from tasks.grid.axes import Axis, Bins, Labels, Periods
from tasks.grid.layout import MISSING, OUTSIDE, Lookup, renames_of
from tasks.spec import AxisSpec, Condition
from tasks.spec.spelling import TRUTHS, label_key, label_text
from tasks.spec.value_spec import ORDERINGS, Scalar

_YEAR = np.timedelta64(366, "D")
_UNLISTED = "\0"  # stands for every label that no chart names


@dataclass(frozen=True)
class Use:
    """One way in which a chart reads a column.

    It gives each value an outcome: a place on the axis, 0 for conditions that are met, or else
    MISSING or OUTSIDE.
    """

    column: str
    role: Literal["axis", "range", "filter", "share", "value"]
    missing: tuple[Scalar, ...]
    conditions: tuple[Condition, ...] = ()
    axis: Axis | None = None
    stated: AxisSpec | None = None

    @property
    def part(self) -> str | None:
        return self.stated.part if self.stated else None

    @property
    def operands(self) -> list[Any]:
        return [operand for condition in self.conditions for operand in condition.operands]

    @property
    def timed(self) -> bool:
        dated = any(condition.kind == "time" for condition in self.conditions)
        return dated or bool(self.part) or isinstance(self.axis, Periods)

    @property
    def within_days(self) -> bool:
        """Whether it depends on both the day and the time of day."""
        hourly = isinstance(self.axis, Periods) and self.axis.unit == "hour"
        return hourly or any(isinstance(operand, datetime) for operand in self.operands)


def classify(uses: Sequence[Use]) -> Ints:
    """The outcomes of one column's uses: a row for each use, and a column for each class."""
    if uses[0].timed:
        times = _sample_times(uses)
        outcomes = [np.append(_of_times(use, times), MISSING) for use in uses]
    else:
        keys = _sample_keys(uses)
        numbers = np.array([_number(key) for key in keys])
        outcomes = [np.append(_of_keys(use, keys, numbers), MISSING) for use in uses]
    return np.unique(np.array(outcomes, np.int64), axis=1)


def _sample_keys(uses: Sequence[Use]) -> list[str]:
    """Every value that a use names, and one from each gap between the numbers among them."""
    named: list[Any] = [_UNLISTED]
    tops = set()  # a last edge is no class of its own: whole numbers often stop just short of it
    for use in uses:
        named += [*use.missing, *use.operands]
        if isinstance(use.axis, Bins):
            named += use.axis.edges[:-1]
            tops.add(use.axis.edges[-1])
        elif isinstance(use.axis, Labels) and use.stated:
            renames = use.stated.labels or {}
            labels = use.axis.labels[: len(use.axis) - use.axis.has_other]
            named += [*renames, *(label for label in labels if label not in renames.values())]
    keys = set(map(_key, named))
    points = sorted(number for number in tops.union(map(_number, keys)) if np.isfinite(number))
    gaps = [(low + high) / 2 for low, high in pairwise(points)]
    if all(point.is_integer() for point in points):  # then a reader may know that all values are
        gaps = [gap // 1 for gap in gaps]
    beyond = [-2 * abs(points[0]) - 1, 2 * abs(points[-1]) + 1] if points else []
    return sorted(keys | set(map(_key, gaps + beyond)))


def _of_keys(use: Use, keys: list[str], numbers: NDArray[Any]) -> Ints:
    numeric = isinstance(use.axis, Bins) or any(c.kind == "number" for c in use.conditions)
    outcome = np.zeros(len(keys), np.int64)
    if isinstance(use.axis, Bins):
        edges = use.axis.edges
        inside = (edges[0] <= numbers) & (numbers <= edges[-1])
        outcome = np.where(inside, np.searchsorted(edges[1:-1], numbers, "right"), OUTSIDE)
    elif isinstance(use.axis, Labels) and use.stated:
        indices = {label_key(label): index for index, label in enumerate(use.axis.labels)}
        otherwise = len(use.axis) - 1 if use.axis.has_other else OUTSIDE
        outcome = np.array(
            list(map(Lookup(renames_of(use.stated), indices, otherwise).index, keys))
        )
    for condition in use.conditions:
        if condition.kind == "number":
            met = _meets(condition, [(numbers, operand) for operand in condition.operands])
        else:
            truths = [TRUTHS[_key(item)] for item in condition.operands if isinstance(item, bool)]
            wanted = set(map(_key, condition.operands)).union(*truths)
            met = _meets(condition, [(np.array([key in wanted for key in keys]), True)])
        outcome[~met] = OUTSIDE
    codes = set(map(_key, use.missing))
    outcome[np.array([key in codes for key in keys]) | (numeric & np.isnan(numbers))] = MISSING
    return outcome


def _sample_times(uses: Sequence[Use]) -> NDArray[Any]:
    """Both sides of every edge and, for parts of time, up to a year of days or hours after it."""
    points = [np.array(["2000-01-01"], "M8[s]")]
    for use in uses:
        points.append(np.array(use.operands, "M8[s]"))
        points.append(np.array(use.operands, "M8[D]").astype("M8[s]") + 86_400)
        if isinstance(use.axis, Periods):
            points.append(use.axis.edges().astype("M8[s]"))
    edges = np.unique(np.concatenate(points))
    samples = [edges - 1, edges, edges + 1]
    if parts := {use.part for use in uses if use.part}:
        step = np.timedelta64(1, "h" if "hour" in parts else "D")
        spans = pairwise([edges[0] - _YEAR, *edges, edges[-1] + _YEAR])
        samples += [np.arange(start, min(end, start + _YEAR), step) for start, end in spans]
    return np.concatenate(samples)


def _of_times(use: Use, times: NDArray[Any]) -> Ints:
    outcome, days = np.zeros(len(times), np.int64), times.astype("M8[D]")
    if isinstance(use.axis, Periods):
        index = np.searchsorted(use.axis.edges().astype("M8[s]"), times, "right") - 1
        outcome = np.where((index >= 0) & (index < len(use.axis)), index, OUTSIDE)
    elif use.part:
        unit, cycle, first = {"hour": ("h", 24, 0), "weekday": ("D", 7, 3), "month": ("M", 12, 0)}[
            use.part
        ]
        outcome = (times.astype(f"M8[{unit}]").astype(np.int64) + first) % cycle
    for condition in use.conditions:
        pairs = [
            (times if isinstance(moment, datetime) else days, np.datetime64(moment))
            for moment in condition.operands
            if isinstance(moment, date)
        ]
        outcome[~_meets(condition, pairs)] = OUTSIDE
    return outcome


def _meets(condition: Condition, pairs: Sequence[tuple[NDArray[Any], Any]]) -> Bools:
    compare = ORDERINGS.get(condition.operator, operator.eq)
    met = np.any([compare(values, operand) for values, operand in pairs], axis=0)
    return np.asarray(met != (condition.operator in ("!=", "not in")))


def _key(value: object) -> str:
    return label_key(label_text(value))


def _number(key: str) -> float:
    try:
        return float({"true": "1", "false": "0"}.get(key, key))
    except ValueError:
        return np.nan
