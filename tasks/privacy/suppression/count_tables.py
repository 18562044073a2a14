"""Lists every table of counts that a page states, or that follows from it by differencing.

Take the package's example with a chart by age of everyone, and another of the women:

    table           within      without    counts     published_as    sensitive
    everyone        all rows               23, 27     0, 1            no, no
    women           sex == f               21, 15     2, 3            no, no
    difference      all rows    sex == f    2, 12                     yes, no

No chart draws the third, yet its 2 must be protected. Further tables hold the two sides of a share,
and the differences between the charts' totals.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.classified_charts import ClassifiedChart, ValueClasses

UNBOUNDED = 2**40
_MAX_SPLIT_CELLS = 2**21


@dataclass(frozen=True)
class CountTable:
    """Counts, by cell, of the rows in the region `within` and not in the region `without`."""

    codes: Ints  # (classes,), as are the regions
    within: Bools
    without: Bools | None
    keys: Ints  # (cells,): sorted sums of codes; a cell that is not listed is empty
    counts: Ints  # (cells,)
    example_rows: Ints  # (cells, columns): a row that would fall in each
    published_as: Ints | None = None  # (cells,): the page-wide number of the chart's cell
    sensitive: Bools | None = None  # (cells,)
    upper_bound: int = UNBOUNDED  # what a reader knows of an empty or a small hidden cell
    exact: bool = True  # and not a model's estimates, or mere bounds


def tabulate(classes: ValueClasses, charts: Sequence[ClassifiedChart]) -> list[CountTable]:
    margins = _class_margins(classes, charts)
    tables: list[CountTable] = []
    plain: list[tuple[ClassifiedChart, CountTable]] = []  # exact tables with no `without`
    first = 0
    for chart in charts:
        whole = _chart_table(classes, chart, margins, first)
        first += len(chart.pooled.tally.cells)
        sides = _share_sides(classes, chart, whole)
        tables += sides if chart.pooled.chart.statistic.conditions else [whole, *sides]
        if chart.pooled.chart.statistic.conditions and not chart.pooled.is_summed.all():
            tables.append(whole)
        tables += _by_value(classes, chart, whole)
        plain += [(chart, each) for each in (whole, *sides) if each.exact and each.without is None]

    # A reader who is told that few rows are left out will guess that none are.
    tables += [
        _total_difference(wide, narrow, 0, upper_bound=0)
        for chart in charts
        for (wide, more), (narrow, fewer) in pairwise(chart.totals()[:3])
        if more == fewer and (wide != narrow).any()
    ]
    tables += [
        _total_difference(np.ones_like(region), region, 0, upper_bound=0)
        for region in _possibly_empty(classes, charts)
    ]
    # An alternative must not make the difference of two nested totals negative.
    totals = {total[0].tobytes(): total for chart in charts for total in chart.totals()}
    tables += [
        _total_difference(wide, narrow, max(more - fewer, 0))
        for (wide, more), (narrow, fewer) in permutations(totals.values(), 2)
        if (wide >= narrow).all() and more - fewer < 10  # no alternative moves that many rows
    ]
    differences: dict[bytes, CountTable] = {}
    for (outer, wide), (inner, narrow) in permutations(plain, 2):
        restricted = {*inner.cell_codes, *classes.column[~narrow.within].tolist()}
        if outer is inner or not restricted & outer.cell_codes.keys():
            continue
        for subtracted in filter(None, (narrow, _nested_cells(classes, wide, narrow))):
            if table := _difference(classes, wide, subtracted, outer, inner):
                same = (table.codes, table.within, subtracted.within, np.asarray(table.sensitive))
                differences[b"".join(part.tobytes() for part in same)] = table
    return tables + list(differences.values())


def _class_margins(classes: ValueClasses, charts: Sequence[ClassifiedChart]) -> Ints:
    """By class, the rows at its positions on all axes. Example rows prefer the common classes."""
    rows = np.zeros_like(classes.column)
    for chart in charts:
        for column, cell_codes in chart.cell_codes.items():
            span = classes.spans[column]
            _, place = np.unique(np.append(chart.codes[span], cell_codes), return_inverse=True)
            of_class, of_cell = np.split(place, [span.stop - span.start])
            margin = np.bincount(of_cell, chart.pooled.counts, len(place)).astype(np.int64)
            rows[span] += margin[of_class] * chart.binned[span]
    return rows


def _chart_table(
    classes: ValueClasses, chart: ClassifiedChart, margins: Ints, first: int
) -> CountTable:
    """A chart's own cells. `first` is the page-wide number of the first."""
    pooled = chart.pooled
    example_rows = np.zeros((len(pooled.counts), len(classes.spans)), np.int64)
    feasible = np.ones(len(example_rows), bool)  # a model may put rows where there can be none
    for column, span in enumerate(classes.spans):
        members = np.arange(span.start, span.stop)
        ranked = members[np.lexsort((-margins[span], chart.codes[span], ~chart.binned[span]))]
        ranked = ranked[: max(1, chart.binned[span].sum())]
        wanted = chart.cell_codes.get(column, 0)
        example_rows[:, column] = ranked[np.searchsorted(chart.codes[ranked[:-1]], wanted)]
        feasible &= chart.codes[example_rows[:, column]] == wanted
    at = np.flatnonzero(feasible & ((pooled.counts > 0) | pooled.large))
    counts, upper_bound = pooled.counts[at], max(pooled.min_count - 1, 0)
    return CountTable(
        *(chart.codes, chart.binned, None, pooled.tally.cells[at], counts, example_rows[at]),
        published_as=np.where(pooled.unlisted[at], -1, first + at),
        # A large cell that is hidden already is there to cover a small one, so it needs cover too.
        sensitive=(counts > 0) & ~(pooled.large | pooled.unlisted)[at],
        upper_bound=UNBOUNDED if pooled.counts_people else upper_bound,
        exact=not pooled.estimated,
    )


