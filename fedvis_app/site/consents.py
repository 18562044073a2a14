"""How far other sites consent to charts with and without them, as each last told this one.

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
from fedvis_app.site.interface import Consent
from fedvis_app.site.site_folder import SiteFolder
from strategies.signed import Purpose, Signed
from tasks.errors import Refusal

WORDS: dict[Consent, Purpose] = {
    Consent.NOTHING: "no consent",
    Consent.ROW_COUNT: "row-count consent",
    Consent.ANY_FIGURE: "consent",
}


class _Consents(VersionedFile):
    datasets: dict[str, dict[str, int]] = Field(default_factory=dict)


def consenting(folder: SiteFolder, dataset: str) -> dict[str, int]:
    """By site, its `Consent`."""
    return _read(folder).datasets.get(dataset, {})


def note_consents(folder: SiteFolder, dataset: str, said: Mapping[str, int]) -> dict[str, int]:
    """Gives all that consent now."""
    before = consenting(folder, dataset)
    now = {site: int(level) for site, level in sorted({**before, **said}.items()) if level}
    if now != before:
        words = {site: WORDS[Consent(level)] for site, level in now.items()}
        folder.audit.append("consents", dataset=dataset, sites=words)
        _Consents(datasets=_read(folder).datasets | {dataset: now}).write(folder.consents_file)
    return now


def signed_consents(
    words: Iterable[Signed], pinned: RosterFile, dataset: str | None
) -> dict[str, int]:
    """By site. `dataset` is as the spec names it. A word that fails its check counts as unsaid."""
    said: dict[str, int] = {}
    for word in words:
        for level, purpose in WORDS.items():
            with suppress(Refusal):
                verify(word, pinned, purpose, json.dumps(dataset))
                said[word.signer] = level
    return said


def _read(folder: SiteFolder) -> _Consents:
    return _Consents.read(folder.consents_file) if folder.consents_file.exists() else _Consents()
