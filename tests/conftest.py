import gc
import os
import signal
from pathlib import Path

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from fedvis_app.cli import app  # also switches off telemetry, before any test imports Flower
from tasks.errors import FedvisError

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
os.environ.setdefault("OMP_NUM_THREADS", "1")  # idle ones spin, on the other workers' cores
# A shell starts a background job deaf to Ctrl-C, which some tests press.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(items):
    """Files that start processes or browsers go first, so that the workers end together."""
    slow = {item.path for item in items if {"processes", "browser"} & set(item.keywords)}
    items.sort(key=lambda item: item.path not in slow)
    gc.freeze()  # or every full collection walks the libraries and the tests
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship."""
    if named := os.environ.get("FEDVIS_DATA"):  # then a wrong path must not pass as a skip
        assert Path(named).is_dir(), f"FEDVIS_DATA names {named}, which is no folder"
        return Path(named).absolute()
    beside = Path(__file__).parents[2] / "shared" / "data"
    if not beside.is_dir():
        pytest.skip("set FEDVIS_DATA to the folder of public data sets")
    return beside


@pytest.fixture
def fedvis():
    """Runs a command in this process, and gives its exit status and all that it said."""

    def run(*arguments, typed=None):
        result = CliRunner().invoke(app, list(map(str, arguments)), input=typed)
        if isinstance(result.exception, FedvisError):
            return 1, f"{result.output}{result.exception}"
        if not isinstance(result.exception, SystemExit | None):
            raise result.exception
        return result.exit_code, result.output

    return run
