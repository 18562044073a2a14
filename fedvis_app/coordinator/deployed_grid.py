"""The Grid of one deployed run. It hears of a reply at once, and gives up on a lost site."""

import math
import time
from collections.abc import Callable, Iterable

from flwr.app import Message

from fedvis_app.flower.grids import RoundTripGrid
from fedvis_app.flower.link_state import RosterLinkState
from strategies.fedavg import Stopped

POLL_SECONDS = 0.25


class DeployedGrid(RoundTripGrid):
    """`wait` is told which sites have yet to answer, and returns a reason to stop, if any."""

    def __init__(
        self,
        state: RosterLinkState,
        run_id: int,
        members: dict[str, int],
        wait: Callable[[list[str]], str | None],
    ) -> None:
        super().__init__(members.values())
        self.lost: dict[str, str] = {}  # why each was given up
        self._state, self._run_id, self._wait = state, run_id, wait
        self._names = {node: name for name, node in members.items()}
        self._logins = state.logins.copy()
        self._in_run: set[int] = set()  # those that have answered, and so hold this run's key
        self._stopped = False
        self._pending: dict[str, int] = {}  # the last exchange's unanswered messages, and to whom

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        messages = list(messages)
        nodes = [message.metadata.dst_node_id for message in messages]
        self._pending = dict(zip(self._state.post(self._run_id, messages), nodes, strict=True))
        return self._collect(timeout)

    def await_aborted(self, timeout: float) -> None:
        """Keep the abort on offer to a busy site, which holds the run's budget until it hears."""
        self._stopped = True
        self._collect(timeout)

    def _collect(self, timeout: float | None) -> list[Message]:
        pending = self._pending
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        replies: list[Message] = []
        while pending and time.monotonic() < deadline:
            self._keep_going(pending.values())
            with self._state.changed:
                if not (fresh := list(filter(None, map(self._state.take_reply, pending)))):
                    self._state.changed.wait(POLL_SECONDS)
            for reply in fresh:
                self._in_run.add(pending.pop(reply.metadata.reply_to_message_id))
            replies += fresh
            self._drop_lost_sites(pending)
        return replies

    def _keep_going(self, nodes: Iterable[int]) -> None:
        self._state.keep_alive(self._run_id)
        if not self._stopped and (reason := self._wait([self._names[node] for node in nodes])):
            self._stopped = True  # the abort still has to go out
            raise Stopped(reason)

    def _drop_lost_sites(self, pending: dict[str, int]) -> None:
        online = self._state.online()
        for message_id, node in list(pending.items()):
            restarted = self._state.logins[node] != self._logins[node]
            if restarted and node not in self._in_run and not self._state.is_received(message_id):
                self._logins[node] = self._state.logins[node]  # it had nothing to forget
            elif restarted or node not in online:
                self.lost[self._names[node]] = "was restarted" if restarted else "went offline"
                del pending[message_id]
