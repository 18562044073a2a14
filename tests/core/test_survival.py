"""Survival curves equal the pooled ones at their steps' ends, and give no small group away."""

import json
import tomllib
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.duration.survfunc import survdiff

import fedvis_app
from fedvis_app.site.policy import Allow
from tasks.analyses.time_to_event import risk_sets
from tasks.errors import LimitError, SpecError
from tasks.page import chart_csv
from tasks.spec import load_spec
from tasks.sums.packed_counts import summed_within
from tests.plain import PlainFederation, run_plain, shown

CURVE = {"type": "survival", "time": "days", "event": [["died", "==", 1]], "color": "arm"}


def cohort(seed=0, rows=240, unit=None, arms="ab"):
    """`unit` rounds the times, so that some are tied."""
    rng = np.random.default_rng(seed)
    arm = rng.choice(list(arms), rows)
    death, leaving = rng.exponential(np.where(arm == "a", 300, 450)), rng.uniform(0, 1200, rows)
    days = np.minimum(death, leaving)
    return pd.DataFrame(
        {
            "days": days // unit * unit if unit else days,
            "died": (death < leaving) * 1,
            "arm": arm,
            "age": rng.integers(20, 40, rows),
        }
    )


def sites(frame, count=3):
    return [frame.iloc[at::count] for at in range(count)]


def spec_of(*changes, **keys):
    return {"charts": {f"c{at}": CURVE | each for at, each in enumerate(changes or [{}])}, **keys}


def curves(frame, *changes, federation=None, **keys):
    charts = (federation or PlainFederation()).run(spec_of(*changes, **keys), sites(frame)).charts
    return list(charts.values()) if len(charts) > 1 else charts["c0"]


def steps(chart, arm):
    """Its times, with the cell of each."""
    return {float(time): at for at, (time, its) in enumerate(shown(chart)) if its == arm}


def at_risk(chart, arm):
    keys = (key.split() for key in chart.figures if key.startswith("at risk after"))
    return {float(key[3]): chart.figures[" ".join(key)] for key in keys if key[4] == f"({arm})"}


def arms_of(chart):
    return sorted({arm for _, arm in shown(chart)}) if len(chart.cells) else []


def pooled_curve(rows):
    return stats.ecdf(stats.CensoredData.right_censored(rows.days, rows.died == 0)).sf


@pytest.mark.filterwarnings("ignore:The confidence interval is undefined")
@pytest.mark.parametrize(
    ("seed", "unit", "scale"),
    [(0, None, 1), (1, 1, 1), (2, 30, 1 / 30), (3, 7, 1 / 365.25), (4, 0.5, 1), (1, 1, 10_000)],
)
def test_curves_bands_medians_and_the_test_are_the_pooled_ones(seed, unit, scale):
    frame = cohort(seed, 600, unit, "abc")
    frame["days"] *= scale
    chart = curves(frame)
    width = chart.figures["grid"]
    assert f"{width:e}"[:4] in ("1.00", "2.00", "5.00") and frame.days.max() >= 100 * width
    for arm, rows in frame.groupby("arm"):
        expected, (times, cells) = pooled_curve(rows), zip(*steps(chart, arm).items(), strict=True)
        band = expected.confidence_interval(method="log-log")
        for found, curve in zip(
            (chart.values, chart.low, chart.high), (expected, band.low, band.high), strict=True
        ):
            np.testing.assert_allclose(found[list(cells)], np.nan_to_num(curve.evaluate(times)))
        assert len(times) > 12
        median = expected.quantiles[expected.probabilities <= 0.5][0]
        assert 0 <= chart.figures[f"median ({arm})"] - median < width
        assert chart.figures[f"median ({arm})"] in times
        assert len(counted := at_risk(chart, arm)) > 2
        assert counted == {time: (rows.days > time).sum() for time in counted}
    expected = survdiff(frame.days, frame.died, frame.arm)[1]
    assert chart.figures["logrank_p"] == pytest.approx(expected, rel=1e-8)


@pytest.mark.parametrize("seed", range(12))
def test_nothing_published_rests_on_a_small_group(seed):
    frame, fewest = cohort(seed, 120, [None, 1, 30][seed % 3]), 3 + seed % 2 * 2
    person = {"person": "patient"} if seed >= 8 else {}
    frame["patient"] = np.arange(120)
    if person:  # each has three like rows at one site
        frame = pd.concat([frame] * 3, ignore_index=True)
    chart = curves(frame, {"min-count": fewest}, **person)
    assert arms_of(chart)
    for arm in arms_of(chart):
        rows = frame[frame.arm == arm]

        def people(ends, rows):
            spans = pairwise([-1, *sorted(set(ends)), np.inf])
            return [rows.patient[rows.days.between(*span, "right")].nunique() for span in spans]

        ends, counted = steps(chart, arm), at_risk(chart, arm)
        assert min(people(ends, rows[rows.died == 1])[:-1]) >= fewest
        groups = people([*ends, *counted], rows[rows.died == 1])
        groups += people(counted, rows[rows.died == 0])
        groups += people([max([*ends, *counted])], rows)
        assert not [size for size in groups if 0 < size < fewest]


