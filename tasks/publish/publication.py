"""What exact and noisy charts share: each stands beside the site's own, on the same positions."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from tasks.arrays import Ints, distinct
from tasks.binning import Binned
from tasks.privacy import Shown
from tasks.publish.chart import Chart, Method, SiteView
from tasks.publish.derived import derived
from tasks.publish.percentages import with_totals
from tasks.publish.values import cell_values, make_chart
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import COUNT, Tally

ESTIMATE_DECIMALS = 2


@dataclass(frozen=True)
class Published:
    chart: Chart
    drawn: Tally  # the features behind it
    thin_rest: Ints = field(default_factory=lambda: np.zeros(0, np.int64))  # see `SiteView`


def beside_own(
    spec: Spec, site: str, pooled: Mapping[str, Published], binned: Mapping[str, Binned]
) -> tuple[dict[str, Chart], SiteView]:
    """The pooled charts, and the same charts of this site's rows alone with nothing hidden."""
    charts, own_charts, thin_rest = {}, {}, {}
    for name, each in pooled.items():
        tally = binned[name].tally
        own = make_chart(spec, name, tally, Method(1, "table", 0, tally.grid.size, min_count=0))
        own = finished(own, tally, Shown.by_size(spec.charts[name], tally, 0))
        chart, thin = each.chart, each.chart.select(np.isin(each.chart.cells, each.thin_rest))
        for channel, positions in _listed(chart, each.drawn).items():
            chart, own, thin = (one.taken(channel, positions) for one in (chart, own, thin))
        independent = np.array_equal(each.drawn.people, each.drawn.count)
        charts[name], own_charts[name] = derived(chart, independent), derived(own, independent)
        thin_rest[name] = [] if chart.spec.is_derived else thin.cells.tolist()
    fates = {name: own.rows for name, own in binned.items()}
    read = max(sum(vars(each).values()) for each in fates.values())
    return charts, SiteView(site, read, own_charts, fates, thin_rest)


def rounded(chart: ChartSpec, shown: Tally) -> Tally:
    if shown.count.dtype.kind != "f" or not chart.statistic.counts_rows:
        return shown
    estimates = shown.count.round(ESTIMATE_DECIMALS)
    return replace(shown, features={COUNT: estimates}).select(estimates > 0)


def finished(chart: Chart, tally: Tally, shown: Shown) -> Chart:
    """With its percentages, or as its percentiles, where no cell of the tally is a secret."""
    if summarise := chart.spec.task.summarise:
        return summarise(chart)
    if not chart.spec.totals:
        return chart
    values = cell_values(chart.spec, tally)
    values[np.searchsorted(tally.cells, chart.cells)] = chart.values  # estimates, as rounded
    return with_totals(chart, tally.cells, values, shown.counted, shown.large)


def _listed(chart: Chart, shown: Tally) -> dict[str, Ints]:
    """By channel, the positions that the page lists. They follow from what it shows alone."""
    listed = {}
    for channel, axis in chart.grid.axes.items():
        if axis is shown.grid.axes[channel]:  # and not an axis of a box's percentiles
            rows = np.bincount(shown.grid.along(shown.cells, channel), shown.count, len(axis))
            named = [each for each in (chart, *chart.wholes) if channel in each.grid.axes]
            in_use = distinct(np.concatenate([e.grid.along(e.cells, channel) for e in named]))
            listed[channel] = axis.published(in_use, rows.astype(float))
    return listed
