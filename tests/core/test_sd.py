import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.binning import SiteRows, tally_rows
from tasks.grid.layout import lay_out
from tasks.reading import Source
from tasks.spec import load_spec
from tests.pooled import cells, chart, deal

KIND = {"column": "kind", "categories": list("abcd")}
BOUNDED = {"sd": "v", "bounds": [-10, 90]}


def rows(count, centre=40.0, seed=0):
    random = np.random.default_rng(seed)
    values = (centre + random.normal(0, 12, count).clip(-45, 45)).round(3)
    return pd.DataFrame({"kind": random.choice(list("abcd"), count), "v": values})


@pytest.mark.parametrize("centre", [0, -40, 1e11])
def test_it_equals_the_pooled_one_however_far_from_zero(centre):
    frame = rows(500, centre)
    expected = (frame.v - centre).round(3).groupby(frame.kind).std().to_dict()
    assert cells(chart(deal(frame), x=KIND, value={"sd": "v"})) == pytest.approx(expected, rel=1e-9)


def test_it_is_hidden_where_it_would_give_each_rows_value():
    frame = pd.DataFrame({"kind": list("aaabbbccd"), "v": [1, 2, 6, 5, 5, 5, 1, 3, 7]})
    shown = {
        least: cells(chart(deal(frame), x=KIND, value={"sd": "v"}, **{"min-count": least}))
        for least in (0, 2)
    }
    assert shown[0] == pytest.approx({"a": 7**0.5, "b": 0, "c": 2**0.5})
    assert shown[2] == pytest.approx({"a": 7**0.5})


def test_its_margin_does_not_give_a_small_cell_away():
    frame = rows(200).assign(arm=["x"] * 198 + ["y"] * 2, kind=list("ab") * 99 + ["a"] * 2)
    spread = {"type": "bar", "x": KIND, "value": {"sd": "v"}}
    charts = {"by-arm": spread | {"color": {"column": "arm", "categories": ["x", "y"]}}}
    result = fedvis_app.run({"charts": charts | {"all": spread}}, deal(frame))
    assert not (("a", "x") in cells(result["by-arm"]) and "a" in cells(result["all"]))


def test_under_noise_it_is_near_and_its_interval_holds_the_pooled_one():
    frame = rows(40_000)
    expected = frame.groupby("kind").v.std().to_numpy()
    runs = [
        chart(deal(frame), {"privacy": {"epsilon": 1}}, x=KIND, value=BOUNDED).chart
        for _ in range(10)
    ]
    assert np.mean([(run.low <= expected) & (expected <= run.high) for run in runs]) > 0.75
    assert np.mean([run.values for run in runs], axis=0) == pytest.approx(expected, rel=0.01)
    assert max((run.high - run.low).max() for run in runs) < 1


def test_one_row_changes_a_sites_vector_by_at_most_the_sensitivity():
    spec = load_spec({"charts": {"it": {"type": "bar", "x": KIND, "value": BOUNDED}}})
    stated, frame = spec.charts["it"], rows(40).assign(kind="a")
    frame.loc[::3, "v"] = np.linspace(-10.5, -9.5, 14)

    def vector(count):
        own = tally_rows(SiteRows(spec, Source(frame[:count])), stated, lay_out(spec, "it"))
        return np.ravel(stated.statistic.to_sides(own.tally))

    changes = np.abs(np.diff([vector(count) for count in range(1, 41)], axis=0)).sum(axis=1)
    assert stated.statistic.weight <= changes.min()
    assert changes.max() <= stated.statistic.sensitivity
