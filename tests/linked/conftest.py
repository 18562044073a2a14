import re

import pandas as pd
import pytest
from filelock import FileLock
from playwright.sync_api import expect

import fedvis_app
from fedvis_app.synthetic import city_rides
from scripts.page_browser import chromium, visit
from tests.linked.on_dashboard import filter_by, filters_are
from tests.linked.taxi_page import CHARTS, FOLLOWING, linked, shrink_fit
from tests.pooled import deal


@pytest.fixture(scope="session")
def taxi_rides():
    return pd.DataFrame(city_rides(150_000, habits=True))


@pytest.fixture(scope="session")
def linked_folder(taxi_rides, tmp_path_factory, request):
    """One run through the whole protocol, with the default model. Parallel workers share it."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if hasattr(request.config, "workerinput") else own) / "linked"
    with FileLock(folder.with_suffix(".lock")):
        if not (folder / "report.json").exists():
            fedvis_app.run(linked(CHARTS, epsilon=2.0), deal(taxi_rides), out=folder)
    return folder


@pytest.fixture(scope="session")
def joint_model(linked_folder):
    return fedvis_app.load_model(linked_folder / "model.safetensors")


@pytest.fixture
def quick_fit(monkeypatch):
    """A smaller model, for tests that are not about its accuracy."""
    shrink_fit(monkeypatch, components=32, steps=60)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="session")
def following(joint_model, tmp_path_factory):
    """The same page without the chart that needs plotly, which is slow to load."""
    folder = tmp_path_factory.mktemp("following")
    fedvis_app.run(linked(FOLLOWING), model=joint_model, out=folder)
    return folder


@pytest.fixture(scope="module")
def kept_open(browser, following):
    return visit(browser, following / "index.html", 1400)


@pytest.fixture
def view(kept_open):
    """As `show`, but quicker, for tests that change only the filters: they share one page."""
    page = kept_open.page

    def view(fragment=""):
        if fragment:
            filter_by(page, fragment)
        return page

    yield view
    page.evaluate(
        "document.querySelector('dialog').close(); document.querySelector('#clear').click()"
    )
    filters_are(page, "#")
    expect(page).to_have_url(re.compile("html#?$"))
    assert (kept_open.errors, kept_open.requests) == ([], [])


@pytest.fixture
def show(browser, following):
    """Opens a page, and afterwards checks that it logged no error and made no request."""
    visits = []

    def show(fragment="", folder=following, width=1400, **context):
        visits.append(visit(browser.new_context(**context), folder / "index.html", width))
        page = visits[-1].page
        if fragment:
            filter_by(page, fragment)
        return page

    yield show
    for seen in visits:
        seen.page.context.close()
        assert (seen.errors, seen.requests) == ([], [])
