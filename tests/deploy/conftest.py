import tomllib

import pytest
import tomli_w
from typer.testing import CliRunner

from fedvis_app.cli import app
from fedvis_app.deploy.bundle import BUNDLE_HASH
from fedvis_app.deploy.deployed_site import DeployedSite
from scripts.deploy_rig import loopback
from tasks.errors import FedvisError

NAMES = ("east", "north", "south")


@pytest.fixture
def folders(tmp_path):
    """A coordinator and three sites that are set up, and not started."""
    return loopback(tmp_path, NAMES, rows=300)


@pytest.fixture
def north(folders):
    return folders.sites["north"]


@pytest.fixture
def new_run(north):
    return lambda: DeployedSite(north, 7, BUNDLE_HASH)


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


@pytest.fixture
def configure():
    """Sets keys of a site's `[policy]`, and of its data set's `allow` and `privacy`."""

    def change(site, policy=(), allow=(), privacy=()):
        settings = tomllib.loads(site.settings_file.read_text())
        settings["policy"].update(policy)
        settings["datasets"]["rides"]["allow"].update(allow)
        settings["datasets"]["rides"]["privacy"].update(privacy)
        site.settings_file.write_text(tomli_w.dumps(settings))

    return change
