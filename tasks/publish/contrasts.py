"""Sets each shown cell against its reference: another group's cell, or that of the period before.

    week            1      2      3       4 (partial)
    rows          700    770    (hidden)  300
    difference      .     70      .         .

It reads a finished chart, so it discloses nothing. A cell whose own value or whose reference is not
shown has no value, and nor has an amount in a period that is cut short.
"""

import math
from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Floats, Ints, index_in, looked_up
from tasks.charts.absent import hides_cells
from tasks.errors import SpecError
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.publish.chart import Chart
from tasks.spec import ChartSpec
from tasks.statistics.intervals import student
from tasks.statistics.statistic import Interval

_CUT_SHORT = (
    "A partial period is not compared, since it would read as a rise or a fall. Weeks start on "
    'Monday. To take partial ones in, add per = "day".'
)


def contrasted(chart: Chart, independent: bool) -> Chart:
    """`independent` says that no one has several rows in a cell."""
    compare, channel = chart.spec.compare, chart.spec.compared
    assert compare and channel
    axis, usable = chart.grid.axes[channel], comparable(chart, channel)
    try:
        bases = _reference_positions(chart, channel)
    except SpecError as error:  # which names shown labels only
        return _emptied(chart).noted(f"Among the shown cells, {error}")
    has_pair = usable & looked_up(usable, bases, False)
    cells, references = _pairs(chart, channel, np.where(has_pair, bases, -1))
    one, base = at_cells(chart, cells), at_cells(chart, references)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = one.values - base.values
        if compare.is_ratio:  # of a base under zero it would have the wrong sign
            values = one.values / np.where(base.values > 0, base.values, np.nan)
        ends = _interval(one, base, values, compare.is_ratio, independent)
    low, high = (None, None) if ends is None else np.where(cells == references, np.nan, ends)
    source = None if ends is None else chart.method.interval or "sampling"
    result = replace(
        _emptied(chart),
        method=replace(chart.method, interval=source),
        cells=cells,
        values=values,
        low=low,
        high=high,
        dates=None if one.dates is None or base.dates is None else np.fmin(one.dates, base.dates),
    ).select(np.isfinite(values))
    if axis.marks.keys() - set(axis.open_ends) and not usable.all():
        result = result.noted(_CUT_SHORT)
    if not independent and ends is None and chart.spec.statistic.has_sampling_error:
        result = result.noted("There are no intervals, since some people have several rows.")
    if compare.is_ratio and (base.values <= 0).any():
        result = result.noted("There is no ratio to a value of zero or less.")
    listed = np.flatnonzero(bases != np.arange(len(axis)))
    if axis.scale and len(listed):  # it must stay in one piece, and keeps a reference within it
        listed = np.arange(listed[has_pair[listed].argmax()], listed[-1] + 1)
    return result.taken(channel, listed) if len(listed) else _emptied(result)


def check_reference(name: str, chart: ChartSpec, grid: Grid) -> None:
    """On a stated axis. Whether one that is found has it may be a secret."""
    compare, channel = chart.compare, chart.compared
    if compare and channel and not compare.is_previous and channel not in undeclared(chart):
        try:
            grid.axes[channel].locate(compare.against)
        except SpecError as error:
            raise SpecError(f"{name}: compare: {error}") from None


def _reference_positions(chart: Chart, channel: str) -> Ints:
    """By position, that of its reference, or -1. Raises `SpecError` if the axis lacks it."""
    axis, compare = chart.grid.axes[channel], chart.spec.compare
    assert compare
    if compare.is_previous:
        return np.arange(len(axis)) - 1
    return np.full(len(axis), axis.locate(compare.against))


def comparable(chart: Chart, channel: str) -> Bools:
    """By position, whether its values can stand beside the others'."""
    axis, spec = chart.grid.axes[channel], chart.spec
    grows = (spec.statistic.adds_up or spec.statistic.counts_people) and not spec.per
    unlike = list(axis.marks if grows else axis.open_ends) if spec.is_time(channel) else []
    return ~np.isin(np.arange(len(axis)), unlike)


