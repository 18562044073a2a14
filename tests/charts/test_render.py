import shutil
import sys

import pandas as pd
import pytest
from typer.testing import CliRunner

import fedvis_app
from fedvis_app.cli import app
from fedvis_app.synthetic import LAT, LON
from tasks.errors import FedvisError, OutputError
from tests.charts.made_up import contents


@pytest.fixture(scope="module")
def finished(firms, tmp_path_factory):
    charts = {
        "map": {
            "type": "heatmap",
            "x": {"column": "lon", "range": LON, "bins": 12},
            "y": {"column": "lat", "range": LAT, "bins": 6},
            "frame": {"column": "time", "part": "weekday"},
            "model": "field",
            "rounds": 3,
            "min-count": 40,
        },
        "daily": {"type": "line", "x": "time", "color": "payment"},
    }
    folder = tmp_path_factory.mktemp("finished")
    fedvis_app.run({"charts": charts}, firms, out=folder)
    return folder


def render(*args):
    CliRunner().invoke(app, ["render", *map(str, args)], catch_exceptions=False)


def test_titles_and_colours_change_and_the_tables_do_not(finished, tmp_path):
    folder = shutil.copytree(finished, tmp_path / "run")
    looks = ['daily.palette=["#112233"]', "daily.title=2026", "x-title=Across", "scale=log"]
    render(folder, "--title", "Anew", *(f"--set={look}" for look in looks))
    page = (folder / "index.html").read_text()
    assert "<h1>Anew</h1>" in page and "<h2>2026</h2>" in page and "by Across and payment" in page
    figure = contents(page.encode())[1]["figure"]
    assert figure["data"][0]["line"]["color"] == "#112233"
    assert figure["layout"]["yaxis"]["type"] == "log"
    assert (folder / "map.csv").read_bytes() == (finished / "map.csv").read_bytes()


def test_a_slice_of_a_saved_model_shows_nothing_that_the_run_hid(finished, tmp_path):
    model = finished / "private" / "map.safetensors"
    render(model, "--out", tmp_path, "--slice", "frame=fri", "--slice", "x=-30.15..-29.91")
    whole, part = (pd.read_csv(folder / "map.csv") for folder in (finished, tmp_path))
    wanted = whole[(whole.time == "Fri") & (whole.lon >= -30.15) & (whole.lon < -29.91)]
    assert part.to_numpy().tolist() == wanted.to_numpy().tolist()
    assert 0 < len(part) < 8 * 6 and part["count"].min() >= 40
    assert not (tmp_path / "daily.csv").exists()


def test_a_window_of_dates_includes_its_last_day(finished, tmp_path):
    render(finished, "--out", tmp_path, "--slice", "daily.x=2026-04-03..2026-04-05")
    assert set(pd.read_csv(tmp_path / "daily.csv").time) == {f"2026-04-0{day}" for day in "345"}


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--set=min-count=0", "unknown key 'min-count'"),
        ("--set=dayly.title=A", "Did you mean 'daily'"),
        ("--set=title", "write KEY=VALUE"),
        ("--set=limits=[1,", "write a list"),
        ("--slice=frames=Mon", "Did you mean 'frame'"),
        ("--slice=frame=Fry", "Did you mean 'Fri'"),
        ("--slice=map.x=5..6", "has nothing at"),
        ("--slice=daily.x=April", "ISO form"),
        ("--image=gif", "Use png or svg"),
    ],
)
def test_a_mistake_is_explained_and_nothing_is_written(finished, tmp_path, option, message):
    with pytest.raises(FedvisError, match=message):
        render(finished, "--out", tmp_path / "out", option)
    assert not (tmp_path / "out").exists()


def test_a_slice_never_replaces_its_run(finished):
    with pytest.raises(OutputError, match="another folder"):
        render(finished, "--slice", "frame=Mon")


def test_export_without_its_extra_says_what_to_install(examples, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "kaleido", None)
    with pytest.raises(OutputError, match="pip install kaleido"):
        examples["bar"].export(tmp_path / "bar.png")


@pytest.mark.browser
def test_images_carry_their_title_and_method(finished, tmp_path):
    render(finished, "--out", tmp_path, "--chart", "daily", "--image", "png", "--image", "svg")
    assert (tmp_path / "daily.png").read_bytes().startswith(b"\x89PNG")
    picture = (tmp_path / "daily.svg").read_text()
    assert ">Daily<" in picture and "Pooled from 3 sites" in picture and ">Card<" in picture
