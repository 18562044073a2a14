"""The output folder, and the mistakes that users make."""

import json
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import fedvis_app
from fedvis_app.cli import main
from fedvis_app.results import run_file
from tasks.errors import OutputError

BAR = """[charts.pay]
type = "bar"
x = { column = "payment", categories = ["cash", "card", "gold"] }
"""
SITES = ["--site", "a.csv", "--site", "b.csv", "--site", "c.csv"]


@pytest.fixture
def fedvis(tmp_path, monkeypatch):
    """Runs a spec in a folder of three sites' files, and returns the exit status."""
    monkeypatch.chdir(tmp_path)
    for name in "ab":
        Path(f"{name}.csv").write_text("payment,fare\ncash,1\ncash,2\ncard,3\ncard,4\ngold,5\n")
    Path("c.csv").write_text("payment,fare\n,\n,6\n")

    def run(spec=BAR, arguments=SITES):
        Path("spec.toml").write_text(spec)
        monkeypatch.setattr(sys, "argv", ["fedvis", "run", "spec.toml", "--out", "out", *arguments])
        with pytest.raises(SystemExit) as exit_:
            main()
        return exit_.value.code

    return run


def snapshot(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_output_folder(fedvis, capsys):
    assert fedvis() == 0
    assert capsys.readouterr().out.splitlines()[-1] == f"Open {Path('out/index.html')}"
    assert {path.name for path in Path("out").iterdir()} == {
        "index.html",
        "pay.csv",
        "report.json",
        "private",
    }
    assert Path("out/pay.csv").read_text().splitlines() == ["payment,count", "cash,4", "card,4"]
    report = json.loads(Path("out/report.json").read_text())
    assert (report["sites"], report["exchanges"], report["charts"]["pay"]["model"]) == (
        3,
        3,
        "table",
    )
    private = [Path("out/private"), *Path("out/private").iterdir()]
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in private)
    assert fedvis_app.Result.load("out")["pay"].csv.splitlines()[1] == "cash,4"


def bar(x, rest=""):
    return f'[charts.c]\ntype = "bar"\nx = {x}\n{rest}'


HUGE = '{ column = "fare", range = [0, 1], bins = 60000 }'


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ("charts = [", SITES, "not valid TOML"),
        ("", SITES, "add the key 'charts'"),
        (BAR + "min-cuont = 3", SITES, "Did you mean 'min-count'?"),
        (BAR.replace("bar", "barr"), SITES, "Did you mean 'bar'?"),
        (BAR.replace("pay]", '"../pay"]'), SITES, "names files"),
        (bar('"payment"').replace("bar", "heatmap"), SITES, "needs 'y'"),
        (bar('{ column = "fare", range = [5, 5] }'), SITES, "is empty"),
        (bar('{ column = "fare", range = [0, nan] }'), SITES, "two finite numbers"),
        (bar('{ column = "t", range = [2020-02-01, 2020-01-01] }'), SITES, "is empty"),
        (bar('{ column = "fare", edges = [2, 1] }'), SITES, "must rise"),
        (bar('{ column = "fare", bins = 5, top = 2 }'), SITES, "do not go together"),
        (bar('{ column = "fare", bins = 1000000 }'), SITES, "65,536"),
        (bar(HUGE, f"color = {HUGE}\nfacet = {HUGE}"), SITES, "fewer"),
        (bar('"payment"', 'where = "fare > 1"'), SITES, "list of conditions"),
        (bar('"payment"', 'where = ["fare", ">", 1]'), SITES, "list of conditions"),
        (bar('"payment"', 'where = [["fare", "=>", 1]]'), SITES, "unknown operator"),
        (bar('"payment"', 'where = [["fare", ">", "1"]]'), SITES, "Write 1 without quotes"),
        (bar('"payment"', 'where = [["fare", ">", "tip"]]'), SITES, "not with another column"),
        (BAR.replace('"bar"', '"map"'), SITES, 'A map is type = "heatmap"'),
        ("".join(BAR.replace("pay]", f"c{at}]") for at in range(101)), SITES, "limit is 100"),
        (bar('"payment"', 'per = "day"'), SITES, "time column"),
        (bar('"payment"', 'model = "field"\nvalue = { sum = "fare" }'), SITES, "fits counts"),
        (bar('"paymnet"'), SITES, "'payment'"),
        (bar('{ column = "payment", bins = 3 }'), SITES, "a.csv"),
        (BAR, SITES[:4], "at least three sites"),
        (BAR, [*SITES[:5], "absent.csv"], "absent.csv"),
        (BAR, [], "--site"),
        (BAR, ["--data", "a.csv"], "--split-by"),
        (BAR, [*SITES, "--engine", "locl"], "Did you mean 'local'?"),
        (BAR, [*SITES, "--read", "encodign=utf-8"], "Did you mean 'encoding'?"),
        (BAR, [*SITES, "--read", "encoding"], "KEY=VALUE"),
    ],
)
def test_a_mistake_is_named_and_earlier_output_stays(fedvis, spec, arguments, message):
    assert fedvis() == 0
    before = snapshot("out")
    error = fedvis(spec, arguments)
    assert message in error
    assert len(error) < 400
    assert snapshot("out") == before


