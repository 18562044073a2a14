"""Specs that wait for a person at the site.

An approval covers one spec from one requester under one roster. If the spec is noisy it covers one
run, because each run draws new noise, and the mean of many is the exact figure.
"""

import hashlib
import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fedvis_app.federation.cards import RosterFile
from fedvis_app.federation.files import DeploymentError, VersionedFile
from fedvis_app.federation.rules import WAITING
from fedvis_app.federation.signatures import THE_COORDINATOR
from strategies.inquiry import Standing
from tasks.errors import Refusal
from tasks.spec import Spec
from tasks.spec.region_set import RegionSet

MAX_WAITING = 100


class ApprovalRequest(VersionedFile):
    spec: str
    members: tuple[str, ...]
    roster: str
    requester: str | None = None  # none: the coordinator
    approved: bool | None = None

    @classmethod
    def of(cls, spec: Spec, roster: RosterFile, requester: str | None = None) -> "ApprovalRequest":
        sites = tuple(roster.roster.among(spec.sites).names)
        return cls(
            spec=spec.to_text(), members=sites, roster=roster.fingerprint, requester=requester
        )

    @property
    def name(self) -> str:
        parts = filter(None, (self.roster, self.requester, self.spec))
        return hashlib.sha256(" ".join(parts).encode()).hexdigest()[:12]

    @property
    def asked_by(self) -> str:
        return self.requester or THE_COORDINATOR

    @property
    def stated(self) -> dict[str, Any]:
        """The spec's tables, as TOML can hold them, and with only a fingerprint of any shapes."""
        return dict(json.loads(self.spec, object_hook=_readable))

    @property
    def covers(self) -> str:
        return "one run" if "privacy" in self.stated else "any number of runs under this roster"

    def is_same(self, other: "ApprovalRequest") -> bool:
        """Names are short enough to type, so two specs can be made to share one."""
        return (self.spec, self.roster, self.requester) == (
            other.spec,
            other.roster,
            other.requester,
        )


def _readable(table: dict[str, Any]) -> dict[str, Any]:
    is_shapes = table.keys() == RegionSet.model_fields.keys() and isinstance(table["count"], int)
    shapes = {"packed": None} if is_shapes else {}
    return {key: value for key, value in (table | shapes).items() if value is not None}


@dataclass(frozen=True)
class Approvals:
    folder: Path

    def find(self, request: ApprovalRequest) -> ApprovalRequest | None:
        file = self._file(request.name)
        return (
            kept
            if file.exists() and (kept := ApprovalRequest.read(file)).is_same(request)
            else None
        )

    def waiting(self) -> list[ApprovalRequest]:
        requests = map(ApprovalRequest.read, sorted(self.folder.glob("*.toml")))
        return [request for request in requests if request.approved is None]

    def standing(self, name: str) -> Standing:
        """The name comes from another party."""
        if not re.fullmatch("[0-9a-f]{12}", name) or not self._file(name).is_file():
            return "not seen"
        approved = self.named(name).approved
        return "waiting" if approved is None else "approved" if approved else "declined"

    def require(self, request: ApprovalRequest) -> None:
        """Pass an approved spec. A new one joins those that wait."""
        kept = self.find(request)
        if kept is None:
            if self._file(request.name).exists() or len(self.waiting()) >= MAX_WAITING:
                raise Refusal("rule approval: the site takes no further spec for now. Ask it why.")
            self.folder.mkdir(exist_ok=True)
            request.write(self._file(request.name))
        if kept is None or kept.approved is None:
            raise Refusal(f"rule approval: {WAITING} as {request.name}.")
        if not kept.approved:
            raise Refusal(f"rule approval: spec {request.name} was declined. Ask the site why.")

    def use_up(self, request: ApprovalRequest) -> None:
        """The spec will wait again when it is next submitted. A decline made meanwhile stands."""
        if (kept := self.find(request)) and kept.approved:
            self._file(request.name).unlink()

    def named(self, name: str) -> ApprovalRequest:
        if not self._file(name).is_file():
            raise DeploymentError(f"there is no spec {name}. `fedvis site pending` lists them.")
        return ApprovalRequest.read(self._file(name))

    def decide(self, request: ApprovalRequest, approved: bool) -> None:
        request.model_copy(update={"approved": approved}).write(self._file(request.name))

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.toml"
