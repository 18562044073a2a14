"""Draws survival curves with their bands, over a table of the numbers at risk."""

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
        median_text = number(median, 15) if median else f"over {number(last, 15)}"
        summary = f"{events:,.0f} events in {rows:,.0f}, median {median_text}"
        keys |= {"name": f"{keys['name']}: {summary}" if label else summary, "showlegend": True}
        # No event lies between a curve's last step and a later number at risk.
        until = ticks[~np.isnan(at_risk[row])].max(initial=last)
        traces += [_band(part, until, colour, keys), _curve(part, until, colour, keys)]
        at_risk[row, 0] = rows
        at_risk[row, (ticks >= last) & (part.values[-1] == 0)] = 0
        traces.append(_at_risk(at_risk[row, within], ticks[within], row))
        names.append(f'<span style="color:{colour}">▬</span> {wrapped(label or "All", 18, 1)}')
    return {"data": traces, "layout": merged(BASE, _layout(chart, ticks[within], end, names))}


def _times(chart: Chart) -> Floats:
    return np.asarray(chart.grid.axes["x"].starts()[chart.grid.along(chart.cells, "x")], float)


def _curve(part: Chart, until: float, colour: str, keys: Trace) -> Trace:
    assert part.low is not None and part.high is not None
    title, times = axis_title(part.grid.axes["x"]), _times(part)
    heading = f"{keys['name'].rpartition(': ')[0]}<br>".removeprefix("<br>")
    hovers = [
        f"{heading}{title}: {number(time, 15)}<br>{literal(value_title(part))}: <b>{share:.1%}</b>"
        f"<br>95% interval: {low:.1%} to {high:.1%}"
        for time, share, low, high in zip(times, part.values, part.low, part.high, strict=True)
    ]
    return keys | {
        "type": "scatter",
        "mode": "lines+markers",
        "x": [0, *times.tolist(), until],
        "y": [1, *part.values.tolist(), part.values[-1]],
        "line": {"color": colour, "width": 2, "shape": "hv"},
        "marker": {"size": [0, *[4.5] * len(times), 0], "opacity": 1, "line": {"width": 0}},
        "hovertext": ["", *hovers, ""],
        "hoverinfo": "text",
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
    keys = [("Bands:", "95% intervals"), *date_keys(chart, "")]
    if absent := chart.figures.get(WITHHELD):
        keys.append(("Not shown:", f"{absent:.0f} more curve{'s' * (absent > 1)}, for privacy"))
    return {
        "height": whole + 44 + 20 * len(names),
        "showlegend": True,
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
