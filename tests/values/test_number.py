"""A value with no axis."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from tasks.errors import SpecError
from tasks.spec import load_spec
from tests.plain import PlainFederation
from tests.pooled import deal

RANDOM = np.random.default_rng(1)
ROWS = pd.DataFrame(
    {"fare": RANDOM.gamma(3, 4, 300).round(2), "kind": RANDOM.choice(["bus", "cab"], 300)}
)


def numbers(charts, frame=ROWS, federation=None):
    outcome = (federation or PlainFederation()).run({"charts": charts}, deal(frame))
    return {name: chart.values.tolist() for name, chart in outcome.charts.items()}


def test_numbers_equal_the_pooled_ones_and_are_drawn(tmp_path):
    charts = {
        "rows": {"type": "number"},
        "mean": {"value": {"mean": "fare"}},
        "cabs": {"value": {"share": [["kind", "==", "cab"]]}},
        "total": {"type": "number", "value": {"sum": "fare"}, "facet": "kind"},
    }
    result = fedvis_app.run({"charts": charts}, deal(ROWS))
    assert result["rows"].csv == "count\n300\n"
    assert result["mean"].array == pytest.approx(ROWS.fare.mean())
    assert result["cabs"].array == pytest.approx((ROWS.kind == "cab").mean())
    assert result["total"].array.sum() == pytest.approx(ROWS.fare.sum())
    assert result["rows"].figure.data[0].text == ("300",)
    result.save(tmp_path / "out")
    assert fedvis_app.Result.load(tmp_path / "out")["rows"].csv == "count\n300\n"


def test_a_count_needs_no_column():
    assert numbers({"rows": {"value": "count"}}) == {"rows": [300]}


def test_a_number_of_too_few_rows_is_hidden():
    where = [["fare", ">=", float(ROWS.fare.nlargest(2).min())]]
    assert numbers({"it": {"value": {"mean": "fare"}, "where": where}}) == {"it": []}


def test_a_total_does_not_give_a_hidden_bar_away():
    frame = ROWS.assign(kind=["tram", *ROWS.kind[1:]])
    kinds = {"column": "kind", "categories": ["bus", "cab", "tram"]}
    found = numbers({"all": {"value": "count"}, "bars": {"type": "bar", "x": kinds}}, frame)
    assert not found["all"] or found["all"][0] - sum(found["bars"]) >= 3


@pytest.mark.parametrize("value", ["count", {"sum": "fare"}])
@pytest.mark.parametrize("runs", [1, 2])
@pytest.mark.parametrize("axes", [{}, {"type": "bar", "x": "kind"}])
def test_a_number_and_a_filtered_chart_do_not_differ_by_one_row(value, runs, axes):
    where = [["fare", "<", float(ROWS.fare.max())]]
    charts = {"all": {"value": value}, "most": {"value": value, "where": where, **axes}}
    federation, found = PlainFederation(), {}
    for page in [charts] if runs == 1 else [dict([each]) for each in charts.items()]:
        found |= numbers(page, ROWS, federation)
    assert len(found["all"]) + len(found["most"]) == 1 + bool(axes)


def test_one_more_row_leaves_the_number_as_it_was():
    federation, charts = PlainFederation(), {"it": {"value": "count"}}
    assert numbers(charts, ROWS[:-1], federation) == numbers(charts, ROWS, federation)


def test_a_bar_with_no_axis_is_pointed_to_it():
    with pytest.raises(SpecError, match='type = "number"'):
        numbers({"it": {"type": "bar"}})


def test_specs_that_have_been_used_are_still_equal():
    one, other = (load_spec({"charts": {"it": {"value": {"mean": "fare"}}}}) for _ in range(2))
    assert one.charts["it"].statistic.name == other.charts["it"].statistic.name
    assert one == other
