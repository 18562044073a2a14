"""How the commands speak to a running coordinator: JSON lines on a socket in its folder.

Only the folder's owner can open that socket, and that is the whole login.
"""

import json
import socket
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from fedvis_app.federation.files import DeploymentError

SOCKET = "control.sock"

Event = dict[str, Any]


@contextmanager
def socket_path(folder: Path) -> Iterator[str]:
    """By way of a link, since a socket's path may have only about 100 bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        link = Path(scratch, "to")
        link.symlink_to(folder.resolve())
        yield str(link / SOCKET)


def online(folder: Path) -> dict[str, bool]:
    return cast(dict[str, bool], _ask(folder, {"ask": "status"}, lambda _: None)["online"])


def submit(folder: Path, spec_text: str, timeout: float, watch: Callable[[Event], None]) -> Event:
    """Returns when every site has its charts. Leaving early cancels the run."""
    return _ask(folder, {"ask": "run", "spec": spec_text, "timeout": timeout}, watch)


def _ask(folder: Path, request: Event, watch: Callable[[Event], None]) -> Event:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with socket_path(folder) as path:
                connection.connect(path)
        except OSError:
            raise DeploymentError(
                f"the coordinator is not running. Start it: fedvis coordinator start {folder}"
            ) from None
        with suppress(ConnectionError), connection.makefile("rb") as lines:
            connection.sendall(json.dumps(request).encode() + b"\n")
            for event in map(json.loads, lines):
                if "failed" in event:
                    raise DeploymentError(event["failed"])
                if event.pop("done", False):
                    return cast(Event, event)
                watch(event)
    raise DeploymentError("the coordinator stopped during the run. Start it, and submit again.")
