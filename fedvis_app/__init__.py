"""One chart of several organisations' data, without pooling their rows."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fedvis_app.flower.telemetry import disable_telemetry
from fedvis_app.package_names import OWN_PROCESS, load_packages

if TYPE_CHECKING:
    from fedvis_app.api import run
    from fedvis_app.requester.connection import connect
    from fedvis_app.results.result import Result
    from tasks.errors import FedvisError
    from tasks.regressors.saved import load_model

__all__ = ["FedvisError", "Result", "connect", "load_model", "run"]

# Imported on first use, so that the command line starts quickly.
_MODULES = {
    "run": "fedvis_app.api",
    "connect": "fedvis_app.requester.connection",
    "Result": "fedvis_app.results.result",
    "FedvisError": "tasks.errors",
    "load_model": "tasks.regressors.saved",
}

disable_telemetry()
if OWN_PROCESS.items() <= os.environ.items():
    load_packages(own_process=True)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    load_packages(own_process=False)
    return getattr(import_module(_MODULES[name]), name)
