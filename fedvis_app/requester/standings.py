"""The specs that were submitted from a folder, in `submitted/`, and where each stands now."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Self

from fedvis_app.federation.files import DeploymentError, VersionedFile
from fedvis_app.requester.requesters import Requester
from fedvis_app.site.approvals import ApprovalRequest
from strategies.inquiry import Inquiry
from tasks.spec import Spec

_FOLDER = "submitted"


class Submitted(VersionedFile):
    name: str  # as the sites approve it
    title: str
    sites: tuple[str, ...]
    time: str = ""  # these two are of the last attempt
    ending: str = ""

    @classmethod
    def of(cls, requester: Requester, spec: Spec) -> Self:
        request = ApprovalRequest.of(spec, requester.roster(), requester.name)
        return cls(name=request.name, title=spec.title, sites=request.members)

    def note(self, requester: Requester, ending: str) -> None:
        now = f"{datetime.now(UTC):%Y-%m-%d %H:%M:%S} UTC"
        with suppress(OSError, DeploymentError):  # it must not hide how the run ended
            (folder := requester.path / _FOLDER).mkdir(exist_ok=True)
            noted = self.model_copy(update={"time": now, "ending": ending})
            noted.write(folder / f"{self.name}.toml")


@dataclass(frozen=True)
class SpecStanding:
    spec: Submitted
    sites: dict[str, str]  # waiting, approved, declined, offline and so on

    def __str__(self) -> str:
        spec, width = self.spec, max(map(len, self.sites), default=0)
        lines = [f"{spec.name}  {spec.title}", f"{spec.time}: {spec.ending}"]
        lines += [f"{site:{width}}  {state}" for site, state in self.sites.items()]
        return "\n".join(lines).replace("\n", "\n    ")


def standings(requester: Requester) -> list[SpecStanding]:
    """Oldest first."""
    specs = map(Submitted.read, (requester.path / _FOLDER).glob("*.toml"))
    return standings_of(requester, sorted(specs, key=lambda spec: spec.time))


def standings_of(requester: Requester, specs: Sequence[Submitted]) -> list[SpecStanding]:
    answers = requester.inquire(Inquiry(specs=[spec.name for spec in specs])) if specs else {}

    def state(spec: Submitted, site: str) -> str:
        answer = answers.get(site, "no longer on the roster")
        return answer if isinstance(answer, str) else answer.specs.get(spec.name, "not seen")

    return [SpecStanding(spec, {site: state(spec, site) for site in spec.sites}) for spec in specs]
