"""Follows docs/deployment.md with four sites and a member with no data, then plays a month of use.

    sudo python -m scripts.deploy_month

Each machine is a network namespace, as in `deploy_drills`, and the rides are synthetic. The steps
build on each other, so the first that fails ends the script, with 1.
"""

import os
import shlex
import signal
import sqlite3
import subprocess
import tempfile
import tomllib
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import pandas as pd

from fedvis_app.site.site_folder import SiteFolder
from scripts.deploy_drills import DOCS, require, restored
from scripts.deploy_namespaces import (
    HUB,
    OFFICE,
    SITES,
    Machines,
    await_spec,
    follow_the_docs,
    isolate,
)
from scripts.deploy_rig import heatmap, local_tables, tables, write_rides, write_spec

FOUR = (*SITES, "west")
REPORT: dict[str, Any] = {
    "title": "Monthly report",
    "charts": {"takings": {"type": "bar", "x": "payment", "value": {"sum": "fare"}}},
}
CONSENT = "with-and-without = true"
NOISY = {"title": "Noisy", "charts": {"map": heatmap(8)}, "privacy": {"epsilon": 0.5}}

# Signs the report once, as the office or with made-up keys in north's name, and sends that request.
SEND = """
import sys, msgspec
from pathlib import Path
from fedvis_app.federation.keys import SiteKeys
from fedvis_app.federation.signatures import sign
from fedvis_app.requester.requesters import AtMember
from strategies.signed import Signed
from tasks.spec import load_spec

office, text, kept = AtMember(Path("site")), load_spec("report.toml").to_text(), Path(sys.argv[1])
keys = SiteKeys.generate("north") if kept.name == "forged" else office.folder.keys()
if not kept.exists():
    kept.write_bytes(msgspec.json.encode(sign(keys, office.roster(), "run", text)[0]))
office.post(msgspec.json.decode(kept.read_bytes(), type=Signed), text, lambda event: None)
"""


