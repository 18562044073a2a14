"""Grids, through which a ServerApp reaches its nodes, for runs that Flower does not start."""

from collections.abc import Iterable
from typing import NoReturn

from flwr.app import Context, Message, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid

from fedvis_app.flower.envelopes import allow_new_messages


class RoundTripGrid(Grid):
    """A Grid of fixed nodes that serves `send_and_receive`, which is all the strategy uses."""

    def __init__(self, nodes: Iterable[int]) -> None:
        self._nodes = list(nodes)

    def get_node_ids(self) -> Iterable[int]:
        return self._nodes

    def _unused(self, *args: object, **keywords: object) -> NoReturn:
        raise NotImplementedError("this Grid only sends and receives")

    set_run = create_message = push_messages = pull_messages = _unused
    run = property(_unused)


class LocalGrid(RoundTripGrid):
    """Calls a ClientApp in this process, as nodes 1 to `nodes`."""

    def __init__(self, app: ClientApp, nodes: int) -> None:
        super().__init__(range(1, nodes + 1))
        self._app = app
        allow_new_messages()

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        return [self._app(message, context(message.metadata.dst_node_id)) for message in messages]


class MultiplexGrid(RoundTripGrid):
    """Carries sites 1 to `sites` over however many nodes a simulation has.

    A message names its site in `group_id`.
    """

    def __init__(self, grid: Grid, nodes: list[int], sites: int) -> None:
        super().__init__(range(1, sites + 1))
        self._grid, self._carriers = grid, nodes

    def send_and_receive(
        self, messages: Iterable[Message], *, timeout: float | None = None
    ) -> Iterable[Message]:
        by_site = {str(message.metadata.dst_node_id): message for message in messages}
        carried = [
            Message(
                message.content,
                self._carriers[int(site) % len(self._carriers)],
                message.metadata.message_type,
                group_id=site,
            )
            for site, message in by_site.items()
        ]
        return [
            Message(reply.content, reply_to=by_site[reply.metadata.group_id])
            for reply in self._grid.send_and_receive(carried, timeout=timeout)
            if reply.has_content()
        ]


def context(node: int = 0, run_config: dict[str, str] | None = None) -> Context:
    return Context(1, node, {}, RecordDict(), dict(run_config or {}))
