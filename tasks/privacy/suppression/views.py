"""Which classes of rows each chart counts, and in which cell.

The classes of all columns are numbered together. A row is one class of each column, and a region
is a mask over classes that holds the rows whose classes are all in it.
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
from tasks.privacy.suppression.classes import Use, classify
from tasks.privacy.suppression.pooled import Pooled
from tasks.spec import Condition, Spec
from tasks.spec.conditions import Scalar


@dataclass(frozen=True)
class Classes:
    column: Ints  # of each class; sorted

    @cached_property
    def spans(self) -> list[slice]:
        ends = np.cumsum(np.bincount(self.column)).tolist()
        return [slice(start, end) for start, end in pairwise([0, *ends])]


@dataclass(frozen=True)
class View:
    pooled: Pooled
    codes: Ints  # the codes of a row's classes add up to its cell
    cell_codes: dict[int, Ints]  # by column of an axis: each occupied cell's code there
    offered: Bools  # meets the filter
    present: Bools  # and lacks no value
    binned: Bools  # and is in range
    hits: Bools  # and meets a share's conditions
    telling: int | None  # a summed column whose very values other charts count

    def totals(self) -> list[tuple[Bools, int]]:
        """Nested regions, from the widest, with their rows."""
        rows, hits = self.pooled.rows, self.pooled.hits
        present = rows.binned + rows.rare + rows.outside
        nested = [(self.offered, present + rows.missing), (self.present, present)]
        nested.append((self.binned, rows.binned))
        return nested if hits is None else [*nested, (self.hits, int(hits.sum()))]

    def left_out(self) -> list[tuple[Bools, int]]:
        """The classes that make a row missing, then out of range, each with how many rows are."""
        nested = pairwise(self.totals()[:3])
        return [(wide & ~narrow, more - fewer) for (wide, more), (narrow, fewer) in nested]


def view_all(spec: Spec, charts: Sequence[Pooled]) -> tuple[Classes, list[View]]:
    uses = [list(_uses(spec, pooled)) for pooled in charts]
    every = [use for of_chart in uses for use in of_chart]
    joined = {use.column for use in every if use.splits_days}
    by_column: dict[tuple[str, bool, bool], list[Use]] = defaultdict(list)
    for use in every:  # the hour of the day is a column apart, unless something ties it to the day
        by_column[
            use.column, use.kind == "time", use.repeat_step == "h" and use.column not in joined
        ].append(use)
    outcomes = [classify(of_column) for of_column in by_column.values()]
    read = {
        id(use): (column, outcome)
        for column, of_column in enumerate(by_column.values())
        for use, outcome in zip(of_column, outcomes[column], strict=True)
    }
    classes = Classes(np.repeat(np.arange(len(outcomes)), [each.shape[1] for each in outcomes]))
    labelled = {read[id(use)][0] for use in every if (use.role, use.kind) == ("axis", "label")}
    views = [
        _view(pooled, classes, [(use, *read[id(use)]) for use in of_chart], labelled)
        for pooled, of_chart in zip(charts, uses, strict=True)
    ]
    kept = _evident(classes, views)
    masks = ("codes", "offered", "present", "binned", "hits")
    return Classes(classes.column[kept]), [
        replace(view, **{name: getattr(view, name)[kept] for name in masks}) for view in views
    ]


def _uses(spec: Spec, pooled: Pooled) -> Iterator[Use]:
    def missing(column: str, own: tuple[Scalar, ...] = ()) -> tuple[Scalar, ...]:
        return (spec.columns[column].missing if column in spec.columns else ()) + own

    chart, value = pooled.chart, pooled.chart.value
    for channel, stated in chart.axes.items():
        name, axis = stated.column, pooled.tally.grid.axes[channel]
        yield Use(name, chart.reads(channel), "axis", missing(name, stated.missing), axis)
    for test in chart.where:
        yield Use(test.column, test.kind, "filter", missing(test.column), test)
    for test in chart.statistic.conditions:
        yield Use(test.column, test.kind, "share", missing(test.column, value.missing), test)
    if summed := chart.statistic.column:
        yield Use(summed, "number", "value", missing(summed, value.missing))
        if pooled.hits is not None:
            yield Use(summed, "number", "share", (), Condition(summed, ">", 0))


def _view(
    pooled: Pooled, classes: Classes, uses: list[tuple[Use, int, Ints]], labelled: set[int]
) -> View:
    tally, telling = pooled.tally, None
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
            telling = column
    return View(pooled, codes, cell_codes, masks[0], masks[1], masks[2], masks[3], telling)


def _evident(classes: Classes, views: Sequence[View]) -> Bools:
    """Leaves out the classes that hold no row, or that no axis shows and the totals can do without.

    A reader may know them to be empty: that sex is 0 or 1, and never missing.
    """
    totals = [total for view in views for total in view.totals()]
    occupied = [region for region, _ in totals] + [~view.offered for view in views]
    for view in views:
        nested = pairwise(view.totals())
        occupied += [wide & ~narrow for (wide, more), (narrow, fewer) in nested if more > fewer]
    kept = np.ones(len(classes.column), bool)
    for view in views:
        for causes, rows in view.left_out():
            kept &= ~causes | bool(rows or view.pooled.chart.where)
    for column, span in enumerate(classes.spans):
        alike = defaultdict(list)  # regions that differ in this column only
        for region, rows in totals:
            alike[np.delete(region, span).tobytes()].append((region[span], rows))
        needed = np.array([region[span] for region in occupied])
        needed = needed[(needed & kept[span]).any(axis=1)]
        on_axes = [view.binned[span] for view in views if column in view.cell_codes]
        unseen = ~np.any(on_axes, axis=0) & kept[span]
        kinds = np.unique(needed, axis=1, return_inverse=True)[1].ravel()
        for kind in np.unique(kinds[unseen]):
            fewer_classes = kept[span] & ~(unseen & (kinds == kind))
            if (needed & fewer_classes).any(axis=1).all() and all(
                _solvable(equations, fewer_classes) for equations in alike.values()
            ):
                kept[span] = fewer_classes
    return kept


def _solvable(equations: Sequence[tuple[Bools, int]], unknowns: Bools) -> bool:
    """Whether some amounts of the unknowns give each mask its total, by exact elimination."""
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
