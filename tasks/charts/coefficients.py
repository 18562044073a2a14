"""Draws a regression as a forest plot, and correlations as a matrix."""

import math
from typing import TYPE_CHECKING

import numpy as np

from tasks.charts.dated import DAGGER, date_keys
from tasks.charts.panels import nothing_shown
from tasks.charts.rulers import log_ticks
from tasks.charts.text import literal, number, pixels, value_title, wrapped
from tasks.charts.theme import AXIS, BASE, DISTINCT, DIVERGING, INK, MUTED, Layout, Trace, merged
from tasks.publish.chart import Chart
from tasks.registry import Figure
from tasks.spec.look import PALETTES

if TYPE_CHECKING:
    from tasks.analyses.methods.correlation import Correlation
    from tasks.analyses.methods.forest import Forest

ROW_HEIGHT, P_WIDTH, LEAST_PLOT = 34, 62, 250
WIDEST_RATIO = 1000  # an interval that goes further is cut, and ends in an arrow


def interval_text(chart: Chart) -> list[str]:
    """As "0.464 (0.281 to 0.767)", with decimals enough to tell a narrow interval's ends apart."""
    assert chart.low is not None and chart.high is not None
    texts = []
    for ends in zip(chart.values, chart.low, chart.high, strict=True):
        size, width = abs(ends[0]) or 1, ends[2] - ends[1] or 1
        decimals = max(2 - math.floor(math.log10(size)), 1 - math.floor(math.log10(width)), 0)
        decimals = min(decimals, max(3 - math.floor(math.log10(width)), 2))
        plain = decimals < 8 and max(map(abs, ends)) < 1e7
        written = [f"{each:,.{decimals}f}" if plain else f"{each:.3g}" for each in ends]
        texts.append("{} ({} to {})".format(*written).replace("-", "−"))
    return texts


def p_text(p: float, equals: str = "") -> str:
    return "< 0.001" if p < 0.001 else f"{equals}{p:.3f}" if p < 0.1 else f"{equals}{p:.2f}"


def draw_forest(chart: Chart, model: "Forest") -> Figure:
    if not len(chart.cells):
        return nothing_shown(chart)
    assert chart.low is not None and chart.high is not None
    is_ratio, title = model.kind_of_fit != "linear", value_title(chart)
    names = [_titled(name, model) for name in chart.grid.axes["x"].names]
    ticks = [wrapped(name, 28) for name in names]
    rows, references = chart.cells, np.setdiff1d(np.arange(len(names)), chart.cells)
    figures, p = interval_text(chart), [p_text(each) for each in chart.extras["p"]]
    xaxis, span = _effect_axis(chart, is_ratio)
    low, value, high = (np.clip(each, *span) for each in (chart.low, chart.values, chart.high))
    cut = [(low, chart.low < low, "left"), (high, chart.high > high, "right")]
    hovers = [
        f"{literal(names[row])}<br>{literal(title)}: <b>{figure}</b><br>p: {literal(its_p)}"
        for row, figure, its_p in zip(rows, figures, p, strict=True)
    ]
    bars = {"array": high - value, "arrayminus": value - low, "width": 0, "color": DISTINCT[0]}
    data = [
        _marks(value, rows, symbol="square", opacity=(value == chart.values) * 1)
        | {"error_x": bars, "hovertext": hovers, "hoverinfo": "text"},
        _marks([int(is_ratio)] * len(references), references, symbol="square-open", color=MUTED),
        *(_marks(end[at], rows[at], symbol=f"triangle-{side}") for end, at, side in cut),
    ]

    heading = f"{chart.value_title} (95% CI)"
    width = max(map(pixels, [*figures, heading])) + 24
    notes = [_beside(row, text, 14) for row, text in zip(rows, figures, strict=True)]
    notes += [_beside(row, literal(text), 14 + width) for row, text in zip(rows, p, strict=True)]
    notes += [_beside(row, "reference", 14, MUTED) for row in references]
    notes += [_beside(-1, f"<b>{heading}</b>", 14), _beside(-1, "<b>p</b>", 14 + width)]
    left, right = max(map(pixels, ticks)) + 16, 14 + width + P_WIDTH
    no_effect = {"type": "line", "x0": int(is_ratio), "x1": int(is_ratio)}
    no_effect |= {"y0": -0.5, "y1": len(names) - 0.5, "line": {"color": MUTED, "width": 1}}
    yaxis = {"tickvals": list(range(len(names))), "ticktext": ticks, "showgrid": False}
    yaxis |= {"range": [len(names) - 0.5, -1.5], "tickfont": {"color": INK, "size": 13}}
    keys = [("", "A number's effect is per unit.")] * any(": " not in name for name in names)
    layout = {
        "height": ROW_HEIGHT * (len(names) + 1) + 62,
        "margin": {"l": left, "r": right, "t": 4, "b": 58},
        "showlegend": False,
        "dragmode": False,
        "xaxis": merged(AXIS, xaxis | {"fixedrange": True, "showline": True, "ticks": "outside"}),
        "yaxis": merged(AXIS, yaxis | {"fixedrange": True}),
        "shapes": [no_effect],
        "annotations": notes,
        "meta": {
            "notes": list(chart.method.notes),
            "keys": [*keys, *date_keys(chart, DAGGER)],
            "leastWidth": left + LEAST_PLOT + right,
        },
    }
    return {"data": data, "layout": merged(BASE, layout)}


