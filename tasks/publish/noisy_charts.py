"""From a noisy sum to its chart. Noisy counts are no secret, so nothing further is hidden."""

import numpy as np

from tasks.privacy import Noisy, Shown
from tasks.publish.chart import Method
from tasks.publish.publication import ESTIMATE_DECIMALS, Published, finished, rounded
from tasks.publish.unmet import unmet_under_noise
from tasks.publish.values import make_chart
from tasks.spec import ChartSpec, Spec
from tasks.statistics.features import Fit, Tally
from tasks.statistics.statistic import Interval


def publish_noisily(
    spec: Spec, name: str, noisy: Noisy, fit: Fit, min_count: int, sites: int
) -> Published:
    chart, tally = spec.charts[name], fit.pooled
    shown = Shown.by_size(chart, tally, 0 if chart.task.summarise else min_count)
    drawn = rounded(chart, tally.select(shown.keep))
    # It states no error: a model knows only its distance from the noisy counts, which flatters it.
    method = Method(
        *(sites, chart.model, fit.rounds, fit.parameters, min_count),
        epsilon=noisy.epsilon,
        noise=noisy.noise,
        notes=unmet_under_noise(chart, noisy.tally, noisy.noise) + noisy.notes,
    )
    made = make_chart(spec, name, drawn, method, _noise_interval(chart, noisy, drawn))
    return Published(finished(made, tally, shown), drawn)


def _noise_interval(chart: ChartSpec, noisy: Noisy, shown: Tally) -> Interval | None:
    if chart.model != "table" or chart.task.summarise:
        return None
    low, high = noisy.interval(shown.cells)
    if chart.statistic.counts_rows:
        low, high = np.round([low, high], ESTIMATE_DECIMALS)
    return low, high
