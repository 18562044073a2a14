"""Marks the places of cells that are not shown, so that none is taken for zero.

Only the shown cells are known here, so an empty cell and a hidden one cannot but look alike.

    women   12     .      .       A strip of hatching stands over the second and third slots,
    men     30     25     .       and says "women: not shown" and "not shown".
"""

from base64 import b64encode
from itertools import groupby

import numpy as np

from tasks.arrays import Bools, Floats
from tasks.charts.arrange import suffix
from tasks.charts.cells import along, used
from tasks.charts.colours import Series
from tasks.charts.remainder import is_withheld
from tasks.charts.rulers import Ruler
from tasks.charts.text import place, wrapped
from tasks.charts.theme import GRID, HATCHED, MUTED, RULE, Layout, Trace
from tasks.publish.chart import Chart

Key = tuple[str, str]  # a mark, and what it means

STRIPES = {
    "color": "rgba(0,0,0,0)",
    "line": {"width": 1, "color": GRID},  # all that shows of a thin strip
    "pattern": {"shape": "/", "fgcolor": RULE, "fgopacity": 1, "size": 7, "solidity": 0.15},
}
STRIP_LAYOUT = {"uniformtext": {"minsize": 9, "mode": "hide"}}  # for words that do not fit

_MOST_NAMED = 6
# With no size of its own, so that its stripes are the same in any panel.
_GROUND = (
    '<svg xmlns="http://www.w3.org/2000/svg"><pattern id="p" width="6" height="6" '
    'patternUnits="userSpaceOnUse" patternTransform="rotate(45)">'
    f'<rect width="1" height="6" fill="{RULE}" opacity=".75"/></pattern>'
    '<rect width="100%" height="100%" fill="url(#p)"/></svg>'
)


def hides_cells(chart: Chart) -> bool:
    """Whether a cell that is not shown may have rows."""
    method = chart.method
    return method.min_count > 1 or bool(method.rules) or not method.is_exact


def needs_marks(chart: Chart) -> bool:
    """Unless a cell that is not shown is a true zero."""
    return hides_cells(chart) or not chart.spec.is_amount


def absent_word(chart: Chart) -> str:
    if chart.spec.compare:
        return "not compared"
    return "not shown" if hides_cells(chart) or chart.spec.is_derived else "no rows"


def absent_hover(chart: Chart) -> str:
    return f"<b>{absent_word(chart).capitalize()}</b>" + _may_have_rows(chart) * ": not a zero"


def absent_key(chart: Chart, mark: str = HATCHED) -> Key:
    meaning = "no change" if chart.spec.compare else "zero"
    warning = f" (this does not mean {meaning})" * _may_have_rows(chart)
    return mark, absent_word(chart).capitalize() + warning


def _may_have_rows(chart: Chart) -> bool:
    return hides_cells(chart) or chart.spec.is_derived


def unplaced_keys(chart: Chart) -> list[Key]:
    """Names the stated colours and parts that have no shown cell, and so no place to be marked."""
    names = [
        axis.heading(at)
        for channel, axis in chart.grid.axes.items()
        if channel == "color"
        or (chart.spec.task.parts_of_whole and channel not in chart.spec.panels)
        if hides_cells(chart) and not axis.is_ranked
        for at in np.setdiff1d(np.arange(len(axis)), used(chart, channel)).tolist()
    ]
    return [("", f"Not shown at all: {_some(names, _MOST_NAMED)}")] if names else []


def hatched_ground(panels: int) -> list[Layout]:
    """Images behind a grid's squares."""
    source = f"data:image/svg+xml;base64,{b64encode(_GROUND.encode()).decode()}"
    whole = {"source": source, "x": 0, "y": 1, "sizex": 1, "sizey": 1, "sizing": "stretch"}
    return [
        whole | {"xref": f"x{at} domain", "yref": f"y{at} domain", "layer": "below"}
        for at in map(suffix, range(panels))
    ]


