"""`fedvis submit`: hands a spec to the coordinator, and shows the little that it may know."""

import sys
import time

from fedvis_app.coordinator import control
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.federation.files import DeploymentError
from fedvis_app.site.approvals import WAITING
from tasks.pipeline import check_spec
from tasks.spec import Spec

LONGEST_PAUSE = 300.0  # each attempt is an entry in every site's audit log


def submit_and_watch(folder: CoordinatorFolder, spec: Spec, timeout: float, *, wait: bool) -> None:
    check_spec(spec)
    pause = 2.0
    while True:
        try:
            done = control.submit(folder.path, spec.to_text(), timeout, _show)
            break
        except DeploymentError as error:
            if not all(WAITING in line for line in str(error).splitlines()):
                raise
            if not wait:
                raise DeploymentError(f"{error}\nSubmit it again later, or add --wait.") from None
            _note(f"{error}\nasking again in {pause:.0f} s")
            time.sleep(pause)
            pause = min(pause * 1.5, LONGEST_PAUSE)
    print(f"Run {done['run']} is done. The charts are at {', '.join(done['sites'])}.")


def _show(event: control.Event) -> None:
    match event:
        case {"run": run, "sites": sites}:
            _note(f"run {run} with {', '.join(sites)}")
        case {"exchange": number}:
            _note(f"exchange {number}")
        case {"waiting": sites}:
            _note(f"waiting for {', '.join(sites)}")


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
