"""Finds the small groups that are no chart's cell, but the difference of two charts.

Take the package's example with a chart by age of everyone, and another of the women:

    everyone      23   27
    women         21   15
    difference     2   12

No chart draws the 2, yet it must be protected. Where the two have different bins, they are compared
by *blocks*: the smallest sets of rows that are made of whole cells of both.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import permutations
from typing import NamedTuple

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.classified_charts import ClassifiedChart, connected
from tasks.privacy.suppression.count_tables import Certainty
from tasks.privacy.suppression.linked_tables import LinkedTables

_View = tuple[bytes, bytes]  # a table's view of one column: its parts, and which classes it counts
Terms = tuple[Ints, Ints, Ints]  # by term: the number of its difference, its entry and its sign


@dataclass(frozen=True)
class _Side:
    chart: ClassifiedChart
    region: Bools
    entries: Ints  # those that lie in the region
    views: list[_View]
    whole_views: list[_View]  # if it leaves no row out, it has counted every class that it selects


class _Blocks(NamedTuple):
    """By class of one column."""

    numbers: Ints
    in_wide: Bools
    in_narrow: Bools


def small_differences(linked: LinkedTables) -> Iterator[Terms]:
    """Of each two tables, where a filter makes the difference. With no axis shared, of totals."""
    blocks = cache(_blocks)
    for wide, narrow in permutations(_sides(linked), 2):
        filtered = wide.region & ~narrow.chart.selected
        if not filtered.any():
            continue
        options = [blocks(*pair) for pair in zip(wide.whole_views, narrow.views, strict=True)]
        for choice in range(max(map(len, options))):
            by_column = [each[choice % len(each)] for each in options]
            if (np.concatenate([each.in_wide for each in by_column]) & filtered).any():
                yield from _small(linked, wide, narrow, by_column)


def _sides(linked: LinkedTables) -> Iterator[_Side]:
    spans = linked.classes.spans
    for number, table in enumerate(linked.tables):
        chart, entries, parts = table.chart, linked.entries_in(number)[:-2], linked.parts[number]
        # The rows that fail a share of several columns are no block.
        region = chart.binned if len(table.keys) == len(entries) + 1 else chart.hits
        entries = entries[region[linked.examples[entries]].all(axis=1)]
        known = (linked.entries.certainty[entries] >= Certainty.SUPPOSED).any()
        if known and chart.pooled.sizes is None:
            is_whole = region is chart.binned and not chart.pooled.left_out
            views = [
                [((parts[s] - parts[s].min()).tobytes(), each[s].tobytes()) for s in spans]
                for each in (region, chart.selected if is_whole else region)
            ]
            yield _Side(chart, region, entries, *views)


def _small(
    linked: LinkedTables, wide: _Side, narrow: _Side, by_column: Sequence[_Blocks]
) -> Iterator[Terms]:
    _, *regions = map(np.concatenate, zip(*by_column, strict=True))
    terms = [
        side.entries[region[linked.examples[side.entries]].all(axis=1)]
        for side, region in zip((wide, narrow), regions, strict=True)
    ]
    if not len(terms[1]):
        return
    entries, signs = np.concatenate(terms), np.repeat([1, -1], list(map(len, terms)))
    keys = np.zeros_like(entries)
    for column, (span, blocks) in enumerate(zip(linked.classes.spans, by_column, strict=True)):
        numbers = blocks.numbers[linked.examples[entries, column] - span.start]
        keys = keys * (blocks.numbers.max() + 1) + numbers
    block = np.unique_inverse(keys).inverse_indices
    rows = np.bincount(block, signs * linked.entries.counts[entries])
    min_count = max(wide.chart.pooled.min_count, narrow.chart.pooled.min_count)
    small = (rows > 0) & (rows < min_count) & (np.bincount(block, signs < 0) > 0)
    small &= np.bincount(block, linked.entries.certainty[entries] == Certainty.UNKNOWN) == 0
    if (kept := small[block]).any():
        yield (np.cumsum(small) - 1)[block[kept]], entries[kept], signs[kept]


def _blocks(wide: _View, narrow: _View) -> list[_Blocks]:
    """Where edges cross, a second answer has only the narrow cells that lie inside a wide one."""
    (outer, in_wide), (inner, in_narrow) = (
        (np.frombuffer(parts, np.int64), np.frombuffer(region, bool))
        for parts, region in (wide, narrow)
    )
    pairs = np.unique((inner * len(outer) + outer)[in_narrow])
    nested = in_narrow & (np.bincount(pairs // len(outer), minlength=len(inner)) == 1)[inner]
    answers = []
    for subtracted in [in_narrow, nested][: 1 + (nested.any() and (nested != in_narrow).any())]:
        block = connected((outer, in_wide), (inner, subtracted))
        usable = np.zeros(len(block), bool)
        usable[block[subtracted]] = True
        usable[block[subtracted & ~in_wide]] = False
        numbers = np.maximum(np.cumsum(usable) - 1, 0)[block]
        answers.append(_Blocks(numbers, in_wide & usable[block], subtracted & usable[block]))
    return answers
