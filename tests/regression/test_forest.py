"""Whole runs against statsmodels and pandas on the pooled rows."""

import json
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import fedvis_app
from fedvis_app.results.result import Result
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.interface import Terms
from fedvis_app.site.policy import Allow
from tasks import pipeline
from tasks.errors import DataError, LimitError, SpecError
from tasks.spec import load_spec
from tests.plain import PlainFederation
from tests.regression.cohort import FITS, ILL, caption, cohort, forest, run, table


def pooled(family, y, design, time=None, site=None, **options):
    """As the CSV has it. Columns are standardised, so that the judge loses no digits."""
    kept = design.notna().all(axis=1) & y.notna()
    y, design = y[kept].astype(float), design[kept].astype(float)
    z, spreads = (design - design.mean()) / design.std(), design.std().to_numpy()
    if family == "cox":
        fit = sm.PHReg(time[kept], z, y, strata=site[kept], ties="efron").fit()
    elif family == "linear":
        fit = sm.OLS(y, sm.add_constant(z)).fit(**options)
    else:
        kind = sm.families.Binomial() if family == "logistic" else sm.families.Poisson()
        exposure = {"exposure": time[kept]} if family == "poisson" and time is not None else {}
        fit = sm.GLM(y, sm.add_constant(z), kind, **exposure).fit(tol=1e-13, **options)
    terms = -len(spreads)
    ends = np.column_stack([fit.conf_int(), fit.params])[terms:] / spreads[:, None]
    ends = ends if family == "linear" else np.exp(ends)
    columns = np.insert(ends, 2, np.asarray(fit.pvalues)[terms:], axis=1)
    return pd.DataFrame(columns, design.columns, ["low", "high", "p", "value"])


def assert_same(chart, wanted):
    found = table(chart)
    assert [found.index.name, *found.columns] == ["term", "low", "high", "p", "value"]
    assert list(found.index) == list(wanted.index)
    figures = ["low", "high", "value"]
    assert found[figures].to_numpy() == pytest.approx(wanted[figures].to_numpy(), rel=1e-6)
    assert found.p.to_numpy() == pytest.approx(wanted.p.to_numpy(), abs=1e-7)


def design_of(frame, *names):
    """A name is a column's, or "column: level"."""
    columns = {}
    for name in names:
        column, _, level = name.partition(": ")
        values = frame[column]
        columns[name] = (values.astype(str) == level).where(values.notna()) if level else values
    return pd.DataFrame(columns)


def of_cohort(family, frame, design, **options):
    y = {"linear": frame.grams, "logistic": frame.ill == "yes", "poisson": frame.visits}
    return pooled(family, y.get(family, frame.died), design, frame.days, frame.site, **options)


@pytest.fixture
def exchanges(monkeypatch):
    """Runs a page, and gives its charts with the number of exchanges after discovery."""
    federation, before, lay_out = PlainFederation(), [], pipeline._lay_out

    def noting(*arguments):
        before.append(len(federation.sums))
        return lay_out(*arguments)

    monkeypatch.setattr(pipeline, "_lay_out", noting)

    def counting(frame, **keys):
        federation.memories = {}
        return run(frame, federation, **keys), len(federation.sums) - before[-1]

    return counting


@pytest.mark.parametrize("seed", [0, 1])
def test_four_families_share_ten_exchanges_and_equal_the_pooled_fits(seed, exchanges):
    frame = cohort(seed=seed)
    frame.loc[::11, "year"] = np.nan
    terms = ["arm", "ward", "sex", "age", "year", {"column": "trace", "per": 1e-6}]
    charts, used = exchanges(frame, **{family: forest(family, *terms) for family in FITS})
    design = design_of(frame, "arm: drug", "ward: north", "ward: west", "sex", "age", "year")
    design["trace (per 1e-06)"] = frame.trace * 1e6
    for family in FITS:
        assert_same(charts[family], of_cohort(family, frame, design))
    assert used <= 10
    complete = frame.dropna()
    assert f"n = {len(complete)}, with {complete.died.sum()} events" in caption(charts["cox"])
    assert f"with {complete.visits.sum()} events" in caption(charts["poisson"])


