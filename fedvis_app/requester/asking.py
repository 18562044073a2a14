"""Submits a spec, and may wait until it can run.

While it waits it only inquires, since every attempt at a run is an entry in each site's audit log.
"""

import time
from collections.abc import Iterator

from fedvis_app.coordinator.control import Postponed, Unreachable
from fedvis_app.federation.files import DeploymentError
from fedvis_app.requester.requesters import Finished, Requester, Watch
from fedvis_app.requester.standings import Submitted, standings_of
from tasks.spec import Spec
from tasks.spec_checks import check_spec

_FIRST_PAUSE, _LONGEST_PAUSE = 1.0, 30.0


def ask(requester: Requester, spec: Spec, timeout: int, watch: Watch, *, wait: bool) -> Finished:
    """Raises `Postponed` unless it is to wait. A run that fails midway is never repeated."""
    check_spec(spec)
    pauses, offered = _pauses(), set[str]()
    while True:
        submitted = Submitted.of(requester, spec)
        submitted.note(requester, "submitted, and no end is known")
        try:
            finished = requester.run(spec, timeout, watch)
        except Postponed as reason:
            submitted.note(requester, "not started")
            if not wait:
                raise
            watch({"postponed": str(reason)})
            _await_sites(requester, submitted, pauses, offered, watch)
        except DeploymentError as error:
            submitted.note(requester, f"failed: {error}")
            raise
        else:
            submitted.note(requester, f"done in run {finished.run}")
            return finished


def _await_sites(
    requester: Requester,
    submitted: Submitted,
    pauses: Iterator[float],
    offered: set[str],
    watch: Watch,
) -> None:
    """Until a new attempt could get further, or would learn of a refusal.

    A site that comes back while another is still offline is `offered` the spec, once.
    """
    awaited: list[str] = []
    for pause in pauses:
        time.sleep(pause)
        try:
            (standing,) = standings_of(requester, [submitted])
        except Unreachable:
            continue
        states = set(standing.sites.values())
        held = [
            f"{site} ({'approval' if state == 'waiting' else state})"
            for site, state in standing.sites.items()
            if state in ("waiting", "offline", "busy")
        ]
        unseen = {site for site, state in standing.sites.items() if state == "not seen"}
        if not held or "declined" in states or unseen - (offered if "offline" in states else set()):
            offered |= unseen
            return
        if held != awaited:
            watch({"waiting": (awaited := held)})


def _pauses() -> Iterator[float]:
    pause = _FIRST_PAUSE
    while True:
        yield pause
        pause = min(pause * 1.1, _LONGEST_PAUSE)
