"""Follows docs/deployment.md in network namespaces, then breaks things and checks what happens.

    sudo python -m scripts.deploy_drills [WORD ...]

With words, only the drills whose names hold one are run. Needs iproute2 and nftables, and
touches no network but the one it makes. The rides are synthetic. Exits with 1 if a drill fails.
"""

import shutil
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from filelock import FileLock

from fedvis_app.federation.keys import SiteKeys
from fedvis_app.site.site_folder import SiteFolder
from scripts.deploy_namespaces import (
    HUB,
    OFFICE,
    SITES,
    Machines,
    await_spec,
    follow_the_docs,
    isolate,
)
from scripts.deploy_rig import (
    FARES,
    Ending,
    Submission,
    heatmap,
    local_tables,
    loopback,
    snapshot,
    tables,
    write_rides,
    write_spec,
)
from scripts.deploy_stock import run_stock_app, start_stock_superlink
from tasks.spec import load_spec

DOCS = Path(__file__).parents[1] / "docs" / "deployment.md"
MID_RUN = "exchange 3"

EDITED_APP = """
import sys

from flwr.clientapp import ClientApp
from flwr.serverapp import ServerApp

from fedvis_app.server_app import coordinate

if "site" in sys.argv:
    open({trace!r}, "w").close()
client = ClientApp()
server = ServerApp()
client.train()(lambda message, context: open({trace!r}, "w"))
server.main()(lambda grid, context: coordinate(grid, {spec!r}, sites=3))
"""


def require(holds: object, otherwise: str) -> None:
    if not holds:
        raise AssertionError(otherwise)


