"""Flower's simulation runtime, in a process of its own so that Ray leaves this one alone."""

import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from fedvis_app.engines.simulation.relay import FOLDER_VARIABLE, listen
from fedvis_app.package_names import OWN_PROCESS
from tasks.errors import RunFailed

if TYPE_CHECKING:  # the runtime and its actors import this package too, and need none of these
    from fedvis_app.site.interface import Traffic
    from tasks.publish.chart import Outcome
    from tasks.reading import Source
    from tasks.spec import Spec
    from tasks.sums.program import Progress

_LOG_TAIL = 1500


def run(
    spec: "Spec", sources: "dict[str, Source]", report: "Callable[[Progress], None]"
) -> "tuple[Outcome, Traffic]":
    from fedvis_app.engines.rehearsal import gather, open_sites, reading_ahead
    from tasks.reading.scratch import scratch_space

    # Ray's sockets and ours go here, and a socket's path must be short.
    with scratch_space("/tmp") as folder:
        log = folder / "runtime.log"
        with (
            listen(folder) as listener,
            _runtime(folder, log) as runtime,
            open_sites(spec, sources, report) as sites,
        ):
            with reading_ahead(sites):
                from fedvis_app.engines.simulation.worker import serve_sites
            serve_sites(listener, spec, sites, keep_waiting=lambda: runtime.poll() is None)
        try:
            return gather(site.result for site in sites)
        except RunFailed as error:
            tail = log.read_text(errors="replace")[-_LOG_TAIL:]
            raise RunFailed(f"{error}\nThe simulation's log ends:\n{tail}") from None


@contextmanager
def _runtime(folder: Path, log: Path) -> Iterator[subprocess.Popen[bytes]]:
    """Killed on leaving: Ray takes seconds to stop by itself, and has nothing to save."""
    with (
        log.open("wb") as output,
        subprocess.Popen(
            [sys.executable, "-P", "-m", "fedvis_app.engines.simulation"],
            env=os.environ
            | OWN_PROCESS
            | dict.fromkeys((FOLDER_VARIABLE, "TMPDIR", "RAY_TMPDIR"), str(folder)),
            stdin=subprocess.PIPE,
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
