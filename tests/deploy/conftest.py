import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import tomli_w

from fedvis_app.client_app import LiveRuns
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.grids import LocalGrid
from fedvis_app.server_app import coordinate
from fedvis_app.site.deployed_site import DeployedSite
from scripts.deploy_rig import loopback
from tasks.errors import RunFailed
from tasks.spec import load_spec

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
def ask(folders):
    """Runs specs side by side among those sites, in this process. Gives each one's error, or "".

    Every hello is answered, in the specs' order, before any run goes further.
    """
    sites, run_ids = list(folders.sites.values()), count(1)

    def together(*specs):
        turn, greeted = threading.Lock(), threading.Barrier(len(specs))
        has_greeted = threading.Semaphore(0)

        class Grid(LocalGrid):
            exchanges = 0

            def send_and_receive(self, messages, *, timeout=None):
                with turn:
                    replies = super().send_and_receive(messages)
                self.exchanges += 1
                if self.exchanges == 1:
                    has_greeted.release()
                    greeted.wait(60)
                return replies

        def run(spec_text, run_id):
            runs = LiveRuns(lambda node: DeployedSite(sites[node.node_id - 1], run_id, BUNDLE_HASH))
            try:
                coordinate(Grid(runs.app, len(sites)), spec_text)
            except RunFailed as error:
                return str(error)
            return ""

        with ThreadPoolExecutor(len(specs)) as pool:
            endings = []
            for spec in specs:
                endings.append(pool.submit(run, load_spec(spec).to_text(), next(run_ids) << 32))
                assert has_greeted.acquire(timeout=60)
        return [ending.result() for ending in endings]

    return together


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
