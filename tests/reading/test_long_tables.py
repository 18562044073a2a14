"""Text in rows that `where` leaves out stops no run, unless stopping would tell of a patient."""

import pandas as pd
import pytest

import fedvis_app
from fedvis_app.site.settings import Dataset
from tasks.errors import DataError
from tests.plain import PlainFederation, shown

RESULTS = [
    (1, "Height", "170"),
    (1, "height ", "1,080.0"),
    (2, "smoking", "never"),
    (3, "pulse", "60"),
]
HEIGHT = [["test", "==", "height"]]


def results():
    rows = [(f"p{patient}", "a", *result) for patient in range(6) for result in RESULTS]
    return pd.DataFrame(rows, columns=["patient", "ward", "code", "test", "value"])


def means(*filters, **more):
    chart = {"type": "bar", "x": "ward", "value": {"mean": "value"}, **more}
    return {"charts": {f"c{at}": {**chart, "where": each} for at, each in enumerate(filters)}}


@pytest.fixture
def table(tmp_path):
    results().to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


@pytest.mark.parametrize(
    "where", [HEIGHT, [["code", "==", 1]], [["test", "!=", "smoking"], ["value", ">", 100]]]
)
def test_text_in_rows_that_are_left_out_is_not_read(table, where):
    result = fedvis_app.run(means(where, [["code", "==", 3]]), sites=[table, table, results()])
    assert [result[name].table["value"].tolist() for name in ("c0", "c1")] == [[625], [60]]


def test_nor_for_an_axis_that_turns_out_to_need_bins_or_a_formula():
    frame = pd.concat([results(), pd.DataFrame({"test": "height", "value": map(str, range(90))})])
    frame = frame[frame.value != "1,080.0"].assign(ward="a")
    spec = means(HEIGHT, value={"sum": "twice"}) | {"columns": {"twice": {"formula": "2 * value"}}}
    spec["charts"]["bins"] = {"type": "bar", "x": "value", "where": HEIGHT}
    charts = PlainFederation().run(spec, [frame] * 3).charts
    assert shown(charts["c0"]) == {"a": 6 * (6 * 170 + sum(range(90)))}
    assert len(charts["bins"].values) < 31 and charts["bins"].values.sum() == 3 * 96


@pytest.mark.parametrize("other", [[], [["code", "<", 3]]])
def test_text_in_a_row_that_any_chart_needs_stops_the_run(table, other):
    with pytest.raises(DataError, match="'never' is not a number"):
        fedvis_app.run(means(HEIGHT, other), sites=[table] * 3)


def test_an_earlier_chart_is_laid_over_its_own_rows():
    federation = PlainFederation()
    federation.run(means(HEIGHT), [results()] * 3)
    again = federation.run(means([["code", "==", 3]]), [results()] * 3)
    assert shown(again.charts["c0"]) == {"a": 60}


def test_at_a_deployed_site_a_stop_does_not_tell_whether_a_patient_exists(table):
    def answers(where, **settings):
        source = Dataset(path=table.name, **settings).source(table.parent)
        try:
            return bool(fedvis_app.run(means(where), sites=[source] * 3))
        except DataError:
            return False

    assert not answers(HEIGHT)
    assert answers(HEIGHT, mixed_by=["test"])
    for patient in ("p1", "nobody"):
        assert not answers([["patient", "==", patient]], mixed_by=["test"])
        assert not answers([["patient", "==", patient], ["test", "!=", "x"]], mixed_by=["test"])
