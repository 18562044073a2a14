"""A site's answer to an inquiry. It follows from site.toml and the approvals, and reads no row."""

import json
from collections import defaultdict
from contextlib import suppress

from fedvis_app.federation.signatures import sign
from fedvis_app.site.consents import WORDS
from fedvis_app.site.interface import Consent
from fedvis_app.site.settings import Dataset, SiteSettings
from fedvis_app.site.site_folder import SiteFolder
from strategies.inquiry import Allowed, Inquiry, Statement
from tasks.errors import Refusal


def statement(folder: SiteFolder, settings: SiteSettings, inquiry: Inquiry) -> Statement:
    consent = None
    with suppress(Refusal):  # it has no such data set
        allow = settings.datasets[settings.dataset_named(inquiry.dataset)].allow
        word = WORDS[Consent.of(allow.with_and_without)]
        consent, _ = sign(folder.keys(), folder.roster(), word, json.dumps(inquiry.dataset))
    return Statement(
        {name: _allowed(dataset) for name, dataset in settings.datasets.items()},
        {
            name: folder.approvals.standing(name)
            if settings.policy.approval
            else "needs no approval"
            for name in inquiry.specs
        },
        consent,
    )


def _allowed(dataset: Dataset) -> Allowed:
    allow, roles = dataset.allow, defaultdict[str, list[str]](list)
    if allow.person is not None:  # or else the data set answers nothing
        person = (allow.person,) if allow.person else ()
        listed = {"axis": allow.axes, "value": allow.values, "filter": allow.filters}
        for role, columns in (listed | {"person": person}).items():
            for column in dict.fromkeys(columns):
                roles[column].append(role)
    return Allowed(dict(roles), dict(allow.finest), dataset.privacy.demanded)
