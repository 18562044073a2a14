import pandas as pd
import pytest

import fedvis_app
from fedvis_app.synthetic import city_rides
from scripts.page_browser import chromium, visit
from tests.linked.taxi_page import CHARTS, FOLLOWING, linked
from tests.pooled import deal


@pytest.fixture(scope="session")
def taxi_rides():
    return pd.DataFrame(city_rides(150_000, habits=True))


@pytest.fixture(scope="session")
def linked_folder(taxi_rides, tmp_path_factory):
    """One run through the whole protocol, with the default model."""
    folder = tmp_path_factory.mktemp("linked")
    fedvis_app.run(linked(CHARTS, epsilon=2.0), deal(taxi_rides), out=folder)
    return folder


@pytest.fixture(scope="session")
def joint_model(linked_folder):
    return fedvis_app.load_model(linked_folder / "model.safetensors")


@pytest.fixture
def quick_fit(monkeypatch):
    """A smaller model, for tests that are not about its accuracy."""
    for name, value in {"COMPONENTS": 32, "STEPS": 60}.items():
        monkeypatch.setattr(f"tasks.regressors.mixture.mixture_network.{name}", value)
    monkeypatch.setattr("tasks.linked.accuracy._VIEWS", 20)


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture(scope="module")
def following(joint_model, tmp_path_factory):
    """The same page without the chart that needs plotly, which is slow to load."""
    folder = tmp_path_factory.mktemp("following")
    fedvis_app.run(linked(FOLLOWING), model=joint_model, out=folder)
    return folder


@pytest.fixture
def show(browser, following):
    """Opens a page, and afterwards checks that it logged no error and made no request."""
    visits = []

    def show(fragment="", folder=following, width=1400, **context):
        visits.append(visit(browser.new_context(**context), folder / "index.html", width))
        page = visits[-1].page
        if fragment:
            page.evaluate("fragment => { location.hash = fragment }", fragment)
            page.wait_for_selector(".filtered")
        return page

    yield show
    for seen in visits:
        seen.page.context.close()
        assert (seen.errors, seen.requests) == ([], [])
