"""How the commands speak to a running coordinator: JSON lines on a socket in its folder.

Only the folder's owner can open that socket, and that is the whole login.
"""

import json
import socket
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, cast

from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.server_log import printable

SOCKET = "control.sock"

Event = dict[str, Any]


class Postponed(DeploymentError):
    """The run did not start, and waits only for approvals or for sites to come online."""


class Unreachable(DeploymentError):
    """The coordinator does not answer, or has stopped."""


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
    return _ask(folder, {"ask": "run", "subject": spec_text, "timeout": timeout}, watch)


def inquire(folder: Path, inquiry_text: str) -> Event:
    return _ask(folder, {"ask": "inquire", "subject": inquiry_text}, lambda _: None)


def _ask(folder: Path, request: Event, watch: Callable[[Event], None]) -> Event:
    with socket.socket(socket.AF_UNIX) as connection:
        try:
            with socket_path(folder) as path:
                connection.connect(path)
        except OSError:
            raise Unreachable(
                f"the coordinator is not running. Start it: fedvis coordinator start {folder}"
            ) from None
        with suppress(ConnectionError):  # then no line comes, and `follow` says so
            connection.sendall(json.dumps(request).encode() + b"\n")
        with connection.makefile("rb") as lines:
            return follow(lines, watch)


def follow(lines: Iterable[str | bytes], watch: Callable[[Event], None]) -> Event:
    """The coordinator's last line, after `watch` has seen the others."""
    with suppress(ConnectionError, json.JSONDecodeError):  # a line may be cut short
        for event in map(json.loads, lines):
            if "failed" in event:
                kind = Postponed if event.get("postponed") else DeploymentError
                raise kind(printable(event["failed"]))
            if event.pop("done", False):
                return cast(Event, event)
            watch(event)
    raise Unreachable("the coordinator stopped during the run. Start it, and submit again.")
