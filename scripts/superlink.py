"""A simulation SuperLink for `flwr run` that ends with its caller. Flower's own would stay."""

import os
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from fedvis_app.flower.telemetry import TELEMETRY_OFF


@contextmanager
def own_superlink(home: Path) -> Iterator[dict[str, str]]:
    """Yields the environment in which `flwr run` uses it."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    env = os.environ | TELEMETRY_OFF | {"FLWR_HOME": str(home), "PATH": path}
    connection = f'[superlink.own]\naddress = "127.0.0.1:{port}"\ninsecure = true\n'
    (home / "config.toml").write_text(f'[superlink]\ndefault = "own"\n{connection}')
    address = ["--host", "127.0.0.1", "--port", str(port)]
    with (home / "superlink.log").open("wb") as log:
        link = subprocess.Popen(
            ["flower-superlink", "--insecure", "--simulation", *address],
            env=env,
            cwd=home,
            stdout=log,
            stderr=log,
            start_new_session=True,
        )
    try:
        while link.poll() is None:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
                break
            with suppress(subprocess.TimeoutExpired):
                link.wait(0.2)
        yield env
    finally:
        os.killpg(link.pid, signal.SIGTERM)
        link.wait()
