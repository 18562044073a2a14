"""What a linked run shares with an ordinary one: a site's own charts, and charts noised apart."""

from collections.abc import Mapping
from dataclasses import replace

from tasks.binning import Binned
from tasks.linked.estimates import chart_of_tally
from tasks.privacy import noisy_sum
from tasks.publish.chart import Chart, Method, Outcome
from tasks.publish.noisy_charts import publish_noisily
from tasks.publish.publication import Published, beside_own
from tasks.spec import Spec
from tasks.statistics.features import Fit
from tasks.sums.program import Peers, Program


def noise_apart(
    spec: Spec, name: str, own: Binned, min_count: int, peers: Peers, coalition: int
) -> Program[Published]:
    """A chart that cannot follow filters spends its even part of epsilon, in one sum."""
    noisy = yield from noisy_sum(spec, name, own.tally, peers, coalition)
    table = Fit(noisy.tally, 1, noisy.tally.grid.size)
    return publish_noisily(spec, name, noisy, table, min_count, peers.sites)


def with_own_charts(
    spec: Spec,
    site: str,
    estimated: Mapping[str, Chart],
    apart: Mapping[str, Published],
    binned: Mapping[str, Binned],
) -> Outcome:
    charts, view = beside_own(spec, site, apart, binned)
    charts, own = charts | dict(estimated), dict(view.charts)
    for name in estimated:
        tally = binned[name].tally
        own[name] = chart_of_tally(spec, name, tally, Method(1, "table", 0, tally.grid.size, 0))
    view = replace(view, charts={name: own[name] for name in spec.charts})
    return Outcome(spec.title, {name: charts[name] for name in spec.charts}, [view])
