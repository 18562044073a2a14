"""One site against the rest: the pooled figures with its own taken out.

                pool    site    rest    its share   its shape   the rest's shape
    under 40     100       5      95          5%         10%                20%
    40 or more   395      15     380        3.8%         30%                80%
    unknown       32      30       .           .         60%                  .

The rest of the last cell is *thin*: two people. So nothing is said of it, and it counts in no
total. The site's 30 rows there are its own to see, and its shape would be wrong without them.
Every array of a `Side` has an entry for each cell that is compared.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Floats, Ints
from tasks.publish.chart import Chart, Outcome, SiteView
from tasks.statistics.intervals import student, wilson
from tasks.statistics.statistic import Interval

_ALL_EQUAL = 1e-7  # a rest with so little of the pool's squares has none but for rounding


@dataclass(frozen=True)
class Side:
    """The site's figures, or those of the rest. NaN where it has none."""

    values: Floats  # as the chart has them, but never normalised
    counts: Floats | None
    shape: Floats | None = None  # each value as a part of its panel, if values add up
    interval: Interval | None = None  # of the shape if there is one, and else of the value

    @property
    def compared(self) -> Floats:
        return self.values if self.shape is None else self.shape

    def select(self, which: Bools) -> "Side":
        counts, shape = (
            None if each is None else each[which] for each in (self.counts, self.shape)
        )
        interval = self.interval and (self.interval[0][which], self.interval[1][which])
        return Side(self.values[which], counts, shape, interval)

    def drawn_on(self, chart: Chart) -> Chart:
        """In place of that chart's figures, where it has any."""
        low, high = self.interval or (None, None)
        chart = replace(chart, values=self.compared, low=low, high=high, counts=self.counts)
        return chart.select(~np.isnan(chart.values))


@dataclass(frozen=True)
class Comparison:
    site: str
    pooled: Chart  # only the cells that are compared
    own_elsewhere: Chart  # what `own.compared` would be in the other cells
    own: Side
    rest: Side | None  # none if it does not follow from what is published
    share: Side | None  # the site's part of each cell's total, or else of its rows

    @property
    def table(self) -> dict[str, NDArray[Any]]:
        grid = self.pooled.grid
        places = grid.positions(self.pooled.cells)
        columns = {channel: axis.starts()[places[channel]] for channel, axis in grid.axes.items()}
        columns["pooled"] = self.pooled.values
        for name, side in (("own", self.own), ("rest", self.rest), ("share", self.share)):
            if side:
                low, high = side.interval or (None, None)
                parts = {"": side.values, "_rows": side.counts, "_shape": side.shape}
                parts |= {"_low": low, "_high": high}
                columns |= {name + key: part for key, part in parts.items() if part is not None}
        return columns


def compare(outcome: Outcome, name: str, view: SiteView) -> Comparison:
    shown, own = (replace(each.charts[name], digits=None, wholes=()) for each in (outcome, view))
    spec, thin = shown.spec, _has_thin_rest(shown, view)
    has_totals = spec.groups is None or (shown.counts is not None and not spec.per)
    if spec.is_amount and has_totals:
        return _of_totals(view.site, shown, own, thin)

    pooled = shown.select(~thin)
    counts = _counts(pooled)
    own_counts = None if counts is None else _at(own, _counts(own), pooled.cells, 0)
    mine = Side(_at(own, own.values, pooled.cells), own_counts, None, _interval(own, pooled.cells))
    elsewhere = own.select(~np.isin(own.cells, pooled.cells))
    if counts is None or own_counts is None:
        return Comparison(view.site, pooled, elsewhere, mine, None, None)
    share = Side(_ratio(own_counts, np.maximum(counts, own_counts)), None)
    if not spec.statistic.is_average:
        return Comparison(view.site, pooled, elsewhere, mine, None, share)

    def without_own(means: Floats) -> Floats:
        rest = _ratio(means * counts - np.nan_to_num(mine.values) * own_counts, counts - own_counts)
        return np.clip(rest.round(12), 0, 1) if spec.statistic.is_fraction else rest

    rest = Side(without_own(pooled.values), np.maximum(counts - own_counts, 0))
    if pooled.method.epsilon is not None:  # the rest has all of the pool's noise
        if pooled.low is not None and pooled.high is not None:
            rest = replace(rest, interval=(without_own(pooled.low), without_own(pooled.high)))
    elif spec.statistic.is_fraction:
        rest = replace(rest, interval=_wilson(rest.values, counts - own_counts))
    else:
        rest = replace(rest, interval=_interval_of_rest(pooled, mine, rest))
    return Comparison(view.site, pooled, elsewhere, mine, rest, share)


def _has_thin_rest(pooled: Chart, view: SiteView) -> Bools:
    """By cell, whether the others have someone there, but fewer than min-count people.

    The run listed those cells. Rows are checked too, since a run saved earlier has no such list.
    """
    thin = np.isin(pooled.cells, view.thin_rest.get(pooled.name, []))
    own, counts = view.charts[pooled.name], _counts(pooled)
    if counts is not None and (own_counts := _counts(own)) is not None:
        rest = counts - _at(own, own_counts, pooled.cells, 0)
        thin |= (rest < pooled.method.min_count) & (
            (rest != 0) if pooled.method.is_exact else (rest > 0)
        )
    return thin


