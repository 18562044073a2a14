"""The regressors through the whole encrypted protocol, as the experiments run them."""

import csv
from unittest.mock import Mock

import pytest

import fedvis_app
from scripts import paper_experiment, sweeps
from scripts.points import CHART, Points, counts, relative_error

MAPS = {
    "haikou_didi_2017_09_20": (110.14, 110.52, 19.902, 20.07),
    "nyc_uber_2014_04": (-74.10, -73.70, 40.60, 40.90),
    "beijing_tdrive_2008": (116.10, 116.75, 39.70, 40.15),
}


def rows_of(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


@pytest.mark.parametrize("name", MAPS)
def test_field_is_within_one_percent_of_a_real_map_in_ten_rounds(real_data, name):
    points = Points.read(real_data / f"{name}.parquet", {"lon": "lon", "lat": "lat"}, MAPS[name])
    result = fedvis_app.run(points.spec(model="field", rounds=10), points.deal(skew=1))
    assert relative_error(counts(result), points.pooled()) <= 0.01
    assert result.report["charts"][CHART]["parameters"] <= 40_000


def test_paper_reaches_the_published_error_on_haikou_with_unlike_sites(real_data):
    name, bins = "haikou_didi_2017_09_20", (36, 18)
    points = Points.read(real_data / f"{name}.parquet", {"lon": "lon", "lat": "lat"}, MAPS[name])
    result = fedvis_app.run(points.spec(bins, model="paper", rounds=400), points.deal(skew=0.5))
    assert relative_error(counts(result), points.pooled(bins)) <= paper_experiment.PUBLISHED_ERROR


def test_the_papers_experiment_goes_on_where_it_stopped(tmp_path, monkeypatch):
    def experiment(out):
        options = ["--rows", "3000", "--bins", "12", "6", "--every", "4", "--rounds", "6"]
        paper_experiment.main([*options, "--out", str(tmp_path / out)])
        (folder,) = (tmp_path / out / "paper").iterdir()
        assert (folder / "maps.html").exists()
        return [row | {"cpu_seconds": ""} for row in rows_of(folder / "errors.csv")]

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(paper_experiment, "write_table", Mock(side_effect=KeyboardInterrupt))
        experiment("a")
    assert list(tmp_path.glob("a/paper/*/paper-4.safetensors"))
    resumed = experiment("a")
    assert resumed == experiment("b")
    assert resumed[-1]["round"] == "6"
    assert float(resumed[-1]["estimate"]) == pytest.approx(float(resumed[-1]["true"]), rel=0.01)


def test_a_sweep_takes_any_point_file(tmp_path):
    lines = [f"{n % 17 / 10},{n % 13 / 10}" for n in range(500)]
    (tmp_path / "own.csv").write_text("\n".join(["east,north", *lines]))
    options = ["--lon", "east", "--lat", "north", "--only", "size", "held-out"]
    sweeps.main([str(tmp_path / "own.csv"), *options, "--out", str(tmp_path)])
    rows = rows_of(tmp_path / "sweeps" / "own" / "size.csv")
    assert {row["error"] for row in rows} == {"0.0"}
    assert (tmp_path / "sweeps" / "own" / "size.html").exists()
