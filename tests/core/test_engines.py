"""Every engine, `flwr run` and a wheel give the local engine's tables."""

import json
import os
import pickle
import re
import shutil
import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from fedvis_app.engines import ENGINES
from fedvis_app.flower.grids import LocalGrid, context
from fedvis_app.flower.telemetry import TELEMETRY_OFF
from fedvis_app.site import participant
from fedvis_app.synthetic import LAT, LON, city_rides
from scripts.superlink import own_superlink
from tasks.binning import kept_rows
from tasks.errors import RunFailed
from tasks.page.assets import bundled
from tests.pooled import pooled_map
from tests.reading.test_stopping import wait_until

CHECKOUT, BIN = Path(__file__).parents[2], Path(sys.executable).parent
ASSETS = ["tasks/page/assets/page.js", "tasks/page/assets/page.css"]
FIVE_NODES = "num-supernodes=5 init-args-num-cpus=3 client-resources-num-cpus=1"
SPEC = f"""
[charts.map]
type = "heatmap"
x = {{ column = "lon", range = {list(LON)}, bins = 36 }}
y = {{ column = "lat", range = {list(LAT)}, bins = 18 }}
model = "field"
rounds = 3

[charts.fares]
type = "bar"
x = "payment"
value = {{ mean = "fare" }}

[charts.km]
type = "histogram"
x = "km"
"""


@pytest.fixture(scope="module")
def job(tmp_path_factory):
    """A spec, three sites' files, and the local engine's output."""
    folder = tmp_path_factory.mktemp("job")
    (folder / "spec.toml").write_text(SPEC)
    for name, (_, rows) in zip("abc", pd.DataFrame(city_rides(9000)).groupby("firm"), strict=True):
        rows.to_csv(folder / f"{name}.csv", index=False)
    fedvis_app.run(folder / "spec.toml", sorted(folder.glob("*.csv")), out=folder / "local")
    return folder


def tables(folder):
    found = {path.name: path.read_text() for path in folder.glob("*.csv")}
    assert len(found) == 3
    return found


def assets_are_in(page):
    text = page.read_text(encoding="utf-8")
    script, style = ((CHECKOUT / name).read_text(encoding="utf-8") for name in ASSETS)
    return bundled(script) in text and style in text


def test_a_site_opens_its_rows_once(job, monkeypatch):
    opened, open_rows = [], kept_rows.open_rows
    monkeypatch.setattr(
        kept_rows, "open_rows", lambda *a, **k: opened.append(a) or open_rows(*a, **k)
    )
    fedvis_app.run(job / "spec.toml", sorted(job.glob("*.csv")))
    assert len(opened) == 3


def test_telemetry_is_off_before_flower_or_ray_start(tmp_path):
    code = (
        "import json, os, sys, fedvis_app; assert 'flwr' not in sys.modules\n"
        "early = dict(os.environ)\n"
        "import fedvis_app.engines.simulation.apps; assert 'ray' not in sys.modules\n"
        "assert os.path.exists(os.path.expanduser('~/ray_bootstrap_config.yaml'))\n"
        "print(json.dumps(early))"
    )
    env = os.environ | {"FLWR_TELEMETRY_ENABLED": "1", "HOME": str(tmp_path)}
    early = json.loads(subprocess.check_output([sys.executable, "-c", code], env=env))
    assert early["FLWR_TELEMETRY_ENABLED"] == "0"
    assert early.items() >= TELEMETRY_OFF.items()


