"""From the features of the cells that may be shown to the values that a chart draws."""

from dataclasses import replace
from decimal import Decimal

import numpy as np

from tasks.arrays import Floats
from tasks.grid.days import days_in_cells
from tasks.grid.layout import Layout
from tasks.publish.chart import Chart, Method
from tasks.spec import Spec
from tasks.spec.spelling import label_text
from tasks.statistics.features import HITS, TOTAL, Tally

_Z95 = 1.959964
_SIGNS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}


def make_chart(
    spec: Spec,
    name: str,
    layout: Layout,
    shown: Tally,
    method: Method,
    interval: tuple[Floats, Floats] | None = None,
) -> Chart:
    """Sees no hidden cell, so no total or percentage that it works out can give one away."""
    stated = spec.charts[name]
    value, digits = stated.value, None
    values = count = shown.count.astype(float)
    if value.column:
        totals = shown.features[TOTAL]
        divisor = shown.count.astype(totals.dtype) if value.mean else 1
        values = (totals / (divisor * 10**value.decimals)).astype(float)
        if value.sum and totals.dtype == object:
            digits = tuple(_decimal(total, value.decimals) for total in totals)
    elif value.share:
        values = shown.features[HITS] / count
        interval = interval or _wilson(values, count)
    low, high = interval or (None, None)
    title = _value_title(spec, name)
    chart = Chart(name, stated, shown.grid, shown.cells, values, title, method, low, high, digits)
    if stated.per and layout.days:
        first, last = layout.days
        chart = _divided(chart, days_in_cells(stated, layout, shown.cells))
        note = f"Per calendar day from {first:%Y-%m-%d} to {last:%Y-%m-%d}."
        chart = replace(chart, method=replace(method, notes=(*method.notes, note)))
    if stated.groups is not None:
        chart = _divided(chart, _group_totals(chart, stated.groups))
    return chart


def _decimal(total: int, decimals: int) -> str:
    text = f"{Decimal(f'{total}e-{decimals}'):f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _wilson(share: Floats, count: Floats) -> tuple[Floats, Floats]:
    pull = _Z95**2 / count
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    centre = (share + pull / 2) / (1 + pull)
    return np.clip(centre - half, 0, share), np.clip(centre + half, share, 1)


def _group_totals(chart: Chart, channels: tuple[str, ...]) -> Floats:
    positions, group = chart.grid.positions(chart.cells), np.zeros(len(chart.cells), np.int64)
    for channel in channels:
        group = group * len(chart.grid.axes[channel]) + positions[channel]
    _, members = np.unique(group, return_inverse=True)
    return np.asarray(np.bincount(members, chart.values)[members], float)


def _divided(chart: Chart, divisors: Floats) -> Chart:
    """A cell whose divisor is zero has no value, and is left out."""
    keep = divisors != 0
    low = high = None
    if chart.low is not None and chart.high is not None:
        low, high = np.sort(np.array([chart.low, chart.high])[:, keep] / divisors[keep], axis=0)
    values = chart.values[keep] / divisors[keep]
    return replace(chart, cells=chart.cells[keep], values=values, low=low, high=high, digits=None)


def _value_title(spec: Spec, name: str) -> str:
    chart = spec.charts[name]
    value = chart.value
    if value.share:
        conditions = (
            f"{spec.column_title(condition.column)} {_SIGNS.get(operator, operator)} "
            + ", ".join(map(label_text, condition.operands))
            for condition in value.share
            for operator in [condition.operator]
        )
        return f"Share with {' and '.join(conditions)}"
    title = "rows"
    if value.column:
        title = f"{'mean' if value.mean else 'total'} {spec.column_title(value.column)}"
    if chart.per:
        title += " per day"
    if chart.groups is not None:
        title = f"share of {title}"
    return title[0].upper() + title[1:]
