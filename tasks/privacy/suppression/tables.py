"""Every count that a page states or implies: its cells, and what one chart has beyond another."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise, permutations

import numpy as np

from tasks.arrays import Bools, Ints
from tasks.privacy.suppression.views import Classes, View

UNBOUNDED = 2**40
_MAX_SPLIT_CELLS = 2**21


@dataclass(frozen=True)
class Table:
    """Counts, by cell, of the rows in the region `within` and not in the region `without`."""

    codes: Ints
    within: Bools
    without: Bools | None
    keys: Ints  # the cells; any other one is empty
    counts: Ints
    examples: Ints  # a row of each cell
    owners: Ints | None = None  # the published cell, counted over all charts, that states each
    small: Bools | None = None  # the cells to protect
    ceiling: int = UNBOUNDED  # a reader knows that an empty or a small hidden cell holds no more
    exact: bool = True


def tabulate(classes: Classes, views: Sequence[View]) -> list[Table]:
    usual = _popularity(classes, views)
    tables: list[Table] = []
    boxes: list[tuple[View, Table]] = []  # tables with no region taken out
    first = 0
    for view in views:
        box = _box(classes, view, usual, first)
        first += len(view.pooled.tally.cells)
        sides = _sides(classes, view, box)
        tables += sides if view.pooled.chart.statistic.conditions else [box, *sides]
        tables += _by_value(classes, view, box)
        boxes += [(view, each) for each in (box, *sides) if each.exact and each.without is None]

    # A reader who is told that few rows are left out will guess that none are.
    tables += [
        _total(wide, narrow, 0, ceiling=0)
        for view in views
        for (wide, more), (narrow, fewer) in pairwise(view.totals()[:3])
        if more == fewer and (wide != narrow).any()
    ]
    tables += [
        _total(np.ones_like(others), others, 0, ceiling=0)
        for others in _outside_doubt(classes, views)
    ]
    totals = {total[0].tobytes(): total for view in views for total in view.totals()}
    tables += [
        _total(wide, narrow, max(more - fewer, 0))
        for (wide, more), (narrow, fewer) in permutations(totals.values(), 2)
        if (wide >= narrow).all() and more - fewer < 10  # no twin moves that many rows
    ]
    rests: dict[bytes, Table] = {}
    for (outer, wide), (inner, narrow) in permutations(boxes, 2):
        restricted = {*inner.cell_codes, *classes.column[~narrow.within].tolist()}
        if outer is inner or not restricted & outer.cell_codes.keys():
            continue
        for taken in filter(None, (narrow, _nested_cells(classes, wide, narrow))):
            if rest := _rest(classes, wide, taken, outer, inner):
                same = (rest.codes, rest.within, taken.within, np.asarray(rest.small))
                rests[b"".join(part.tobytes() for part in same)] = rest
    return tables + list(rests.values())


def _popularity(classes: Classes, views: Sequence[View]) -> Ints:
    """Ranks classes by the rows in their places on the axes."""
    rows = np.zeros_like(classes.column)
    for view in views:
        for column, cell_codes in view.cell_codes.items():
            span = classes.spans[column]
            _, place = np.unique(np.append(view.codes[span], cell_codes), return_inverse=True)
            of_class, of_cell = np.split(place, [span.stop - span.start])
            margin = np.bincount(of_cell, view.pooled.counts, len(place)).astype(np.int64)
            rows[span] += margin[of_class] * view.binned[span]
    return rows


def _box(classes: Classes, view: View, usual: Ints, first: int) -> Table:
    pooled = view.pooled
    examples = np.zeros((len(pooled.counts), len(classes.spans)), np.int64)
    real = np.ones(len(examples), bool)  # a model may put rows where there can be none
    for column, span in enumerate(classes.spans):
        members = np.arange(span.start, span.stop)
        ranked = members[np.lexsort((-usual[span], view.codes[span], ~view.binned[span]))]
        ranked = ranked[: max(1, view.binned[span].sum())]
        wanted = view.cell_codes.get(column, 0)
        examples[:, column] = ranked[np.searchsorted(view.codes[ranked[:-1]], wanted)]
        real &= view.codes[examples[:, column]] == wanted
    at = np.flatnonzero(real & ((pooled.counts > 0) | pooled.large))
    counts, ceiling = pooled.counts[at], max(pooled.min_count - 1, 0)
    return Table(
        *(view.codes, view.binned, None, pooled.tally.cells[at], counts, examples[at]),
        owners=first + at,
        small=(counts > 0) & (counts <= ceiling),
        ceiling=ceiling,
        exact=not pooled.estimated,
    )


def _sides(classes: Classes, view: View, box: Table) -> list[Table]:
    """A share and its interval state both the rows that meet the condition and the others."""
    pooled = view.pooled
    if pooled.hits is None:
        return []
    hits = pooled.hits[np.searchsorted(pooled.tally.cells, box.keys)]
    misses = replace(box, without=view.hits, counts=box.counts - hits)
    tested = np.unique(classes.column[view.binned & ~view.hits])
    if len(tested) == 1:
        failing = view.binned & ~(view.hits & (classes.column == tested[0]))
        misses = replace(misses, within=failing, without=None)
    sides = [
        replace(side, examples=_moved_into(classes, side, box.examples))
        for side in (replace(box, within=view.hits, counts=hits), misses)
    ]
    if pooled.chart.statistic.conditions:
        return [replace(s, small=(s.counts <= s.ceiling) & (s.ceiling > 0)) for s in sides]
    return [replace(side, small=None, ceiling=UNBOUNDED) for side in sides]


def _moved_into(classes: Classes, side: Table, rows: Ints) -> Ints:
    """The rows, each with classes of the same codes that are on that side, where there are any."""
    moved = np.arange(len(side.codes))
    for span in classes.spans:
        members = moved[span][side.within[span]]
        of_code = dict(zip(side.codes[members].tolist(), members.tolist(), strict=True))
        for outside in moved[span][~side.within[span]]:
            moved[outside] = of_code.get(int(side.codes[outside]), outside)
    return moved[rows]


def _by_value(classes: Classes, view: View, box: Table) -> Iterator[Table]:
    """A sum of codes may tell how many rows of its cell have each."""
    if view.telling is None or box.owners is None:
        return
    summed = classes.column == view.telling
    kinds = max(1, min(int(summed.sum()), _MAX_SPLIT_CELLS // (len(box.keys) + 1)))
    codes = box.codes * kinds + summed * (np.arange(len(summed)) % kinds)
    keys = (box.keys[:, None] * kinds + np.arange(kinds)).ravel()
    counts, examples, owners = (
        np.repeat(each, kinds, axis=0) for each in (box.counts, box.examples, box.owners)
    )
    yield Table(codes, box.within, None, keys, counts, examples, owners, exact=False)


def _total(within: Bools, without: Bools, rows: int, ceiling: int = UNBOUNDED) -> Table:
    cells, codes = np.zeros(int(rows > 0), np.int64), np.zeros(len(within), np.int64)
    return Table(codes, within, without, cells, cells + rows, cells, ceiling=ceiling)


def _outside_doubt(classes: Classes, views: Sequence[View]) -> Iterator[Bools]:
    """For each column, all but the classes that may be empty, and that a twin must leave alone.

    When rows are left out, and several columns may be the cause, a reader may know which is not.
    """
    steps = [step for view in views for step in view.left_out()]
    possible = ~np.any([causes & (not rows) for causes, rows in steps], axis=0)
    seen = np.any([v.binned & np.isin(classes.column, list(v.cell_codes)) for v in views], axis=0)
    doubtful, certain = np.any([causes for causes, _ in steps], axis=0), seen.copy()
    for causes, rows in steps:
        suspects = causes & possible
        if rows and len(np.unique(classes.column[suspects])) == 1 and not (suspects & seen).any():
            certain |= suspects
    for column in np.unique(classes.column[doubtful & ~certain]):
        yield ~(doubtful & ~certain & (classes.column == column))


def _nested_cells(classes: Classes, wide: Table, narrow: Table) -> Table | None:
    """Where two tables' edges cross, the cells of one that still lie inside a cell of the other."""
    within = narrow.within.copy()
    for span in classes.spans:
        pairs = np.unique(np.stack([narrow.codes[span], wide.codes[span]])[:, within[span]], axis=1)
        codes, overlaps = np.unique(pairs[0], return_counts=True)
        within[span] &= np.isin(narrow.codes[span], codes[overlaps == 1])
    kept = within[narrow.examples].all(axis=1)
    if np.array_equal(within, narrow.within) or not kept.any():
        return None
    cells = narrow.keys[kept], narrow.counts[kept], narrow.examples[kept]
    return Table(narrow.codes, within, None, *cells)


def _rest(classes: Classes, wide: Table, narrow: Table, outer: View, inner: View) -> Table | None:
    """The rows of one table that another lacks, by the smallest blocks of whole cells of both."""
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
        filtered |= bool((within[span] & ~inner.offered[span]).any())
        beyond |= bool((within[span] & ~narrow.within[span]).any())
    if not beyond:
        return None

    rows = np.concatenate([wide.examples, narrow.examples])
    inside = within[rows].all(axis=1)
    rows, signed = rows[inside], np.append(wide.counts, -narrow.counts)[inside]
    keys, first, block = np.unique(codes[rows].sum(axis=1), return_index=True, return_inverse=True)
    counts = np.maximum(np.bincount(block, signed), 0).astype(np.int64)
    min_count = max(outer.pooled.min_count, inner.pooled.min_count)
    min_count *= filtered and bool(outer.cell_codes.keys() & inner.cell_codes.keys())
    small = (counts > 0) & (counts < min_count) & (np.bincount(block, signed < 0) > 0)
    return Table(codes, within, narrow.within, keys, counts, rows[first], small=small)


def _blocks(*partitions: tuple[Ints, Bools]) -> Ints:
    """Numbers the groups of classes that are linked by sharing a code in either partition."""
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
