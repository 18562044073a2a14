"""The rule `finest`: a spec may cut a column only at multiples of the site's step.

A minimum bin width would not do. Bins from 0, 10, 20 less bins from 1, 11, 21 are one wide, and a
filter cuts as well as an edge does. With every cut on a multiple, no subtraction gets between two.
"""

import math
from collections.abc import Iterator
from datetime import date, datetime, timedelta

from tasks.analyses.methods.survival import Survival
from tasks.binning.columns import columns_by_role, sources_by_role
from tasks.formula.expression import Formula
from tasks.grid.axes.periods import period_of
from tasks.grid.edges import written
from tasks.grid.layout import lay_out_axis, undeclared
from tasks.grid.spans import INSTANT, first_instant
from tasks.registry import MINUTES, Unit
from tasks.spec import ChartSpec, Condition, Spec

_OF_HOURS = ("hour", "day", "weekday", "week", "month", "quarter", "year")
_WHOLE_UNITS: dict[Unit, tuple[str, ...]] = {  # what can be built from each
    **{
        step: (*(unit for unit in MINUTES if MINUTES[unit] % length == 0), *_OF_HOURS)
        for step, length in MINUTES.items()
    },
    "hour": _OF_HOURS,
    "day": ("day", "weekday", "week", "month", "quarter", "year"),
    "week": ("week",),
    "month": ("month", "quarter", "year"),
    "quarter": ("quarter", "year"),
    "year": ("year",),
}


def finer_than(spec: Spec, column: str, step: float | Unit) -> Iterator[str]:
    """What the spec would have to change, in its requester's terms."""
    cuts: set[float] = set()
    closed_ends: set[float] = set()
    for name, chart in spec.charts.items():
        if remedy := _misread(spec, chart, column, "time" if isinstance(step, str) else "number"):
            yield f"{name}: {remedy}"
        elif not all(_is_coarse(by, step) for by in _readers(spec, chart, column)):
            part = f", or take a part made of {_whole(step)}" if isinstance(step, str) else ""
            yield (
                f"{name}: a formula may only compare it with a fixed value{part}. For more, the "
                "site must define the column"
            )
        elif isinstance(step, str):
            yield from (f"{name}: {remedy}" for remedy in _times(spec, chart, column, step))
        else:
            yield from (
                f"{name}: {r}" for r in _numbers(spec, name, column, step, cuts, closed_ends)
            )
    for name, analysis in spec.analyses.items():
        if isinstance(analysis, Survival) and analysis.time == column:
            yield f"{name}: a survival curve pools exact times. Have the site define coarser ones"
    for end in sorted(cuts & closed_ends):
        yield f'a last bin holds {end:g}, where another starts. Give it open = "high"'


def _misread(spec: Spec, chart: ChartSpec, column: str, kind: str) -> str | None:
    for role, columns in sources_by_role(spec, chart).items():
        for used in columns:
            if used.name == column and role != "person":
                if used.kind != kind:
                    return f"use it as a {kind}, in bins"
                if used.missing:
                    return "`missing` picks out single values. Remove it"
    return None


def _readers(spec: Spec, chart: ChartSpec, column: str) -> list[Formula | None]:
    """What the chart's formulas do with the column; none for one that just passes it on."""
    used = (each for columns in columns_by_role(spec, chart).values() for each in columns)
    readings = (reading for each in used if each.formula for reading in each.formula.readings())
    return [by for leaf, by in readings if leaf.column == column]


def _is_coarse(reader: Formula | None, step: float | Unit) -> bool:
    """A comparison is then held to the step as a filter is."""
    if reader is None or reader.condition:
        return reader is not None
    unit = {"date": "day", "month name": "month"}.get(reader.operation, reader.operation)
    return isinstance(step, str) and unit in _WHOLE_UNITS[step]


def _conditions(spec: Spec, chart: ChartSpec, column: str) -> list[Condition]:
    stated = [test for test in (*chart.where, *chart.statistic.conditions) if test.column == column]
    return stated + [by.condition for by in _readers(spec, chart, column) if by and by.condition]


def _channels(chart: ChartSpec, column: str) -> list[str]:
    return [channel for channel, axis in chart.axes.items() if column in axis.columns]


def _numbers(
    spec: Spec, name: str, column: str, step: float, cuts: set[float], closed_ends: set[float]
) -> Iterator[str]:
    chart = spec.charts[name]
    points = list(chart.value.bounds or ()) if chart.statistic.column == column else []
    for channel in _channels(chart, column):
        if chart.axes[channel].is_of_areas:
            yield "the borders of regions and hexagons cut between its multiples. Use a heatmap"
            continue
        if channel in undeclared(chart):
            yield "state a range or edges, since finding a range looks closer"
            continue
        *starts, end = lay_out_axis(spec, name, channel).landmarks()
        cuts.update(starts)
        closed_ends.add(end)
        points += [*starts, end]
    for condition in _conditions(spec, chart, column):
        if condition.operator not in (">=", "<") or isinstance(condition.operand, date | tuple):
            yield f'compare with ">=" or "<", not "{condition.operator}"'
            continue
        cuts.add(float(condition.operand))
        points.append(float(condition.operand))
    closed_ends.discard(math.inf)
    mark = written(step)
    if off := [point for point in points if math.isfinite(point) and written(point) % mark]:
        yield f"edges, bounds and filters must be multiples of {step:g}, and {off[0]:.12g} is not"


def _times(spec: Spec, chart: ChartSpec, column: str, step: Unit) -> Iterator[str]:
    whole = _WHOLE_UNITS[step]
    tests: list[tuple[str, date]] = []
    for channel in _channels(chart, column):
        axis = chart.axes[channel]
        if (unit := axis.part or axis.unit or chart.channel(channel).unit) not in whole:
            yield f"{unit!r} is not made of {_whole(step)}"
        if channel in undeclared(chart) and "day" not in whole:
            yield "state a range, since finding one counts the rows of each day"
        if axis.dates:
            tests += zip((">=", "<="), axis.dates, strict=True)
    for condition in _conditions(spec, chart, column):
        tests += [(condition.operator, at) for at in condition.operands if isinstance(at, date)]
    for operator, moment in tests:
        if not all(_starts_period(cut, step) for cut in _time_cuts(operator, moment)):
            yield f"a range or filter at {moment} splits a {'step of ' * step[0].isdigit()}{step}"


def _whole(step: str) -> str:
    return f"whole steps of {step}" if step[0].isdigit() else f"whole {step}s"


def _time_cuts(operator: str, moment: date) -> list[datetime]:
    """A date stands for its whole day, and a time for one instant."""
    start = first_instant(moment)
    length = INSTANT if isinstance(moment, datetime) else timedelta(days=1)
    if operator in (">=", "<"):
        return [start]
    end = start + min(length, datetime.max - start)
    return [end] if operator in ("<=", ">") else [start, end]


def _starts_period(cut: datetime, unit: Unit) -> bool:
    if cut in (datetime.min, datetime.max):
        return True
    return period_of(cut, unit) != period_of(cut - INSTANT, unit)