@pytest.fixture
def flwr_apps(tmp_path, monkeypatch):
    """Runs the apps of `flwr run` in this process, and gives all that the ServerApp was sent."""
    (tmp_path / "ray_bootstrap_config.yaml").touch()  # so that the import leaves HOME alone
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setattr(sys, "tracebacklimit", 1000, raising=False)
    with patch.dict(os.environ):  # the import sets variables for Ray
        from fedvis_app.engines.simulation.apps import client, server

    def run(**given):
        config = dict.fromkeys(["sites", "data", "read", "split-by"], "")
        config |= {key.replace("_", "-"): str(value) for key, value in given.items()}
        replies = []

        def node_app(message, node):
            node.run_config, node.node_config["partition-id"] = config, node.node_id - 1
            replies.append(client(message, node))
            return replies[-1]

        with suppress(RunFailed):
            server(LocalGrid(node_app, 2), context())
        assert not list(Path(scratch).glob("*/worker.sock"))
        return [reply.content for reply in replies]

    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # a socket's path must be short
        monkeypatch.setattr(tempfile, "tempdir", scratch)
        yield run


def test_a_simulated_site_lives_for_the_whole_run(job, tmp_path, flwr_apps, monkeypatch):
    started, analyse = [], participant.analyse
    monkeypatch.setattr(
        participant, "analyse", lambda *a, **k: started.append(a[1]) or analyse(*a, **k)
    )
    sites = ",".join(str(job / f"{name}.csv") for name in "abc")
    plan, *_ = flwr_apps(spec=job / "spec.toml", sites=sites, out=tmp_path / "out")
    assert tables(tmp_path / "out") == tables(job / "local")
    assert started == ["a", "b", "c"]
    assert set(plan["answer"]) == {"spec", "sites"}


@pytest.mark.parametrize(
    ("rows", "x"),
    [
        ("Zanzibar,1\nZanzibar,2\n", '"km"'),
        ("firm,km\na,1\nb,2\nc,Zanzibar\n", '{ column = "km", range = [0, 9] }'),
        ("firm,km\na,1\nb,2\nc,Zanzibar\n", '"km"'),
    ],
    ids=["naming the sites", "reading ahead", "during the run"],
)
def test_flwr_run_tells_the_coordinator_nothing_of_a_sites_file(tmp_path, flwr_apps, rows, x):
    (data := tmp_path / "rows.csv").write_text(rows)
    (spec := tmp_path / "spec.toml").write_text(f'[charts.km]\ntype = "histogram"\nx = {x}')
    replies = flwr_apps(spec=spec, data=data, split_by="firm", out=tmp_path / "out")
    assert b"Zanzibar" not in pickle.dumps(replies)
    said = replies[-1]["answer"]["error"]
    assert "Zanzibar" in Path(said.rpartition(" is in ")[2]).read_text()


def simulate(job, out, last_site):
    sites = [part for path in ("a.csv", "b.csv", last_site) for part in ("--site", path)]
    command = [BIN / "fedvis", "run", "spec.toml", *sites, "--engine", "simulation", "--out", out]
    return subprocess.run(command, cwd=job, capture_output=True, text=True, timeout=300)


@pytest.mark.processes
def test_the_simulation_engine_gives_the_local_tables(job, tmp_path):
    finished = simulate(job, tmp_path, "c.csv")
    assert finished.returncode == 0, finished.stderr
    assert tables(tmp_path) == tables(job / "local")


@pytest.mark.processes
def test_a_failed_simulation_exits_non_zero_with_the_cause(job, tmp_path):
    finished = simulate(job, tmp_path / "out", "absent.csv")
    assert finished.returncode == 1
    assert "absent.csv" in finished.stderr
    assert "Traceback" not in finished.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.processes
@pytest.mark.parametrize(
    "federation", [[], ["--federation-config", FIVE_NODES]], ids=["plain", "three actors"]
)
def test_flwr_run_gives_the_local_tables(job, tmp_path, federation):
    sites = ",".join(str(job / f"{name}.csv") for name in "abc")
    config = f"spec='{job / 'spec.toml'}' sites='{sites}' out='{tmp_path / 'out'}'"
    (tmp_path / "tasks.py").write_text("raise SystemExit")  # in Flower's working directory
    with own_superlink(tmp_path) as env:
        command = ["flwr", "run", ".", "--stream", "--run-config", config, *federation]
        log = subprocess.check_output(command, env=env, cwd=CHECKOUT, text=True, timeout=300)
    assert f"Open {tmp_path / 'out' / 'index.html'}" in log
    assert tables(tmp_path / "out") == tables(job / "local")
    assert assets_are_in(tmp_path / "out" / "index.html")


