import json
import threading
import tomllib
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import tomli_w

from fedvis_app.client_app import LiveRuns
from fedvis_app.flower.bundle import BUNDLE_HASH
from fedvis_app.flower.grids import LocalGrid
from fedvis_app.site.deployed_site import DeployedSite
from fedvis_app.site.site_folder import SiteFolder
from scripts.deploy_rig import loopback, open_settings, write_rides
from strategies.fedavg import EncryptedFedAvg, Stopped
from strategies.messages import Hello
from tasks.spec import load_spec

NAMES = ("east", "north", "south")


@pytest.fixture
def folders(tmp_path):
    """A coordinator and three sites that are set up, and not started."""
    return loopback(tmp_path, NAMES, rows=300)


@pytest.fixture
def join(folders):
    """Adds a member, with rides or with no data, and has everyone pin the new roster."""

    def add(name, *, has_data=True):
        member = SiteFolder.create(folders.root / name, name, has_data=has_data)
        if has_data:
            write_rides([file := folders.root / f"{name}.csv"], 120)
            open_settings(file).write(member.settings_file)
        folders.coordinator.add([member.keys().card])
        folders.sites[name] = member
        folders.pin_everywhere()
        return member if has_data else folders.sites.pop(name)

    return add


@pytest.fixture
def north(folders):
    return folders.sites["north"]


@pytest.fixture
def new_run(north):
    return lambda: DeployedSite(north, 7, BUNDLE_HASH)


@pytest.fixture
def ask(folders):
    """Runs specs, or hellos, side by side, in this process. Gives each one's error, or "".

    Every hello is answered, in the specs' order, before any run goes further.
    """
    run_ids = count(1)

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

        def run(spec, run_id):
            hello = spec if isinstance(spec, Hello) else Hello(load_spec(spec).to_text())
            names = json.loads(hello.spec_text).get("sites", folders.sites)
            sites = [folders.sites[name] for name in names]
            strategy = EncryptedFedAvg(hello, dict(enumerate(names, 1)))
            runs = LiveRuns(lambda node: DeployedSite(sites[node.node_id - 1], run_id, BUNDLE_HASH))
            try:
                strategy.run(Grid(runs.app, len(sites)), 60, lambda exchange: None)
            except Stopped as error:
                return str(error)
            together.sealed_output = strategy.sealed_output
            return ""

        with ThreadPoolExecutor(len(specs)) as pool:
            endings = []
            for spec in specs:
                endings.append(pool.submit(run, spec, next(run_ids) << 32))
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
