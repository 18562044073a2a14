"""Switches off Flower's and Ray's telemetry and update checks, before either is imported."""

import os

TELEMETRY_OFF = {
    "FLWR_TELEMETRY_ENABLED": "0",
    "FLWR_DISABLE_UPDATE_CHECK": "1",
    "FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION": "1",
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def disable_telemetry() -> None:
    os.environ.update(TELEMETRY_OFF)


def disable_cloud_probe() -> None:
    """Ray asks cloud metadata addresses where it is, unless HOME holds a cluster's config.

    For a process that is about to start Ray and does nothing else.
    """
    import atexit
    import shutil
    import tempfile
    from pathlib import Path

    config = "ray_bootstrap_config.yaml"
    if not (Path.home() / config).exists():
        os.environ.setdefault("FLWR_HOME", str(Path.home() / ".flwr"))
        os.environ["HOME"] = os.environ["USERPROFILE"] = home = tempfile.mkdtemp(prefix="fedvis-")
        atexit.register(shutil.rmtree, home, ignore_errors=True)
        Path(home, config).write_text("provider: {type: local}\n")