def _share_sides(
    classes: ValueClasses, chart: ClassifiedChart, whole: CountTable
) -> list[CountTable]:
    """A share and its interval state both the rows that meet the condition and the others."""
    pooled = chart.pooled
    if pooled.hits is None:
        return []
    hits = pooled.hits[np.searchsorted(pooled.tally.cells, whole.keys)]
    misses = replace(whole, without=chart.hits, counts=whole.counts - hits)
    tested = np.unique(classes.column[chart.binned & ~chart.hits])
    if len(tested) == 1:
        failing = chart.binned & ~(chart.hits & (classes.column == tested[0]))
        misses = replace(misses, within=failing, without=None)
    sides = [
        replace(side, example_rows=_moved_into(classes, side, whole.example_rows))
        for side in (replace(whole, within=chart.hits, counts=hits), misses)
    ]
    if pooled.chart.statistic.conditions:
        return [
            replace(s, sensitive=(s.counts <= s.upper_bound) & (s.upper_bound > 0)) for s in sides
        ]
    return [replace(side, sensitive=None, upper_bound=UNBOUNDED) for side in sides]


def _moved_into(classes: ValueClasses, side: CountTable, rows: Ints) -> Ints:
    """The rows, with classes swapped for ones in the same cell but on this side, if any are."""
    moved = np.arange(len(side.codes))
    for span in classes.spans:
        members = moved[span][side.within[span]]
        of_code = dict(zip(side.codes[members].tolist(), members.tolist(), strict=True))
        for outside in moved[span][~side.within[span]]:
            moved[outside] = of_code.get(int(side.codes[outside]), outside)
    return moved[rows]


