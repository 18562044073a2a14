"""The coordinator's end of the control socket: it takes specs and runs the ServerApp on them."""

import json
import select
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from typing import Any

import msgspec
from flwr.app import Message, MessageType
from msgspec.structs import replace

from fedvis_app.coordinator.control import Event, Postponed
from fedvis_app.coordinator.deployed_grid import POLL_SECONDS, DeployedGrid
from fedvis_app.coordinator.study import Study
from fedvis_app.federation.files import DeploymentError
from fedvis_app.federation.server_log import log, printable, run_name
from fedvis_app.federation.signatures import THE_COORDINATOR
from fedvis_app.flower.link_state import RosterLinkState
from strategies import wire
from strategies.fedavg import EncryptedFedAvg, Stopped, describe_failure
from strategies.inquiry import Inquiry, Statement
from strategies.messages import Failure, Hello, Proposal, ProtocolError
from strategies.signed import Signed
from tasks.errors import FedvisError

INQUIRY_SECONDS = 10.0  # a site that is busy with a run answers late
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
            elif request["ask"] == "inquire":
                inquiry = msgspec.json.decode(request["subject"], type=Inquiry)
                self._send(done=True, sites=self._inquire(inquiry, self._state.members()))
            else:
                signed = msgspec.convert(request.get("request"), Signed | None)
                self._take(request["subject"], signed, request["timeout"])
        except msgspec.DecodeError:
            self._fail("the request is not one of fedvis's. Install the same release everywhere.")
        except FedvisError as error:
            self._fail(str(error), postponed=isinstance(error, Postponed))
        except Exception:
            self._send(failed="the coordinator failed unexpectedly. Its output has the details.")
            raise

    def _take(self, spec_text: str, request: Signed | None, timeout: float) -> None:
        study = Study.of(spec_text)
        hello = Hello(spec_text, request)
        self._wait_until_online(study, hello)  # first, so that it holds up no other study
        with self._turn(study):
            members = self._wait_until_online(study, hello)
            finished = self._run(self._with_consents(hello, study), study, members, timeout)
        if finished:  # after its turn, since a large output may be slow to leave
            self._send(done=True, **finished)

    def _with_consents(self, hello: Hello, study: Study) -> Hello:
        everyone = self._state.members()
        others = self._inquire(Inquiry(study.dataset), everyone.keys() - study.among(everyone))
        words = [each.consent for each in others.values() if isinstance(each, Statement)]
        return replace(hello, consents=list(filter(None, words)))

    @contextmanager
    def _turn(self, study: Study) -> Iterator[None]:
        """Exact runs go one at a time, since sites check each against all before it."""
        if study.privacy:
            yield
            return
        while not self.server.exact_turn.acquire(timeout=POLL_SECONDS):
            if reason := self._wait(["an earlier run"]):
                raise DeploymentError(reason)
        try:
            yield
        finally:
            self.server.exact_turn.release()

    def _run(
        self, hello: Hello, study: Study, members: dict[str, int], timeout: float
    ) -> Event | None:
        with self._state.running() as run_id:
            name = run_name(run_id)
            requester = hello.request.signer if hello.request else THE_COORDINATOR
            log(f"run {name} starts with {', '.join(members)}, for {requester}")
            self._send(run=name, sites=list(members))
            grid = DeployedGrid(self._state, run_id, members, self._wait)
            strategy = EncryptedFedAvg(hello, {node: site for site, node in members.items()})
            try:
                strategy.run(grid, timeout, self._exchange)
            except Stopped as stopped:
                cause, postponed = study.explain(stopped, members, grid.lost)
                self._fail(cause, postponed=postponed)
                grid.await_aborted(timeout)
                return None
        log(f"run {name} is done")
        return {"run": name, "sites": list(members), "output": strategy.sealed_output}

    def _inquire(self, inquiry: Inquiry, sites: Collection[str]) -> dict[str, Statement | str]:
        """By site, its statement or why there is none."""
        return {name: _statement(each) for name, each in self._tell(inquiry, sites).items()}

    def _tell(self, message: Inquiry | Proposal, sites: Collection[str]) -> dict[str, object]:
        """One exchange outside any run. By site, its reply, or in words why there is none."""
        members, online = self._state.members(), self._state.online()
        answers: dict[str, object] = dict.fromkeys(sites, "offline")
        if asked := {name: members[name] for name in sites if members.get(name) in online}:
            answers |= dict.fromkeys(asked, "busy")
            with self._state.running() as run_id, suppress(Stopped):
                grid = DeployedGrid(self._state, run_id, asked, self._wait)
                sent = [Message(wire.pack(message), n, MessageType.TRAIN) for n in asked.values()]
                names = {node: name for name, node in asked.items()}
                for reply in grid.send_and_receive(sent, timeout=INQUIRY_SECONDS):
                    answers[names[reply.metadata.src_node_id]] = _read(reply)
        return answers

    def _fail(self, cause: str, *, postponed: bool = False) -> None:
        log(f"a run failed: {cause}")
        self._send(failed=printable(cause), postponed=postponed)

    def _wait_until_online(self, study: Study, hello: Hello) -> dict[str, int]:
        deadline = time.monotonic() + ONLINE_WAIT_SECONDS
        while True:
            members, online = study.among(self._state.members()), self._state.online()
            if not (offline := [name for name, node in members.items() if node not in online]):
                return members
            if time.monotonic() > deadline:
                proposal = Proposal(self._with_consents(hello, study))
                replies = self._tell(proposal, members.keys() - offline).items()
                causes = {n: describe_failure(n, r) for n, r in replies if isinstance(r, Failure)}
                text, waits = study.explain_absence(offline, causes, members)
                raise (Postponed if waits else DeploymentError)(text)
            if reason := self._wait(offline):
                raise DeploymentError(reason)
            time.sleep(POLL_SECONDS)

    def _online(self) -> dict[str, bool]:
        members, online = self._state.members(), self._state.online()
        return {name: node in online for name, node in members.items()}

    def _exchange(self, number: int) -> None:
        self._send(exchange=number)
        self._state.garbage.collect_if_large()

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
            self.wfile.write(msgspec.json.encode(event) + b"\n")


def _read(reply: Message) -> object:
    try:
        return None if reply.has_error() else wire.unpack(reply.content)
    except ProtocolError:
        return "on another release of fedvis"


def _statement(answer: object) -> Statement | str:
    if isinstance(answer, Statement | str):
        return answer
    reason = answer.rule if isinstance(answer, Failure) else ""
    return f"unable to say: {reason or 'the reason is shown at that site.'}"
