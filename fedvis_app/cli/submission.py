"""`fedvis submit`: hands a spec to the coordinator, and shows the little that it may know."""

import sys

from fedvis_app.coordinator.control import Event, Postponed
from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.server_log import printable
from fedvis_app.requester.asking import ask
from fedvis_app.requester.requesters import Requester
from tasks.spec import Spec


def submit_and_watch(requester: Requester, spec: Spec, timeout: int, *, wait: bool) -> None:
    try:
        done = ask(requester, spec, timeout, _show, wait=wait)
    except Postponed as reason:
        raise DeploymentError(f"{reason}\nSubmit it again later, or add --wait.") from None
    print(printable(f"Run {done.run} is done. The charts are at {', '.join(done.sites)}."))
    if done.folder:
        print(f"Open {done.folder / 'index.html'}")


def _show(event: Event) -> None:
    match event:
        case {"run": run, "sites": sites}:
            _note(f"run {run} with {', '.join(sites)}")
        case {"exchange": number}:
            _note(f"exchange {number}")
        case {"waiting": sites}:
            _note(f"waiting for {', '.join(sites)}")
        case {"postponed": reason}:
            _note(f"{reason}\nwaiting until it can run")


def _note(text: str) -> None:
    print(printable(text), file=sys.stderr, flush=True)
