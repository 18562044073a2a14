"""The whole protocol in this process, with no Ray and no daemon."""

from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

from fedvis_app.engines.rehearsal import RehearsalSite, at_site, gather, throwaway_keys
from fedvis_app.site.interface import Traffic
from tasks.binning import SiteRows
from tasks.errors import DataError, RunFailed
from tasks.pipeline import read_ahead
from tasks.publish.chart import Outcome
from tasks.reading import Source
from tasks.spec import Spec
from tasks.sums.program import Progress

_SITES_READ_AT_ONCE = 3  # so that one's start and end leave no core idle


def run(
    spec: Spec,
    sources: dict[str, Source],
    report: Callable[[Progress], None],
    resume: Mapping[str, bytes] | None = None,
) -> tuple[Outcome, Traffic]:
    identities, roster = throwaway_keys(sources)
    sites = [
        RehearsalSite(identity, roster, source, SiteRows(spec, source), report)
        for identity, source in zip(identities, sources.values(), strict=True)
    ]
    with ExitStack() as cleanup:
        for site in sites:
            site.resume = resume or {}
            cleanup.callback(site.prepared.close)
        # DuckDB reads without the interpreter lock, so the rows come in while Flower is imported.
        with ThreadPoolExecutor(_SITES_READ_AT_ONCE) as background:
            readings = background.map(_read_ahead, sites)
            from fedvis_app import server_app
            from fedvis_app.client_app import make_client_app
            from fedvis_app.flower.rehearsal_grids import LocalGrid, context

            list(readings)

        grid = LocalGrid(make_client_app(lambda node: sites[node.node_id - 1]), len(sites))
        with suppress(RunFailed):  # the sites know more about the cause
            server_app.app(grid, context(run_config={server_app.AGENDA: spec.to_text()}))
    return gather(site.result for site in sites)


def _read_ahead(site: RehearsalSite) -> None:
    try:
        read_ahead(site.prepared)
    except DataError as error:
        raise at_site(site.identity.name, error) from None
