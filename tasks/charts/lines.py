"""Lines that break wherever a cell is not shown."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.charts.rulers import Ruler
from tasks.charts.text import hover
from tasks.charts.theme import Trace, faded
from tasks.publish.chart import Chart
from tasks.registry import OPTIONAL, Channel

MAX_DOTTED = 40  # slots
CHANNELS = {"x": Channel(kinds=("periods", "part", "bins", "labels")), "color": OPTIONAL}


def runs(slots: Ints) -> list[Ints]:
    """The indices of each stretch of neighbouring slots."""
    return np.split(np.arange(len(slots)), np.flatnonzero(np.diff(slots) != 1) + 1)


def broken(slots: Ints, values: NDArray[Any] | list[Any]) -> list[Any]:
    """The values, with None in each gap."""
    gaps = np.flatnonzero(np.diff(slots) != 1) + 1
    return list(np.insert(np.array(values, object), gaps, np.array(None)))


def line(part: Chart, x: Ruler, heights: Floats, colour: str) -> Trace:
    slots = x.of(part)
    apart = np.diff(slots, prepend=-2, append=len(x) + 1) != 1
    # A cell between two gaps has no line, so it needs a dot.
    dots = np.where((apart[:-1] & apart[1:]) | (len(x) <= MAX_DOTTED), 5.5, 0)
    return {
        "type": "scatter",
        "mode": "lines+markers" if dots.any() else "lines",
        "x": broken(slots, x.centres[slots]),
        "y": broken(slots, heights),
        "connectgaps": False,
        "line": {"color": colour, "width": 2 if len(x) <= 200 else 1.2},
        "marker": {
            "size": [size or 0 for size in broken(slots, dots)],
            "opacity": 1,
            "line": {"width": 0},
        },
        "hovertext": broken(slots, hover(part)),
        "hoverinfo": "text",
    }


def band(part: Chart, x: Ruler, low: Floats, high: Floats, colour: str, opacity: float) -> Trace:
    """The area between two lines, as one closed shape for each stretch."""
    known = np.isfinite(high - low)  # a mean may have no interval
    slots, low, high = x.of(part)[known], low[known], high[known]
    across: list[Any] = []
    up: list[Any] = []
    for run in runs(slots):
        across += [*x.centres[slots[run]], *x.centres[slots[run[::-1]]], None]
        up += [*high[run].tolist(), *low[run[::-1]].tolist(), None]
    return {
        "type": "scatter",
        "mode": "lines",
        "x": across,
        "y": up,
        "fill": "toself",
        "fillcolor": faded(colour, opacity),
        "line": {"width": 0.5, "color": faded(colour, opacity)},
        "hoverinfo": "skip",
        "showlegend": False,
    }
