"""The little that the coordinator reads of a spec, and how it words a study's failure."""

import json
from collections.abc import Collection, Mapping
from typing import Any, Self

from msgspec import DecodeError, Struct, convert

from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.rules import FEWEST_WITHOUT_NOISE, WAITING, WITH_AND_WITHOUT
from strategies.fedavg import Stopped
from tasks.errors import suggest

# Leaving out the site that refuses under these would mend nothing.
_ABOUT_THE_STUDY = (WITH_AND_WITHOUT, "rule request:", WAITING)


class Study(Struct):
    sites: list[str] | None = None
    dataset: str | None = None
    privacy: dict[str, Any] | None = None

    @classmethod
    def of(cls, spec_text: str) -> Self:
        """A spec may hold Infinity, as an open edge does, which msgspec does not read."""
        try:
            return convert(json.loads(spec_text), cls)
        except (ValueError, RecursionError) as error:
            raise DecodeError(str(error)) from None

    def among(self, members: Mapping[str, int]) -> dict[str, int]:
        """Its sites, out of those on the roster."""
        for name in self.sites or ():
            if name not in members:
                raise DeploymentError(
                    f"sites: the coordinator's roster has no site {name!r} with data. "
                    f"{suggest(name, members)}"
                )
        chosen = {name: node for name, node in members.items() if name in (self.sites or members)}
        if len(chosen) < 2:
            raise DeploymentError("the roster has too few sites. See `fedvis coordinator add`.")
        return chosen

    def explain(
        self, stopped: Stopped, members: Collection[str], lost: Mapping[str, str]
    ) -> tuple[str, bool]:
        """The failure with its remedy, and whether the run waits only for approvals."""
        text, causes = str(stopped), stopped.causes
        for name, how in lost.items():
            text = text.replace(f"{name} did not answer.", f"{name} {how} during the run.")
        waits = bool(causes) and _await_approval(causes)
        return text + self.line_without(_at_fault(causes), members), waits

    def explain_absence(
        self, offline: list[str], causes: Mapping[str, str], members: Collection[str]
    ) -> tuple[str, bool]:
        """The same for a run that cannot start. `causes` are of the sites that are online."""
        absent = f"offline: {', '.join(offline)}. Have them run `fedvis site start`."
        remedy = self.line_without([*offline, *_at_fault(causes)], members)
        return "\n".join([absent, *sorted(causes.values())]) + remedy, _await_approval(causes)

    def line_without(self, absent: Collection[str], members: Collection[str]) -> str:
        rest = [name for name in members if name not in absent]
        if not absent or len(rest) < (2 if self.privacy else FEWEST_WITHOUT_NOISE):
            return ""
        names = ", ".join(absent)
        return f"\nTo run without {names}, start the spec with:\nsites = {json.dumps(rest)}"


def _at_fault(causes: Mapping[str, str]) -> list[str]:
    return [name for name, cause in causes.items() if not any(r in cause for r in _ABOUT_THE_STUDY)]


def _await_approval(causes: Mapping[str, str]) -> bool:
    return all(WAITING in cause for cause in causes.values())
