"""What a noisy chart says of its axes. It reads only the spec, the axes and noisy sums."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import cast

import numpy as np

from tasks.arrays import Floats
from tasks.grid.axes import Periods
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.privacy.differential.budget import units_of
from tasks.privacy.differential.discovery_budget import discovery_budget
from tasks.spec import ChartSpec, Spec

_CLEAR = 4  # standard deviations of the noise, under which a period may be empty
_LACKING, _LACKING_DEVIATIONS = 0.12, 2.5  # what a low period lacks: a part, and beyond chance
_NEIGHBOURS = 5
_CYCLES = {"hour": 24, "day": 7}


def discovery_notes(spec: Spec, name: str, grid: Grid) -> tuple[str, ...]:
    """What became of the rows that discovery did not find."""
    chart = spec.charts[name]
    found = {channel: grid.axes[channel] for channel in undeclared(chart)}
    notes = [note for channel, axis in found.items() for note in _found(spec, name, channel, axis)]
    if beyond := sum(getattr(axis, "beyond", 0) for axis in found.values()):
        part = min(math.ceil(100 * beyond), 100)
        notes.append(f"The extent was found under noise; up to about {part}% of rows lie beyond.")
    return tuple(dict.fromkeys(notes))


def _found(spec: Spec, name: str, channel: str, axis: Axis) -> Iterator[str]:
    chart, column = spec.charts[name], axis.column
    if axis.other is not None:
        threshold = discovery_budget(spec).label_threshold
        yield (
            f"A label of {column} with under about {threshold:,} {units_of(spec)} at each site may "
            f"not have been found, and then counts under “{axis.names[axis.other]}”."
        )
    elif axis.open_ends:
        text = " Any text in it counts as missing." * chart.may_get_bins(channel)
        yield f"The range of {column} was found under noise; rows beyond count at its ends.{text}"
    elif chart.is_time(channel):
        yield f"The days of {column} were found under noise; rows on other days are left out."


def with_low_ends(
    chart: ChartSpec, grid: Grid, counts: Floats, deviation: float
) -> tuple[Grid, tuple[str, ...]]:
    """Marks where the rows seem to start or stop within a period, which looks like a rise or fall.

    `counts` are noisy, by cell, and `deviation` is that of their noise. For weeks of 700, 700, 700,
    300 and 2, the fourth is marked partial. The notes say why, and that the fifth looks empty.
    """
    if not chart.statistic.adds_up:
        return grid, ()
    axes, notes = dict(grid.axes), []
    for channel in filter(lambda each: chart.kind(each) == "periods", grid.axes):
        axis = cast(Periods, axes[channel])
        totals = np.bincount(grid.along(np.arange(grid.size), channel), counts).astype(float)
        noise, partial = deviation * math.sqrt(grid.size / len(axis)), set(axis.partial)
        steps = f"steps of {axis.unit}" if axis.unit[0].isdigit() else f"{axis.unit}s"
        for end, side, is_low, stops_short in _ends(axis, totals, noise):
            name = axis.names[end].removesuffix(" (partial)")
            if is_low and end not in axis.marks:
                partial.add(axis.first + end)
                notes.append(
                    f"{name} is marked partial since it is well below the {steps} beside it: "
                    "the rows may cover only part of it, or the drop may be real."
                )
            if stops_short:
                notes.append(f"The {steps} {side} {name} look empty: the rows may not reach them.")
        axes[channel] = replace(axis, partial=tuple(sorted(partial)))
    return Grid(axes), tuple(notes)


def _ends(axis: Periods, counts: Floats, deviation: float) -> Iterator[tuple[int, str, bool, bool]]:
    """The first and the last period with rows: whether it is low, and whether others lie beyond."""
    inner = np.setdiff1d(np.arange(len(axis)), axis.open_ends)
    clear = inner[counts[inner] > _CLEAR * deviation]
    if len(clear) < 2:
        return
    span = np.arange(clear[0], clear[-1] + 1)
    for periods, limit, side in ((span, inner[0], "before"), (span[::-1], inner[-1], "after")):
        end, beside = int(periods[0]), counts[periods[1 : 1 + _CYCLES.get(axis.unit, _NEIGHBOURS)]]
        # A Sunday or a night is low anyway, and so is the end of a trend.
        usual = beside.min() if axis.unit in _CYCLES else min(np.median(beside), beside[0])
        chance = math.sqrt(max(usual, 0) + 2 * deviation**2)
        least = usual - max(_LACKING * usual, _LACKING_DEVIATIONS * chance)
        yield end, side, counts[end] < least, end != limit and beside.max() > 2 * _CLEAR * deviation
