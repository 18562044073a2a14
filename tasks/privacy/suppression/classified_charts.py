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
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from itertools import pairwise

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.grid.axis import MISSING
from tasks.privacy.suppression.pooled import Pooled
from tasks.privacy.suppression.value_classes import ColumnUse, classify
from tasks.spec import Condition, Spec
from tasks.spec.conditions import Scalar


@dataclass(frozen=True)
class ValueClasses:
    column: Ints  # (classes,): the column of each; sorted

    @cached_property
    def spans(self) -> list[slice]:
        """By column, the slice of its classes."""
        ends = np.cumsum(np.bincount(self.column)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]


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
    summed_labels: int | None  # a summed column whose values are some chart's labels

    def totals(self) -> list[tuple[Bools, int]]:
        """The nested regions, widest first, each with its number of rows."""
        rows, hits = self.pooled.rows, self.pooled.hits
        present = rows.binned + rows.rare + rows.outside
        nested = [(self.selected, present + rows.missing), (self.present, present)]
        nested.append((self.binned, rows.binned))
        return nested if hits is None else [*nested, (self.hits, int(hits.sum()))]

    def left_out(self) -> list[tuple[Bools, int]]:
        """The classes that make a row missing, then out of range, each with its number of rows."""
        nested = pairwise(self.totals()[:3])
        return [(wide & ~narrow, more - fewer) for (wide, more), (narrow, fewer) in nested]


def classify_charts(
    spec: Spec, charts: Sequence[Pooled]
) -> tuple[ValueClasses, list[ClassifiedChart]]:
    uses = [list(_uses(spec, pooled)) for pooled in charts]
    every = [use for of_chart in uses for use in of_chart]
    splits_days = {use.column for use in every if use.splits_days}
    by_column: dict[tuple[str, bool, bool], list[ColumnUse]] = defaultdict(list)
    # The hour of the day counts as a column of its own, unless some use ties it to the date.
    for use in every:
        by_column[
            use.column, use.kind == "time", use.repeat_step == "h" and use.column not in splits_days
        ].append(use)
    outcomes = [classify(of_column) for of_column in by_column.values()]
    outcome_of = {
        id(use): (column, outcome)
        for column, of_column in enumerate(by_column.values())
        for use, outcome in zip(of_column, outcomes[column], strict=True)
    }
    classes = ValueClasses(
        np.repeat(np.arange(len(outcomes)), [each.shape[1] for each in outcomes])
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
    kept = _needed_classes(classes, classified)
    masks = ("codes", "selected", "present", "binned", "hits")
    return ValueClasses(classes.column[kept]), [
        replace(chart, **{name: getattr(chart, name)[kept] for name in masks})
        for chart in classified
    ]


def _uses(spec: Spec, pooled: Pooled) -> Iterator[ColumnUse]:
    def missing(column: str, own: tuple[Scalar, ...] = ()) -> tuple[Scalar, ...]:
        return (spec.columns[column].missing if column in spec.columns else ()) + own

    chart, value = pooled.chart, pooled.chart.value
    for channel, stated in chart.axes.items():
        name, kind, codes = (
            stated.column,
            chart.reads(channel),
            missing(stated.column, stated.missing),
        )
        if channel in pooled.summed_over:
            yield ColumnUse(name, kind, "summed over", codes, pooled.summed_over[channel])
        else:
            yield ColumnUse(name, kind, "axis", codes, pooled.tally.grid.axes[channel])
    for test in chart.where:
        yield ColumnUse(test.column, test.kind, "filter", missing(test.column), test)
    for test in chart.statistic.conditions:
        yield ColumnUse(test.column, test.kind, "share", missing(test.column, value.missing), test)
    if summed := chart.statistic.column:
        yield ColumnUse(summed, "number", "value", missing(summed, value.missing))
        if pooled.hits is not None:
            yield ColumnUse(summed, "number", "share", (), Condition(summed, ">", 0))


def _classify_chart(
    pooled: Pooled,
    classes: ValueClasses,
    uses: list[tuple[ColumnUse, int, Ints]],
    labelled: set[int],
) -> ClassifiedChart:
    tally, summed_labels = pooled.tally, None
    codes, masks = np.zeros_like(classes.column), np.ones((4, len(classes.column)), bool)
    cell_codes: dict[int, Ints] = {}
    shape = list(tally.grid.shape)
    for use, column, outcome in uses:
        span = classes.spans[column]
        masks[1:, span] &= outcome != MISSING
        masks[{"filter": 0, "share": 3}.get(use.role, 2) :, span] &= outcome >= 0
        if use.role == "axis":
            length, stride = shape.pop(0), math.prod(shape)
            codes[span] += np.maximum(outcome, 0) * stride
            cell_codes[column] = cell_codes.get(column, 0) + tally.cells // stride % length * stride
        elif use.role == "value" and column in labelled and pooled.hits is None:
            summed_labels = column
    return ClassifiedChart(
        pooled, codes, cell_codes, masks[0], masks[1], masks[2], masks[3], summed_labels
    )


def _needed_classes(classes: ValueClasses, classified: Sequence[ClassifiedChart]) -> Bools:
    """A mask without the classes that a reader may know to be empty, such as a missing sex.

    Those are the classes that hold no row, and those on no axis that the charts' totals can be
    explained without. An alternative that put a row in one would not convince that reader.
    """
    totals = [total for chart in classified for total in chart.totals()]
    occupied = [region for region, _ in totals] + [~chart.selected for chart in classified]
    for chart in classified:
        nested = pairwise(chart.totals())
        occupied += [wide & ~narrow for (wide, more), (narrow, fewer) in nested if more > fewer]
    kept = np.ones(len(classes.column), bool)
    for chart in classified:
        for causes, rows in chart.left_out():
            kept &= ~causes | bool(rows or chart.pooled.chart.where)
    for column, span in enumerate(classes.spans):
        alike = defaultdict(list)  # regions that differ in this column only
        for region, rows in totals:
            alike[np.delete(region, span).tobytes()].append((region[span], rows))
        needed = np.array([region[span] for region in occupied])
        needed = needed[(needed & kept[span]).any(axis=1)]
        on_axes = [chart.binned[span] for chart in classified if column in chart.cell_codes]
        off_axes = ~np.any(on_axes, axis=0) & kept[span]
        groups = np.unique(needed, axis=1, return_inverse=True)[1].ravel()
        for group in np.unique(groups[off_axes]):
            fewer_classes = kept[span] & ~(off_axes & (groups == group))
            if (needed & fewer_classes).any(axis=1).all() and all(
                _solvable(equations, fewer_classes) for equations in alike.values()
            ):
                kept[span] = fewer_classes
    return kept


def _solvable(equations: Sequence[tuple[Bools, int]], unknowns: Bools) -> bool:
    """Whether some row counts of the classes `unknowns` give each mask its total.

    This is Gaussian elimination in exact fractions, so the counts may be negative or fractional.
    """
    masks = np.unique([mask[unknowns] for mask, _ in equations], axis=1).astype(int).tolist()
    rows = [[*mask, total] for mask, (_, total) in zip(masks, equations, strict=True)]
    while rows:
        row = rows.pop()
        pivot = next((index for index, term in enumerate(row) if term), None)
        if pivot == len(row) - 1:
            return False
        if pivot is not None:
            rows = [
                [
                    a - b * Fraction(other[pivot], row[pivot])
                    for a, b in zip(other, row, strict=True)
                ]
                for other in rows
            ]
    return True
