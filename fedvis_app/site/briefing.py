"""`fedvis site pending`: what a person needs to know before approving a spec."""

from collections.abc import Iterator

from fedvis_app.federation.files import write_file
from fedvis_app.site.approvals import ApprovalRequest
from fedvis_app.site.consents import consenting
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.interface import Consent
from fedvis_app.site.overlaps import overlaps_in_words
from fedvis_app.site.site_folder import SiteFolder
from fedvis_app.site.with_and_without import consent_in_words, exposures, refusal_text
from tasks.errors import FedvisError
from tasks.spec import Spec


def brief(folder: SiteFolder, request: ApprovalRequest) -> Iterator[str]:
    """Reads no rows. An error ends this briefing only, so that the other specs are still shown."""
    try:
        spec, settings = Spec.from_text(request.spec), folder.settings()
        name = settings.dataset_name(spec)
        rules = settings.datasets[name].privacy
        terms = settings.terms(name)
        if request.requester and request.requester not in request.members:
            yield f"{request.requester} takes no part, and would be sent the page and the tables."
        yield from (f"It may be refused under {line}" for line in unconsented(folder, spec, name))
        yield from who_learns_what(spec, len(request.members), terms)
        yield from consent_in_words(spec, folder.roster().roster.names, Consent(terms.consents))
        yield from _shapes_to_look_at(folder, spec)
        yield from overlaps_in_words(spec, name, folder.audit)
        yield f"Privacy budget of {name}: {folder.budget(name, rules.epsilon_total)}."
        if spec.privacy:
            yield f"This spec would spend {spec.privacy.epsilon:g}."
        else:
            yield "This spec has no noise, so no budget limits what it adds to earlier answers."
        yield f"An approval covers {request.covers}."
    except FedvisError as error:
        yield f"No more can be said of this spec: {error}"


def _shapes_to_look_at(folder: SiteFolder, spec: Spec) -> Iterator[str]:
    """A region can be drawn around one house, which only a map shows."""
    axes = (axis for chart in spec.charts.values() for axis in chart.axes.values())
    for regions in dict.fromkeys(axis.regions for axis in axes if axis.regions):
        path = folder.approvals.folder / f"{regions.fingerprint[:12]}.geojson"
        write_file(path, regions.as_geojson())
        yield f"To see the regions of {regions.file} as they were sent, open {path} on a map."


def unconsented(folder: SiteFolder, spec: Spec, dataset: str) -> list[str]:
    """The refusal of charts with and without a site, by the consents that this one has heard of."""
    roster, own = folder.roster().roster, folder.keys().name
    allow = folder.settings().datasets[dataset].allow
    given = consenting(folder, dataset) | {own: Consent.of(allow.with_and_without)}
    found = exposures(spec, roster.among(spec.sites).names, roster.names, dataset, folder.audit)
    return [text] if (text := refusal_text(found, given)) else []
