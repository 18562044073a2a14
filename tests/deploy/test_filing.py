"""Where a site keeps its charts, how much room they take, and for how long."""

import shutil

import pytest

from scripts.deploy_rig import heatmap, tables
from scripts.page_browser import chromium, visit

BARS = {"title": "Rides / month", "charts": {"bars": {"type": "bar", "x": "payment"}}}


def test_each_study_has_its_own_latest_and_a_run_is_small(north, ask):
    assert ask(BARS) + ask({"title": "../Latest", "charts": {"map": heatmap(8)}}) == [""] * 2
    charts = north.path / "charts"
    assert list(tables(charts / "rides-month" / "latest")) == ["bars"]
    assert (charts / "latest").resolve() == (charts / "study-latest" / "latest").resolve()
    files = (charts / "rides-month" / "latest").rglob("*")
    assert sum(file.stat().st_size for file in files) < 3e6


@pytest.mark.browser
def test_both_pages_draw_and_the_public_one_needs_no_other_file(north, ask, tmp_path):
    ask(BARS)
    run = north.path / "charts" / "latest"
    shutil.copy(run / "index.html", tmp_path / "sent.html")
    with chromium() as browser:
        for page, loads in [(tmp_path / "sent.html", 0), (run / "private" / "index.html", 1)]:
            seen = visit(browser, page)
            assert (seen.errors, len(seen.requests)) == ([], loads)
            assert seen.page.locator(".plot .trace").count()
        for folder in (run, north.path / "charts" / "rides-month" / "latest"):
            seen.page.goto((folder / "private" / "index.html").as_uri())  # with the link unresolved
            assert seen.page.evaluate("typeof Plotly") == "object"


def test_old_runs_go_only_if_the_site_says_so(north, ask):
    ask(BARS)
    charts = north.path / "charts"
    new, name = (charts / "latest").resolve(), "20200101T000000Z-0123abcd"
    old = [shutil.copytree(new, folder / name) for folder in (charts, charts / "past")]
    (charts / "past" / "latest").symlink_to(name)
    own = shutil.copytree(new, charts / "past" / "for the board")
    north.remove_old_charts()
    assert all(run.exists() for run in old)

    north.settings().model_copy(update={"keep_days": 30}).write(north.settings_file)
    north.remove_old_charts()
    assert not any(run.exists() for run in old) and not (charts / "past/latest").is_symlink()
    assert own.exists() and (charts / "latest").resolve(strict=True) == new
    assert {each["folder"] for each in north.audit.events("removed")} == set(map(str, old))