class Month:
    def __init__(self, root: Path) -> None:
        self.root, self.machines = root, Machines(root, (HUB, OFFICE, *FOUR))
        write_rides([root / name / "rides.csv" for name in FOUR], 20_000)
        follow_the_docs(self.machines, DOCS, FOUR)
        self.sites = {name: SiteFolder.open(root / name / "site") for name in FOUR}
        for name, spec in {"report": REPORT, "noisy": NOISY}.items():
            write_spec(root / OFFICE / f"{name}.toml", spec)

    def begin(self, command: str) -> Future[str]:
        return ThreadPoolExecutor().submit(self.machines.must, OFFICE, command)

    def decide(self, sites: Sequence[str], verb: str = "approve") -> None:
        for name in sites:
            self.machines.must(name, f"fedvis site {verb} site {await_spec(self.machines, name)}")

    def fails(self, command: str, words: str, at: str = OFFICE) -> str:
        done = self.machines.run(at, command)
        require(done.returncode == 1 and words in done.stderr, done.stdout + done.stderr)
        return done.stderr

    def require_report(self, sites: Sequence[str]) -> None:
        """Against sums by pandas, at the office and at each of these sites."""
        rides = pd.concat(pd.read_csv(self.root / name / "rides.csv") for name in sites)
        expected = rides.groupby("payment").fare.sum()
        for name in (OFFICE, *sites):
            file = self.root / name / "site/charts/monthly-report/latest/takings.csv"
            drawn = pd.read_csv(file, index_col=0).iloc[:, -1]
            require(((drawn - expected).abs() < 0.005).all(), f"{name} has {drawn}, not {expected}")

    def restart(self, name: str, command: str | None = None) -> None:
        self.machines.stop(name, signal.SIGTERM)
        self.machines.start(name, command)
        self.machines.await_sites()

    def step_a_remote_analyst_asks_from_python(self) -> str:
        code = 'import fedvis_app; print(fedvis_app.connect("site").run("report.toml", wait=True))'
        run = self.begin(f"python -c '{code}'")
        self.decide(FOUR)
        run.result()
        self.require_report(FOUR)
        for site in self.sites.values():
            askers = {entry["by"] for entry in site.audit.events("asked", "approved")}
            require(askers == {"north", OFFICE}, f"the log names {askers}")
        kept = (self.sites["east"].path / "charts" / "latest").rglob("*")
        return f"the run keeps {sum(file.stat().st_size for file in kept) / 1e6:.2f} MB at a site"

    def step_a_forged_and_a_replayed_request(self) -> str:
        send = f"python -c {shlex.quote(SEND)}"
        self.fails(f"{send} forged", "coordinator refused: rule request: it was not signed")
        self.machines.must(OFFICE, f"{send} own")
        self.fails(f"{send} own", "coordinator refused: rule request: this request has been used")
        self.restart(HUB)  # it forgets, and the sites do not
        self.fails(f"{send} own", "west refused: rule request: this request has been used")
        return "refused by the coordinator, and after its restart by the sites"

    def step_an_outage_is_waited_out(self) -> str:
        self.machines.stop("west", signal.SIGTERM)
        failure = self.fails("fedvis submit report.toml --site site", "offline: west")
        (line,) = (line for line in failure.splitlines() if line.startswith("sites = "))
        write_spec(self.root / OFFICE / "without.toml", tomllib.loads(line) | REPORT)
        self.fails("fedvis submit without.toml --site site", "with and without west")
        require("offline" in self.machines.must(OFFICE, "fedvis specs --site site"), "not offline")
        write_spec(self.root / OFFICE / "new.toml", REPORT | {"title": "A new study"})
        run = self.begin("fedvis submit new.toml --site site --wait")
        self.decide(SITES)
        require(not run.done(), "it did not wait")
        self.machines.start("west")
        self.decide(["west"])
        run.result()
        return f"offered {line}, and refused that; the others approved a study before west was back"

    def step_a_member_sits_a_study_out(self) -> str:
        study = {"title": "Map", "charts": {"rides": {"type": "bar", "x": "district"}}}
        for site in self.sites.values():
            _replace(site.settings_file, 'axes = ["lon",', 'axes = ["district", "lon",')
        file = write_spec(self.root / OFFICE / "study.toml", study)
        self.fails("fedvis submit study.toml --site site", "waits for approval")
        self.decide(SITES)
        self.decide(["west"], "decline")
        failure = self.fails("fedvis submit study.toml --site site --wait", "was declined")
        file.write_text(f"{failure.splitlines()[-1]}\n{file.read_text()}")
        run = self.begin("fedvis submit study.toml --site site --wait")
        self.decide(SITES)
        run.result()
        expected = local_tables(study, [self.root / name / "rides.csv" for name in SITES])
        require(tables(self.root / OFFICE / "site/charts/map/latest") == expected, "other tables")
        require(not (self.sites["west"].path / "charts" / "map").exists(), "west has the charts")
        return "west declined, and the other three ran the study"

    def step_a_member_consents_and_is_away_again(self) -> str:
        self.fails("fedvis submit without.toml --site site", "would give away its own figures")
        _replace(self.sites["west"].settings_file, "\nvalues =", f"\n{CONSENT}\nvalues =")
        self.fails("fedvis submit without.toml --site site", "waits for approval")
        self.machines.stop("west", signal.SIGTERM)
        self.decide(SITES)
        self.machines.must(OFFICE, "fedvis submit without.toml --site site")
        self.require_report(SITES)
        self.machines.start("west")
        return "the report of the other three"

    def step_the_report_is_run_again_on_new_rows(self) -> str:
        write_rides([self.root / name / "rides.csv" for name in FOUR], 30_000)
        self.machines.must(OFFICE, "fedvis submit report.toml --site site --wait")
        self.require_report(FOUR)
        pins = [len(list(site.audit.events("pinned"))) for site in self.sites.values()]
        require(pins == [1] * 4, f"pins: {pins}")
        return "with no new approval, and one pin at each site all month"

    def step_a_full_output_disk(self) -> str:
        (disk := self.root / "small").mkdir()
        run = "fedvis submit noisy.toml --site site"
        self.fails(run, "waits for approval")
        self.decide(FOUR)
        with restored(settings := self.sites["north"].settings_file), self._mounted(disk):
            _replace(settings, 'output = "charts"', f'output = "{disk}"')
            self.fails(run, "north has a full disk")
        require(not any(site.ledger.spent("rides") for site in self.sites.values()), "spent")
        self.machines.must(OFFICE, run)
        return "named, with no epsilon spent and no approval used up"

    def step_a_database_in_wal_mode_in_a_read_only_folder(self) -> str:
        (folder := self.root / "north" / "export").mkdir()
        with closing(sqlite3.connect(folder / "rides.db")) as database:
            database.execute("PRAGMA journal_mode = wal")
            pd.read_csv(self.root / "north" / "rides.csv").to_sql("rides", database, index=False)
        folder.chmod(0o555)
        with restored(settings := self.sites["north"].settings_file):
            _replace(settings, "~/rides.csv", "~/export/rides.db")
            self.machines.must(OFFICE, "fedvis submit report.toml --site site")
        self.require_report(FOUR)
        return "read"

    def step_proxy_settings_meant_for_other_programs(self) -> str:
        socks = "env -u no_proxy -u https_proxy -u HTTPS_PROXY ALL_PROXY=socks5://127.0.0.1:1080"
        submit, start = "fedvis submit report.toml --site site", "fedvis site start site"
        self.fails(f"{socks} NO_PROXY= {submit}", "error: ALL_PROXY does not name an HTTP proxy")
        self.machines.stop("north", signal.SIGTERM)
        self.fails(f"{socks} NO_PROXY= {start}", "error: ALL_PROXY does not name", "north")
        exempt = f"{socks} NO_PROXY=fd00::/8,.example.org"
        self.machines.start("north", f"{exempt} {start}")
        self.machines.must(OFFICE, f"{exempt} {submit} --wait")
        return "an error with its remedy, and with that remedy a run"

    def step_a_member_is_removed(self) -> str:
        self.machines.must(HUB, "fedvis coordinator remove hub west")
        words = "the coordinator has removed west"
        return self.fails("fedvis submit report.toml --site site", words).splitlines()[-1]

    @contextmanager
    def _mounted(self, folder: Path) -> Iterator[None]:
        """A disk of 1 MB, in the mounts of north's running site."""
        enter = ["nsenter", "--mount", f"--target={self.machines.servers['north'].pid}"]
        subprocess.run(
            [*enter, "mount", "-t", "tmpfs", "-o", "size=1m", "none", folder], check=True
        )
        try:
            yield
        finally:
            subprocess.run([*enter, "umount", folder], check=True)


def _replace(file: Path, old: str, new: str) -> None:
    file.write_text(file.read_text().replace(old, new))


def main() -> None:
    isolate()
    with tempfile.TemporaryDirectory() as scratch:
        month = Month(Path(scratch))
        print("ok    the docs, followed", flush=True)
        for name, step in vars(Month).items():
            if name.startswith("step_"):
                title = name.removeprefix("step_").replace("_", " ")
                try:
                    print(f"ok    {title}: {step(month)}", flush=True)
                except (AssertionError, SystemExit) as error:
                    print(f"FAIL  {title}: {error}", flush=True)
                    os._exit(1)  # a requester may still be waiting
        for name in list(month.machines.servers):
            month.machines.stop(name)


if __name__ == "__main__":
    main()