@pytest.mark.parametrize(("seed", "fewest"), [(0, 0), (1, 3), (2, 3), (3, 10)])
def test_what_is_drawn_at_any_time_holds_the_true_curve(seed, fewest):
    frame = cohort(seed, 100, 1)
    chart = curves(frame, {"color": None, "min-count": fewest})
    true, (_, falls, line, _) = pooled_curve(frame).evaluate, chart.analysis.draw(chart)["data"]
    covered = 0
    for middle, width, low, fall, hover in zip(
        *(falls[key] for key in ("x", "width", "base", "y", "hovertext")), strict=True
    ):
        ends = true([middle - width / 2 or -1, middle + width / 2])
        assert ends == pytest.approx([low + fall, low])
        assert f"between {ends[1]:.1%} and {ends[0]:.1%}" in hover
        covered += width
    for (start, first), (end, last) in pairwise(zip(line["x"], line["y"], strict=True)):
        if None not in (start, end):
            assert true([start or -1, end]) == pytest.approx([first, last]) and first == last
            covered += end - start
    assert covered == pytest.approx(line["x"][-1])


def test_with_no_threshold_every_span_with_an_event_is_a_step():
    frame = cohort(unit=10)
    chart = curves(frame, {"min-count": 0})
    events = frame.days[(frame.arm == "a") & (frame.died == 1)].clip(chart.figures["grid"])
    assert set(steps(chart, "a")) == set(events)


def test_curves_with_no_censoring_with_no_event_and_with_too_few_of_either():
    frame = cohort(rows=400, arms="abcde")
    for arm, (most, few) in {"b": (1, 1), "c": (0, 0), "d": (0, 1), "e": (1, 0)}.items():
        frame.loc[frame.arm == arm, "died"] = most
        frame.loc[frame.index[frame.arm == arm][:2], "died"] = few
    chart = curves(frame)
    assert arms_of(chart) == ["a", "b", "c"]
    assert not [key for key in chart.figures if key.endswith(("(d)", "(e)"))]
    assert chart.values[list(steps(chart, "c").values())].tolist() == [1]
    kept = frame[frame.arm < "d"]
    assert chart.figures["logrank_p"] == pytest.approx(survdiff(kept.days, kept.died, kept.arm)[1])
    keys = chart.analysis.draw(chart)["layout"]["meta"]["keys"]
    assert ("Not shown:", "2 more curves, for privacy") in keys


def test_rows_with_no_time_or_no_outcome_are_left_out():
    frame = cohort().astype({"died": float})
    frame.loc[:9, "died"], frame.loc[10:19, "days"], frame.loc[20:29, "days"] = np.nan, np.nan, -5
    chart = curves(frame, {"color": None})
    times = list(map(float, shown(chart)))
    np.testing.assert_allclose(chart.values, pooled_curve(frame[30:]).evaluate(times))
    assert chart.figures["rows"] == 210 and "logrank_p" not in chart.figures


def test_a_misspelt_event_is_named_and_draws_no_curve():
    frame = cohort().assign(died=lambda rows: np.where(rows.died, "dead", "alive"))
    chart = curves(frame, {"event": [["died", "==", "daed"]]})
    assert not len(chart.cells) and "died = “daed”. Check" in " ".join(chart.method.notes)
    assert "Check" not in " ".join(curves(frame, {"event": [["died", "==", "dead"]]}).method.notes)


@pytest.mark.parametrize("unit", [None, 1, 0.5])
def test_only_the_times_whose_order_matters_are_pooled(monkeypatch, unit):
    frame, pooled = cohort(unit=unit), []

    def watched(*arguments, pool=risk_sets._exact_times):
        times = yield from pool(*arguments)
        pooled.extend(times)
        return times

    monkeypatch.setattr(risk_sets, "_exact_times", watched)
    span = np.ceil(frame.days / curves(frame, {"color": None}).figures["grid"]).clip(1)
    beside_censored = span.isin(span[frame.died == 0])
    assert set(pooled) == set(frame.days[beside_censored & (frame.died == 1)]) != set()


@pytest.mark.parametrize("bits", [1, 7, 20, 39])
def test_packed_counts_add_up_at_their_bounds(bits):
    rng, sums = np.random.default_rng(bits), []
    most = (1 << rng.integers(0, bits + 1, (2, 300))) - 1
    first = rng.integers(0, most + 1)
    totals = run_plain(lambda own, _: summed_within(own, most), [first, most - first], sums)
    assert (totals[0] == most).all() and len(sums[0]) <= 600 * bits / (40 - bits) + 1


def with_one_aged_44():
    frame = cohort()
    frame.loc[frame.index[(frame.arm == "a") & (frame.died == 1)][0], "age"] = 44
    return frame


FORMULAS = {
    "other": {"formula": "days + 400 * (age == 44)"},
    "dead": {"formula": "died * (age < 44)"},
}
NEARLY_THE_SAME = [
    ({"where": [["age", "<", 44]]}, {"where": [["age", "<", 45]]}),
    ({"where": [["age", "!=", 44]]}, {"where": [["days", ">", 0]]}),
    ({"where": [["age", "<", 44]]}, {"color": None}),
    ({}, {"time": "other"}),
    ({}, {"event": [["dead", "==", 1]]}),
]


