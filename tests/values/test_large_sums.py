"""The ways of summing that save memory give the same exact totals."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.regressors import table
from tests.pooled import deal


@pytest.mark.parametrize("size", [1, 10**7, 10**13])  # a site's total fits 64 bits, or not
def test_one_residue_at_a_time(monkeypatch, size):
    random = np.random.default_rng(5)
    rows = pd.DataFrame({"x": np.arange(900) // 9, "v": random.integers(-9, -3, 900) * size})
    x = {"column": "x", "range": [0, 100], "bins": 100}
    spec = {"charts": {"it": {"type": "bar", "x": x, "value": {"sum": "v"}}}}
    at_once = fedvis_app.run(spec, deal(rows))
    monkeypatch.setattr(table, "_AT_ONCE", 99)
    apart = fedvis_app.run(spec, deal(rows))
    assert apart.report["exchanges"] == at_once.report["exchanges"] + 2
    for result in (at_once, apart):
        assert result["it"].chart.digits == tuple(map(str, rows.groupby("x").v.sum()))
        own = result.outcome.views[0].charts["it"]
        assert own.digits == tuple(map(str, deal(rows)[0].groupby("x").v.sum()))