class Drills:
    def __init__(self, root: Path) -> None:
        self.machines = Machines(root, (HUB, *SITES, "west", OFFICE))
        self.files = [root / name / "rides.csv" for name in SITES]
        self.charts = [root / name / "site" / "charts" for name in SITES]
        self.hub, self.spec = root / HUB / "hub", root / HUB / "rides.toml"
        write_rides(self.files, 100_000)
        follow_the_docs(self.machines, DOCS)
        self.north = SiteFolder.open(root / "north" / "site")
        self.submit().ending()  # the drills ask as the coordinator, which needs its own approval
        for name in SITES:
            self.machines.must(name, f"fedvis site approve site {await_spec(self.machines, name)}")
        self.expected = local_tables(self.spec, self.files)
        self.require_charts()
        for name in SITES:
            require(not self.machines.must(name, "ss -Hltux"), f"{name} listens on a socket")

    def submit(self) -> Submission:
        return Submission(self.spec, self.hub)

    def require_charts(self) -> None:
        for charts in self.charts:
            require(tables(charts / "latest") == self.expected, f"{charts} is not the local result")

    def finishes(self, ending: Ending) -> str:
        require(ending.status == 0, ending.text)
        self.require_charts()
        return f"finished, {ending.seconds:.1f} s"

    def fails(self, words: str, within: float, cause: Callable[[], Ending]) -> str:
        before = snapshot(*self.charts)
        ending = cause()
        require(ending.status == 1 and words in ending.text, ending.text)
        require(ending.seconds <= within, f"took {ending.seconds:.1f} s, over {within} s")
        require(snapshot(*self.charts) == before, "the charts changed")
        return f"{ending.seconds:.1f} s: {ending.text.partition('error: ')[2].splitlines()[0]}"

    def fails_at_once(self, words: str) -> str:
        return self.fails(words, 5, lambda: self.submit().until("exchange 1").ending())

    def fails_mid_run(self, words: str, within: float, act: Callable[[], object]) -> str:
        def cause() -> Ending:
            run = self.submit().until(MID_RUN)
            act()
            return run.ending()

        return self.fails(words, within, cause)

    def next_run_works(self) -> None:
        for name in {HUB, *SITES} - self.machines.servers.keys():
            self.machines.start(name)
        self.machines.await_sites()
        self.finishes(self.submit().ending())

    def drill_site_offline_at_the_start(self) -> str:
        self.machines.stop("north", signal.SIGTERM)
        return self.fails("offline: north", 15, lambda: self.submit().ending())

    def drill_site_killed_mid_round(self) -> str:
        return self.fails_mid_run("north went offline", 35, partial(self.machines.stop, "north"))

    def drill_site_killed_and_restarted(self) -> str:
        def restart() -> None:
            self.machines.stop("north")
            self.machines.start("north")

        return self.fails_mid_run("north was restarted", 15, restart)

    def drill_coordinator_killed_mid_run(self) -> str:
        return self.fails_mid_run("coordinator stopped", 5, partial(self.machines.stop, HUB))

    def drill_coordinator_stopped_mid_run(self) -> str:
        stop = partial(self.machines.stop, HUB, signal.SIGTERM)
        return self.fails_mid_run("coordinator stopped", 5, stop)

    def drill_output_folder_unwritable(self) -> str:
        (self.north.path / "charts").chmod(0o555)
        try:
            return self.fails_at_once("north cannot write to its output folder")
        finally:
            (self.north.path / "charts").chmod(0o755)

    def drill_policy_refusal(self) -> str:
        with restored(settings := self.north.settings_file):
            settings.write_text(settings.read_text().replace('values = ["fare"]', ""))
            return self.fails_at_once("north refused: rule values")

    def drill_spec_not_approved(self) -> str:
        payments = {"charts": {"payments": {"type": "pie", "x": "payment"}}}
        other = write_spec(self.machines.root / "other.toml", payments)
        return self.fails(
            "north refused: rule approval",
            5,
            lambda: Submission(other, self.hub).until("exchange 1").ending(),
        )

    def drill_node_not_on_the_roster(self) -> str:
        machines, root = self.machines, self.machines.root
        machines.must("west", "fedvis site init site --name west")
        shutil.copy(self.north.settings_file, root / "west" / "site")
        shutil.copy(root / "west" / "site" / "west.card", root / HUB)
        machines.must(HUB, "fedvis coordinator add hub west.card")
        shutil.copy(self.hub / "roster.toml", root / "west")
        machines.must("west", "fedvis site pin site roster.toml")
        machines.start("west", "fedvis site start site")
        machines.await_sites()
        try:
            result = self.fails_at_once("not on the roster: west")
        finally:
            machines.must(HUB, "fedvis coordinator remove hub west")
        require(machines.servers.pop("west").wait(30) == 1, "the removed site went on")
        return result

    def drill_swapped_public_key(self) -> str:
        roster = self.north.roster()
        cards = [SiteKeys.generate(c.name).card if c.name == "east" else c for c in roster.members]
        with restored(self.north.roster_file):
            roster.model_copy(update={"members": tuple(cards)}).write(self.north.roster_file)
            return self.fails_at_once("unlike the others' is pinned at north")

    def drill_slow_site(self) -> str:
        run = self.submit().until(MID_RUN)
        with FileLock(self.north.path / "audit.lock"):  # it sends nothing unrecorded
            time.sleep(75)  # longer than any of Flower's heartbeats last
        return self.finishes(run.ending())

    def drill_cut_that_drops_packets(self) -> str:
        return self._cut("north", "drop")

    def drill_cut_that_resets_connections(self) -> str:
        return self._cut("north", "reject with tcp reset")

    def drill_cut_at_the_coordinator(self) -> str:
        return self._cut(HUB, "drop")

    def _cut(self, name: str, verdict: str) -> str:
        run = self.submit().until(MID_RUN)
        with self.machines.cut(name, verdict):
            time.sleep(10)
            require(run.process.poll() is None, "the run did not wait for the cut to end")
        return self.finishes(run.ending())

    def drill_two_specs_together(self) -> str:
        first, second = self.submit(), self.submit()
        return f"{self.finishes(first.ending())}; {self.finishes(second.ending())}"

    def drill_edited_bundle_from_a_stock_superlink(self) -> str:
        (root := self.machines.root / "edited").mkdir()
        trace = root / "the-bundle-ran"
        with loopback(root, SITES) as deployment:
            start_stock_superlink(deployment)
            for name in SITES:
                deployment.start(name)
            app = EDITED_APP.format(trace=str(trace), spec=load_spec(FARES).to_text())
            output = run_stock_app(deployment, app)
        require("north refused: the run came with an app bundle" in output, output)
        require(not trace.exists(), "the bundle's code ran")
        return "refused by every site, and not run"

    def drill_five_sites_on_loopback(self) -> str:
        return self._many(5)

    def drill_twelve_sites_on_loopback(self) -> str:
        return self._many(12)

    def _many(self, count: int) -> str:
        (root := self.machines.root / f"{count}-sites").mkdir()
        names = [f"site-{number:02}" for number in range(count)]
        field = heatmap(72, model="field", parameters=1000, rounds=5)
        spec = write_spec(root / "spec.toml", {"charts": FARES["charts"] | {"map": field}})
        with loopback(root, names, 100_000) as deployment:
            deployment.start_all()
            ending = Submission(spec, deployment.coordinator.path).ending()
        require(ending.status == 0, ending.text)
        expected = local_tables(spec, [root / f"{name}.csv" for name in names])
        for name in names:
            require(tables(root / name / "charts" / "latest") == expected, f"{name} differs")
        return f"the local engine's tables at every site, {ending.seconds:.1f} s"


@contextmanager
def restored(file: Path) -> Iterator[None]:
    content = file.read_bytes()
    try:
        yield
    finally:
        file.write_bytes(content)


def main() -> None:
    isolate()
    failed = False
    with tempfile.TemporaryDirectory() as scratch:
        drills = Drills(Path(scratch))
        print("ok    the docs, followed: the local engine's tables at every site", flush=True)
        for name, drill in vars(Drills).items():
            if name.startswith("drill_") and any(word in name for word in sys.argv[1:] or [""]):
                title = name.removeprefix("drill_").replace("_", " ")
                try:
                    result = drill(drills)
                    drills.next_run_works()
                    print(f"ok    {title}: {result}", flush=True)
                except AssertionError as error:
                    failed = True
                    print(f"FAIL  {title}: {error}", flush=True)
                    drills.next_run_works()
        for name in list(drills.machines.servers):
            drills.machines.stop(name)
    sys.exit(failed)


if __name__ == "__main__":
    main()