def _by_value(
    classes: ValueClasses, chart: ClassifiedChart, whole: CountTable
) -> Iterator[CountTable]:
    """A sum of numeric labels may tell how many rows have each, so its cells are split by label."""
    if chart.summed_labels is None or whole.published_as is None:
        return
    summed = classes.column == chart.summed_labels
    values = max(1, min(int(summed.sum()), _MAX_SPLIT_CELLS // (len(whole.keys) + 1)))
    codes = whole.codes * values + summed * (np.arange(len(summed)) % values)
    keys = (whole.keys[:, None] * values + np.arange(values)).ravel()
    counts, example_rows, published_as = (
        np.repeat(each, values, axis=0)
        for each in (whole.counts, whole.example_rows, whole.published_as)
    )
    yield CountTable(
        codes, whole.within, None, keys, counts, example_rows, published_as, exact=False
    )


def _total_difference(
    within: Bools, without: Bools, rows: int, upper_bound: int = UNBOUNDED
) -> CountTable:
    """A table of one cell: the rows in one region and not in the other."""
    cells, codes = np.zeros(int(rows > 0), np.int64), np.zeros(len(within), np.int64)
    return CountTable(codes, within, without, cells, cells + rows, cells, upper_bound=upper_bound)


def _possibly_empty(classes: ValueClasses, charts: Sequence[ClassifiedChart]) -> Iterator[Bools]:
    """For each column with classes that may be empty, the region without those classes.

    When a chart leaves rows out and several columns could be the cause, a reader may know which is
    not. So an alternative must put no row in such a class.
    """
    steps = [step for chart in charts for step in chart.left_out()]
    possible = ~np.any([causes & (not rows) for causes, rows in steps], axis=0)
    seen = np.any([c.binned & np.isin(classes.column, list(c.cell_codes)) for c in charts], axis=0)
    may_be_empty, occupied = np.any([causes for causes, _ in steps], axis=0), seen.copy()
    for causes, rows in steps:
        suspects = causes & possible
        if rows and len(np.unique(classes.column[suspects])) == 1 and not (suspects & seen).any():
            occupied |= suspects
    for column in np.unique(classes.column[may_be_empty & ~occupied]):
        yield ~(may_be_empty & ~occupied & (classes.column == column))


def _nested_cells(classes: ValueClasses, wide: CountTable, narrow: CountTable) -> CountTable | None:
    """Where two tables' edges cross, the cells of one that still lie inside a cell of the other."""
    within = narrow.within.copy()
    for span in classes.spans:
        pairs = np.unique(np.stack([narrow.codes[span], wide.codes[span]])[:, within[span]], axis=1)
        codes, overlaps = np.unique(pairs[0], return_counts=True)
        within[span] &= np.isin(narrow.codes[span], codes[overlaps == 1])
    kept = within[narrow.example_rows].all(axis=1)
    if np.array_equal(within, narrow.within) or not kept.any():
        return None
    cells = narrow.keys[kept], narrow.counts[kept], narrow.example_rows[kept]
    return CountTable(narrow.codes, within, None, *cells)


def _difference(
    classes: ValueClasses,
    wide: CountTable,
    narrow: CountTable,
    outer: ClassifiedChart,
    inner: ClassifiedChart,
) -> CountTable | None:
    """`wide` minus `narrow`, by the smallest blocks that are made of whole cells of both.

    A small block is sensitive if the charts share an axis and a filter makes the difference.
    """
    codes, within = np.zeros_like(wide.codes), wide.within.copy()
    stride, filtered, beyond = 1, False, False
    for span in classes.spans:
        block = _blocks(*((each.codes[span], each.within[span]) for each in (wide, narrow)))
        nested = np.isin(block, block[narrow.within[span]])
        nested &= ~np.isin(block, block[narrow.within[span] & ~wide.within[span]])
        within[span] &= nested
        if not within[span].any():
            return None
        codes[span] = np.unique(block * within[span], return_inverse=True)[1] * stride
        stride *= int(codes[span].max()) // stride + 1
        filtered |= bool((within[span] & ~inner.selected[span]).any())
        beyond |= bool((within[span] & ~narrow.within[span]).any())
    if not beyond:
        return None

    rows = np.concatenate([wide.example_rows, narrow.example_rows])
    inside = within[rows].all(axis=1)
    rows, signed = rows[inside], np.append(wide.counts, -narrow.counts)[inside]
    keys, first, block = np.unique(codes[rows].sum(axis=1), return_index=True, return_inverse=True)
    counts = np.maximum(np.bincount(block, signed), 0).astype(np.int64)
    min_count = max(outer.pooled.min_count, inner.pooled.min_count)
    min_count *= filtered and bool(outer.cell_codes.keys() & inner.cell_codes.keys())
    sensitive = (counts > 0) & (counts < min_count) & (np.bincount(block, signed < 0) > 0)
    return CountTable(codes, within, narrow.within, keys, counts, rows[first], sensitive=sensitive)


def _blocks(*partitions: tuple[Ints, Bools]) -> Ints:
    """Numbers the connected groups of classes, where sharing a code in any partition connects."""
    block = np.arange(len(partitions[0][0]))
    while True:
        before = block.copy()
        for codes, within in partitions:
            _, place = np.unique(codes[within], return_inverse=True)
            least = np.full(len(place), len(block))
            np.minimum.at(least, place, block[within])
            block[within] = least[place]
        block = block[block]
        if np.array_equal(block, before):
            return block + 1
