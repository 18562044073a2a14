"""What a federation's sites allow, put together. No figure goes into it."""

from collections.abc import Mapping
from dataclasses import dataclass

from fedvis_app.requester.requesters import Requester
from strategies.inquiry import Allowed, Inquiry, Statement


@dataclass(frozen=True)
class Offer:
    """One data set, at the sites that have it."""

    dataset: str | None  # none if each site has one, under a name of its own
    sites: dict[str, Allowed]

    def roles(self, column: str) -> dict[str, list[str]]:
        """By role, the sites that allow it."""
        found: dict[str, list[str]] = {}
        for site, allowed in self.sites.items():
            for role in allowed.columns.get(column, ()):
                found.setdefault(role, []).append(site)
        return found

    @property
    def columns(self) -> dict[str, list[str]]:
        """Every column that some site allows, with the roles that all of them do."""
        names = sorted({name for allowed in self.sites.values() for name in allowed.columns})
        return {
            name: [role for role, sites in self.roles(name).items() if sites == list(self.sites)]
            for name in names
        }


def offers(requester: Requester) -> tuple[list[Offer], dict[str, str]]:
    """Also gives the sites that have not answered, and why."""
    answers = requester.inquire(Inquiry())
    silent = {site: answer for site, answer in answers.items() if isinstance(answer, str)}
    return _by_dataset({s: a for s, a in answers.items() if isinstance(a, Statement)}), silent


def _by_dataset(statements: Mapping[str, Statement]) -> list[Offer]:
    held = {site: statement.datasets for site, statement in statements.items()}
    names = sorted({name for datasets in held.values() for name in datasets})
    if len(names) > 1 and all(len(datasets) == 1 for datasets in held.values()):
        return [Offer(None, {site: next(iter(each.values())) for site, each in held.items()})]
    return [
        Offer(name, {site: each[name] for site, each in held.items() if name in each})
        for name in names
    ]
