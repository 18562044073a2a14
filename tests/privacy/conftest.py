from types import SimpleNamespace

import numpy as np
import pytest

from tasks.privacy.differential import noise


@pytest.fixture
def seeded_noise(monkeypatch):
    """The real samplers, on bytes from a seeded generator."""
    monkeypatch.setattr(noise, "os", SimpleNamespace(urandom=np.random.default_rng(1).bytes))
