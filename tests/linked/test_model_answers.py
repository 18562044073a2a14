"""Specs answered from a saved joint model, its file, and its synthetic rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from safetensors import safe_open
from safetensors.numpy import load_file

import fedvis_app
from fedvis_app.synthetic import FIRMS
from tasks.errors import DataError, SpecError
from tasks.regressors.saved import pack
from tests.linked.taxi_page import (
    DAY,
    FIRM,
    HOUR,
    KM,
    PAYMENT,
    PLANE,
    WEEKDAY,
    linked,
    relative_error,
)
from tests.pooled import cells, deal, pooled_map

STORED = Path(__file__).with_name("version-2.safetensors")


@pytest.fixture
def ask(joint_model):
    def ask(kind="bar", spec=(), **keys):
        charts = {"it": {"type": kind, **keys}}
        return fedvis_app.run({**dict(spec), "charts": charts}, model=joint_model)["it"]

    return ask


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ([["km", ">=", 8]], "km >= 8"),  # also the rows beyond the axis
        ([["km", "<", 5], ["payment", "!=", "cash"]], "km < 5 and payment != 'Cash'"),
        ([["time", ">=", "2026-04-25"], ["time", "<=", "2026-04-26"]], "24 < time.dt.day < 27"),
        ([["lon", ">=", -29.9], ["lat", "<", 38.49]], "lon >= -29.9 and lat < 38.49"),
        ([["firm", "in", list(FIRMS[:2])]], "firm != 'Airport Cars'"),
    ],
)
def test_a_filter_at_the_models_cuts(ask, taxi_rides, where, query):
    rows = taxi_rides.query(query)
    chart = ask(x=HOUR, where=where)
    error = relative_error(chart.array, np.bincount(rows.time.dt.hour, minlength=24))
    assert error < 4 * chart.chart.method.error < 0.4


def test_coarser_axes_and_other_chart_types(ask, taxi_rides):
    blocks = {channel: axis | {"bins": axis["bins"] // 4} for channel, axis in PLANE.items()}
    true = pooled_map(taxi_rides[taxi_rides.firm == FIRMS[2]], *blocks.values())
    assert (
        relative_error(ask("heatmap", **blocks, where=[["firm", "==", FIRMS[2]]]).array, true)
        < 0.15
    )
    both = pd.crosstab(taxi_rides.firm, taxi_rides.payment).stack().to_dict()
    assert cells(ask("treemap", path=["firm", "payment"])) == pytest.approx(both, abs=400)
    weeks = taxi_rides.groupby(taxi_rides.time.dt.isocalendar().week).size()
    assert relative_error(ask("line", x={"column": "time", "unit": "week"}).array, weeks) < 0.02
    assert list(cells(ask(x={"column": "payment", "top": 2}))) == ["Card", "App", "Other"]
    assert np.nansum(ask("histogram", x={"column": "km", "bins": 5}).array) == pytest.approx(
        np.nansum(ask(x="km").array), 1e-3
    )


# Firms keep to districts here, which is the hardest case.
@pytest.mark.parametrize("block", [1, 3, 6])
def test_a_map_that_cuts_through_regions_says_so_and_states_its_true_error(ask, taxi_rides, block):
    blocks = {channel: axis | {"bins": axis["bins"] // block} for channel, axis in PLANE.items()}
    stated, true = [], []
    for firm in FIRMS:
        chart = ask("heatmap", **blocks, where=[["firm", "==", firm]], **{"min-count": 0})
        assert "which these cells cut through" in chart.chart.method.notes[0]
        rows = pooled_map(taxi_rides[taxi_rides.firm == firm], *blocks.values())
        stated.append(chart.chart.method.error)
        true.append(relative_error(chart.array, rows))
    assert 1 / 1.5 < sum(stated) / sum(true) < 1.5


def test_a_formula_of_a_part_of_time_is_answered_from_that_axis(ask, taxi_rides):
    columns = {"day": {"formula": "weekday(time)"}, "h": {"formula": "hour(time)"}}
    where = [["day", "in", ["Sat", "Sun"]], ["h", ">=", 20]]
    by_formulas = ask(x=FIRM, where=where, spec={"columns": columns}).array
    week = ask("heatmap", x=HOUR, y=WEEKDAY, facet=FIRM, **{"min-count": 0}).array
    assert by_formulas == pytest.approx(np.nansum(week[20:, 5:], axis=(0, 1)), 1e-3)
    with pytest.raises(SpecError, match="no column 'far'"):
        ask(x="far", spec={"columns": {"far": {"formula": "km * 2"}}})
    with pytest.raises(SpecError, match="another definition"):
        ask(x=KM, spec={"columns": {"km": {"formula": "fare * 2"}}})


def test_a_model_of_formulas_knows_them_by_name_or_by_what_they_compute(taxi_rides, quick_fit):
    price = {"column": "price", "range": [0, 6], "bins": 3}
    mean = {"mean": "total", "bounds": [0, 60]}
    charts = {"it": {"type": "bar", "x": price}, "mean": {"type": "bar", "x": FIRM, "value": mean}}
    columns = {"price": {"formula": "fare / km"}, "total": {"formula": "fare + 1"}}
    rides = taxi_rides[:30_000]
    run = fedvis_app.run(linked(charts, 8.0, columns=columns), deal(rides))
    assert relative_error(run["it"].array, np.histogram(rides.fare / rides.km, 3, (0, 6))[0]) < 0.02
    by_name = fedvis_app.run({"charts": charts}, model=run.model)
    assert all(by_name[name].csv == run[name].csv for name in charts)
    renamed = {"it": {"type": "bar", "x": price | {"column": "rate"}}}
    again = fedvis_app.run(
        linked(renamed, columns={"rate": {"formula": "(fare/km)"}}), model=run.model
    )
    assert again["it"].array.tolist() == run["it"].array.tolist() and again._repr_html_()
    assert {"price", "total", "firm"} < set(run.model.synthetic_rows(9).column_names)
    with pytest.raises(SpecError, match="another definition"):
        fedvis_app.run({"charts": charts, "columns": {"price": {"formula": "km"}}}, model=run.model)


def test_a_weekday_and_its_days_agree_exactly(ask):
    both = ask("heatmap", x=DAY, y=WEEKDAY, **{"min-count": 0})
    assert [pd.Timestamp(day).day_name()[:3] for day in both.table["x"]] == list(both.table["y"])


def test_what_an_answer_cannot_know_is_said_with_it(ask):
    def notes(*kind, **keys):
        return " ".join(ask(*kind, **keys).chart.method.notes)

    assert "spread as all rows are" in notes("heatmap", **PLANE, where=[["km", ">=", 8]])
    assert "km at exactly 10 are left out" in notes(x=KM | {"range": [0, 10], "bins": 5})
    few = [["km", ">=", 18], ["payment", "==", "Account"]]
    assert "Too few rows are selected" in notes(x=HOUR, where=few)
    assert not notes(x=HOUR)


@pytest.mark.parametrize(
    ("keys", "remedy"),
    [
        ({"x": "paymnet"}, "no column 'paymnet'. Did you mean 'payment'"),
        ({"x": "district"}, "no column 'district'"),
        ({"x": FIRM, "where": [["km", ">=", 3]]}, "no cut for km ≥ 3. It has 0 to under 2"),
        ({"x": FIRM, "where": [["km", ">", 4]]}, 'Compare with ">=" or "<"'),
        ({"x": FIRM, "where": [["km", ">=", 30]]}, "no cut for km ≥ 30"),
        ({"x": FIRM, "where": [["payment", "in", ["Cash", "Gold"]]]}, "no cut for payment = Gold"),
        ({"x": FIRM, "where": [["time", ">=", "2026-04-03T12:00"]]}, "no cut for time"),
        ({"x": KM | {"bins": 20}}, "no cut for that axis of 'km'"),
        ({"x": KM | {"range": [0, 40], "bins": 2}}, "no cut for that axis of 'km'"),
        ({"x": DAY | {"unit": "hour"}}, "no cut for that axis of 'time'"),
        ({"x": {"column": "payment", "categories": ["Cash", "Gold"]}}, "no cut for that axis"),
        ({"x": KM | {"missing": [0]}}, "Remove `missing`"),
        ({"x": FIRM, "value": {"mean": "km"}}, "holds no mean of 'km'"),
        ({"x": FIRM, "value": {"sd": "fare"}}, "holds no sd of 'fare'"),
        ({"x": FIRM, "value": {"mean": "fare", "bounds": [0, 9]}}, "within those bounds"),
        ({"x": HOUR, "spec": {"timezone": "Asia/Tokyo"}}, "trained with no timezone"),
        ({"x": KM, "spec": {"columns": {"km": {"missing": [0]}}}}, "another definition"),
        ({"x": KM, "model": "field"}, "Remove `model`"),
    ],
)
def test_what_the_model_lacks_is_refused(ask, keys, remedy):
    with pytest.raises(SpecError, match=remedy):
        ask(**keys)


def test_the_command_answers_with_no_site_and_rehearses_on_synthetic_rows(
    fedvis, linked_folder, taxi_rides, tmp_path
):
    spec, model = tmp_path / "spec.toml", linked_folder / "model.safetensors"
    chart = {"type": "bar", "x": WEEKDAY, "color": PAYMENT, "where": [["km", ">=", 4]]}
    spec.write_text(tomli_w.dumps({"charts": {"it": chart}}))
    status, said = fedvis("run", spec, "--model", model, "--out", tmp_path / "more")
    assert status == 0 and "no privacy budget was spent" in said
    assert "estimated by" in (tmp_path / "more" / "index.html").read_text("utf-8")
    assert "Give either" in fedvis("run", spec, "--model", model, "--site", "a.csv")[1]

    rows = tmp_path / "rows.parquet"
    assert "synthetic rows" in fedvis("synthesize", model, "--out", rows)[1]
    assert "exists" in fedvis("synthesize", model, "--out", rows)[1]
    rehearsed = fedvis_app.run(spec, data=rows, split_by="synthetic_site")["it"]
    far = taxi_rides[taxi_rides.km >= 4]
    true = pd.crosstab(far.time.dt.day_of_week, far.payment)[list(PAYMENT["categories"])]
    assert relative_error(rehearsed.array, true) < 0.06
    assert relative_error(fedvis_app.Result.load(tmp_path / "more")["it"].array, true) < 0.05

    made = pd.read_parquet(rows)
    assert relative_error(*(pooled_map(f, *PLANE.values()) for f in (made, taxi_rides))) < 0.15
    assert (
        relative_error(*(np.bincount(f.time.dropna().dt.hour) for f in (made, taxi_rides))) < 0.03
    )
    assert made.fare.mean() == pytest.approx(taxi_rides.fare.clip(0, 50).mean(), 0.03)


def test_a_damaged_or_newer_file_is_refused(linked_folder):
    content = (linked_folder / "model.safetensors").read_bytes()
    for damaged in (
        content[:-1],
        content[:-1] + bytes([content[-1] ^ 1]),
        content.replace(b"Cash", b"Gold"),
    ):
        with pytest.raises(DataError, match="damaged"):
            fedvis_app.load_model(damaged)
    with pytest.raises(DataError, match="Upgrade"):
        fedvis_app.load_model(content.replace(rb"\"version\":2", rb"\"version\":9"))


@pytest.mark.parametrize(
    ("sound", "unsound"),
    [
        ('"<"', '"< 0 OR 1 <"'),
        ('"number", "stated"', '"1 AS number", "stated"'),
        ('"sites": 3', '"sites": "<b>"'),
    ],
)
def test_a_file_with_a_true_checksum_cannot_smuggle_in_sql_or_markup(sound, unsound):
    with safe_open(STORED, "numpy") as file:
        description = json.loads(file.metadata()["fedvis"])["grid"]
    arrays = load_file(STORED)
    assert fedvis_app.load_model(pack("mixture", description, arrays)).sites == 3
    with pytest.raises(DataError, match="damaged"):
        fedvis_app.load_model(pack("mixture", description.replace(sound, unsound), arrays))


def test_a_stored_model_gives_what_it_gave_when_it_was_saved():
    model = fedvis_app.load_model(STORED)
    chart = {
        "type": "bar",
        "x": "payment",
        "where": [["km", ">=", 10], ["time", "<", "2026-04-08"]],
    }
    assert (
        fedvis_app.run({"charts": {"it": chart}}, model=model)["it"].csv
        == "payment,count\nCard,427.91\nApp,294.09\nCash,173.47\nAccount,56.18\n"
    )
