"""Owner-only temporary folders for rows, which do not outlive the process, however it ends.

A process that is killed runs no code of its own, and a library may not take over its signals. So a
small second process waits on a pipe, which closes when the first ends, and removes what is left.
"""

import atexit
import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from tasks.errors import DataError

# It ignores signals, since a service manager or a console sends them to all processes at once.
_REMOVER = """
import os, signal, sys
for stop in signal.SIGINT, signal.SIGTERM:
    signal.signal(stop, signal.SIG_IGN)
os.read(0, 1)
import pathlib, shutil, time
for _ in range(20):  # the first process's children may write there a little longer
    if not (folders := list(pathlib.Path(sys.argv[1]).glob(sys.argv[2] + "*"))):
        break
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)
    time.sleep(0.5)
"""


def scratch_folder(parent: str | None = None) -> Path:
    """The caller removes it when it is done."""
    try:
        parent = parent or tempfile.gettempdir()
        return Path(tempfile.mkdtemp(prefix=_watched_prefix(parent, os.getpid()), dir=parent))
    except OSError as error:
        raise cannot_write(error) from None


@contextmanager
def scratch_space(parent: str | None = None) -> Iterator[Path]:
    """A scratch folder for the length of a block."""
    folder = scratch_folder(parent)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def cannot_write(error: OSError) -> DataError:
    return DataError(
        f"cannot write to the temporary folder: {error.strerror or error}. Make room there, or "
        "name another with the environment variable TMPDIR."
    )


@cache
def _watched_prefix(parent: str, process: int) -> str:
    prefix = f"fedvis-{secrets.token_urlsafe(6)}"  # short, since it may be in a socket's path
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
