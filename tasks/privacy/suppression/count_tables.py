"""Lists the counts that a page states, and what a reader knows of each.

A table sorts rows into *entries*. A row's codes add up to its *key*, and keys name entries. The
chart by age and sex of the package's example, if one more row has no age:

    entry     under 40, f   under 40, m   40 or more, f   40 or more, m   left out   empty cells
    key            0             1              2               3         4 or more   any other
    count         21             2             15              12             1           0
    least         21             0             15              12             0           0
    most          21             2             15              12             2           2
    cell           0            -1              2               3            -1          -1
    sensitive     no           yes             no              no           yes          no

`least` and `most` are the reader's bounds. Hiding an entry's `cell` lifts them; where that is -1,
nothing does. Every table ends with those last two entries. A row that fails the filter has a
negative key and is in no entry.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.classified_charts import ClassifiedChart, ValueClasses, moved_into
from tasks.privacy.suppression.pooled import UNBOUNDED

FILTERED = -(2**54)  # a code that makes any sum of codes negative
_MAX_SPLIT_CELLS = 2**21


class Certainty(IntEnum):
    """How well the sites know an entry's count."""

    UNKNOWN = 0  # it was not pooled
    ESTIMATED = 1
    SUPPOSED = 2  # right if a column that is summed holds only 0s and 1s
    EXACT = 3


@dataclass(frozen=True)
class TableEntries:
    """Arrays of the shape (entries,)."""

    counts: Ints
    certainty: Ints
    least: Ints
    most: Ints
    cell: Ints  # the page-wide number of the shown cell that states it, or -1
    sensitive: Bools
    staleness: Ints  # by how much it may be off, since it shows an earlier run's figure

    @staticmethod
    def joined(parts: Sequence["TableEntries"]) -> "TableEntries":
        return TableEntries(
            *map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True))
        )

    def take(self, at: Ints) -> "TableEntries":
        return TableEntries(*(values[at] for values in vars(self).values()))


@dataclass(frozen=True)
class CountTable:
    chart: ClassifiedChart
    codes: Ints  # (classes,)
    keys: Ints  # sorted; the last is that of the rows left out
    entry_of_key: Ints
    entries: TableEntries
    examples: Ints  # (entries, columns): a row that would fall in each


def tabulate(classes: ValueClasses, charts: Sequence[ClassifiedChart]) -> list[CountTable]:
    tables, first = [], 0
    for chart in charts:
        whole = _cells(classes, chart, first)
        tables += [whole, *_split(classes, whole, charts)]
        first += len(chart.pooled.counts)
    return tables


def _cells(classes: ValueClasses, chart: ClassifiedChart, first: int) -> CountTable:
    """A chart's own cells. `first` is the page-wide number of the first."""
    pooled, size = chart.pooled, chart.pooled.tally.grid.size
    codes = np.where(chart.binned, chart.codes, np.where(chart.selected, size, FILTERED))
    examples = np.zeros((len(pooled.counts) + 2, len(classes.spans)), np.int64)
    for column, span in enumerate(classes.spans):
        ranked = span.start + np.lexsort((codes[span], ~chart.binned[span]))
        ranked = ranked[: max(1, chart.binned[span].sum())]
        wanted = np.zeros(len(examples), np.int64)
        wanted[:-2] = chart.cell_codes.get(column, 0)
        examples[:, column] = ranked[np.searchsorted(codes[ranked[:-1]], wanted)]

    left_out = pooled.left_out
    counts = np.append(pooled.counts, [left_out, 0])
    shown = np.append(pooled.large, [False, False])
    most = np.where(counts <= pooled.most_if_absent, pooled.most_if_absent, UNBOUNDED)
    most[-2] *= left_out > 0  # a reader who is told that few rows are left out will guess none
    least = np.where(shown, counts, 0)
    most[shown] = counts[shown]
    if pooled.sizes is not None:
        least[:-2], most[:-2] = np.where(pooled.large, pooled.sizes, (least[:-2], most[:-2]))
        shown[:-2] &= least[:-2] > 0  # a group too small for a median has nothing to hide
    # A large cell that is hidden already is there to cover a small one, so it needs cover too.
    sensitive = np.append(~pooled.large & ~pooled.unlisted, [pooled.leaves_few_out, False])
    certainty = Certainty.ESTIMATED if pooled.estimated else Certainty.EXACT
    entries = TableEntries(
        counts,
        np.full(len(counts), certainty),
        least,
        most,
        np.where(shown, first + np.arange(len(counts)), -1),
        sensitive & (counts > 0),
        np.append(pooled.was_published & (not pooled.earlier), [0, 0]) * pooled.min_count,
    )
    keys = np.append(pooled.tally.cells, size)
    return CountTable(chart, codes, keys, np.arange(len(keys)), entries, examples)


