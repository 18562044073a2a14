"""The process in which `--engine simulation` runs Flower's simulation runtime.

`flwr run` would start the same runtime, after seconds spent on a SuperLink and on packing the app.
"""

import os

from flwr.simulation import run_simulation

from fedvis_app.engines.simulation.apps import client, server

# One actor with every core: it starts soonest, and never has to replay a site.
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
