"""How many calendar days each cell stands for, which `per = "day"` divides by."""

from datetime import date
from itertools import pairwise

import numpy as np

from tasks.arrays import Floats, Ints, distinct_columns
from tasks.binning.samples import finest_step, place_samples, turning_times
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.spans import first_instant, last_instant
from tasks.spec import ChartSpec, Condition


def days_note(chart: ChartSpec, grid: Grid) -> str:
    first, last = _counted_span(chart, grid)
    skipped = max(
        sum((start - end).days - 1 for (_, end), (start, _) in pairwise(axis.spans))
        for axis in _time_axes(chart, grid).values()
    )
    gaps = f", leaving out gaps of {skipped:,} days in all that have next to no rows"
    return f"Per calendar day from {first:%Y-%m-%d} to {last:%Y-%m-%d}{gaps * bool(skipped)}."


def _counted_span(chart: ChartSpec, grid: Grid) -> tuple[date, date]:
    """The first and the last day that every axis of time admits."""
    spans = [axis.spans for axis in _time_axes(chart, grid).values() if axis.spans]
    first = max((each[0][0] for each in spans), key=first_instant)
    return first, min((each[-1][1] for each in spans), key=last_instant)


def days_in_cells(chart: ChartSpec, grid: Grid, cells: Ints) -> Floats:
    """Counts the days that the axes and `where` admit, with or without rows in them."""
    axes = _time_axes(chart, grid)
    column = next(iter(axes.values())).column
    conditions = [test for test in chart.where if test.column == column and test.kind == "time"]
    tests: list[Axis | Condition] = [*axes.values(), *conditions]
    step = finest_step(axis.repeat_step for axis in axes.values())
    first, last = _counted_span(chart, grid)
    start, end = np.datetime64(first).astype(f"M8[{step}]"), np.datetime64(last_instant(last))
    regular = np.arange(start, end.astype(start.dtype) + 1)
    times = np.union1d(regular, turning_times(tests))
    places = place_samples(times, [("time", test) for test in tests])
    admitted = (places >= 0).all(axis=0)

    # Cells that differ only on other axes stand for the same days.
    of_time = Grid(axes)
    days = times[admitted].astype("M8[D]").astype(np.int64)
    by_day = distinct_columns(np.stack([of_time.cells_at(places[: len(axes), admitted]), days]))[0]
    wanted = of_time.cells_at(np.array([grid.along(cells, channel) for channel in axes]))
    return np.asarray(
        np.searchsorted(by_day, wanted, "right") - np.searchsorted(by_day, wanted), float
    )


def _time_axes(chart: ChartSpec, grid: Grid) -> dict[str, Axis]:
    return {channel: axis for channel, axis in grid.axes.items() if chart.is_time(channel)}