def is_zero_if_absent(chart: Chart) -> bool:
    statistic = chart.spec.statistic
    return (statistic.adds_up or statistic.counts_people) and not hides_cells(chart)


def at_cells(chart: Chart, cells: Ints) -> Chart:
    """With an entry for each of these cells, which is NaN where there is no figure."""
    at, absent = index_in(chart.cells, cells), 0 if is_zero_if_absent(chart) else np.nan

    def taken(array: Floats | None, default: float = np.nan) -> Floats | None:
        return None if array is None else looked_up(array, at, default)

    return replace(
        chart,
        cells=cells,
        values=looked_up(chart.values, at, absent),
        counts=taken(chart.counts, 0),
        low=taken(chart.low),
        high=taken(chart.high),
        dates=taken(chart.dates),
        digits=None,
    )


def stride(chart: Chart, channel: str) -> int:
    """By how much a cell's number grows with each step along an axis."""
    return math.prod(chart.grid.shape[list(chart.grid.axes).index(channel) + 1 :])


def _emptied(chart: Chart) -> Chart:
    return replace(chart.select(np.zeros(0, np.int64)), counts=None, digits=None)


def _pairs(chart: Chart, channel: str, bases: Ints) -> tuple[Ints, Ints]:
    """The cells that may get a value, and their references."""
    cells, step = chart.cells, stride(chart, channel)
    if is_zero_if_absent(chart):  # a fall to nothing is a value too
        moves, at = (np.arange(len(bases)) - bases) * step, chart.grid.along(cells, channel)
        moved = [cells[at == bases[to]] + moves[to] for to in np.flatnonzero(bases >= 0)]
        cells = np.unique(np.concatenate([cells, *moved]))
    at = chart.grid.along(cells, channel)
    paired = bases[at] >= 0
    return cells[paired], (cells + (bases[at] - at) * step)[paired]


def _interval(
    one: Chart, base: Chart, values: Floats, is_ratio: bool, independent: bool
) -> Interval | None:
    """Welch's for means and Wald's for counts, and for any ratio the same of its logarithm."""
    statistic, method = one.spec.statistic, one.method
    if not statistic.has_sampling_error and method.epsilon is None:
        return None
    by_errors = method.is_exact and independent and (is_ratio or not statistic.is_fraction)
    if not by_errors:  # only a mean's own interval allows for people with several rows
        is_sound = independent or one.spec.has_interval or method.epsilon is not None
        return _from_intervals(one, base, values, is_ratio) if is_sound else None
    if not statistic.counts_rows and one.high is None:
        return None
    variances, freedoms = [], []
    for side in (one, base):
        rows = side.values if side.counts is None else side.counts
        error, freedom = statistic.sampling_error(side.values, rows, side.high)
        variances.append((error / side.values if is_ratio else error) ** 2)
        freedoms.append(freedom)
    total = variances[0] + variances[1]
    welch = total**2 / np.sum(np.square(variances) / freedoms, axis=0)
    return _around(
        values, np.tile(student(np.nan_to_num(welch)) * np.sqrt(total), (2, 1)), is_ratio
    )


def _from_intervals(one: Chart, base: Chart, values: Floats, is_ratio: bool) -> Interval | None:
    """Newcombe's: each end takes the two sides' margins that push it that way, as squares."""
    margins = []
    for side in (one, base):
        if side.low is None or side.high is None:
            return None
        points = np.array([side.low, side.values, side.high])
        margins.append(np.diff(np.log(points) if is_ratio else points, axis=0))
    return _around(values, np.hypot(margins[0], margins[1][::-1]), is_ratio)


def _around(values: Floats, margins: Floats, is_ratio: bool) -> Interval:
    known = np.isfinite(margins).all(axis=0) & (values > 0 if is_ratio else True)
    below, above = np.where(known, margins, np.nan)
    if is_ratio:
        return values * np.exp(-below), values * np.exp(above)
    return values - below, values + above
