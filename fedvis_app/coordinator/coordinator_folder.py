"""A coordinator's folder: its TLS key and the roster. Nothing of a run is ever kept there."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from fedvis_app.federation.cards import Address, Card, RosterFile, split_address
from fedvis_app.federation.files import (
    DeploymentError,
    VersionedFile,
    make_folder,
    require_own_folder,
    write_file,
)
from fedvis_app.federation.keys import make_certificate
from tasks.errors import suggest


class CoordinatorSettings(VersionedFile):
    listen: Address


@dataclass(frozen=True)
class CoordinatorFolder:
    path: Path

    @classmethod
    def create(cls, path: Path, address: str, listen: str | None = None) -> Self:
        settings = CoordinatorSettings.parse({"listen": listen or address}, "")
        roster, pem = _certified(address, ())
        make_folder(path)
        folder = cls(path)
        write_file(folder.tls_file, pem)
        roster.write(folder.roster_file, public=True)
        settings.write(folder.settings_file)
        return folder

    @classmethod
    def open(cls, path: Path) -> Self:
        folder = cls(path)
        require_own_folder(folder.tls_file, "coordinator")
        return folder

    @property
    def settings_file(self) -> Path:
        return self.path / "coordinator.toml"

    @property
    def roster_file(self) -> Path:
        return self.path / "roster.toml"

    @property
    def tls_file(self) -> Path:
        return self.path / "tls.pem"

    def settings(self) -> CoordinatorSettings:
        return CoordinatorSettings.read(self.settings_file)

    def roster(self) -> RosterFile:
        return RosterFile.read(self.roster_file)

    def add(self, cards: Iterable[Card], *, replace: bool = False) -> None:
        members = {card.name: card for card in self.roster().members}
        for card in cards:
            if members.get(card.name, card) != card and not replace:
                raise DeploymentError(
                    f"{card.name} is on the roster with other keys. "
                    "If that site has made new ones, add --replace."
                )
            members[card.name] = card
        self._write_members(members.values())

    def remove(self, name: str) -> None:
        roster = self.roster()
        if name not in roster.names:
            raise DeploymentError(f"{name} is not on the roster. {suggest(name, roster.names)}")
        self._write_members(card for card in roster.members if card.name != name)

    def rekey(self, address: str | None = None, listen: str | None = None) -> None:
        before = self.roster()
        listen = listen or address or self.settings().listen
        settings = CoordinatorSettings.parse({"listen": listen}, "")
        roster, pem = _certified(address or before.address, before.members)
        write_file(self.tls_file, pem)
        roster.write(self.roster_file, public=True)
        settings.write(self.settings_file)

    def _write_members(self, members: Iterable[Card]) -> None:
        changed = self.roster().model_dump() | {"members": tuple(members)}
        RosterFile.parse(changed, "the roster").write(self.roster_file, public=True)


def _certified(address: str, members: tuple[Card, ...]) -> tuple[RosterFile, str]:
    """A roster under a new certificate, and the PEM text that the server needs."""
    try:
        host, _ = split_address(address)
    except ValueError as error:
        raise DeploymentError(str(error)) from None
    certificate, key = make_certificate(host)
    return RosterFile(address=address, certificate=certificate, members=members), certificate + key
