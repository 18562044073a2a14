"""The sites' port: uvicorn and a Starlette router in front of Flower's SuperLink.

The SuperLink has no port of its own. Its Control API, which has no login, has no route here,
so nobody on the network or on this machine can reach it.
"""

import re
from base64 import b64decode
from dataclasses import dataclass

from fastapi import HTTPException, Request
from flwr.proto.fleet_pb2 import DeactivateNodeRequest
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER
from flwr.superlink.main import create_app
from flwr.superlink.routers.fleet.node_auth import authenticate_node
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from fedvis_app.flower.link_state import RosterLinkState

FLEET_CALLS = (
    "activate-node",
    "deactivate-node",
    "send-node-heartbeat",
    "pull-messages",
    "push-messages",
    "get-run",
    "get-fab",
    "pull-object",
    "push-object",
    "confirm-message-received",
)
MAX_BODY = 8 * 2**20  # Flower cuts arrays into chunks of 5 MiB
MAX_UNSIGNED_BODY = 2**12
_IDLE_LAYERS = r"\.(Control\w+|FleetEventLog)Middleware"


def make_gate(state: RosterLinkState) -> Starlette:
    superlink = create_app()
    superlink.state.enable_supernode_auth = True
    superlink.state.linkstate_factory.state_instance = state
    # Each layer costs every request, and these have no work here.
    superlink.user_middleware = [
        layer for layer in superlink.user_middleware if not re.search(_IDLE_LAYERS, str(layer.cls))
    ]
    fleet = _BoundedBody(superlink, state)
    gate = Starlette(
        routes=[Route(f"/v1/fleet/{call}", fleet, methods=["POST"]) for call in FLEET_CALLS]
    )
    gate.state.linkstate_factory = superlink.state.linkstate_factory
    return gate


@dataclass(frozen=True)
class _BoundedBody:
    """Flower reads a whole body, of any size, before it asks who sent it."""

    superlink: ASGIApp
    state: RosterLinkState

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope)
        if "transfer-encoding" in request.headers:
            raise HTTPException(411)
        length = int(request.headers.get("content-length", 0))
        if length > MAX_BODY:
            raise HTTPException(413)
        if length > MAX_UNSIGNED_BODY:
            self._require_member(request)
        await self.superlink(scope, receive, send)

    def _require_member(self, request: Request) -> None:
        try:
            key = b64decode(request.headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER, ""))
        except ValueError:
            raise HTTPException(401) from None
        # Flower checks the signed headers against the node that a body names; this stands in.
        node = self.state.get_node_id_by_public_key(key) or 0
        request.state.protobuf_request = DeactivateNodeRequest(node_id=node)
        authenticate_node(request)
