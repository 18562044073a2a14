"""Draws survival curves with their bands, over a table of the numbers at risk.

A curve is known at its dots. Between two, it falls from one value to the other at times that are
not published, so a box with those corners stands where a line would claim a value.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from tasks.arrays import Floats
from tasks.charts.colours import Series
from tasks.charts.dated import date_keys
from tasks.charts.text import axis_title, literal, number, value_title, wrapped
from tasks.charts.theme import (
    AXIS,
    BASE,
    DISTINCT,
    HALO,
    INK,
    MUTED,
    RULE,
    Layout,
    Trace,
    faded,
    merged,
)
from tasks.publish.chart import Chart
from tasks.registry import Figure

# In `Chart.figures`:
LOG_RANK, GRID, RISK_INTERVAL, WITHHELD = "logrank_p", "grid", "at_risk_interval", "withheld"
_PLOT, _GAP, _ROW = 360, 72, 22  # pixels
_MOST_TICKS = 251  # one at each time of the grid


def figure_key(name: str, label: str | None) -> str:
    return name if label is None else f"{name} ({label})"


def at_risk_name(time: float) -> str:
    return f"at risk after {time:.12g}"


def draw_curves(chart: Chart) -> Figure:
    # Shades of one colour, as bins would get, are lost among the bands.
    look = chart.spec.model_copy(update={"palette": chart.spec.palette or DISTINCT})
    series, traces, names = Series(replace(chart, spec=look)), [], []
    curves = [
        (series.axis.names[position] if series.axis else None, *each)
        for position, each in zip(series.positions, series.of(chart), strict=True)
    ]
    ticks = chart.figures[RISK_INTERVAL] * np.arange(_MOST_TICKS)
    at_risk = np.array(
        [
            [
                chart.figures.get(figure_key(name, label), np.nan)
                for name in map(at_risk_name, ticks)
            ]
            for label, *_ in curves
        ]
    )
    end = max(_times(chart).max(), ticks[~np.isnan(at_risk).all(axis=0)].max(initial=0))
    within = ticks <= end * (1 + 1e-9)
    for row, (label, part, colour, keys) in enumerate(curves):
        rows, events, median = (
            chart.figures.get(figure_key(name, label)) for name in ("rows", "events", "median")
        )
        assert rows is not None and events is not None
        last = _times(part)[-1]
        median_text = f"over {number(last, 15)}"
        if median:
            median_text = f"{number(median - chart.figures[GRID], 12)} to {number(median, 12)}"
        summary = f"{events:,.0f} events in {rows:,.0f}, median {median_text}"
        keys |= {"name": f"{keys['name']}: {summary}" if label else summary, "showlegend": True}
        # No event lies between a curve's last step and a later number at risk.
        counted = ticks[~np.isnan(at_risk[row])]
        until, starts = counted.max(initial=last), _starts_of_falls(part, counted)
        traces += [_band(part, until, colour, keys), _falls(part, starts, colour, keys)]
        traces.append(_curve(part, starts, until, colour, keys))
        at_risk[row, 0] = rows
        at_risk[row, (ticks >= last) & (part.values[-1] == 0)] = 0
        traces.append(_at_risk(at_risk[row, within], ticks[within], row))
        names.append(f'<span style="color:{colour}">▬</span> {wrapped(label or "All", 18, 1)}')
    return {"data": traces, "layout": merged(BASE, _layout(chart, ticks[within], end, names))}


def _times(chart: Chart) -> Floats:
    return np.asarray(chart.grid.axes["x"].starts()[chart.grid.along(chart.cells, "x")], float)


def _starts_of_falls(part: Chart, counted: Floats) -> Floats:
    """By step, the last time at which the curve is known to be as at the dot before."""
    ends = _times(part)
    if not part.method.min_count:  # each span of the grid that has an event is a step
        return ends - part.figures[GRID]
    # A number at risk ends a step, unless no event has come since the last one.
    known = np.union1d(np.append(0, ends), counted)
    return np.asarray(known[np.searchsorted(known, ends) - 1])


def _hover(part: Chart, keys: Trace, time: str, share: str) -> str:
    heading = f"{keys['name'].rpartition(': ')[0]}<br>".removeprefix("<br>")
    title = axis_title(part.grid.axes["x"])
    return f"{heading}{title}: {time}<br>{literal(value_title(part))}: <b>{share}</b>"


def _falls(part: Chart, starts: Floats, colour: str, keys: Trace) -> Trace:
    before = np.append(1, part.values[:-1])
    boxes = np.array([starts, _times(part), part.values, before])[:, part.values < before]
    left, right, bottom, top = boxes
    return {
        "type": "bar",
        "x": ((left + right) / 2).tolist(),
        "width": (right - left).tolist(),
        "base": bottom.tolist(),
        "y": (top - bottom).tolist(),
        "marker": {"color": faded(colour, 0.6), "line": {"color": colour, "width": 0.5}},
        "hovertext": [
            _hover(
                *(part, keys, f"{number(start, 12)} to {number(end, 12)}"),
                f"between {low:.1%} and {high:.1%}",
            )
            for start, end, low, high in boxes.T
        ],
        "hoverinfo": "text",
        "legendgroup": keys["legendgroup"],
        "showlegend": False,
    }


def _curve(part: Chart, starts: Floats, until: float, colour: str, keys: Trace) -> Trace:
    """Its dots, and a line only where it is known to be level."""
    assert part.low is not None and part.high is not None
    points: list[tuple[float | None, float | None, str]] = [(0, 1, "")]
    steps = zip(starts, _times(part), part.values, part.low, part.high, strict=True)
    for start, end, share, low, high in steps:
        last, level, _ = points[-1]
        points += [(float(start), level, "")] * bool(start != last) + [(None, None, "")] * bool(
            share != level
        )
        hover = _hover(part, keys, number(end, 12), f"{share:.1%}")
        points.append(
            (float(end), float(share), f"{hover}<br>95% interval: {low:.1%} to {high:.1%}")
        )
    points += [(float(until), points[-1][1], "")] * bool(until != points[-1][0])
    x, y, hovers = map(list, zip(*points, strict=True))
    sizes = [5 * bool(each) for each in hovers]
    return keys | {
        "type": "scatter",
        "mode": "lines+markers",
        "x": x,
        "y": y,
        "line": {"color": colour, "width": 2},
        "marker": {"size": sizes, "opacity": 1, "line": {"width": 0}},
        "hovertext": hovers,
        "hoverinfo": ["text" if each else "skip" for each in hovers],
        "cliponaxis": False,
    }


def _band(part: Chart, until: float, colour: str, keys: Trace) -> Trace:
    """Between two exact points it spans both, since the events may lie anywhere in a step."""
    assert part.low is not None and part.high is not None
    across = np.repeat([0, *_times(part), until], 2)[1:-1]
    upper, lower = np.repeat([1, *part.high], 2), np.repeat([*part.low, part.low[-1]], 2)
    return {
        "type": "scatter",
        "mode": "lines",
        "x": [*across.tolist(), *across[::-1].tolist()],
        "y": [*upper.tolist(), *lower[::-1].tolist()],
        "fill": "toself",
        "fillcolor": faded(colour, 0.14),
        "line": {"width": 0},
        "legendgroup": keys["legendgroup"],
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _at_risk(counts: Floats, ticks: Floats, row: int) -> Trace:
    return {
        "type": "scatter",
        "mode": "text",
        "x": ticks.tolist(),
        "y": [row] * len(ticks),
        "yaxis": "y2",
        "text": ["–" if np.isnan(count) else f"{count:,.0f}" for count in counts],
        "textfont": {"size": 12, "color": INK},
        "cliponaxis": False,
        "showlegend": False,
        "hoverinfo": "skip",
    }


def _layout(chart: Chart, ticks: Floats, end: float, names: list[str]) -> Layout:
    table = _ROW * len(names)
    whole = _PLOT + _GAP + table
    on_paper = {"xref": "paper", "yref": "paper", "showarrow": False}
    heading = {"text": "<b>Number still at risk</b>", "font": {"size": 12, "color": MUTED}}
    notes: list[dict[str, Any]] = [
        on_paper | heading | {"x": 0, "xanchor": "left", "y": table / whole, "yanchor": "bottom"}
    ]
    if (p := chart.figures.get(LOG_RANK)) is not None:
        text = "Log-rank p < 0.0001" if p < 1e-4 else f"Log-rank p = {p:#.2g}"
        text += ", of the curves shown" * (WITHHELD in chart.figures)
        place = {"x": 0.04, "xanchor": "left", "y": 1 - 0.97 * _PLOT / whole, "yanchor": "bottom"}
        notes.append(on_paper | place | {"text": text, "font": {"shadow": HALO}})
    colours, half = chart.grid.axes.get("color"), {"width": 1, "color": RULE, "dash": "dot"}
    keys = [("Dots:", "exact"), ("Boxes:", "the curve falls somewhere inside")]
    keys += [("Pale bands:", "95% intervals"), *date_keys(chart, "")]
    if absent := chart.figures.get(WITHHELD):
        keys.append(("Not shown:", f"{absent:.0f} more curve{'s' * (absent > 1)}, for privacy"))
    return {
        "height": whole + 44 + 20 * len(names),
        "showlegend": True,
        "barmode": "overlay",
        "hoverdistance": 4,  # pixels. From further off, a dot would answer for its box
        "legend": {"title": {"text": axis_title(colours) if colours else ""}},
        "xaxis": merged(
            AXIS,
            {
                "title": {"text": axis_title(chart.grid.axes["x"])},
                "range": [-0.03 * end, 1.03 * end],
                "tickvals": ticks.tolist(),
                "tickformat": ",~g",
            },
        ),
        "yaxis": merged(
            AXIS,
            {
                "title": {"text": literal(value_title(chart))},
                "domain": [1 - _PLOT / whole, 1],
                "range": [0, 1.02],
                "dtick": 0.25,
                "tickformat": ".0%",
            },
        ),
        "yaxis2": merged(
            AXIS,
            {
                "domain": [0, table / whole],
                "range": [len(names) - 0.5, -0.5],
                "tickvals": list(range(len(names))),
                "ticktext": names,
                "showgrid": False,
                "fixedrange": True,
            },
        ),
        "shapes": [
            {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "y0": 0.5, "y1": 0.5, "line": half}
        ],
        "annotations": notes,
        "meta": {
            "notes": list(chart.method.notes),
            "keys": keys,
        },
    }
