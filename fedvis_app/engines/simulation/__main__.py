"""The process in which `--engine simulation` runs Flower's simulation runtime."""

from fedvis_app.engines.simulation.apps import client, server
from fedvis_app.flower.ray_runtime import simulate

simulate(server, client)
