"""`--engine deployment`."""

import subprocess
import tempfile

import pytest

import fedvis_app
from fedvis_app.synthetic import FIRMS, taxi_firms
from scripts.deploy_rig import FARES, heatmap
from tasks.errors import DataError

pytestmark = pytest.mark.processes


@pytest.fixture(autouse=True)
def nothing_is_left_behind(tmp_path, monkeypatch):
    started, start = [], subprocess.Popen
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        subprocess, "Popen", lambda *a, **k: started.append(start(*a, **k)) or started[-1]
    )
    yield
    servers = [process for process in started if "start" in process.args]
    assert len(servers) == 4 and all(process.poll() is not None for process in servers)
    assert list(tmp_path.glob("fedvis-*")) == []


def test_it_gives_the_local_engines_charts_for_table_and_field():
    spec = {
        "charts": FARES["charts"] | {"map": heatmap(64, model="field", parameters=600, rounds=3)}
    }
    sites, progress, local_progress = taxi_firms(20_000), [], []
    deployed = fedvis_app.run(spec, sites, engine="deployment", progress=progress.append)
    local = fedvis_app.run(spec, sites, progress=local_progress.append)
    assert {name: deployed[name].csv for name in deployed} == {n: local[n].csv for n in local}
    assert [view.site for view in deployed.outcome.views] == sorted(FIRMS)
    assert progress == local_progress != []


def test_it_shows_a_sites_own_error():
    sites = taxi_firms(1000)
    sites[FIRMS[1]] = sites[FIRMS[1]].rename_columns({"fare": "other", "payment": "fare"})
    sites[FIRMS[1]] = sites[FIRMS[1]].append_column("payment", sites[FIRMS[1]]["fare"])
    with pytest.raises(DataError, match=rf"(?s)site {FIRMS[1]}: .*fare"):
        fedvis_app.run(FARES, sites, engine="deployment")


def test_it_cleans_up_after_ctrl_c(monkeypatch):
    def interrupt(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("fedvis_app.engines.loopback.Loopback.await_sites", interrupt)
    with pytest.raises(KeyboardInterrupt):
        fedvis_app.run(FARES, taxi_firms(1000), engine="deployment")
