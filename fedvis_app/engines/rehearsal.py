"""A site in a rehearsal, a run with every site on one machine: throwaway keys, and no policy."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from functools import partial

from fedvis_app.site.interface import Site, Terms, Traffic
from strategies.messages import ProtocolError
from strategies.roster import Identity, Roster
from tasks.binning import SiteRows, group_rows
from tasks.errors import DataError, RunFailed
from tasks.grid.layout import is_declared, lay_out
from tasks.publish.chart import Outcome, merge_outcomes
from tasks.reading import Source, in_background
from tasks.spec import Spec
from tasks.sums.program import Progress

_SITES_READ_AT_ONCE = 3  # so that one's start and end leave no core idle


@dataclass
class RehearsalSite(Site):
    identity: Identity
    roster: Roster
    rows: SiteRows
    on_progress: Callable[[Progress], None]
    result: tuple[Outcome, Traffic] | Exception | None = None

    def admit(self, spec: Spec) -> Terms:
        return Terms()

    def open_rows(self, spec: Spec) -> SiteRows:
        return self.rows

    def report(self, progress: Progress) -> None:
        if self.identity.name == self.roster.members[0].name:  # every site sees the same
            self.on_progress(progress)

    def deliver(self, outcome: Outcome, traffic: Traffic) -> None:
        self.result = outcome, traffic

    def fail(self, error: Exception) -> None:
        self.result = at_site(self.identity.name, error)


@contextmanager
def open_sites(
    spec: Spec, sources: dict[str, Source], report: Callable[[Progress], None]
) -> Iterator[list[RehearsalSite]]:
    identities = [Identity.generate(name) for name in sources]
    roster = Roster(tuple(identity.member for identity in identities))
    with ExitStack() as opened:
        rows = [opened.enter_context(closing(SiteRows(spec, each))) for each in sources.values()]
        yield [
            RehearsalSite(identity, roster, own, report)
            for identity, own in zip(identities, rows, strict=True)
        ]


@contextmanager
def reading_ahead(sites: list[RehearsalSite]) -> Iterator[None]:
    """DuckDB reads without the interpreter lock, so the rows come in while the block imports."""
    with in_background([partial(_read_ahead, site) for site in sites], _SITES_READ_AT_ONCE):
        yield


def _read_ahead(site: RehearsalSite) -> None:
    """Bins the charts that need no discovery."""
    rows = site.rows
    try:
        for name, chart in rows.spec.charts.items():
            if is_declared(chart):
                group_rows(rows, chart, lay_out(rows.spec, name))
        rows.is_empty()  # which reads them, if every chart waits for discovery
    except DataError as error:
        raise at_site(site.identity.name, error) from None


def at_site(name: str, error: Exception) -> Exception:
    if isinstance(error, ProtocolError):
        return RunFailed(f"site {name}: {error}")
    return DataError(f"site {name}: {error}") if isinstance(error, DataError) else error


def gather(
    results: Iterable[tuple[Outcome, Traffic] | Exception | None],
) -> tuple[Outcome, Traffic]:
    """All sites' results as one. Every site is the user's, so a site's own error is raised."""
    results = list(results)
    errors = [result for result in results if isinstance(result, Exception)]
    if errors:
        raise min(errors, key=lambda error: isinstance(error, RunFailed))
    finished = [result for result in results if isinstance(result, tuple)]
    if len(finished) < len(results):
        raise RunFailed("the run stopped before every site had its charts. Run again.")
    traffic = max((traffic for _, traffic in finished), key=lambda traffic: traffic.bytes_sent)
    return merge_outcomes([outcome for outcome, _ in finished]), traffic
