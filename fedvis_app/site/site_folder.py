"""A site's folder: its keys, its settings, the roster that it pinned, and its records."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from fedvis_app.federation.cards import RosterFile
from fedvis_app.federation.files import DeploymentError, make_folder, require_own_folder, write_file
from fedvis_app.federation.keys import SiteKeys
from fedvis_app.federation.server_log import log
from fedvis_app.site.approvals import ApprovalRequest, Approvals
from fedvis_app.site.audit_log import AuditLog
from fedvis_app.site.filing import remove_old_runs
from fedvis_app.site.ledger import Ledger
from fedvis_app.site.reservations import Reservations
from fedvis_app.site.settings import TEMPLATE, TEMPLATE_WITHOUT_DATA, SiteSettings
from tasks.errors import FedvisError
from tasks.page import Basemap
from tasks.spec import Spec


@dataclass(frozen=True)
class SiteFolder:
    path: Path
    reservations: Reservations = field(default_factory=Reservations, compare=False)

    @classmethod
    def create(cls, path: Path, name: str, *, has_data: bool = True) -> Self:
        keys = SiteKeys.generate(name, has_data=has_data)
        make_folder(path)
        folder = cls(path.absolute())
        write_file(folder.settings_file, TEMPLATE if has_data else TEMPLATE_WITHOUT_DATA)
        folder._keep(keys)
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        folder = cls(path.absolute())
        require_own_folder(folder.keys_file, "site")
        return folder

    def is_one(self) -> bool:
        """As opposed to a folder of data. A closed one is taken for another user's site."""
        return self.path.is_dir() and (not os.access(self.path, os.X_OK) or self.keys_file.exists())

    @property
    def settings_file(self) -> Path:
        return self.path / "site.toml"

    @property
    def keys_file(self) -> Path:
        return self.path / "keys.toml"

    @property
    def roster_file(self) -> Path:
        return self.path / "roster.toml"

    @property
    def card_file(self) -> Path:
        return self.path / f"{self.keys().name}.card"

    @property
    def error_file(self) -> Path:
        return self.path / "last-error.txt"

    @property
    def consents_file(self) -> Path:
        return self.path / "consents.toml"

    @property
    def audit(self) -> AuditLog:
        return AuditLog(self.path / "audit.jsonl")

    @property
    def approvals(self) -> Approvals:
        return Approvals(self.path / "approvals")

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.path / "ledger.sqlite", self.audit)

    def settings(self) -> SiteSettings:
        return SiteSettings.read(self.settings_file)

    def keys(self) -> SiteKeys:
        return SiteKeys.read(self.keys_file)

    def output(self, settings: SiteSettings) -> Path:
        return self.path / Path(settings.output).expanduser()

    def basemap(self, settings: SiteSettings) -> Basemap | None:
        outline = self.path / Path(settings.outline).expanduser() if settings.outline else None
        return Basemap.load(outline, settings.tiles) if outline or settings.tiles else None

    def roster(self) -> RosterFile:
        if not self.roster_file.exists():
            raise DeploymentError(f"{self.path} has no roster yet. Pin one with `fedvis site pin`.")
        return self.require_own_card(RosterFile.read(self.roster_file))

    def require_own_card(self, roster: RosterFile) -> RosterFile:
        card = self.keys().card
        if card.name not in roster.names:
            raise DeploymentError(
                f"{card.name} is not on the roster. Send {self.card_file} to the coordinator."
            )
        if card not in roster.members:
            raise DeploymentError(
                f"the roster lists {card.name} with keys that are not this site's: they are old, "
                f"or were swapped. Send {self.card_file} to the coordinator, and pin a new roster."
            )
        return roster

    def pin(self, roster: RosterFile, fingerprint: str) -> None:
        self.require_own_card(roster)
        if not roster.has_fingerprint(fingerprint):
            raise DeploymentError(
                f"this roster's fingerprint is {roster.fingerprint}, not {fingerprint}. Unless "
                "that is a typing error, a key in it was swapped. Nothing was pinned."
            )
        self.audit.append("pinned", roster=roster.fingerprint, members=roster.names)
        roster.write(self.roster_file)

    def rekey(self) -> None:
        card = self.keys().card
        self._keep(SiteKeys.generate(card.name, has_data=card.has_data))

    def decide(self, name: str, *, approved: bool) -> ApprovalRequest:
        request = self.approvals.named(name)
        event = "approved" if approved else "declined"
        self.audit.append(
            event, name=name, by=request.asked_by, spec=request.stated, roster=request.roster
        )
        self.approvals.decide(request, approved)
        return request

    def remove_old_charts(self) -> None:
        """A failure is only reported, as it must not fail a run."""
        try:
            settings = self.settings()
            if settings.keep_days:
                for run in remove_old_runs(self.output(settings), settings.keep_days):
                    self.audit.append("removed", folder=str(run))
        except (OSError, FedvisError) as error:
            log(f"cannot remove old charts: {error}")

    def budget(self, dataset: str, total: float | None) -> str:
        left = (
            f"{self.ledger.left(dataset, total):g} of {total:g} left" if total else "no limit set"
        )
        return f"epsilon {self.ledger.spent(dataset):g} spent, {left}"

    def violations(self, settings: SiteSettings, spec: Spec, sites: int) -> list[str]:
        """Every rule that the spec breaks, approval aside. Raises `LedgerError`."""
        name = settings.dataset_name(spec)
        dataset = settings.datasets[name]
        total = dataset.privacy.epsilon_total
        left = None
        if spec.privacy and total:
            left = self.ledger.left(name, total)
        elif spec.privacy:
            self.ledger.spent(name)  # it is charged with no limit too, so it must be whole
        broken = [
            *settings.policy.violations(spec, sites),
            *dataset.allow.violations(spec),
            *dataset.privacy.violations(spec, sites, left),
        ]
        return list(dict.fromkeys(broken))

    def _keep(self, keys: SiteKeys) -> None:
        self.audit.append("keys", card=keys.card.model_dump(exclude={"version"}, exclude_none=True))
        keys.write(self.keys_file)
        keys.card.write(self.card_file, public=True)
