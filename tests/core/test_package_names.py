"""A user's own module may be called `tasks` or `strategies`, as two of our packages are."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

CHECKOUT = Path(__file__).parents[2]
COMMAND, MODULE = [Path(sys.executable).with_name("fedvis")], [sys.executable, "-m", "fedvis_app"]
RUN = ["run", "spec.toml", "--data", "rows.csv", "--split-by", "site", "--out", "out"]
THEIRS = ["tasks.py", "tasks/__init__.py", "strategies.py", "strategies/__init__.py"]
SCRIPT = """
import fedvis_app
from fedvis_app.synthetic import taxi_firms
fedvis_app.run("spec.toml", data="rows.csv", split_by="site", out="out")
"""


@pytest.fixture
def project(tmp_path):
    """Runs a command in a folder that has the user's modules, and that comes first on the path."""
    (tmp_path / "spec.toml").write_text('[charts.pay]\ntype = "bar"\nx = "payment"')
    (tmp_path / "rows.csv").write_text("site,payment\na,cash\nb,cash\nc,cash\n")

    def run(command, *modules, first_on_path=True):
        for module in modules:
            (tmp_path / module).parent.mkdir(exist_ok=True)
            (tmp_path / module).write_text("MINE = True")
        path = [str(tmp_path)] * first_on_path + [str(CHECKOUT)]
        env = os.environ | {"PYTHONPATH": os.pathsep.join(path)}
        return subprocess.run(command, cwd=tmp_path, env=env, capture_output=True, text=True)

    return run


def assert_charted(done, folder):
    assert done.returncode == 0, done.stderr
    assert (folder / "out" / "pay.csv").read_text().splitlines()[1] == "cash,3"


@pytest.mark.parametrize("program", [COMMAND, MODULE], ids=["command", "module"])
@pytest.mark.parametrize("theirs", [THEIRS[::2], THEIRS[1::2]], ids=["files", "packages"])
def test_the_command_works_beside_them(project, program, theirs, tmp_path):
    assert_charted(project([*program, *RUN], *theirs), tmp_path)


@pytest.mark.processes
@pytest.mark.parametrize("engine", ["simulation", "deployment"])
def test_every_child_process_works_beside_them(project, engine, tmp_path):
    assert_charted(project([*MODULE, *RUN, "--engine", engine], THEIRS[0], THEIRS[3]), tmp_path)


@pytest.mark.parametrize("theirs", THEIRS)
@pytest.mark.parametrize("imported", [False, True])
def test_a_script_is_told_what_clashes_and_what_to_do(project, theirs, imported, tmp_path):
    name = Path(theirs).parts[0].removesuffix(".py")
    (tmp_path / "script.py").write_text(f"import {name}" * imported + SCRIPT)
    done = project([sys.executable, "script.py"], theirs, first_on_path=False)
    said = done.stderr.splitlines()[-1]
    assert said.startswith(f"ImportError: {tmp_path / Path(theirs).parts[0]} has the name '{name}'")
    assert "Rename yours" in said


def test_importing_fedvis_leaves_a_script_its_own_module(project):
    script = "import fedvis_app, tasks; print(tasks.MINE)"
    assert project([sys.executable, "-c", script], "tasks.py").stdout == "True\n"


def test_a_folder_that_is_no_package_does_not_clash(project, tmp_path):
    done = project([sys.executable, "-c", SCRIPT], "tasks/todo.py")
    assert_charted(done, tmp_path)
