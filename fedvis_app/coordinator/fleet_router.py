"""What the sites' port serves: ten calls of Flower's Fleet API, and members' signed requests.

The SuperLink's Control API, which has no login, has no route here, so nobody on the network or on
this machine can reach it.
"""

from dataclasses import dataclass

from fastapi import HTTPException, Request
from starlette.applications import Starlette
from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from fedvis_app.flower.superlink import SuperLink

FLEET_CALLS = (
    "activate-node",
    "deactivate-node",
    "send-node-heartbeat",
    "pull-messages",
    "push-messages",
    "get-run",
    "get-fab",  # a site of protocol 1 asks for it before it can be told to upgrade
    "pull-object",
    "push-object",
    "confirm-message-received",
)
MAX_BODY = 8 * 2**20  # Flower cuts arrays into chunks of 5 MiB
MAX_UNSIGNED_BODY = 2**12


def make_router(superlink: SuperLink, requests: list[Route]) -> Starlette:
    fleet = _BodyLimit(superlink)
    return Starlette(
        routes=[Route(f"/v1/fleet/{call}", fleet, methods=["POST"]) for call in FLEET_CALLS]
        + requests
    )


@dataclass(frozen=True)
class _BodyLimit:
    """Flower reads a whole body, of any size, before it asks who sent it."""

    superlink: SuperLink

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Request(scope).headers
        if "transfer-encoding" in headers:
            raise HTTPException(411)
        length = int(headers.get("content-length", 0))
        if length > MAX_BODY:
            raise HTTPException(413)
        if length > MAX_UNSIGNED_BODY:
            self.superlink.authenticate(scope)
        await self.superlink.app(scope, receive, send)
