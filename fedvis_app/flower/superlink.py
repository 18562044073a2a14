"""Flower's SuperLink as an ASGI app with no port of its own, on a state that we supply."""

from base64 import b64decode

from fastapi import HTTPException, Request
from flwr.proto.fleet_pb2 import DeactivateNodeRequest
from flwr.supercore.constant import FLEET_HTTP_PUBLIC_KEY_HEADER
from flwr.superlink.main import create_app
from flwr.superlink.routers.fleet.node_auth import authenticate_node
from starlette.types import Scope

from fedvis_app.flower.compatibility import IncompatibleFlower, require, require_use
from fedvis_app.flower.link_state import RosterLinkState

_AUTHENTICATION = "NodeAuthMiddleware"
_UNUSED_MIDDLEWARE = {  # each costs every request, and these have no work in a Fleet call
    "ControlSensitiveResponseMiddleware",
    "ControlAuthenticationMiddleware",
    "ControlLicenseMiddleware",
    "ControlEventLogMiddleware",
    "FleetEventLogMiddleware",
}


class SuperLink:
    """`app` also holds the Control API, which has no login. Route only Fleet calls to it."""

    def __init__(self, state: RosterLinkState) -> None:
        self._state = state
        self.app = app = create_app()
        require_use(authenticate_node, "protobuf_request")
        require(app.state, "enable_supernode_auth", "linkstate_factory")
        require(app.state.linkstate_factory, "state_instance")
        app.state.enable_supernode_auth = True
        app.state.linkstate_factory.state_instance = state
        layers = [(getattr(layer.cls, "__name__", ""), layer) for layer in app.user_middleware]
        if missing := {_AUTHENTICATION, *_UNUSED_MIDDLEWARE} - {name for name, _ in layers}:
            raise IncompatibleFlower(f"{min(missing)} in its SuperLink")
        app.user_middleware = [layer for name, layer in layers if name not in _UNUSED_MIDDLEWARE]

    def authenticate(self, scope: Scope) -> None:
        """Raises 401 unless a member signed the request's headers. Reads none of its body."""
        request = Request({**scope, "app": self.app, "state": {}})
        try:
            key = b64decode(request.headers.get(FLEET_HTTP_PUBLIC_KEY_HEADER, ""))
        except ValueError:
            raise HTTPException(401) from None
        # Flower checks the signed headers against the node that a body names; this stands in.
        node = self._state.get_node_id_by_public_key(key) or 0
        request.state.protobuf_request = DeactivateNodeRequest(node_id=node)
        authenticate_node(request)