def test_fits_share_the_exchanges_of_a_table_one_and_a_curve(exchanges):
    frame = cohort()
    page = {
        "table1": {"type": "summary", "by": "arm", "columns": ["age", "grams", "visits", "ill"]},
        "curve": {"type": "survival", "color": "arm", **FITS["cox"]},
    }
    fits = {family: forest(family, "arm", "age") for family in FITS}
    charts, used = exchanges(frame, **page, **fits)
    for family in FITS:
        assert_same(charts[family], of_cohort(family, frame, design_of(frame, "arm: drug", "age")))
    assert used <= 10


SICK, DEAD = [["num", ">", 0]], [["status", "==", 2]]
REAL = {
    "indomethacin_trial": (
        "site",
        {"outcome": [["outcome", "==", "1_yes"]]},
        ("logistic", "outcome == '1_yes'", "rx: 1_indomethacin", "age", "gender: 2_male", "risk"),
    ),
    "pregnancy_trial": (
        "Clinic",
        {"outcome": "Birthweight"},
        ("linear", "Birthweight", "Group: T", "Age", "BMI"),
    ),
    "lung_survival": (
        "inst",
        {"time": "time", "event": DEAD},
        ("cox", "status == 2", "sex", "age", "ph.ecog"),
    ),
    "heart_disease_4_hospitals": (
        "hospital",
        {"outcome": "num", "family": "poisson"},
        ("poisson", "num", "age", "sex", "thalach", "exang"),
    ),
    "cgd_visits": (
        "center",
        {"outcome": [["status", "==", 1]]},
        ("logistic", "status == 1", "treat: rIFN-g", "sex: male", "age"),
    ),
}


@pytest.mark.parametrize("name", REAL)
def test_real_studies_over_their_real_sites(name, real_data, exchanges):
    frame, (site, keys, (family, y, *terms)) = (
        pd.read_parquet(real_data / f"{name}.parquet"),
        REAL[name],
    )
    chart = {"type": "forest", "terms": [term.split(":")[0] for term in terms], **keys}
    repeated = name == "cgd_visits"
    charts, used = exchanges(frame, by=site, spec={"person": "id"} if repeated else {}, fit=chart)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": frame.id}} if repeated else {}
    design, time = design_of(frame, *terms), frame.get("time")
    assert_same(charts["fit"], pooled(family, frame.eval(y), design, time, frame[site], **options))
    assert used <= 10


def test_repeated_rows_get_robust_intervals_and_say_so(exchanges):
    frame = cohort().assign(id=np.arange(300) % 90)
    fits = {family: forest(family, "arm", "age") for family in FITS}
    charts, used = exchanges(frame, spec={"person": "id"}, **fits)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": frame.id}}
    for family in ("linear", "logistic", "poisson"):
        wanted = of_cohort(family, frame, design_of(frame, "arm: drug", "age"), **options)
        assert_same(charts[family], wanted)
    assert all("300 rows of 90 people" in caption(each) for each in charts.values())
    assert all("cluster-robust" in caption(each) for each in charts.values())
    assert used <= 10


def test_people_with_one_row_each_get_the_usual_intervals():
    frame = cohort()
    chart = run(frame, spec={"person": "id"}, fit=forest("linear", "age"))["fit"]
    assert_same(chart, of_cohort("linear", frame, frame[["age"]]))


@pytest.mark.parametrize(
    ("term", "names"),
    [
        ({"column": "ward", "reference": "West"}, ["ward: east", "ward: north"]),
        ({"column": "ward", "categories": ["west", "east"]}, ["ward: east"]),
        ({"column": "sex", "reference": 2}, ["sex: 1"]),
    ],
)
def test_the_spec_can_choose_the_reference(term, names):
    frame = cohort()
    chart = run(frame, fit=forest("logistic", term, "age"))["fit"]
    frame = frame[frame.ward.isin(term.get("categories", frame.ward))]
    assert_same(chart, of_cohort("logistic", frame, design_of(frame, *names, "age")))


