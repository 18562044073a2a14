"""Sums keep their digits however small the values are."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.errors import DataError, LimitError
from tests.pooled import cells, chart, deal

KIND = {"column": "kind", "categories": ["a", "b"]}


def rows(first, second):
    values = np.random.default_rng(0).uniform(1, 9, 60) * np.tile([first, second], 30)
    return pd.DataFrame({"kind": ["a", "b"] * 30, "v": values})


@pytest.mark.parametrize("statistic", ["sum", "mean", "sd"])
@pytest.mark.parametrize("sizes", [(1e-10, -1e-10), (1e-6, 1), (1e-40, 1e12), (1e-120, 0)])
def test_precision_follows_the_data(statistic, sizes):
    frame = rows(*sizes)
    expected = frame.groupby("kind").v.agg(statistic.replace("sd", "std")).to_dict()
    result = chart(deal(frame), x=KIND, value={statistic: "v"})
    assert cells(result) == pytest.approx(expected, rel=1e-9, abs=0)


def test_only_small_values_cost_an_exchange():
    spec = {"charts": {"it": {"type": "bar", "x": KIND, "value": {"mean": "v"}}}}
    usual = rows(1, 1)
    usual.loc[0, "v"] = 1e-17
    exchanges = [
        fedvis_app.run(spec, deal(each)).report["exchanges"] for each in (usual, rows(1e-10, 1))
    ]
    assert exchanges == [6, 7]  # hello, start, counts, the member rule, sums, dominance


def test_stated_decimals_round_as_they_say():
    result = chart(deal(rows(1e-10, 1e-10)), x=KIND, value={"mean": "v", "decimals": 3})
    assert cells(result) == {"a": 0, "b": 0}


def test_values_too_small_for_any_decimals_stop_the_run():
    with pytest.raises(LimitError, match="Rescale the column"):
        chart(deal(rows(1e-300, 1)), x=KIND, value={"mean": "v"})


def test_under_noise_precision_follows_the_bounds():
    frame, value = rows(1e-10, 1e-10), {"mean": "v", "bounds": [0, 1e-9]}
    result = chart(deal(frame), {"privacy": {"epsilon": 1e4}}, x=KIND, value=value)
    assert cells(result) == pytest.approx(frame.groupby("kind").v.mean().to_dict(), rel=0.01, abs=0)


@pytest.mark.parametrize("value", [{"mean": "v"}, {"sd": "v"}, {"sum": "v", "decimals": 30}])
@pytest.mark.parametrize("size", [1e300, 1.9e307, np.inf])
def test_values_too_large_to_sum_are_refused(value, size):
    with pytest.raises(DataError, match="add up to over"):
        chart(deal(rows(size, 1)), x=KIND, value=value)
