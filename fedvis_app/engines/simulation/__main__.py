"""The process in which `--engine simulation` runs Flower's simulation runtime."""

import os
import signal
import threading

from fedvis_app.engines.simulation.apps import client, server
from fedvis_app.flower.ray_runtime import simulate


def _end_ray_with_parent() -> None:
    os.read(0, 1)  # the parent holds the other end, and writes nothing
    os.killpg(os.getpid(), signal.SIGKILL)


threading.Thread(target=_end_ray_with_parent, daemon=True).start()
simulate(server, client)
