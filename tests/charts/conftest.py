import pandas as pd
import pytest

import fedvis_app
from fedvis_app.synthetic import city_rides
from scripts.gallery import example_charts


@pytest.fixture(scope="session")
def rides():
    return pd.DataFrame(city_rides(30_000))


@pytest.fixture(scope="session")
def firms(rides):
    return dict(list(rides.groupby("firm")))


@pytest.fixture(scope="session")
def examples(firms):
    """Every example spec, run through the whole protocol with nothing hidden."""
    charts = {name: chart | {"min-count": 0} for name, chart in example_charts().items()}
    return fedvis_app.run({"charts": charts}, firms)
