"""A SuperNode's connection to the SuperLink, without the part that runs apps.

Stock Flower downloads each run's app bundle and starts a process on it for every message. A site
takes only Flower's Fleet connection (signed requests, heartbeats, messages in chunks), and answers
in its own process:

    with connect(address, certificate, key, retry) as node:
        while True:
            if message := node.receive():
                node.send(app(message, context))

So a site opens no port, and no bundle reaches it, whatever task the SuperLink asks for.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from cryptography.hazmat.primitives.asymmetric.ec import EllipticCurvePrivateKey
from flwr.app import Message
from flwr.supercore.heartbeat import HeartbeatSender
from flwr.supercore.inflatable.inflatable_object import (
    get_all_nested_objects,
    get_object_tree,
    no_object_id_recompute,
)
from flwr.supercore.inflatable.inflatable_utils import (
    pull_and_inflate_object_from_tree,
    push_objects,
)
from flwr.supercore.run import RunNotRunningException
from flwr.supernode.fleet_http_connection import http_request_response

from fedvis_app.federation.server_log import log
from fedvis_app.flower.compatibility import patch
from fedvis_app.flower.envelopes import (
    enclosed,
    header_of,
    use_small_chunks,
    with_id,
    with_metadata,
)
from fedvis_app.flower.fleet_client import Retry, client_class
from fedvis_app.flower.garbage import Garbage

HEARTBEAT_SECONDS = 15  # a site counts as offline after twice this


class NodeConnection:
    def __init__(self, calls: tuple[Any, ...]) -> None:
        (
            self.node_id,
            self._pull_header,
            self._push_header,
            self._get_run,
            _get_bundle,
            self._pull_object,
            self._push_object,
            self._confirm,
        ) = calls
        self.bundle_hashes: dict[int, str] = {}  # by run, as the SuperLink states them
        self.garbage = Garbage()
        self._unconfirmed = ""  # the id of the last message, if its reply is to confirm it

    def receive(self) -> Message | None:
        """The next message; none if the long poll ends empty, or if its run ends meanwhile."""
        if not (offered := self._pull_header()):
            return None
        header, tree = offered
        run = header.metadata.run_id
        with _dropped_on_failure("receive"):
            if is_first := run not in self.bundle_hashes:
                self.bundle_hashes[run] = self._get_run(run).fab_hash
            pull, confirm = partial(self._pull_object, run), partial(self._confirm, run)
            if tree.object_id == self._unconfirmed:  # its reply was lost, and there is no second
                confirm(tree.object_id)
                return None
            if whole := enclosed(header):
                # By the first, the coordinator tells whether a site that restarts was in the run.
                if is_first:
                    confirm(tree.object_id)
                else:
                    self._unconfirmed = tree.object_id
                self.garbage.add(whole)
                return whole
            message = pull_and_inflate_object_from_tree(tree, pull, confirm, return_type=Message)
            self.garbage.add(message)
            return with_metadata(message, run_id=run, message_id=tree.object_id)
        return None

    def send(self, reply: Message) -> None:
        with _dropped_on_failure("send"), no_object_id_recompute():
            self.garbage.add(reply := with_id(reply))
            wanted, session = self._push_header(reply, get_object_tree(reply), 0.0)
            push = partial(self._push_object, reply.metadata.run_id, session)
            push_objects(get_all_nested_objects(reply), push, object_ids_to_push=wanted)


@contextmanager
def connect(
    address: str, certificate: str, key: EllipticCurvePrivateKey, retry: Retry
) -> Iterator[NodeConnection]:
    # Flower has no setting for any of these.
    patch(http_request_response, "FleetHttpClient", client_class(retry))
    patch(http_request_response, "HEARTBEAT_DEFAULT_INTERVAL", HEARTBEAT_SECONDS)
    patch(http_request_response, "remove_content_from_message", header_of)
    patch(HeartbeatSender, "HEARTBEAT_DEFAULT_INTERVAL", HEARTBEAT_SECONDS)
    use_small_chunks()
    with http_request_response(
        address,
        insecure=False,
        root_certificates=certificate.encode(),
        authentication_keys=(key, key.public_key()),
    ) as calls:
        yield NodeConnection(calls)


@contextmanager
def _dropped_on_failure(verb: str) -> Iterator[None]:
    """One message must not take the site's other runs with it."""
    try:
        yield
    except RunNotRunningException:
        pass
    except Exception as error:
        log(f"cannot {verb} a message: {error}")