def have_arm_a(charts):
    return ["a" in arms_of(each) if each.spec.color else bool(len(each.cells)) for each in charts]


@pytest.mark.parametrize("pair", NEARLY_THE_SAME)
def test_two_curves_that_differ_by_one_person_are_not_both_published(pair):
    frame, federation = with_one_aged_44(), PlainFederation()
    assert not all(have_arm_a(curves(frame, *pair, columns=FORMULAS)))
    runs = [curves(frame, each, federation=federation, columns=FORMULAS) for each in pair]
    assert have_arm_a(runs) == [True, False]


@pytest.mark.parametrize("change", ["a new patient", "a death", "a later time"])
def test_a_curve_stands_after_one_patient_has_changed(change):
    frame, federation = cohort().assign(patient=range(240)), PlainFederation()
    first = curves(frame, federation=federation, person="patient")
    alive = frame.index[frame.died == 0][0]
    if change == "a new patient":
        frame.loc[240] = [100.0, 1, "a", 30, 240]
    else:
        frame.loc[alive, "died" if change == "a death" else "days"] += 1
    second = curves(frame, federation=federation, person="patient")
    assert chart_csv(second) == chart_csv(first) and second.figures == first.figures
    assert not np.isnan(second.dates).any()


def test_policy_and_limits(monkeypatch):
    columns = {"axes": ["days", "arm"], "values": ["days"], "filters": ["died"], "person": False}
    spec = load_spec(spec_of())
    assert not list(Allow(**columns).violations(spec))
    assert "'died' is not allowed" in next(Allow(**columns | {"filters": []}).violations(spec))
    assert "pools exact times" in next(Allow(**columns, finest={"days": 30}).violations(spec))
    with pytest.raises(SpecError, match="privacy"):
        fedvis_app.run(spec_of(privacy={"epsilon": 1.0}), sites(cohort()))
    with pytest.raises(LimitError, match="over 10 curves"):
        curves(cohort(rows=1200, arms="abcdefghijkl"))
    monkeypatch.setattr(risk_sets, "MAX_TIMES", 200)
    with pytest.raises(LimitError, match="Round them"):
        curves(cohort(rows=1200))


def test_under_encryption_with_its_files(tmp_path, fedvis):
    frame = cohort(rows=900)
    frame.assign(site=np.arange(900) % 3).to_csv(tmp_path / "rows.csv", index=False)
    lines = [f"{key} = {json.dumps(value)}" for key, value in CURVE.items()]
    (tmp_path / "spec.toml").write_text("\n".join(["[charts.alive]", *lines]))
    data = "--data", tmp_path / "rows.csv", "--split-by", "site"
    assert fedvis("run", tmp_path / "spec.toml", *data, "--out", tmp_path / "out")[0] == 0
    table = pd.read_csv(tmp_path / "out" / "alive.csv")
    assert list(table) == ["days", "arm", "low", "high", "surviving"]
    for arm, rows in table.groupby("arm"):
        expected = pooled_curve(frame[frame.arm == arm]).evaluate(rows.days)
        np.testing.assert_allclose(rows.surviving, expected)
    report = json.loads((tmp_path / "out" / "report.json").read_text())["charts"]["alive"]
    assert report["logrank_p"] == pytest.approx(survdiff(frame.days, frame.died, frame.arm)[1])
    said = fedvis("check", tmp_path / "spec.toml", "--site", tmp_path / "rows.csv")[1]
    assert "the exact days of events" in said


def test_the_example_on_the_lung_cancer_study(real_data):
    spec = tomllib.loads((Path(__file__).parents[2] / "examples/lung-survival.toml").read_text())
    frames = [
        rows for _, rows in pd.read_parquet(real_data / "lung_survival.parquet").groupby("inst")
    ]
    charts = PlainFederation().run(spec, frames).charts
    assert all(len(chart.cells) for chart in charts.values())
    figures = charts["by-sex"].figures
    assert (figures["median (Men)"], figures["median (Women)"]) == (270, 430)
    assert figures["logrank_p"] == pytest.approx(0.00140, abs=5e-6)


def test_with_no_censoring_one_curve_needs_no_exact_time():
    frame = cohort().assign(died=1)
    chart = curves(frame, {"color": None})
    assert chart.values.tolist() == pytest.approx(
        [(frame.days > float(time)).mean() for time in shown(chart)]
    )
    assert len(chart.values) > 20 and chart.analysis.draw(chart)["data"]


def test_the_curve_with_hidden_events_is_withheld_and_not_its_neighbour():
    frame, federation = with_one_aged_44(), PlainFederation()
    no_events = cohort(1, 30).assign(arm="0", died=0)  # so only the events' axis starts at a
    frame = pd.concat([frame, *[no_events] * 5], ignore_index=True)
    curves(frame, {"color": "arm"}, federation=federation)
    other_event = {"event": [["died", "==", 1], ["age", "<", 44]]}
    assert arms_of(curves(frame, other_event, federation=federation)) == ["0", "b"]