def test_levels_can_be_merged_or_cut_from_a_number():
    frame = cohort()
    merged = {"column": "ward", "labels": {"north": "old", "west": "old"}, "reference": "north"}
    chart = run(frame, fit=forest("cox", merged, {"column": "age", "edges": [30, 50, 90]}))["fit"]
    frame = frame[frame.age >= 30]
    design = design_of(frame, "ward: east").assign(**{table(chart).index[1]: frame.age >= 50})
    assert_same(chart, of_cohort("cox", frame, design))


def test_a_ratio_too_large_for_a_float_is_given_in_a_smaller_unit():
    frame = cohort()
    chart = run(frame, fit=forest("logistic", "trace"))["fit"]
    design = pd.DataFrame({"trace (per 1e-06)": frame.trace * 1e6})
    assert_same(chart, of_cohort("logistic", frame, design))


@pytest.mark.parametrize("family", FITS)
def test_a_site_may_have_no_row_that_meets_the_filter(family):
    frame = cohort(400).assign(site=np.arange(400) % 4)
    chart = run(frame, fit=forest(family, "arm", "age", where=[["site", ">", 0]]))["fit"]
    frame = frame[frame.site > 0]
    assert_same(chart, of_cohort(family, frame, design_of(frame, "arm: drug", "age")))


@pytest.mark.parametrize(
    ("change", "chart", "said"),
    [
        (
            {"born": lambda f: f.year - f.age},
            forest("cox", "age", "sex", "year", "born"),
            "collinearity: 'born' follows from 'age' and 'year'",
        ),
        (
            {"copy": lambda f: f.arm + "!"},
            forest("linear", "arm", "age", "copy"),
            "collinearity: 'copy' follows from 'arm'",
        ),
        (
            {"kilos": lambda f: f.grams / 1000},
            forest("linear", "kilos"),
            "collinearity: 'grams' follows from 'kilos'",
        ),
        ({}, forest("cox", "age", "site"), "collinearity: 'site' is constant within each site"),
        (
            {"ill": lambda f: f.ill.where(f.ward != "east", "no")},
            forest("logistic", "age", "ward"),
            "separation: .* 'ward'",
        ),
        (
            {"ill": lambda f: np.where(f.age > 60, "yes", "no")},
            forest("logistic", "arm", "age"),
            "separation: .* from 'age' in",
        ),
        ({"arm": "drug"}, forest("logistic", "arm"), "'arm' has only one value"),
        ({}, forest("linear", "arm", outcome="ill"), "holds labels. For odds ratios"),
        ({}, forest("linear", {"column": "arm", "reference": "placbo"}), "Did you mean 'placebo'"),
        ({}, forest("linear", "arm", where=[["age", ">", 200]]), "no row has a value"),
        (
            {},
            forest("logistic", "arm", outcome=[["ill", "==", "y"]]),
            "an outcome has fewer than 3",
        ),
        ({"name": lambda f: "p" + f.id.astype(str)}, forest("linear", "name"), "a level of 'name'"),
        ({}, {"type": "correlation", "columns": ["age", "arm"]}, "'arm' holds labels"),
        ({}, {"type": "correlation", "columns": ["age", "ward"]}, "'ward' holds labels"),
    ],
)
def test_a_fit_that_cannot_be_made_names_the_cause(change, chart, said):
    with pytest.raises(LimitError, match=said):
        run(cohort().assign(**change), fit=chart)


@pytest.mark.parametrize(("column", "value"), [("visits", -1), ("days", 0), ("age", 1e31)])
def test_impossible_values_are_an_error_at_their_site(column, value):
    frame = cohort()
    frame.loc[4, column] = value
    with pytest.raises(DataError):
        run(frame, fit=forest("poisson", "age"))


SCATTER = {"type": "scatter", "x": "age", "y": "grams", "trend": True}


