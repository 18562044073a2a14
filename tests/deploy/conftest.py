import tomllib

import pytest
import tomli_w

from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.site.deployed_site import DeployedSite
from scripts.deploy_rig import loopback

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
def configure():
    """Sets keys of a site's `[policy]`, and of its data set's `allow` and `privacy`."""

    def change(site, policy=(), allow=(), privacy=()):
        settings = tomllib.loads(site.settings_file.read_text())
        settings["policy"].update(policy)
        settings["datasets"]["rides"]["allow"].update(allow)
        settings["datasets"]["rides"]["privacy"].update(privacy)
        site.settings_file.write_text(tomli_w.dumps(settings))

    return change
