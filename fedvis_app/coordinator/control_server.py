"""The coordinator's end of the control socket: it takes specs and runs the ServerApp on them."""

import gc
import json
import select
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from typing import Any

from fedvis_app.coordinator.deployed_grid import POLL_SECONDS, DeployedGrid
from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.server_log import log, printable, run_name
from fedvis_app.flower.link_state import RosterLinkState
from fedvis_app.server_app import coordinate
from tasks.errors import FedvisError, RunFailed

ONLINE_WAIT_SECONDS = 10.0  # for sites that are starting or reconnecting
NOTICE_SECONDS = 5.0


class ControlServer(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, path: str, state: RosterLinkState) -> None:
        self.state = state
        self.exact_turn = threading.Lock()
        super().__init__(path, _ControlHandler)


class _ControlHandler(StreamRequestHandler):
    server: ControlServer

    def handle(self) -> None:
        self._state = self.server.state
        self._sent_at = time.monotonic()
        request = json.loads(self.rfile.readline())
        try:
            if request["ask"] == "status":
                self._send(done=True, online=self._online())
            else:
                with self._turn(request["spec"]):
                    self._run(request["spec"], request["timeout"])
        except FedvisError as error:
            self._fail(str(error))
        except Exception:
            self._send(failed="the coordinator failed unexpectedly. Its output has the details.")
            raise

    @contextmanager
    def _turn(self, spec_text: str) -> Iterator[None]:
        """Exact runs go one at a time, since sites check each against all before it."""
        if json.loads(spec_text).get("privacy"):
            yield
            return
        while not self.server.exact_turn.acquire(timeout=POLL_SECONDS):
            if reason := self._wait(["an earlier run"]):
                raise DeploymentError(reason)
        try:
            yield
        finally:
            self.server.exact_turn.release()

    def _run(self, spec_text: str, timeout: float) -> None:
        members = self._wait_until_all_online()
        with self._state.running() as run_id:
            name = run_name(run_id)
            log(f"run {name} starts with {', '.join(members)}")
            self._send(run=name, sites=list(members))
            grid = DeployedGrid(self._state, run_id, members, self._wait)
            try:
                coordinate(
                    grid, spec_text, sites=len(members), timeout=timeout, on_exchange=self._exchange
                )
            except RunFailed as failure:
                self._fail(_in_names(str(failure), members, grid.lost))
                grid.await_aborted(timeout)
                return
        log(f"run {name} is done")
        self._send(done=True, run=name, sites=list(members))

    def _fail(self, cause: str) -> None:
        log(f"a run failed: {cause}")
        self._send(failed=printable(cause))

    def _wait_until_all_online(self) -> dict[str, int]:
        members = self._state.members()
        if len(members) < 2:
            raise DeploymentError("the roster has too few sites. See `fedvis coordinator add`.")
        deadline = time.monotonic() + ONLINE_WAIT_SECONDS
        while offline := [name for name, online in self._online().items() if not online]:
            if time.monotonic() > deadline:
                raise DeploymentError(
                    f"offline: {', '.join(offline)}. Every site on the roster takes part in "
                    "every run: have them run `fedvis site start`, then submit again."
                )
            if reason := self._wait(offline):
                raise DeploymentError(reason)
            time.sleep(POLL_SECONDS)
        return self._state.members()

    def _online(self) -> dict[str, bool]:
        members, online = self._state.members(), self._state.online()
        return {name: node in online for name, node in members.items()}

    def _exchange(self, number: int) -> None:
        self._send(exchange=number)
        gc.collect()  # the last exchange's request bodies, which reference cycles hold

    def _wait(self, sites: list[str]) -> str | None:
        if self._state.closing:
            return "the coordinator stopped during the run. Start it, and submit again."
        if select.select([self.connection], [], [], 0)[0]:
            return "the requester cancelled the run."
        if time.monotonic() - self._sent_at > NOTICE_SECONDS:
            self._send(waiting=sites)
        return None

    def _send(self, **event: Any) -> None:
        self._sent_at = time.monotonic()
        with suppress(ConnectionError):  # `_wait` notices a requester who has left
            self.wfile.write(json.dumps(event).encode() + b"\n")


def _in_names(failure: str, members: dict[str, int], lost: dict[str, str]) -> str:
    for name, node in members.items():
        failure = failure.replace(f"node {node}", name)
    for name, cause in lost.items():
        failure = failure.replace(f"{name} did not answer.", f"{name} {cause} during the run.")
    return failure
