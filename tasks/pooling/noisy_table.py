"""One chart under [privacy]: a single noisy sum, to which each site fits any model by itself."""

from tasks.binning import Binned
from tasks.privacy import noisy_sum
from tasks.publish.noisy_charts import publish_noisily
from tasks.publish.publication import Published
from tasks.regressors import fit_alone
from tasks.spec import Spec
from tasks.statistics.features import Fit
from tasks.sums.program import Peers, Program


def pool_noisily(
    spec: Spec, name: str, own: Binned, min_count: int, peers: Peers, coalition: int
) -> Program[tuple[Published, Fit]]:
    noisy = yield from noisy_sum(spec, name, own.tally, peers, coalition)
    fit = Fit(noisy.tally, 1, noisy.tally.grid.size)
    if spec.charts[name].model != "table":
        fit = fit_alone(name, noisy.tally, spec.charts[name], peers)
    return publish_noisily(spec, name, noisy, fit, min_count, peers.sites), fit
