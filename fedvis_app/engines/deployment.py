"""A deployment on loopback: a process for the coordinator and for each site, over TLS."""

from collections.abc import Callable
from dataclasses import fields, replace

from fedvis_app.coordinator import control
from fedvis_app.engines import portable
from fedvis_app.engines.loopback import Loopback
from fedvis_app.engines.rehearsal import at_site, gather
from fedvis_app.federation.files import DeploymentError
from fedvis_app.results.output import load_run
from fedvis_app.site.filing import LATEST
from fedvis_app.site.interface import Traffic
from fedvis_app.site.policy import Allow, Policy
from fedvis_app.site.settings import Dataset, SiteSettings
from fedvis_app.site.site_folder import SiteFolder
from tasks import errors
from tasks.binning import spec_columns
from tasks.errors import RunFailed
from tasks.publish.chart import Outcome
from tasks.reading import Source
from tasks.reading.scratch import scratch_space
from tasks.spec import Spec
from tasks.sums.program import Progress

TIMEOUT_SECONDS = 3600


def run(
    spec: Spec, sources: dict[str, Source], report: Callable[[Progress], None]
) -> tuple[Outcome, Traffic]:
    spec = spec.model_copy(update={"sites": None})  # `sources` has them, and they are renamed
    # A user's names may be any text, and a deployed site's name is also a file's.
    names = {f"site-{number:03}": name for number, name in enumerate(sources, 1)}
    with scratch_space() as scratch:
        files = portable(sources, spec_columns(spec), scratch)
        settings = {site: allowing(spec, files[name]) for site, name in names.items()}
        with Loopback(scratch, settings) as deployment:
            deployment.start_all()
            follow = _follower(next(iter(deployment.sites.values())), report)
            try:
                control.submit(deployment.coordinator.path, spec.to_text(), TIMEOUT_SECONDS, follow)
            except DeploymentError as failure:
                deployment.require_running()
                own = (_own_error(deployment.sites[site], name) for site, name in names.items())
                raise next(filter(None, own), RunFailed(str(failure))) from None
            follow({})
            return gather(_result(deployment.sites[site], name) for site, name in names.items())


def allowing(spec: Spec, source: Source) -> SiteSettings:
    """Settings under which a site answers this spec as it is written, with nobody to ask."""
    columns = tuple(dict.fromkeys(column.name for column in spec_columns(spec)))
    person = spec.privacy.person if spec.privacy else spec.person
    dataset = Dataset(
        path=str(source.data),
        only=source.only,
        mixed_by=columns,
        allow=Allow(axes=columns, values=columns, filters=columns, person=person or False),
        **source.options.model_dump(exclude_unset=True),
    )
    policy = Policy(min_count=0, min_sites=2, models=("table", "field", "paper"), approval=False)
    name = "data" if spec.dataset is None else spec.dataset
    return SiteSettings(policy=policy, datasets={name: dataset})


def _follower(
    site: SiteFolder, report: Callable[[Progress], None]
) -> Callable[[control.Event], None]:
    """Only sites know how training goes, and they write it in their audit logs."""
    seen = 0

    def follow(_event: control.Event) -> None:
        nonlocal seen
        for entry in site.audit.entries(after=seen):
            seen = entry["line"]
            if entry["event"] == "trained":
                report(Progress(**{field.name: entry[field.name] for field in fields(Progress)}))

    return follow


def _result(site: SiteFolder, name: str) -> tuple[Outcome, Traffic]:
    outcome, traffic = load_run(site.output(site.settings()) / LATEST)
    return replace(outcome, views=[replace(view, site=name) for view in outcome.views]), traffic


def _own_error(site: SiteFolder, name: str) -> Exception | None:
    if not site.error_file.exists():
        return None
    *_, ending = site.audit.entries()
    kind = getattr(errors, ending["cause"], RunFailed)
    return at_site(name, kind(site.error_file.read_text(encoding="utf-8")))
