"""The coordinator's process: Flower's SuperLink behind the gate, and the desk beside it."""

import gc
import logging
import socket
import threading

import anyio.to_thread
import uvicorn
from flwr.common.constant import SUPERLINK_NODE_ID
from flwr.supercore.task_identity import TaskIdentity

from fedvis_app.coordinator.control import SOCKET, socket_path
from fedvis_app.coordinator.control_server import Desk
from fedvis_app.coordinator.coordinator_folder import CoordinatorFolder
from fedvis_app.federation.cards import split_address
from fedvis_app.federation.files import DeploymentError, sole_process
from fedvis_app.federation.journal import say
from fedvis_app.flower.gate import make_gate
from fedvis_app.flower.link_state import RosterLinkState
from strategies.roster import MAX_SITES


class _Server(uvicorn.Server):
    def __init__(self, folder: CoordinatorFolder, state: RosterLinkState) -> None:
        self._state = state
        config = uvicorn.Config(
            make_gate(state),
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
        # Every site's held request for work occupies a thread.
        anyio.to_thread.current_default_thread_limiter().total_tokens = 4 * MAX_SITES
        await super().startup(sockets)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._state.close()
        await super().shutdown(sockets)


def serve(folder: CoordinatorFolder) -> None:
    logging.getLogger("flwr").setLevel(logging.WARNING)
    # Flower builds no message without these; each run's Grid then puts in its own.
    TaskIdentity.run_id, TaskIdentity.task_id, TaskIdentity.node_id = 0, 0, SUPERLINK_NODE_ID
    listen = folder.settings().listen
    state = RosterLinkState(folder)
    members = state.members()
    with sole_process(folder.path), _listen(listen) as port:
        server = _Server(folder, state)
        threading.Thread(target=_open_desk(folder, state).serve_forever, daemon=True).start()
        say(f"the coordinator listens on {listen} for {', '.join(members) or 'no site yet'}")
        gc.freeze()  # so that a collection does not walk the libraries
        server.run([port])


def _listen(address: str) -> socket.socket:
    host, port = split_address(address)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)
    except OSError as error:
        raise DeploymentError(
            f"cannot listen on {address}: {error.strerror}. Change `listen` in coordinator.toml."
        ) from None


def _open_desk(folder: CoordinatorFolder, state: RosterLinkState) -> Desk:
    file = folder.path / SOCKET
    file.unlink(missing_ok=True)
    with socket_path(folder.path) as path:
        desk = Desk(path, state)
    file.chmod(0o600)
    return desk
