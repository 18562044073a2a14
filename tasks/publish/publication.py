"""From pooled features to the charts that may leave `private/`, each beside the site's own."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np

from tasks.arrays import Floats, Ints
from tasks.binning import Binned
from tasks.privacy import Noisy, Pooled, Shown, hide, left_out_notes
from tasks.privacy.suppression.notes import COARSER
from tasks.publish.chart import Chart, Method
from tasks.publish.percentages import with_totals
from tasks.publish.unmet import unmet_notes, unmet_under_noise
from tasks.publish.values import cell_values, make_chart
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import COUNT, Fit, RowCounts, Tally
from tasks.statistics.statistic import Interval

_ESTIMATE_DECIMALS = 2


@dataclass(frozen=True)
class Pool:
    """One chart's pooled features: exact, with what became of the rows, or else noisy."""

    fit: Fit
    rows: RowCounts | None = None
    meeting: Ints | None = None  # see `Binned`
    noisy: Noisy | None = None
    again: ChartSpec | None = None  # the chart with more decimals, if these sums will not do


def publish(
    spec: Spec,
    binned: Mapping[str, Binned],
    pools: Mapping[str, Pool],
    min_counts: Mapping[str, int],
    sites: int,
) -> tuple[dict[str, Chart], dict[str, Chart]]:
    """The pooled charts, and the same charts of this site's rows alone with nothing hidden."""
    # Hidden together, because one chart may give another's cell away.
    exact = [
        Pooled(name, chart, tally, pool.rows, min_counts[name], values=_parts(chart, tally))
        for name, pool in pools.items()
        for chart, tally in [(spec.charts[name], pool.fit.pooled)]
        if pool.rows and not chart.task.summarise
    ]
    hidden = dict(zip((pooled.name for pooled in exact), hide(spec, exact), strict=True))
    charts, own_charts = {}, {}
    for name, pool in pools.items():
        stated, tally, own_tally = spec.charts[name], pool.fit.pooled, binned[name].tally
        shown = hidden.get(name) or _unsuppressed(stated, pool, min_counts[name])
        drawn = _rounded(stated, tally.select(shown.keep))
        method = _method(stated, pool, shown.notes, min_counts[name], sites)
        chart = make_chart(spec, name, drawn, method, _noise_interval(stated, pool, drawn))
        chart = _finished(chart, tally, shown)
        unhidden = Method(1, "table", 0, own_tally.grid.size, min_count=0)
        own = make_chart(spec, name, own_tally, unhidden)
        own = _finished(own, own_tally, Shown.by_size(stated, own_tally, 0))
        for channel, positions in _listed(chart, drawn).items():
            chart, own = chart.taken(channel, positions), own.taken(channel, positions)
        charts[name], own_charts[name] = chart, own
    return charts, own_charts


def _parts(chart: ChartSpec, tally: Tally) -> Floats | None:
    return cell_values(chart, tally) if chart.totals and not chart.task.summarise else None


def _unsuppressed(chart: ChartSpec, pool: Pool, min_count: int) -> Shown:
    """Noisy counts are no secret, and a box has a rule of its own."""
    shown = Shown.by_size(chart, pool.fit.pooled, 0 if chart.task.summarise else min_count)
    return replace(shown, notes=left_out_notes(pool.rows, 0, min_count) if pool.rows else ())


def _method(
    chart: ChartSpec, pool: Pool, notes: tuple[str, ...], min_count: int, sites: int
) -> Method:
    fit = pool.fit
    method = Method(sites, chart.model, fit.rounds, fit.parameters, min_count)
    if noisy := pool.noisy:
        # A model knows only its distance from the noisy counts, which would flatter it.
        notes = unmet_under_noise(chart, noisy.tally, noisy.noise) + noisy.notes
        return replace(method, epsilon=noisy.epsilon, noise=noisy.noise, notes=notes)
    assert pool.rows and pool.meeting is not None
    if unmet := unmet_notes(chart, pool.meeting, pool.rows, fit.pooled, min_count):
        notes = (*unmet, *(note for note in notes if note != COARSER))
    # Two digits, since the whole fraction would give its denominator: all rows, hidden ones too.
    error = float(f"{fit.errors[-1]:.2g}") if fit.errors else None
    return replace(method, error=error, notes=notes)


def _rounded(chart: ChartSpec, shown: Tally) -> Tally:
    if shown.count.dtype.kind != "f" or not chart.statistic.counts_rows:
        return shown
    estimates = shown.count.round(_ESTIMATE_DECIMALS)
    return replace(shown, features={COUNT: estimates}).select(estimates > 0)


def _noise_interval(chart: ChartSpec, pool: Pool, shown: Tally) -> Interval | None:
    if not pool.noisy or chart.model != "table" or chart.task.summarise:
        return None
    low, high = pool.noisy.interval(shown.cells)
    if chart.statistic.counts_rows:
        low, high = np.round([low, high], _ESTIMATE_DECIMALS)
    return low, high


def _finished(chart: Chart, tally: Tally, shown: Shown) -> Chart:
    """With its percentages, or as its percentiles."""
    if summarise := chart.spec.task.summarise:
        return summarise(chart)
    if (values := _parts(chart.spec, tally)) is None:
        return chart
    values[np.searchsorted(tally.cells, chart.cells)] = chart.values  # estimates, as rounded
    return with_totals(chart, tally.cells, values, shown.counted, shown.large)


def _listed(chart: Chart, shown: Tally) -> dict[str, Ints]:
    """By channel, the positions that the page lists. They follow from what it shows alone."""
    listed = {}
    for channel, axis in chart.grid.axes.items():
        if axis is shown.grid.axes[channel]:  # and not an axis of a box's percentiles
            rows = np.bincount(shown.grid.along(shown.cells, channel), shown.count, len(axis))
            named = [each for each in (chart, *chart.wholes) if channel in each.grid.axes]
            in_use = np.unique(np.concatenate([e.grid.along(e.cells, channel) for e in named]))
            listed[channel] = axis.published(in_use, rows.astype(float))
    return listed