def causes_of_leaving_out(chart: ClassifiedChart) -> Bools:
    """The classes that may be why the chart left out the rows that it did."""
    rows = chart.pooled.rows
    missing, outside = chart.selected & ~chart.present, chart.present & ~chart.binned
    return missing & (rows.missing > 0) | outside & (rows.outside + rows.rare > 0)


def _split(
    classes: ValueClasses, whole: CountTable, charts: Sequence[ClassifiedChart]
) -> Iterator[CountTable]:
    """What a chart's values say of the rows within each cell."""
    chart = whole.chart
    summed = classes.column == chart.summed_labels
    labels = [each.binned for each in charts if chart.summed_labels in each.cell_codes]
    positive_labels = (summed & chart.hits & np.any(labels, axis=0)).sum()
    if chart.pooled.hits is not None and positive_labels <= 1:
        yield _sides(classes, whole)
    elif summed.any():
        yield _by_label(whole, summed)


def _parts(whole: CountTable, parts: Ints, width: int, entry_of_part: Ints) -> CountTable:
    """Each cell divided by the sum of its rows' `parts`, which is under `width`."""
    cells, each = np.arange(len(whole.keys) - 1), int(entry_of_part.max()) + 1
    keys = np.append(whole.keys[:-1, None] * width + np.arange(width), whole.keys[-1] * width)
    entry_of_key = np.append(cells[:, None] * each + entry_of_part, len(cells) * each)
    codes = np.where(whole.codes < 0, FILTERED, np.maximum(whole.codes, 0) * width + parts)
    source = np.append(cells.repeat(each), [len(cells), len(cells) + 1])
    entries, examples = whole.entries.take(source), whole.examples[source]
    entries.sensitive[-2] = False
    return CountTable(whole.chart, codes, keys, entry_of_key, entries, examples)


def _sides(classes: ValueClasses, whole: CountTable) -> CountTable:
    """A share and its interval state both the rows that meet its conditions and the others."""
    chart, pooled = whole.chart, whole.chart.pooled
    assert pooled.hits is not None
    fails = chart.binned & ~chart.hits
    width = 1 + max(1, len(np.unique(classes.column[fails])))
    table = _parts(whole, fails.astype(np.int64), width, np.minimum(np.arange(width), 1))

    hits, misses, entries = table.examples[0:-2:2], table.examples[1:-2:2], table.entries
    cell_part = classes.parts(whole.codes)
    hits[:] = moved_into(chart.hits, cell_part)[hits]
    failing = moved_into(fails, cell_part)[hits]
    at = np.arange(len(hits)), fails[failing].argmax(axis=1)  # one failed condition is enough
    misses[:] = hits
    misses[at] = failing[at]

    counts = np.stack([pooled.hits, pooled.counts - pooled.hits], axis=1).ravel()
    is_share, known = bool(pooled.chart.statistic.conditions), pooled.is_summed.repeat(2)
    shown = entries.cell[:-2] >= 0
    small = (
        known & is_share & (counts <= pooled.most_if_absent) & (pooled.most_if_absent < UNBOUNDED)
    )
    entries.counts[:-2] = counts = counts * known
    is_sure = is_share or chart.sums_flags
    entries.certainty[:-2] = known * (Certainty.EXACT if is_sure else Certainty.SUPPOSED)
    entries.least[:-2] = counts * shown
    capped = small | ~known & is_share  # either side may be the small one
    entries.most[:-2] = np.where(shown, counts, np.where(capped, pooled.most_if_absent, UNBOUNDED))
    if is_share:  # its small sides, or both if it is hidden for another reason
        entries.sensitive[:-2] &= small | ~small.reshape(-1, 2).any(axis=1).repeat(2)
        whole.entries.sensitive[:-2] &= ~small.reshape(-1, 2).any(axis=1) | (
            pooled.counts < pooled.min_count
        )
    else:
        entries.sensitive[1:-2:2] = False
    return table


def _by_label(whole: CountTable, summed: Bools) -> CountTable:
    """A sum of numeric labels may tell how many rows have each, so its cells are split by label."""
    width = max(1, min(int(summed.sum()), _MAX_SPLIT_CELLS // len(whole.keys)))
    table = _parts(whole, summed * (np.arange(len(summed)) % width), width, np.arange(width))
    nothing = np.zeros_like(table.entries.counts)
    most = np.where(table.entries.cell < 0, UNBOUNDED, 0)
    unknown = TableEntries(
        nothing, nothing, nothing, most, table.entries.cell, nothing > 0, nothing
    )
    return replace(table, entries=unknown)
