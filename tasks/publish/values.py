"""From the features of the cells that may be shown to the values that a chart draws."""

from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Floats
from tasks.publish.chart import Chart, Method
from tasks.publish.days import days_in_cells, days_note
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import Tally
from tasks.statistics.statistic import Interval


def make_chart(
    spec: Spec, name: str, shown: Tally, method: Method, noise: Interval | None = None
) -> Chart:
    """Sees no hidden cell. Percentages come after, from `tasks.publish.percentages`."""
    stated = spec.charts[name]
    finished = stated.statistic.finish(shown)
    sources = {"sampling": finished.interval, "noise": noise}
    intervals = {source: interval for source, interval in sources.items() if interval}
    low, high = _joint(finished.values, list(intervals.values()))
    method = replace(method, interval=" and ".join(intervals) or None)
    cells = shown.grid, shown.cells, finished.values
    chart = Chart(
        name, stated, *cells, _value_title(spec, name), method, low, high, finished.digits
    )
    if _rests_on_counts(stated):
        chart = replace(chart, counts=shown.count.astype(float).round())
    if (undefined := np.isnan(chart.values)).any():
        chart = chart.select(~undefined)
    if stated.per:
        chart = divided(chart, days_in_cells(stated, shown.grid, chart.cells))
        chart = chart.noted(days_note(stated, shown.grid))
    for channel, axis in shown.grid.axes.items():
        if axis.divisors is not None:
            chart = divided(chart, axis.divisors[shown.grid.along(chart.cells, channel)])
            if lacking := int((axis.divisors == 0).sum()):
                chart = chart.noted(
                    f"Regions with nothing to divide by ({lacking:,}) have no value."
                )
    return chart


def cell_values(chart: ChartSpec, tally: Tally) -> Floats:
    """The value of every cell, hidden or not, of a statistic that adds up."""
    values = chart.statistic.finish(tally).values
    if not chart.per:
        return values
    days = days_in_cells(chart, tally.grid, tally.cells)
    return np.divide(values, days, out=np.zeros_like(values), where=days > 0)


def divided(chart: Chart, divisors: Floats) -> Chart:
    """A cell whose divisor is zero has no value, and is left out."""
    keep: Bools = divisors != 0
    chart, divisors = replace(chart, digits=None).select(keep), divisors[keep]
    low = high = None
    if chart.low is not None and chart.high is not None:
        low, high = np.sort(np.array([chart.low, chart.high]) / divisors, axis=0)
    return replace(chart, values=chart.values / divisors, low=low, high=high)


def _rests_on_counts(chart: ChartSpec) -> bool:
    """Whether its values are quotients of rows. Hiding assumes that readers know those counts."""
    is_divided = bool(chart.per) or chart.groups is not None
    is_divided |= any(axis.per for axis in chart.axes.values())
    return is_divided if chart.statistic.counts_rows else not chart.statistic.adds_up


def _joint(fractions: Floats, intervals: list[Interval]) -> Interval | tuple[None, None]:
    """Sampling and noise are independent, so their margins add as squares. A share has both."""
    if len(intervals) < 2:
        return intervals[0] if intervals else (None, None)
    below, above = np.linalg.norm(np.array(intervals) - fractions, axis=0)
    return np.maximum(fractions - below, 0), np.minimum(fractions + above, 1)


def _value_title(spec: Spec, name: str) -> str:
    chart = spec.charts[name]
    title = chart.statistic.title(spec.column_title)
    title += "".join(axis.per_in_words for axis in chart.axes.values())
    if chart.per:
        title += " per day"
    if chart.groups is not None:
        title = f"share of {title}"
    return title[0].upper() + title[1:]
