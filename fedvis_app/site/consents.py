"""Which other sites consent to charts with and without them, as each last told this one.

A site says so in its greeting in every run, and in a signed word when it is online and sits a run
out. What it said last holds while it is offline.
"""

import json
from collections.abc import Iterable, Mapping
from contextlib import suppress

from pydantic import Field

from fedvis_app.federation.cards import RosterFile
from fedvis_app.federation.files import VersionedFile
from fedvis_app.federation.signatures import verify
from fedvis_app.site.site_folder import SiteFolder
from strategies.signed import Signed
from tasks.errors import Refusal


class _Consents(VersionedFile):
    datasets: dict[str, list[str]] = Field(default_factory=dict)


def consenting(folder: SiteFolder, dataset: str) -> set[str]:
    return set(_read(folder).datasets.get(dataset, ()))


def note_consents(folder: SiteFolder, dataset: str, said: Mapping[str, bool]) -> set[str]:
    """Gives all that consent now."""
    before = consenting(folder, dataset)
    now = {site for site in {*before, *said} if said.get(site, True)}
    if now != before:
        folder.audit.append("consents", dataset=dataset, sites=sorted(now))
        changed = _read(folder).datasets | {dataset: sorted(now)}
        _Consents(datasets=changed).write(folder.consents_file)
    return now


def signed_consents(
    words: Iterable[Signed], pinned: RosterFile, dataset: str | None
) -> dict[str, bool]:
    """By site. `dataset` is as the spec names it. A word that fails its check counts as unsaid."""
    said = {}
    for word in words:
        with suppress(Refusal):
            agrees = word.purpose == "consent"
            verify(word, pinned, "consent" if agrees else "no consent", json.dumps(dataset))
            said[word.signer] = agrees
    return said


def _read(folder: SiteFolder) -> _Consents:
    return _Consents.read(folder.consents_file) if folder.consents_file.exists() else _Consents()
