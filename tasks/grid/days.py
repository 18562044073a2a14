"""How many calendar days each cell stands for, which `per = "day"` divides by."""

from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Bools, Floats, Ints
from tasks.grid.axes import Axis, Periods
from tasks.grid.layout import Layout, day_end
from tasks.spec import ChartSpec, Condition
from tasks.spec.value_spec import ORDERINGS

Hours = NDArray[np.datetime64]


def days_in_cells(chart: ChartSpec, layout: Layout, cells: Ints) -> Floats:
    """Counts the days of the chart's span that `where` admits, with or without rows in them."""
    assert layout.days
    first, last = np.datetime64(layout.days[0], "h"), np.datetime64(day_end(layout.days[1]), "h")
    hours = np.arange(first, last + 1)
    timed = {name: axis for name, axis in layout.grid.axes.items() if chart.is_time(name)}
    column = next(iter(timed.values())).column
    for condition in chart.where:
        if condition.column == column and condition.kind == "time":
            hours = hours[_admits(condition, hours)]

    positions = layout.grid.positions(cells)
    slot_of_hour, slot_of_cell = np.zeros(len(hours), np.int64), np.zeros(len(cells), np.int64)
    for name, axis in timed.items():
        # Two more than the axis has, for hours before its start and after its end.
        slot_of_hour = slot_of_hour * (len(axis) + 2) + _index(hours, axis, chart.axes[name].part)
        slot_of_cell = slot_of_cell * (len(axis) + 2) + positions[name]
    days = hours.astype("M8[D]").astype(np.int64)
    slots = np.unique(np.stack([slot_of_hour, days]), axis=1)[0]
    ends = [np.searchsorted(slots, slot_of_cell, side) for side in ("left", "right")]
    return np.asarray(ends[1] - ends[0], float)


def _index(hours: Hours, axis: Axis, part: str | None) -> Ints:
    if isinstance(axis, Periods):
        return np.searchsorted(axis.edges(), hours, side="right") - 1
    base, offset = {"hour": ("h", 0), "weekday": ("D", 3), "month": ("M", 0)}[str(part)]
    return (hours.astype(f"M8[{base}]").astype(np.int64) + offset) % len(axis)


def _admits(condition: Condition, hours: Hours) -> Bools:
    """Whether some instant of each hour can meet a condition."""
    by_day = not any(isinstance(operand, datetime) for operand in condition.operands)
    operands = np.array(condition.operands, "M8[D]" if by_day else "M8[us]")
    starts = hours.astype(operands.dtype)
    if compare := ORDERINGS.get(condition.operator):
        ends = starts if by_day else (hours + 1).astype(operands.dtype) - 1
        return np.asarray(compare(starts, operands[0]) | compare(ends, operands[0]))
    if condition.operator in ("==", "in"):
        return np.isin(hours, operands.astype("M8[h]")) | np.isin(starts, operands)
    return ~np.isin(starts, operands) | (not by_day)
