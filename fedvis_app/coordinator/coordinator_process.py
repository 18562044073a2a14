"""`fedvis coordinator start`: serves the sites' port over TLS, and the control socket."""

import gc
import logging
import socket
import threading
from functools import lru_cache
from pathlib import Path

import anyio.to_thread
import uvicorn

from fedvis_app.coordinator.control import SOCKET, socket_path
from fedvis_app.coordinator.control_server import ControlServer
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.coordinator.fleet_router import make_router
from fedvis_app.coordinator.request_routes import MemberRequests
from fedvis_app.federation.cards import RosterFile, split_address
from fedvis_app.federation.files import DeploymentError, sole_process
from fedvis_app.federation.server_log import log
from fedvis_app.flower.link_state import RosterLinkState
from fedvis_app.flower.superlink import SuperLink
from strategies.roster import MAX_SITES


class _TlsServer(uvicorn.Server):
    def __init__(self, folder: CoordinatorFolder, state: RosterLinkState) -> None:
        self._state = state
        config = uvicorn.Config(
            make_router(SuperLink(state), MemberRequests(folder).routes),
            http="h11",  # bounds the size of headers
            ws="none",
            lifespan="off",
            ssl_certfile=folder.tls_file,
            proxy_headers=False,
            server_header=False,
            log_level="error",
            timeout_keep_alive=60,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        # Every site's long poll occupies a thread.
        anyio.to_thread.current_default_thread_limiter().total_tokens = 4 * MAX_SITES
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.close()
        await super().shutdown(sockets)


def serve(folder: CoordinatorFolder) -> None:
    logging.getLogger("flwr").setLevel(logging.WARNING)
    listen = folder.settings().listen
    state = RosterLinkState(lambda: node_keys(folder))
    members = state.members()
    with sole_process(folder.path), _listen(listen) as port:
        server = _TlsServer(folder, state)
        control = _open_control_socket(folder, state)
        threading.Thread(target=control.serve_forever, daemon=True).start()
        log(f"the coordinator listens on {listen} for {', '.join(members) or 'no site yet'}")
        gc.freeze()  # so that a collection does not walk the libraries
        server.run([port])


def node_keys(folder: CoordinatorFolder) -> dict[str, bytes]:
    """Asked for at every request, so that a change to the roster takes effect at once."""
    file = folder.roster_file.stat()
    return _read_node_keys(folder.roster_file, (file.st_ino, file.st_mtime_ns))


@lru_cache(maxsize=1)
def _read_node_keys(roster_file: Path, version: tuple[int, int]) -> dict[str, bytes]:
    cards = RosterFile.read(roster_file).members
    return {card.name: card.node_pem for card in cards if card.has_data}


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        server = socket.create_server((host, port), family=family)
        # Connections inherit it. Without it, a small response may wait for a round trip.
        server.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return server
    except OSError as error:
        raise DeploymentError(
            f"cannot listen on {address}: {error.strerror}. Change `listen` in coordinator.toml."
        ) from None


def _open_control_socket(folder: CoordinatorFolder, state: RosterLinkState) -> ControlServer:
    file = folder.path / SOCKET
    file.unlink(missing_ok=True)
    with socket_path(folder.path) as path:
        server = ControlServer(path, state)
    file.chmod(0o600)
    return server
