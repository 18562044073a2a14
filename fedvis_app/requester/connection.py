"""A running federation, from Python at one of its members."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from fedvis_app.requester.allowed import offers
from fedvis_app.requester.asking import ask
from fedvis_app.requester.requesters import AtMember
from fedvis_app.requester.standings import SpecStanding, standings
from fedvis_app.results.result import Result
from tasks.spec import Spec, load_spec


class Federation:
    def __init__(self, requester: AtMember) -> None:
        self._requester = requester

    def run(
        self,
        spec: str | PathLike[str] | Mapping[str, Any] | Spec,
        *,
        wait: bool = False,
        timeout: int = 3600,
    ) -> Result:
        """Run a spec across the sites, in this member's name. Its folder keeps the charts too.

        Args:
            spec: a TOML file, or the same as a dict.
            wait: for approvals and for offline sites, in place of raising.
            timeout: the seconds that a site may take for each answer.

        Raises:
            FedvisError: with the cause and the remedy.
        """
        site = self._requester.folder
        finished = ask(self._requester, load_spec(spec), timeout, lambda event: None, wait=wait)
        assert finished.folder
        return replace(Result.load(finished.folder), basemap=site.basemap(site.settings()))

    def columns(self) -> dict[str | None, dict[str, list[str]]]:
        """By data set and column, the roles that every site that is online allows."""
        return {
            offer.dataset: {name: roles for name, roles in offer.columns.items() if roles}
            for offer in offers(self._requester)[0]
        }

    def specs(self) -> list[SpecStanding]:
        """Where each spec that this member has submitted stands, at each site."""
        return standings(self._requester)

    def __repr__(self) -> str:
        roster = self._requester.roster()
        return f"<fedvis federation at {roster.address}: {', '.join(roster.names)}>"


def connect(folder: str | PathLike[str]) -> Federation:
    """The federation whose roster is pinned in this site's folder."""
    requester = AtMember(Path(folder).expanduser())
    requester.roster()  # so that its absence is reported at once
    return Federation(requester)