def absences(panel: Chart, x: Ruler, series: Series) -> Bools:
    """By slot and series, whether its cell is not shown. A remainder is never missed."""
    absent = np.full((len(x), len(series)), needs_marks(panel))
    absent[x.of(panel), np.searchsorted(series.positions, along(panel, series.channel))] = False
    if series.axis and series.axis.withheld in series.positions:
        absent[:, -1] = False
    if (remainder := panel.grid.axes[x.channel].withheld) is not None and x.slots[remainder] >= 0:
        absent[x.slots[remainder]] = False
    return absent


def absent_lines(panel: Chart, series: Series, absent: Bools) -> str:
    """Hover text for one slot's row of `absences`."""
    names = series.labels(absent)
    return (place(series.axis, _some(names, _MOST_NAMED)) if series.axis else "") + absent_hover(
        panel
    )


def strips(
    panel: Chart,
    x: Ruler,
    series: Series,
    values: Layout,
    *,
    abreast: float | None = None,
    floors: Floats | None = None,
) -> Trace:
    """Hatching over the whole `values` axis, or from each slot's floor, where cells are absent.

    If the series stand side by side, `abreast` is the part of a slot that they fill.
    """
    absent, axis = absences(panel, x, series), panel.grid.axes[x.channel]
    low, high = 10 ** np.array(values["range"]) if values["type"] == "log" else values["range"]
    if floors is not None:
        # A stack of 100% lacks nothing: its remainder stands for what is absent.
        groups = panel.spec.groups or ()
        is_whole = bool(panel.wholes) and "x" in groups and "color" not in groups
        absent[x.of(panel)[is_withheld(panel) | is_whole]] = False
    floors = np.full(len(x), low) if floors is None else np.clip(floors, low, high)
    slots = np.flatnonzero(absent.any(axis=1)).tolist()
    bars: list[
        tuple[int, int, float, float, Bools]
    ] = []  # first and last slot, start, part, series

    def likeness(item: tuple[int, int]) -> tuple[int, bytes, float]:
        return item[1] - item[0], absent[item[1]].tobytes(), floors[item[1]]

    for _, run in groupby(enumerate(slots), likeness):
        stretch = [slot for _, slot in run]
        lacking = absent[stretch[0]]
        if abreast is None or (lacking.all() and x.edges is not None):
            bars.append((stretch[0], stretch[-1], 0, 1, lacking))
        elif lacking.all():
            bars += [(slot, slot, (1 - abreast) / 2, abreast, lacking) for slot in stretch]
        else:
            part, alone = abreast / len(series), np.eye(len(series), dtype=bool)
            bars += [
                (slot, slot, (1 - abreast) / 2 + part * index, part, alone[index])
                for slot in stretch
                for index in np.flatnonzero(lacking).tolist()
            ]

    def where(first: int, last: int) -> str:
        names = (axis.names[at] for at in x.positions[[first, last]])
        return place(axis, " … ".join(dict.fromkeys(names)))

    def written(lacking: Bools) -> str:
        whose = "" if lacking.all() else f"{_some(series.labels(lacking), 2)}: "
        return wrapped(whose + absent_word(panel), 60, 1)

    firsts = np.array([bar[0] for bar in bars], int)
    return {
        "type": "bar",
        "x": x.centres[firsts],
        "offset": x.to_edges[firsts] + x.widths[firsts] * [bar[2] for bar in bars],
        "width": [x.widths[first : last + 1].sum() * part for first, last, _, part, _ in bars],
        "base": floors[firsts],
        "y": high - floors[firsts],
        "marker": STRIPES,
        "text": [written(bar[4]) for bar in bars],
        "textposition": "inside",
        "insidetextanchor": "middle",
        "textfont": {"size": 11, "color": MUTED, "shadow": "auto"},
        "hovertext": [where(*bar[:2]) + absent_lines(panel, series, bar[4]) for bar in bars],
    } | as_marks(panel, len(bars))


def as_marks(panel: Chart, count: int, mark: str = HATCHED) -> Trace:
    """`compose` gives such a trace its key, and drops it if it is empty in every picture."""
    meta = {"absent": count, "key": absent_key(panel, mark)}
    return {"name": absent_word(panel), "hoverinfo": "text", "showlegend": False, "meta": meta}


def _some(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
