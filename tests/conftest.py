import os
from pathlib import Path

import pytest
from hypothesis import settings

import fedvis_app  # noqa: F401  (switches off the calls home before any test imports Flower)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def real_data():
    """The folder of public data sets, which the project does not ship."""
    folder = Path(os.environ.get("FEDVIS_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if not folder.is_dir():
        pytest.skip("set FEDVIS_DATA to the folder of public data sets")
    return folder
