"""The whole protocol in this process, with no Ray and no daemon."""

from collections.abc import Callable, Mapping
from contextlib import suppress

from fedvis_app.engines.rehearsal import gather, open_sites, reading_ahead
from fedvis_app.site.interface import Traffic
from tasks.errors import RunFailed
from tasks.publish.chart import Outcome
from tasks.reading import Source
from tasks.spec import Spec
from tasks.sums.program import Progress


def run(
    spec: Spec,
    sources: dict[str, Source],
    report: Callable[[Progress], None],
    resume: Mapping[str, bytes] | None = None,
) -> tuple[Outcome, Traffic]:
    with open_sites(spec, sources, report) as sites:
        for site in sites:
            site.resume = resume or {}
        with reading_ahead(sites):
            import fedvis_app.results.result  # noqa: F401  (the caller's next need)
            from fedvis_app import server_app
            from fedvis_app.client_app import LiveRuns
            from fedvis_app.flower.grids import LocalGrid, context

        grid = LocalGrid(LiveRuns(lambda node: sites[node.node_id - 1]).app, len(sites))
        with suppress(RunFailed):  # the sites know more about the cause
            server_app.app(grid, context(run_config={server_app.SPEC_TEXT: spec.to_text()}))
    return gather(site.result for site in sites)
