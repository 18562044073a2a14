"""Puts a ratio of two sums in place of its parts. It has the cells that both of them show."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tasks.arrays import Ints, index_in
from tasks.binning import Binned
from tasks.publish.publication import Published
from tasks.publish.values import make_chart
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import COUNTS, Tally
from tasks.statistics.ratio import SIDES


def with_ratios(
    spec: Spec, published: Mapping[str, Published], binned: Mapping[str, Binned]
) -> tuple[Spec, dict[str, Published], dict[str, Binned]]:
    """All three with each ratio under its own name too."""
    published, binned = dict(published), dict(binned)
    for name, asked in spec.asked.items():
        if not asked.value.ratio:
            continue
        parts = list(spec.parts_of(name).values())
        stated = [spec.charts[part] for part in parts]
        found = {key: getattr(stated[0], key) for key in ChartSpec.model_fields}  # with its bins
        changed = {key: each for key, each in found.items() if each != getattr(asked, key)}
        changed |= {"value": asked.value, "where": asked.where}
        spec = spec.with_charts({name: asked.model_copy(update=changed)})
        published[name] = _quotient(spec, name, stated, *(published[part] for part in parts))
        own = [binned[part].tally for part in parts]
        binned[name] = replace(binned[parts[0]], tally=_paired(stated, own, own[0].cells))
    return spec, published, binned


def _quotient(spec: Spec, name: str, stated: list[ChartSpec], *parts: Published) -> Published:
    tallies, charts = [part.drawn for part in parts], [part.chart for part in parts]
    cells = np.intersect1d(tallies[0].cells, tallies[1].cells)
    # Where only one sum keeps an earlier run's figure, they may be of different rows.
    cells = cells[np.equal(*(each.at(cells).count for each in tallies))]
    drawn = _paired(stated, tallies, cells)
    chart = make_chart(spec, name, drawn, charts[0].method)
    dates = [e.dates[index_in(e.cells, chart.cells)] for e in charts if e.dates is not None]
    chart = replace(chart, dates=np.fmin.reduce(dates) if dates else None)
    note = "Both sums are of the rows that have both values, and each is held to those rules."
    return Published(chart.noted(note), drawn, np.union1d(*(part.thin_rest for part in parts)))


def _paired(stated: list[ChartSpec], tallies: list[Tally], cells: Ints) -> Tally:
    sums = (
        chart.statistic.finish(tally.at(cells)).values
        for chart, tally in zip(stated, tallies, strict=True)
    )
    return tallies[0].at(cells).only(COUNTS).with_features(dict(zip(SIDES, sums, strict=True)))
