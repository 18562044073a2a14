"""States which classes of rows each chart counts, and in which of its cells.

The classes of all columns are numbered together. A *row* is one class of each column. A *region* is
a mask over the classes, and holds the rows whose classes are all in it. A chart gives each class a
*code*, and a row's codes add up to the index of its cell. In the package's example:

    class                     0 (under 40)   1 (40 or more)   2 (f)   3 (m)
    column                    0              0                1       1
    codes, by age and sex     0              2                0       1
    codes, by age             0              1                0       0
    region of sex == "f"      True           True             True    False

A man of 50 is the row [1, 3], in cell 2 + 1 of the first chart and cell 1 + 0 of the second.
Codes and regions have the shape (classes,).
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import pairwise

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.grid.axis import MISSING, OUTSIDE
from tasks.privacy.suppression.occupancy import Occupancy, may_hold_rows
from tasks.privacy.suppression.point_classes import classify_points, planes
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.value_classes import ColumnUse, classify, uses_in
from tasks.spec import Spec


@dataclass(frozen=True)
class ValueClasses:
    column: Ints  # (classes,): the column of each; sorted
    occupied: Bools  # (classes,): false if it is known to hold no row

    @cached_property
    def spans(self) -> list[slice]:
        """By column, the slice of its classes."""
        ends = np.cumsum(np.bincount(self.column)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]

    def parts(self, codes: Ints) -> Ints:
        """Numbers the classes so that those of one column with one code have the same number."""
        ranks = np.unique_inverse(codes).inverse_indices
        return np.unique_inverse(self.column * len(codes) + ranks).inverse_indices


def moved_into(region: Bools, parts: Ints) -> Ints:
    """By class, one of the same part that lies in the region, if there is one."""
    member = np.full(len(parts), -1)
    np.maximum.at(member, parts[region], np.flatnonzero(region))
    return np.where(member[parts] < 0, np.arange(len(parts)), member[parts])


def connected(*partitions: tuple[Ints, Bools]) -> Ints:
    """Numbers the groups of classes that sharing a part joins, in the masked ones of each."""
    group = np.arange(len(partitions[0][0]))
    while True:
        before = group.copy()
        for parts, within in partitions:
            least = np.full(parts.max() + 1, len(group))
            np.minimum.at(least, parts[within], group[within])
            group[within] = least[parts[within]]
        group = group[group]
        if np.array_equal(group, before):
            return group


@dataclass(frozen=True)
class ClassifiedChart:
    pooled: Pooled
    codes: Ints
    cell_codes: dict[int, Ints]  # for each column on an axis, its code in each occupied cell
    # Nested regions:
    selected: Bools  # meets the filter
    present: Bools  # and lacks no value
    binned: Bools  # and is in range
    hits: Bools  # and meets a share's conditions
    on_axes: Bools  # the classes that its axes show, and the 0 and 1 of a sum of those
    summed_labels: int | None  # a summed column whose values are some chart's labels
    sums_flags: bool  # the summed column is known to hold only 0s and 1s


def classify_charts(
    spec: Spec, charts: Sequence[Pooled], occupancy: Occupancy
) -> tuple[ValueClasses, list[ClassifiedChart]]:
    uses = [_uses(spec, pooled) for pooled in charts]
    every = [use for of_chart in uses for use in of_chart]
    splits_days = {use.column for use in every if use.splits_days}
    by_column: dict[tuple[str, bool, bool], list[ColumnUse]] = defaultdict(list)
    # The hour of the day counts as a column of its own, unless some use ties it to the date.
    for use, plane in zip(every, planes(every), strict=True):
        is_hour = use.repeat_step not in (None, "D") and use.column not in splits_days
        by_column[plane or use.column, use.kind == "time", is_hour].append(use)
    paired = [at for at, each in enumerate(by_column.values()) if any(u.latitude for u in each)]
    outcomes = [
        classify_points(of_column)
        if at in paired
        else classify(of_column, whole=of_column[0].column not in occupancy.fractional)
        for at, of_column in enumerate(by_column.values())
    ]
    outcome_of = {
        id(use): (column, outcome)
        for column, of_column in enumerate(by_column.values())
        for use, outcome in zip(of_column, outcomes[column], strict=True)
    }
    occupied = map(partial(may_hold_rows, occupancy=occupancy), by_column.values(), outcomes)
    classes = ValueClasses(
        np.repeat(np.arange(len(outcomes)), [each.shape[1] for each in outcomes]),
        np.concatenate(list(occupied)),
    )
    labelled = {
        outcome_of[id(use)][0] for use in every if (use.role, use.kind) == ("axis", "label")
    }
    classified = [
        _classify_chart(
            pooled, classes, [(use, *outcome_of[id(use)]) for use in of_chart], labelled
        )
        for pooled, of_chart in zip(charts, uses, strict=True)
    ]
    return classes, classified


def _uses(spec: Spec, pooled: Pooled) -> list[ColumnUse]:
    both = {**pooled.tally.grid.axes, **pooled.summed_over}
    axes = {channel: both[channel] for channel in pooled.chart.axes}
    uses = list(uses_in(spec, pooled.chart, axes, is_flag=pooled.hits is not None))
    for at, channel in enumerate(axes):
        if channel in pooled.summed_over:
            uses[at] = replace(uses[at], role="summed over")
    return uses


def _classify_chart(
    pooled: Pooled,
    classes: ValueClasses,
    uses: list[tuple[ColumnUse, int, Ints]],
    labelled: set[int],
) -> ClassifiedChart:
    tally, summed_labels, sums_flags = pooled.tally, None, False
    codes, masks = np.zeros_like(classes.column), np.ones((4, len(classes.column)), bool)
    cell_codes: dict[int, Ints] = {}
    on_axes = np.zeros_like(masks[0])
    shape = list(tally.grid.shape)
    for use, column, outcome in uses:
        span = classes.spans[column]
        on_axes[span] |= (outcome >= 0) & (use.role in ("axis", "summed over", "flag"))
        if use.role == "flag":
            sums_flags = not classes.occupied[span][outcome == OUTSIDE].any()
            continue
        masks[1:, span] &= outcome != MISSING
        masks[{"filter": 0, "share": 3}.get(use.role, 2) :, span] &= outcome >= 0
        if use.role == "axis":
            length, stride = shape.pop(0), math.prod(shape)
            codes[span] += np.maximum(outcome, 0) * stride
            cell_codes[column] = cell_codes.get(column, 0) + tally.cells // stride % length * stride
        elif use.role == "value" and column in labelled:
            summed_labels = column
    selected, present, binned, hits = masks
    return ClassifiedChart(
        pooled,
        codes,
        cell_codes,
        selected,
        present,
        binned,
        hits,
        on_axes,
        summed_labels,
        sums_flags,
    )