def _of_totals(site: str, pooled: Chart, own: Chart, thin: Bools) -> Comparison:
    """For counts and sums. A normalised count is taken back to its rows."""
    if pooled.dates is not None:  # there the rest may be large, but mixes two runs
        known = ~thin | np.isnan(pooled.dates)
        pooled, thin = pooled.select(known), thin[known]
    spec, all_rows = pooled.spec, _counts(pooled)
    rows = None if all_rows is None else _at(own, _counts(own), pooled.cells, 0)
    totals, mine = pooled.values, _at(own, own.values, pooled.cells, 0)
    if spec.groups is not None and all_rows is not None and rows is not None:
        totals, mine = all_rows, rows
    if counted := spec.statistic.counts_rows:  # less than nothing is a model's error, or noise
        totals = np.maximum(totals, mine)
    group = pooled.grid.groups(pooled.cells, spec.panels if spec.groups is None else spec.groups)
    rest = np.where(thin, 0, totals - mine)
    rest_rows = None if rows is None or all_rows is None else np.maximum(all_rows - rows, 0) * ~thin
    noise = None
    if pooled.low is not None and pooled.high is not None:  # in the units of `totals`
        scale = 1 if spec.groups is None else _ratio(totals, pooled.values)
        noise = pooled.low * scale, pooled.high * scale

    def compared(own: Side, others: Side, share: Side | None) -> Comparison:
        elsewhere = own.select(thin).drawn_on(pooled.select(thin))
        sides = own.select(~thin), others.select(~thin), share and share.select(~thin)
        return Comparison(site, pooled.select(~thin), elsewhere, *sides)

    is_signed = min(mine.min(initial=0), rest.min(initial=0)) < 0
    if is_signed or set(pooled.grid.axes) <= set(spec.panels):  # parts of a total mean nothing
        interval = (noise[0] - mine, noise[1] - mine) if noise else None
        return compared(Side(mine, rows), Side(rest, None, None, interval), None)

    def side(values: Floats, counts: Floats | None, ends: list[Floats]) -> Side:
        whole = np.bincount(group, values).astype(float)[group]
        low, high = (np.clip(_ratio(end, whole), 0, 1) for end in ends or [values] * 2)
        if counted and counts is not None:  # and sampling, beyond any noise
            size = np.bincount(group, counts).astype(float)[group]
            low, high = _wilson(low, size)[0], _wilson(high, size)[1]
        return Side(values, counts, _ratio(values, whole), (low, high) if counted or ends else None)

    others = side(rest, rest_rows, [end - mine for end in noise or ()])
    if pooled.method.model != "table":  # an estimate, whose error has no interval
        others = replace(others, interval=None)
    share = Side(_ratio(mine, totals), None)
    if noise:
        most, least = (_ratio(mine, np.maximum(end, mine)) for end in noise)
        share = replace(share, interval=(least, np.nan_to_num(most)))
    return compared(side(mine, rows, []), others, share)


def _interval_of_rest(pooled: Chart, own: Side, rest: Side) -> Interval | None:
    """Student's. The pool's squared deviations are the two sides' own, and those between them."""
    assert own.counts is not None and rest.counts is not None
    if pooled.high is None or own.interval is None or pooled.method.by_people:
        return None

    def squares(margins: Floats, rows: Floats) -> Floats:
        return (margins / student(rows - 1)) ** 2 * rows * (rows - 1)

    rows = own.counts + rest.counts
    of_all = squares(pooled.high - pooled.values, rows)
    of_own = np.nan_to_num(squares(own.interval[1] - own.values, own.counts))
    between = np.nan_to_num(own.values - rest.values) ** 2 * own.counts * rest.counts / rows
    left = of_all - of_own - between
    left[left < _ALL_EQUAL * of_all] = np.nan
    margins = student(rest.counts - 1) * np.sqrt(_ratio(left, rest.counts * (rest.counts - 1)))
    return rest.values - margins, rest.values + margins


def _counts(chart: Chart) -> Floats | None:
    spec = chart.spec
    is_count = spec.statistic.counts_rows and spec.groups is None and not spec.per
    return (
        chart.values if is_count and not (spec.task.summarise or spec.is_derived) else chart.counts
    )


def _interval(chart: Chart, cells: Ints) -> Interval | None:
    return (
        None if chart.low is None else (_at(chart, chart.low, cells), _at(chart, chart.high, cells))
    )


def _at(chart: Chart, array: Floats | None, cells: Ints, absent: float = np.nan) -> Floats:
    """One of a chart's arrays, at other cells of its grid."""
    if array is None or not len(array):
        return np.full(len(cells), absent, float)
    index = np.minimum(np.searchsorted(chart.cells, cells), len(array) - 1)
    return np.where(chart.cells[index] == cells, array[index], absent)


def _ratio(above: Floats, below: Floats) -> Floats:
    return above / np.where(below > 0, below, np.nan)


def _wilson(shares: Floats, counts: Floats) -> Interval:
    return wilson(shares, np.where(counts > 0, counts, np.nan))
