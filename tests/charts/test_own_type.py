"""The example in docs/charts.md, run as it is printed."""

import re
import tomllib
from pathlib import Path

import pytest

import fedvis_app
from tasks import registry
from tasks.registry import Channel, Task, register
from tests.charts.made_up import contents

DOCS = (Path(__file__).parents[2] / "docs" / "charts.md").read_text().split("## Your own")[1]


@pytest.fixture(autouse=True)
def _own_registry(monkeypatch):
    monkeypatch.setattr(registry, "_tasks", dict(registry._tasks))


def printed(language):
    return re.search(rf"```{language}\n(.*?)```", DOCS, re.S)[1]


def test_an_installed_package_adds_a_chart_type(firms, rides, tmp_path, monkeypatch):
    (tmp_path / "my_charts.py").write_text(printed("python"))
    ((group, entries),) = tomllib.loads(printed("toml"))["project"]["entry-points"].items()
    (installed := tmp_path / "my_charts-1.dist-info").mkdir()
    (installed / "METADATA").write_text("Name: my-charts\nVersion: 1\n")
    (installed / "entry_points.txt").write_text(f"[{group}]\ndots = {entries['dots']}\n")
    monkeypatch.syspath_prepend(tmp_path)

    spec = {"charts": {"it": {"type": "dots", "x": "district", "facet": "payment"}}}
    figure = fedvis_app.run(spec, firms, out=tmp_path / "out")["it"].figure
    expected = rides[rides.payment == "Card"].district.value_counts().to_dict()
    assert dict(zip(figure.data[0].x, figure.data[0].y, strict=True)) == expected
    assert len(contents((tmp_path / "out" / "index.html").read_bytes())[0]["figure"]["data"]) == 4


def test_a_type_needs_none_of_the_shared_drawing(firms, rides, tmp_path):
    def draw(chart):
        return {"data": [{"type": "funnel", "x": chart.values}]}

    register(Task("funnel", {"x": Channel()}, draw))
    result = fedvis_app.run(
        {"charts": {"it": {"type": "funnel", "x": "payment"}}}, firms, out=tmp_path
    )
    assert list(result["it"].figure.data[0].x) == rides.payment.value_counts().tolist()
    assert len(contents((tmp_path / "private" / "index.html").read_bytes())) == 4