def test_a_setting_can_be_for_one_site(fedvis):
    Path("c.csv").write_bytes("Bezahlung Ü\ncash\n".encode("cp1252"))
    own = ["--read", "c.encoding=cp1252", "--read", "c.columns.payment=Bezahlung Ü"]
    assert fedvis(BAR, [*SITES, *own]) == 0
    assert "cash,5" in Path("out/pay.csv").read_text()


def test_a_new_run_replaces_the_last_and_nothing_else(fedvis):
    assert fedvis() == 0
    Path("out/notes.csv").write_text("mine")
    assert fedvis(BAR.replace("pay]", "other]")) == 0
    assert {path.name for path in Path("out").glob("*.csv")} == {"notes.csv", "other.csv"}
    assert "not written by fedvis" in fedvis(BAR.replace("pay]", "notes]"))
    assert Path("out/notes.csv").read_text() == "mine"


def test_a_failure_while_writing_leaves_the_last_run_whole(fedvis, monkeypatch):
    assert fedvis() == 0
    before, rename = snapshot("out"), Path.rename

    def failing(source, target):
        if target.name == "other.csv":
            raise OSError(28, "No space left on device")
        return rename(source, target)

    monkeypatch.setattr(Path, "rename", failing)
    assert "No space left" in fedvis(BAR.replace("pay]", "other]"))
    assert snapshot("out") == before


def test_a_run_saved_by_a_newer_release_is_refused(fedvis, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr("fedvis_app.results.run_file.VERSION", run_file.VERSION + 1)
        assert fedvis() == 0
    with pytest.raises(OutputError, match="newer"):
        fedvis_app.Result.load("out")


def test_python_takes_frames_and_gives_a_plotly_figure():
    spec = {"charts": {"pay": {"type": "pie", "x": "payment"}}}
    result = fedvis_app.run(spec, sites=[pd.DataFrame({"payment": ["cash"]})] * 3)
    assert type(result["pay"].figure).__name__ == "Figure"
    assert pd.DataFrame(result["pay"].table).to_dict("records") == [{"x": "cash", "value": 3}]


def test_a_table_run_imports_nothing_heavy(fedvis):
    Path("spec.toml").write_text(BAR)
    command = [sys.executable, "-X", "importtime", "-m", "fedvis_app", "run", "spec.toml", *SITES]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    imported = {line.rpartition("|")[2].strip() for line in lines}
    assert "tenseal" in imported
    assert not imported & {"torch", "pandas", "scipy", "opendp", "ray", "plotly.graph_objects"}
    assert not imported & {"filelock", "pygments", "shapely", "pyarrow", "tasks.linked"}