@pytest.mark.parametrize(
    ("spec", "said"),
    [
        ({"charts": {"a": {"type": "forest", "terms": ["age"]}}}, "give it an outcome"),
        ({"charts": {"a": forest("cox", "age", outcome="grams")}}, "give it an outcome"),
        ({"charts": {"a": forest("logistic", "age", family="poisson")}}, "makes it logistic"),
        ({"charts": {"a": forest("logistic", "ill")}}, "'ill' twice"),
        ({"charts": {"a": forest("logistic", "age", outcome=["ill"])}}, "list of conditions"),
        (
            {"charts": {"a": forest("linear", {"column": "age", "per": 5, "reference": 1})}},
            "no ref",
        ),
        (
            {"charts": {"a": forest("linear", "age")}, "privacy": {"epsilon": 1}},
            "Move it to a spec",
        ),
        ({"charts": {"a": SCATTER}, "privacy": {"epsilon": 1}}, "Move it to a spec"),
        ({"charts": {"a": SCATTER | {"facet": "arm"}}}, "no facet"),
        ({"charts": {"a": SCATTER | {"x": {"column": "age", "log": True}}}}, "plain axes"),
        ({"charts": {"a": SCATTER | {"trend": "yes"}}}, "trend = true"),
        (
            {"charts": {"a": forest("linear", {"column": "id", "per": 1})}, "person": "id"},
            "names people",
        ),
    ],
)
def test_a_wrong_spec_is_refused_with_the_remedy(spec, said):
    with pytest.raises(SpecError, match=said):
        pipeline.check_spec(load_spec(spec))


def test_site_policy_sees_every_column_in_its_role():
    age = {"column": "age", "kind": "number"}
    spec = load_spec({"charts": {"a": forest("cox", "arm", age), "b": forest("linear", "arm")}})
    values = ("age", "days", "died", "grams")
    assert not list(Allow(axes=("arm",), values=values, person=False).violations(spec))
    for left_out in values:
        allow = Allow(axes=("arm",), values=tuple(set(values) - {left_out}), person=False)
        assert f"{left_out!r} is not allowed as value" in " ".join(allow.violations(spec))
    assert "'arm' is not allowed as axis" in next(
        Allow(values=values, person=False).violations(spec)
    )


def test_check_says_what_members_and_readers_learn():
    spec = load_spec({"charts": {"odds": forest("logistic", "arm", "age")}})
    said = "\n".join(who_learns_what(spec, 3, Terms()))
    assert "its Hessian at each Newton step" in said
    assert "odds: each term's odds ratio" in said


def test_correlations_are_of_complete_rows_and_may_be_collinear():
    frame = cohort().assign(born=lambda f: f.year - f.age)
    frame.loc[::9, "grams"] = np.nan
    columns = ["age", "year", "born", "trace", "grams", "sex", "died"]
    chart = run(frame, r={"type": "correlation", "columns": columns})["r"]
    wanted = frame[columns].dropna().corr().to_numpy()
    assert chart.values == pytest.approx(wanted.ravel(), abs=1e-9)


def test_the_plot_has_a_log_axis_references_and_the_figures():
    chart = run(cohort(), fit=forest("logistic", "arm", "age"))["fit"]
    layout, first = chart.spec.task.draw(chart)["layout"], table(chart).iloc[0]
    assert layout["xaxis"]["type"] == "log"
    assert [shape["x0"] for shape in layout["shapes"]] == [1]
    assert layout["yaxis"]["ticktext"] == ["arm: placebo", "arm: drug", "age"]
    beside = {(each["y"], each["text"]) for each in layout["annotations"]}
    assert {
        (0, "reference"),
        (1, f"{first.value:.3f} ({first.low:.3f} to {first.high:.3f})"),
    } <= beside


def test_the_docs_example_runs_encrypted_and_is_drawn_again_from_its_folder(tmp_path):
    text = (Path(__file__).parents[2] / "docs" / "regression.md").read_text(encoding="utf-8")
    spec, frame = tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1]), cohort()
    fedvis_app.run(spec, data=frame, split_by="site", out=tmp_path)
    result = Result.load(tmp_path)
    assert list(result) == list(spec["charts"])
    assert all(len(each.figure.data) for each in result.values())
    design = design_of(frame, "arm: drug", "age", "sex")
    assert spec["charts"]["odds"]["outcome"] == ILL
    assert_same(result["odds"].chart, of_cohort("logistic", frame, design))

    slope, intercept = np.polyfit(frame.age, frame.grams, 1)
    line = result["growth"].figure.data[-1]
    assert line.y == pytest.approx(intercept + slope * np.array(line.x), rel=1e-9)
    report = json.loads((tmp_path / "report.json").read_text())
    assert report["charts"]["growth"]["slope"] == pytest.approx(slope, rel=1e-9)
