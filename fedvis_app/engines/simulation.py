"""Flower's simulation runtime, in a process of its own so that Ray leaves this one alone."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fedvis_app.errors import RunFailed
from fedvis_app.simulation.stage import STAGE_VARIABLE, Stage
from fedvis_app.site import Traffic
from tasks.chart import Outcome
from tasks.program import Progress
from tasks.spec import Spec
from tasks.tables import Source

_LOG_TAIL = 1500


def run(
    spec: Spec, sources: dict[str, Source], report: Callable[[Progress], None]
) -> tuple[Outcome, Traffic]:
    with tempfile.TemporaryDirectory(prefix="fedvis-", ignore_cleanup_errors=True) as scratch:
        stage = Stage(Path(scratch))
        stage.set(spec, sources)
        progress, log = stage.log("progress"), stage.folder / "runtime.log"
        with (
            log.open("wb") as output,
            subprocess.Popen(
                # -P, or a user's own tasks.py in the working directory would shadow ours.
                [sys.executable, "-P", "-m", "fedvis_app.simulation"],
                env=os.environ | {STAGE_VARIABLE: scratch},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            ) as runtime,
        ):
            try:
                while runtime.returncode is None:
                    with suppress(subprocess.TimeoutExpired):
                        runtime.wait(0.1)
                    for step in progress.unread():
                        report(step)
            finally:
                runtime.terminate()
        try:
            return stage.gather()
        except RunFailed as error:
            tail = log.read_text(errors="replace")[-_LOG_TAIL:]
            raise RunFailed(f"{error}\nThe simulation's log ends:\n{tail}") from None
