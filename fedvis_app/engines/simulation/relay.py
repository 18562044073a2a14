"""The socket over which Ray's actors reach the worker that holds the sites.

It lies in a folder that only this user can enter, so it can carry pickles.
"""

import pickle
import socket
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

FOLDER_VARIABLE = "FEDVIS_WORKER"  # set by the engine, whose own process is the worker
_SOCKET = "worker.sock"
_POLL_SECONDS = 0.05


def ask_worker(folder: Path, request: object) -> Any:
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(str(folder / _SOCKET))
        with connection.makefile("rwb") as stream:
            pickle.dump(request, stream)
            stream.flush()
            return pickle.load(stream)


def listen(folder: Path) -> socket.socket:
    listener = socket.create_server(str(folder / _SOCKET), family=socket.AF_UNIX)
    listener.settimeout(_POLL_SECONDS)
    return listener


def answer_next(listener: socket.socket, answer: Callable[[Any], object]) -> None:
    """Answer one request, if one comes within a moment. An actor that dies loses only its own."""
    with suppress(TimeoutError, ConnectionError, EOFError, pickle.UnpicklingError):
        connection, _ = listener.accept()
        with connection, connection.makefile("rwb") as stream:
            pickle.dump(answer(pickle.load(stream)), stream)
