"""The one process that holds every simulated site, with its keys and its rows, for a whole run.

Flower hands a message to whichever of Ray's actors is free, so an actor cannot hold a site. It only
passes the message on. With three sites on two SuperNodes, a message for site 3 goes

    ServerApp -> SuperNode 2 -> any actor -> socket -> the worker -> site 3's ClientApp

and the reply comes back the same way. Under `--engine simulation` the worker is the caller's own
process. Under `flwr run` it is a thread of the actor that gets the run's first query.
"""

import socket
from collections.abc import Callable, Sequence

from flwr.app import Message

from fedvis_app.client_app import LiveRuns
from fedvis_app.engines.rehearsal import RehearsalSite
from fedvis_app.engines.simulation.relay import answer_next
from fedvis_app.flower.grids import context
from tasks.spec import Spec

QueryAnswer = dict[str, str | int]  # the coordinator reads it


def serve_sites(
    listener: socket.socket,
    spec: Spec,
    sites: Sequence[RehearsalSite],
    *,
    finish: Callable[[], QueryAnswer] = dict,
    keep_waiting: Callable[[], bool] = lambda: True,
) -> None:
    """Answer one message at a time, until the query that ends the run."""
    app = LiveRuns(lambda node: sites[node.node_id - 1]).app
    finished = False

    def answer(request: Message | str) -> Message | QueryAnswer:
        nonlocal finished
        if isinstance(request, Message):
            return app(request, context(int(request.metadata.group_id)))
        if request == "start":
            return {"spec": spec.to_text(), "sites": len(sites)}
        finished = True
        return finish()

    while not finished and keep_waiting():
        answer_next(listener, answer)
