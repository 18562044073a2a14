"""Flower's simulation runtime, in a process of its own so that Ray leaves this one alone."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fedvis_app.engines.simulation.stage import STAGE_VARIABLE, Stage
from fedvis_app.site.interface import Traffic
from tasks.errors import RunFailed
from tasks.publish.chart import Outcome
from tasks.reading import Source
from tasks.spec import Spec
from tasks.sums.program import Progress

_LOG_TAIL = 1500
_POLL_SECONDS = 0.05


def run(
    spec: Spec, sources: dict[str, Source], report: Callable[[Progress], None]
) -> tuple[Outcome, Traffic]:
    with tempfile.TemporaryDirectory(prefix="fedvis-", ignore_cleanup_errors=True) as scratch:
        stage = Stage(Path(scratch))
        stage.set(spec, sources)
        progress, log = stage.log("progress"), stage.folder / "runtime.log"
        with _runtime(stage, log) as runtime:
            while True:
                time.sleep(_POLL_SECONDS)
                over = stage.finished.exists() or runtime.poll() is not None
                for step in progress.unread():
                    report(step)
                if over:
                    break
        try:
            return stage.gather()
        except RunFailed as error:
            tail = log.read_text(errors="replace")[-_LOG_TAIL:]
            raise RunFailed(f"{error}\nThe simulation's log ends:\n{tail}") from None


@contextmanager
def _runtime(stage: Stage, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Killed on leaving: Ray takes seconds to stop by itself, and has nothing to save."""
    with (
        # Ray's sockets go here, and a socket's path must be short.
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as ray_folder,
        log.open("wb") as output,
        subprocess.Popen(
            # -P, or a user's own tasks.py in the working directory would shadow ours.
            [sys.executable, "-P", "-m", "fedvis_app.engines.simulation"],
            env=os.environ
            | {"RAY_TMPDIR": ray_folder}
            | dict.fromkeys((STAGE_VARIABLE, "TMPDIR"), str(stage.folder)),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            start_new_session=True,
        ) as runtime,
    ):
        try:
            yield runtime
        finally:
            with suppress(ProcessLookupError):
                os.killpg(runtime.pid, signal.SIGKILL)
