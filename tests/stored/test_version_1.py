"""What release 0.1.0 stored opens whole."""

import json
import shutil
import ssl
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import fedvis_app

SAMPLES = Path(__file__).with_name("version-1")
FINGERPRINT = "0169-1517-3cd3-f7ac-7486-b452-5634-8a91-e07e-5c70-3515-8c59"
SITES = ("east", "north", "south")


@pytest.fixture
def federation(tmp_path):
    return shutil.copytree(SAMPLES / "federation", tmp_path / "federation")


@pytest.mark.parametrize("name", SITES)
def test_a_sites_keys_roster_ledger_and_log(fedvis, federation, name):
    site = federation / name
    assert FINGERPRINT in fedvis("site", "status", site)[1]
    assert "survey: epsilon 0.75 spent, 1.25 of 2 left" in fedvis("site", "budget", site)[1]
    written = len((site / "audit.jsonl").read_text().splitlines())
    assert fedvis("site", "approve", site, "a39af44649d6")[0] == 0
    status, log = fedvis("site", "audit", site)
    assert (status, len(log.splitlines())) == (0, written + 1)


def test_a_sites_settings_and_approvals(fedvis, federation):
    def check(spec):
        return fedvis("check", federation / f"{spec}.toml", "--site", federation / "north")

    assert check("exact")[0] == 0
    assert "will wait" not in check("exact")[1]
    assert "will wait" in check("waiting")[1]
    assert "spec 4457526f02b6 was declined" in check("declined")[1]
    assert "a39af44649d6" in fedvis("site", "pending", federation / "north")[1]


def test_a_coordinators_folder_and_the_cards(fedvis, federation):
    coordinator = federation / "coordinator"
    assert FINGERPRINT not in fedvis("coordinator", "remove", coordinator, "north")[1]
    assert (
        FINGERPRINT in fedvis("coordinator", "add", coordinator, federation / "north/north.card")[1]
    )
    ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(coordinator / "tls.pem")
    assert fedvis("coordinator", "rekey", coordinator)[0] == 0
    assert "127.0.0.1:28443" in (coordinator / "coordinator.toml").read_text()


@pytest.mark.parametrize("name", ["exact", "noisy", "trained"])
def test_a_saved_run_gives_its_tables_and_its_report_again(fedvis, tmp_path, name):
    saved = SAMPLES / "runs" / name
    assert fedvis("render", saved, "--out", tmp_path)[0] == 0
    tables = list(saved.glob("*.csv"))
    assert tables
    assert [(tmp_path / table.name).read_text() for table in tables] == [
        table.read_text() for table in tables
    ]
    before, after = (json.loads((run / "report.json").read_text()) for run in (saved, tmp_path))
    for chart, facts in before.pop("charts").items():
        assert facts.items() <= after["charts"][chart].items()
    assert before.items() <= after.items()


def test_a_saved_field_model_gives_the_pooled_counts():
    rows = pd.concat(pd.read_csv(SAMPLES / "federation" / site / "visits.csv") for site in SITES)
    model = fedvis_app.load_model(SAMPLES / "runs/trained/private/field.safetensors")
    pooled = pd.crosstab(rows.age // 20, rows.ward)[list("CAB")]
    assert np.array_equal(model.predict(), pooled)
    assert model.query(x=45, y="B") == pooled.loc[2, "B"]


def test_a_saved_paper_model_gives_the_values_that_its_run_drew():
    model = fedvis_app.load_model(SAMPLES / "runs/trained/private/paper.safetensors")
    drawn = pd.read_csv(SAMPLES / "runs/trained/paper.csv")
    predicted = [
        model.query(x=age, y=ward) for age, ward in zip(drawn.age, drawn.ward, strict=True)
    ]
    assert np.round(predicted, 2).tolist() == drawn["count"].tolist()
