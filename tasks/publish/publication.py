"""From pooled features to the charts that may leave `private/`, each beside the site's own."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tasks.arrays import Ints
from tasks.privacy import Noisy, Pooled, Shown, hide, left_out_notes
from tasks.publish.chart import Chart, Method
from tasks.publish.values import make_chart
from tasks.spec import Spec
from tasks.statistics.features import COUNT, Fit, RowCounts, Tally

_ESTIMATE_DECIMALS = 2


@dataclass(frozen=True)
class Binned:
    """One chart at one site, before anything is pooled."""

    name: str
    own: Tally
    rows: RowCounts
    min_count: int


@dataclass(frozen=True)
class Pool:
    """One chart's pooled features: exact, with what became of the rows, or else noisy."""

    fit: Fit
    rows: RowCounts | None = None
    noisy: Noisy | None = None


def publish(
    spec: Spec, binned: Sequence[Binned], pools: Mapping[str, Pool], sites: int
) -> tuple[dict[str, Chart], dict[str, Chart]]:
    """The pooled charts, and the same charts of this site's rows alone with nothing hidden."""
    # Hidden together, because one chart may give another's cell away.
    exact = [
        Pooled(part.name, chart, pool.fit.pooled, pool.rows, part.min_count)
        for part in binned
        for chart, pool in [(spec.charts[part.name], pools[part.name])]
        if pool.rows and not chart.task.summarise
    ]
    hidden = dict(zip((pooled.name for pooled in exact), hide(spec, exact), strict=True))
    charts, own_charts = {}, {}
    for part in binned:
        name, pool = part.name, pools[part.name]
        shown, method = _shown(spec, part, pool, hidden.get(name), sites)
        chart = _summarised(_with_values(spec, part, pool, shown, method))
        unhidden = Method(1, "table", 0, part.own.grid.size, min_count=0)
        own = _summarised(make_chart(spec, name, part.own, unhidden))
        for channel, positions in _listed(chart, shown).items():
            chart, own = chart.taken(channel, positions), own.taken(channel, positions)
        charts[name], own_charts[name] = chart, own
    return charts, own_charts


def _shown(
    spec: Spec, part: Binned, pool: Pool, hidden: Shown | None, sites: int
) -> tuple[Tally, Method]:
    fit, stated = pool.fit, spec.charts[part.name]
    # Under noise a model knows only its distance from the noisy counts, which would flatter it.
    # Two digits, since the whole fraction would give its denominator: all rows, hidden ones too.
    error = float(f"{fit.errors[-1]:.2g}") if fit.errors and not pool.noisy else None
    method = Method(sites, stated.model, fit.rounds, fit.parameters, part.min_count, error)
    shown = fit.pooled
    if hidden:
        shown, method = shown.select(hidden.keep), replace(method, notes=hidden.notes)
    elif pool.rows:
        method = replace(method, notes=left_out_notes(pool.rows, 0, part.min_count))
    elif noisy := pool.noisy:
        method = replace(method, epsilon=noisy.epsilon, noise=noisy.noise, notes=noisy.notes)
        if not stated.task.summarise:
            shown = shown.select(shown.count >= part.min_count)
    if shown.count.dtype.kind == "f" and stated.statistic.counts_rows:
        estimates = shown.count.round(_ESTIMATE_DECIMALS)
        shown = replace(shown, features={COUNT: estimates}).select(estimates > 0)
    return shown, method


def _with_values(spec: Spec, part: Binned, pool: Pool, shown: Tally, method: Method) -> Chart:
    stated, interval = spec.charts[part.name], None
    if pool.noisy and stated.model == "table" and not stated.task.summarise:
        low, high = pool.noisy.interval(shown.cells)
        if stated.statistic.counts_rows:
            low, high = np.round([low, high], _ESTIMATE_DECIMALS)
        interval = low, high
    return make_chart(spec, part.name, shown, method, interval)


def _summarised(chart: Chart) -> Chart:
    summarise = chart.spec.task.summarise
    return summarise(chart) if summarise else chart


def _listed(chart: Chart, shown: Tally) -> dict[str, Ints]:
    """By channel, the positions that the page lists. They follow from shown cells alone."""
    listed = {}
    for channel, axis in chart.grid.axes.items():
        if axis is shown.grid.axes[channel]:  # and not an axis of a box's percentiles
            rows = np.bincount(shown.grid.along(shown.cells, channel), shown.count, len(axis))
            in_use = np.flatnonzero(np.bincount(chart.grid.along(chart.cells, channel)))
            listed[channel] = axis.published(in_use, rows.astype(float))
    return listed
