"""Flower Grids of our own. Every use of Flower's private names for rehearsals is here."""

from collections.abc import Iterable
from typing import NoReturn

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid
from flwr.supercore.task_identity import TaskIdentity


class _RoundTripGrid(Grid):
    """A Grid of nodes 1 to n that serves `send_and_receive`, which is all the strategy uses."""

    def __init__(self, nodes: int) -> None:
        self._nodes = range(1, nodes + 1)

    def get_node_ids(self) -> Iterable[int]:
        return self._nodes

    def _unused(self, *args: object, **keywords: object) -> NoReturn:
        raise NotImplementedError("this Grid only sends and receives")

    set_run = create_message = push_messages = pull_messages = _unused
    run = property(_unused)


class LocalGrid(_RoundTripGrid):
    """Calls a ClientApp in this process."""

    def __init__(self, app: ClientApp, nodes: int) -> None:
        super().__init__(nodes)
        self._app = app
        if TaskIdentity._run_id is None:  # a Message cannot be built without these
            TaskIdentity.run_id, TaskIdentity.task_id, TaskIdentity.node_id = 1, 1, 0

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        return [self._app(message, context(message.metadata.dst_node_id)) for message in messages]


class SeatedGrid(_RoundTripGrid):
    """Seats any number of sites on a simulation's nodes, of which Flower starts two by default.

    A message names its seat in `group_id`.
    """

    def __init__(self, grid: Grid, hosts: list[int], seats: int) -> None:
        super().__init__(seats)
        self._grid, self._hosts = grid, hosts

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        by_seat = {str(message.metadata.dst_node_id): message for message in messages}
        hosted = [
            Message(
                message.content,
                self._hosts[int(seat) % len(self._hosts)],
                message.metadata.message_type,
                group_id=seat,
            )
            for seat, message in by_seat.items()
        ]
        return [
            Message(reply.content, reply_to=by_seat[reply.metadata.group_id])
            for reply in self._grid.send_and_receive(hosted, timeout=timeout)
            if reply.has_content()
        ]


def context(node: int = 0, run_config: dict[str, str] | None = None) -> Context:
    return Context(1, node, {}, RecordDict(), dict(run_config or {}))
