"""A study as sites keep it: a saved run of format version 2, and records of version 1."""

import json
import shutil
from pathlib import Path

from scripts.deploy_rig import tables

STUDY = Path(__file__).parents[1] / "stored" / "version-2" / "study"


def test_its_saved_run_gives_its_tables_and_its_report_again(fedvis, tmp_path):
    assert fedvis("render", STUDY / "run", "--out", tmp_path)[0] == 0
    assert len(tables(tmp_path)) == 7
    assert tables(tmp_path) == tables(STUDY / "run")
    before, after = (json.loads((r / "report.json").read_text()) for r in (STUDY / "run", tmp_path))
    for chart, facts in before["charts"].items():
        assert facts.items() <= after["charts"][chart].items()


def test_its_records_keep_the_figures_after_one_new_ride(folders, north, ask):
    for name, site in folders.sites.items():
        shutil.copytree(STUDY / name / "published", site.path / "published")
        rides = (STUDY / name / "rides.csv").read_text().splitlines(keepends=True)
        (folders.root / f"{name}.csv").write_text("".join(rides + rides[-1:] * (site is north)))
    assert ask(STUDY / "study.toml") == [""]
    assert tables(north.path / "charts" / "latest") == tables(STUDY / "run")
