"""Flower's simulation runtime, started directly.

Flower deprecates `run_simulation` for `flwr run`, which starts the same runtime after seconds
spent on a SuperLink and on packing the app.
"""

import os

from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp
from flwr.simulation import run_simulation


def simulate(server: ServerApp, client: ClientApp) -> None:
    """On one SuperNode, and on one actor with every core, which starts soonest."""
    cores = os.cpu_count() or 1
    run_simulation(
        server,
        client,
        num_supernodes=1,
        backend_config={
            "init_args": {"num_cpus": cores, "num_gpus": 0},
            "client_resources": {"num_cpus": cores, "num_gpus": 0.0},
        },
    )
