"""Owner-only temporary folders for rows, which do not outlive the process, however it ends.

A process that is killed runs no code of its own, and a library may not take over its signals. So a
small second process waits on a pipe, which closes when the first ends, and removes what is left.
"""

import atexit
import os
import secrets
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path

from tasks.errors import DataError

# It ignores signals, since a service manager or a console sends them to all processes at once.
_REMOVER = """
import os, signal, sys
for stop in signal.SIGINT, signal.SIGTERM:
    signal.signal(stop, signal.SIG_IGN)
os.read(0, 1)
import pathlib, shutil
for folder in pathlib.Path(sys.argv[1]).glob(sys.argv[2] + "*"):
    shutil.rmtree(folder, ignore_errors=True)
"""


def scratch_folder() -> Path:
    """The caller removes it when it is done."""
    try:
        parent = tempfile.gettempdir()
        return Path(tempfile.mkdtemp(prefix=_watched_prefix(parent, os.getpid()), dir=parent))
    except OSError as error:
        raise cannot_write(error) from None


def cannot_write(error: OSError) -> DataError:
    return DataError(
        f"cannot write to the temporary folder: {error.strerror or error}. Make room there, or "
        "name another with the environment variable TMPDIR."
    )


@cache
def _watched_prefix(parent: str, process: int) -> str:
    prefix = f"fedvis-rows-{secrets.token_hex(6)}-"
    remover = subprocess.Popen(
        [sys.executable, "-I", "-S", "-c", _REMOVER, parent, prefix],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # out of reach of the terminal's Ctrl-C
    )

    def dismiss() -> None:
        if os.getpid() == process:  # and not a fork of it
            with remover:
                remover.kill()

    atexit.register(dismiss)
    return prefix
