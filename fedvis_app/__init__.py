"""One chart of several organisations' data, without pooling their rows."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fedvis_app.flower.telemetry import disable_telemetry

if TYPE_CHECKING:
    from fedvis_app.api import run
    from fedvis_app.results.result import Result
    from tasks.errors import FedvisError
    from tasks.regressors.saved import load_model

__all__ = ["FedvisError", "Result", "load_model", "run"]

# Imported on first use, so that the command line starts quickly.
_HOMES = {
    "run": "fedvis_app.api",
    "Result": "fedvis_app.results.result",
    "FedvisError": "tasks.errors",
    "load_model": "tasks.regressors.saved",
}

disable_telemetry()


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
