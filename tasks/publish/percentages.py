"""Gives a chart the totals that its percentages rest on. Suppression chose what each may count."""

from dataclasses import replace

import numpy as np

from tasks.arrays import Bools, Floats, Ints
from tasks.publish.chart import Chart
from tasks.publish.values import divided

_MOST_NAMED = 8


def with_totals(chart: Chart, cells: Ints, values: Floats, counted: Bools, large: Bools) -> Chart:
    """`cells`, `values` and `large` are of all occupied cells, and `counted` has a row a total."""
    spec = chart.spec
    if spec.groups is not None:
        group = chart.grid.groups(cells, spec.groups)
        divisors = np.bincount(group, values * counted[0]).astype(float)[group]
        chart = divided(chart, divisors[np.searchsorted(cells, chart.cells)])
        values = np.divide(values, divisors, out=np.zeros_like(values), where=divisors != 0)
    sizes = np.maximum(values, 0) if spec.task.parts_of_whole else values

    wholes: list[Chart] = []
    for channels, counts in zip(spec.totals, counted, strict=True):
        if spec.task.parts_of_whole and not set(spec.panels) <= set(channels):
            continue  # a total over several panels, which none of them draws
        grid, places = chart.grid.project(cells, channels)
        groups, group = np.unique_inverse(places)
        sums = np.bincount(group, sizes * counts).astype(float)
        has_total, had_cells = (np.bincount(group, each) > 0 for each in (counts, large))
        whole = Chart(
            chart.name, spec, grid, groups, np.where(has_total, sums, np.nan), "", chart.method
        )
        wholes.append(whole.select(has_total | (had_cells & (not wholes))))
    chart = replace(chart, wholes=tuple(wholes))
    remainder = values[counted[0] & ~np.isin(cells, chart.cells)]
    return chart.noted(*_notes(chart, bool(remainder.any())))


def _notes(chart: Chart, has_remainder: bool) -> list[str]:
    notes = []
    if has_remainder:
        notes.append("Percentages are of totals that include what is withheld.")
    whole = chart.wholes[0]
    withheld = whole.grid.positions(whole.cells[np.isnan(whole.values)])
    parts = [[whole.grid.axes[c].heading(at) for at in each] for c, each in withheld.items()]
    if names := [" · ".join(each) for each in zip(*parts, strict=True)]:
        more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
        notes.append(
            f"Withheld whole, since a percentage would give a small cell away: "
            f"{', '.join(names[:_MOST_NAMED])}{more}."
        )
    return notes