STOPPED = """
import sys, time, pandas, fedvis_app
def pause(progress):
    print(flush=True)
    time.sleep(300)
frames = [pandas.read_csv(f"{name}.csv") for name in "abc"]
fedvis_app.run("spec.toml", frames, engine=sys.argv[1], progress=pause)
"""


@pytest.mark.processes
@pytest.mark.parametrize("engine", ENGINES)
def test_a_run_that_is_told_to_stop_leaves_no_folder_and_no_process(job, tmp_path, engine):
    def processes():
        """The environment of each that descends from the run."""
        found = []
        for file in Path("/proc").glob("[0-9]*/environ"):
            with suppress(OSError):
                found.append(file.read_bytes())
        return [variables for variables in found if f"STOPPED={tmp_path}".encode() in variables]

    environment = os.environ | {"TMPDIR": str(tmp_path), "STOPPED": str(tmp_path)}
    command = [sys.executable, "-c", STOPPED, engine]
    with subprocess.Popen(command, cwd=job, env=environment, stdout=subprocess.PIPE) as run:
        assert run.stdout.readline()
        folders = {*tmp_path.iterdir()} | {
            Path(os.fsdecode(folder))
            for variables in processes()
            for folder in re.findall(rb"RAY_TMPDIR=([^\0]+)", variables)
        }
        run.terminate()
    assert folders
    wait_until(lambda: not processes())
    assert processes() == []
    assert [each for each in (*folders, *tmp_path.iterdir()) if each.exists()] == []


def test_a_copy_of_the_app_takes_no_script_from_other_code(tmp_path):
    copied = shutil.ignore_patterns("*.js", "*.css")
    shutil.copytree(CHECKOUT / "tasks", tmp_path / "tasks", ignore=copied)
    command = [sys.executable, "-c", "from tasks.page.assets import asset; asset('page.js')"]
    subprocess.run(command, cwd=tmp_path, check=True)
    with (tmp_path / "tasks" / "page" / "html_file.py").open("a") as module:
        module.write("# another release")
    assert b"pip install -e ." in subprocess.run(command, cwd=tmp_path, capture_output=True).stderr


@pytest.mark.processes
def test_the_demo_runs_from_a_wheel_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", tmp_path, CHECKOUT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,), target = tmp_path.glob("*.whl"), tmp_path / "installed"
    assert set(ASSETS) <= set(zipfile.ZipFile(wheel).namelist())
    install = [
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-deps",
        "--no-index",
        "-t",
        target,
        wheel,
    ]
    subprocess.run(install, check=True, capture_output=True)
    env = os.environ | {"PYTHONPATH": str(target)}
    said = subprocess.check_output(
        [target / "bin" / "fedvis", "demo"], cwd=tmp_path, env=env, text=True
    )
    assert said.splitlines()[-1] == f"Open {Path('fedvis-demo/index.html')}"
    assert assets_are_in(tmp_path / "fedvis-demo" / "trained" / "index.html")
    assert fedvis_app.Result.load(tmp_path / "fedvis-demo").report["linked"]["rows"] > 990_000

    demo, rides = (
        fedvis_app.Result.load(tmp_path / "fedvis-demo" / "trained"),
        pd.DataFrame(city_rides(1_000_000, habits=True)),
    )
    plane = [
        {"column": "lon", "range": LON, "bins": 360},
        {"column": "lat", "range": LAT, "bins": 180},
    ]
    expected = pooled_map(rides, *plane)
    assert np.nansum(abs(demo["pickups"].array - expected)) / expected.sum() < 0.049
    assert demo["payment"].table["value"].tolist() == rides.payment.value_counts().tolist()
