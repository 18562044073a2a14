"""The docs' examples run, and their links lead somewhere."""

import re
import tomllib
from pathlib import Path

import pytest

import fedvis_app
from fedvis_app.synthetic import taxi_firms

CHECKOUT = Path(__file__).parents[2]


def example(page, language):
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    return re.search(rf"```{language}\n(.*?)```", text, re.DOTALL)[1]


@pytest.mark.parametrize("page", ["README.md", "docs/spec.md", "docs/formulas.md"])
def test_the_example_spec_draws_every_chart(page):
    result = fedvis_app.run(tomllib.loads(example(page, "toml")), taxi_firms(30_000))
    assert all(len(chart.table["value"]) > 3 for chart in result.values())


def test_the_example_of_regions(monkeypatch):
    monkeypatch.chdir(CHECKOUT / "examples" / "charts")
    result = fedvis_app.run(tomllib.loads(example("docs/regions.md", "toml")), taxi_firms(30_000))
    assert all(len(chart.table["value"]) > 20 for chart in result.values())


def test_the_python_example(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(example("docs/running.md", "python"), {})
    assert (tmp_path / "out" / "fares.csv").exists()


def test_links_lead_to_files():
    for page in [CHECKOUT / "README.md", *(CHECKOUT / "docs").glob("*.md")]:
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
