"""What a noisy chart says of its axes. It reads only the spec, the axes and noisy sums."""

import math
from collections.abc import Iterator

import numpy as np

from tasks.arrays import Floats
from tasks.grid.axis import Axis
from tasks.grid.cell_grid import Grid
from tasks.grid.layout import undeclared
from tasks.privacy.differential.budget import units_of
from tasks.privacy.differential.discovery_budget import discovery_budget
from tasks.spec import Spec

_CLEAR = 4  # standard deviations of the noise, under which a period may be empty
_LACKING, _LACKING_DEVIATIONS = 0.1, 2.5  # a low period lacks this part, and this many, of its rows
_NEIGHBOURS = 7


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


def low_end_notes(axis: Axis, counts: Floats, deviation: float) -> Iterator[str]:
    """Where the rows seem to start or stop within an axis of time, which looks like a rise or fall.

    `counts` are noisy, by position, and `deviation` is that of their noise. For weeks of 700, 700,
    700, 300 and 2, the notes are that the fourth may be partly covered, and that none follows.
    """
    if not axis.scale or not (unit := axis.scale.unit):
        return
    inner = np.setdiff1d(np.arange(len(axis)), axis.open_ends)
    clear = inner[counts[inner] > _CLEAR * deviation]
    if len(clear) < 2:
        return
    span = np.arange(clear[0], clear[-1] + 1)
    for (end, *beside), limit, side in (
        (span, inner[0], "before"),
        (span[::-1], inner[-1], "after"),
    ):
        usual = float(np.median(counts[beside[:_NEIGHBOURS]]))
        chance = math.sqrt(max(usual, 0) + 2 * deviation**2)
        least = usual - max(_LACKING * usual, _LACKING_DEVIATIONS * chance)
        name = axis.names[end].removesuffix(" (partial)")
        if counts[end] < least and end not in axis.marks:
            yield f"{name} is well below the {unit}s beside it: the rows may cover only part of it."
        if end != limit and least > _CLEAR * deviation:
            yield f"The {unit}s {side} {name} look empty: the rows may not reach them."