def _titled(name: str, model: "Forest") -> str:
    for term in model.terms:
        if name == term.column or name.startswith((f"{term.column}: ", f"{term.column} (per ")):
            return (term.title or term.column) + name.removeprefix(term.column)
    return name


def _effect_axis(chart: Chart, is_ratio: bool) -> tuple[Layout, tuple[float, float]]:
    """Its layout, and the span to which marks are cut. It always holds the line of no effect."""
    assert chart.low is not None and chart.high is not None
    low, high = min(chart.low.min(), is_ratio), max(chart.high.max(), is_ratio)
    if is_ratio:
        low, high = max(low, 1 / WIDEST_RATIO), min(high, WIDEST_RATIO)
    span = chart.spec.limits or (float(low), float(high))
    ends = np.log10(span) if is_ratio else np.array(span)
    ends += np.array([-1, 1]) * (ends[1] - ends[0]) * 0.08
    title = wrapped(value_title(chart) + ", log scale" * is_ratio, 44)
    layout: Layout = {"range": ends.tolist(), "title": {"text": title}, "tickangle": 0}
    if not is_ratio:
        return layout | {"nticks": 6, "exponentformat": "e"}, span
    layout |= {"type": "log"}
    if ends[1] - ends[0] < 0.3:  # plotly then ticks evenly
        return layout | {"nticks": 5}, span
    ticks = sorted({1.0, *log_ticks(10 ** ends[0], 10 ** ends[1], 7)})
    return layout | {"tickvals": ticks, "ticktext": [number(each, 2) for each in ticks]}, span


def _marks(x: object, y: object, **marker: object) -> Trace:
    marker = {"size": 9, "color": DISTINCT[0]} | marker
    return {"type": "scatter", "mode": "markers", "x": x, "y": y, "hoverinfo": "skip"} | {
        "marker": marker
    }


def _beside(row: int, text: str, shift: int, colour: str = INK) -> Layout:
    place = {"xref": "paper", "x": 1, "xanchor": "left", "xshift": shift, "y": int(row)}
    return place | {"text": text, "showarrow": False, "font": {"size": 12, "color": colour}}


def draw_correlations(chart: Chart, model: "Correlation") -> Figure:
    if not len(chart.cells):
        return nothing_shown(chart)
    names = [each.title or each.column for each in model.columns]
    size, ticks = len(names), [wrapped(name, 18) for name in names]
    r = chart.values.reshape(size, size)
    palette = chart.spec.palette or DIVERGING
    stops = PALETTES[palette] if isinstance(palette, str) else palette * (1 + (len(palette) == 1))
    trace = {
        "type": "heatmap",
        "z": np.where(np.eye(size), np.nan, r),  # the diagonal would only draw the eye
        "text": [
            ["" if i == j else f"{r[i, j]:z.2f}".replace("-", "−") for j in range(size)]
            for i in range(size)
        ],
        "texttemplate": "%{text}",
        "hovertext": [
            [
                f"{literal(one)} and {literal(other)}<br>r: <b>{number(each)}</b>"
                for other, each in zip(names, row, strict=True)
            ]
            for one, row in zip(names, r, strict=True)
        ],
        "colorscale": [[at / (len(stops) - 1), colour] for at, colour in enumerate(stops)],
        "colorbar": {"thickness": 10, "outlinewidth": 0, "dtick": 0.5, "title": {"text": "r"}},
    } | {"zmin": -1, "zmax": 1, "xgap": 2, "ygap": 2, "hoverinfo": "text", "hoverongaps": False}
    side = merged(AXIS, {"tickvals": list(range(size)), "ticktext": ticks, "showgrid": False})
    room = max(map(pixels, ticks)) + 16
    layout = {
        "height": max(38 * size, 150) + room // 2 + 50,
        "xaxis": side | {"fixedrange": True},
        "yaxis": side | {"fixedrange": True, "range": [size - 0.5, -0.5]},
        "meta": {
            "notes": list(chart.method.notes),
            "keys": date_keys(chart, DAGGER),
            "leastWidth": room + 40 * size + 70,
        },
    }
    return {"data": [trace], "layout": merged(BASE, layout)}
