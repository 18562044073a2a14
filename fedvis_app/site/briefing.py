"""`fedvis site pending`: what a person needs to know before approving a spec."""

from collections.abc import Iterator

from fedvis_app.site.approvals import ApprovalRequest
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.overlaps import overlaps_in_words
from fedvis_app.site.site_folder import SiteFolder
from tasks.errors import FedvisError
from tasks.spec import Spec


def brief(folder: SiteFolder, request: ApprovalRequest) -> Iterator[str]:
    """Reads no rows. An error ends this briefing only, so that the other specs are still shown."""
    try:
        spec, settings = Spec.from_text(request.spec), folder.settings()
        name = settings.dataset_name(spec)
        rules = settings.datasets[name].privacy
        terms = settings.terms(name)
        yield from who_learns_what(spec, len(request.members), terms)
        yield from overlaps_in_words(spec, name, folder.audit)
        yield f"Privacy budget of {name}: {folder.budget(name, rules.epsilon_total)}."
        if spec.privacy:
            yield f"This spec would spend {spec.privacy.epsilon:g}."
        else:
            yield "This spec has no noise, so no budget limits what it adds to earlier answers."
        yield f"An approval covers {request.covers}."
    except FedvisError as error:
        yield f"No more can be said of this spec: {error}"
