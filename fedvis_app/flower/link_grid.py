"""The Grid of one deployed run. It hears of a reply at once, and gives up on a lost site."""

import math
import time
from collections.abc import Callable, Iterable

from flwr.app import Message, Metadata, RecordDict
from flwr.app.message import make_message
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.serverapp import Grid
from flwr.supercore.run import Run

from fedvis_app.flower.link_state import RosterLinkState
from strategies.fedavg import Stopped

LOOK_SECONDS = 0.25


class LinkGrid(Grid):
    """`wait` is told which sites have yet to answer, and returns a reason to stop, if any."""

    def __init__(
        self,
        state: RosterLinkState,
        run: Run,
        members: dict[str, int],
        wait: Callable[[list[str]], str | None],
    ) -> None:
        self.lost: dict[str, str] = {}  # why each was given up
        self._state, self._run, self._wait = state, run, wait
        self._names = {node: name for name, node in members.items()}
        self._sign_ins = state.sign_ins.copy()
        self._greeted: set[int] = set()
        self._stopped = False

    @property
    def run(self) -> Run:
        return self._run

    def set_run(self, run: Run) -> None:
        self._run = run

    def get_node_ids(self) -> Iterable[int]:
        return list(self._names)

    def create_message(
        self,
        content: RecordDict,
        message_type: str,
        dst_node_id: int,
        group_id: str,
        ttl: float | None = None,
    ) -> Message:
        return Message(content, dst_node_id, message_type, ttl=ttl, group_id=group_id)

    def push_messages(self, messages: Iterable[Message]) -> Iterable[str]:
        own = [self._of_this_run(message) for message in messages]
        self._state.post(own)
        return [message.metadata.message_id for message in own]

    def pull_messages(self, message_ids: Iterable[str]) -> Iterable[Message]:
        return [reply for name in message_ids if (reply := self._state.take_reply(name))]

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        messages = list(messages)
        nodes = [message.metadata.dst_node_id for message in messages]
        owed = dict(zip(self.push_messages(messages), nodes, strict=True))
        deadline = time.monotonic() + (math.inf if timeout is None else timeout)
        replies: list[Message] = []
        while owed and time.monotonic() < deadline:
            self._keep_going(owed.values())
            with self._state.news:
                if not (fresh := list(self.pull_messages(owed))):
                    self._state.news.wait(LOOK_SECONDS)
            for reply in fresh:
                self._greeted.add(owed.pop(reply.metadata.reply_to_message_id))
            replies += fresh
            self._lose_sites(owed)
        return replies

    def _keep_going(self, owing: Iterable[int]) -> None:
        self._state.acknowledge_task_heartbeat(self._run.primary_task_id or 0)
        if not self._stopped and (reason := self._wait([self._names[node] for node in owing])):
            self._stopped = True  # the abort still has to go out
            raise Stopped(reason)

    def _lose_sites(self, owed: dict[str, int]) -> None:
        """Stop waiting for those that cannot answer."""
        online = self._state.online()
        for message_id, node in list(owed.items()):
            restarted = self._state.sign_ins[node] != self._sign_ins[node]
            if restarted and node not in self._greeted and not self._state.is_received(message_id):
                self._sign_ins[node] = self._state.sign_ins[node]  # it had nothing to forget
            elif restarted or node not in online:
                self.lost[self._names[node]] = "was restarted" if restarted else "went offline"
                del owed[message_id]

    def _of_this_run(self, message: Message) -> Message:
        """Flower stamps a message with the process's one run, and this process has several."""
        given = message.metadata
        metadata = Metadata(
            run_id=self._run.run_id,
            message_id="",
            src_node_id=SUPERLINK_NODE_ID,
            dst_node_id=given.dst_node_id,
            reply_to_message_id="",
            group_id=given.group_id,
            created_at=given.created_at,
            ttl=given.ttl,
            message_type=given.message_type,
        )
        return make_message(metadata, message.content)
