"""Table 1 against pandas and scipy, on the pooled rows."""

import json
import math
import re
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import fedvis_app
from fedvis_app.results.result import Result
from tasks.errors import LimitError, SpecError
from tasks.spec import Spec, load_spec
from tasks.spec.spelling import label_text
from tasks.spec_checks import check_spec
from tests.analyses.table_one import dealt, figures, page_table, patients, summary
from tests.plain import PlainFederation

CHECKOUT = Path(__file__).parents[2]


def run(spec, frame):
    return PlainFederation(remembers=False).run(spec, dealt(frame)).charts["table1"]


def compare(chart, frame, by):
    """Checks every number in the CSV, and gives the keys of the holes in it."""
    groups = {label_text(name): rows for name, rows in frame.groupby(by)} if by else {}
    groups["Overall"] = frame.dropna(subset=by) if by else frame
    (note,) = [each for each in chart.method.notes if "resolution" in each] or [""]
    empty = []
    for key, value in figures(chart).items():
        name, level, group, statistic = key
        column = groups[group][name]
        known = column.dropna()
        if math.isnan(value):
            empty += [key] * (statistic != "missing" or frame[name].hasnans)
        elif statistic in ("q1", "median", "q3"):
            step = float(re.search(rf"([\d.]+) for {name}", note)[1])
            rank = len(known) * {"q1": 0.25, "median": 0.5, "q3": 0.75}[statistic]
            reach = 1.5 if not chart.method.by_people else 12
            around = np.sort(known)[max(int(rank - reach), 0) : math.ceil(rank + reach)]
            assert around.min() - step <= value <= around.max() + step, key
        else:
            count = (known.map(label_text) == level).sum()
            right = {"n": len(known), "missing": len(column) - len(known), "count": count}
            right["share"] = count / len(known)
            if statistic in ("mean", "sd"):
                right = {"mean": known.mean(), "sd": known.std()}
            assert value == pytest.approx(right[statistic], rel=1e-9), key
    return empty


def test_every_figure_and_test_is_that_of_the_pooled_rows():
    frame = patients(400)
    frame.loc[:29, "weight"] = np.nan
    frame.loc[20:59, "sex"] = None
    chart = run(summary(["age", "weight", "sex", "stage"]), frame)
    assert compare(chart, frame, "arm") == []
    of_age = [key[3] for key in figures(chart) if key[0] == "age" and key[2] == "treated"]
    assert of_age == ["n", "missing", "mean", "sd", "q1", "median", "q3"]
    assert figures(chart)["sex", "", "Overall", "missing"] == 40
    arms = [rows for _, rows in frame.groupby("arm")]
    right = {
        f"welch_t_p:{name}": stats.ttest_ind(
            *(rows[name].dropna() for rows in arms), equal_var=False
        ).pvalue
        for name in ("age", "weight")
    } | {
        f"chi_squared_p:{name}": stats.chi2_contingency(
            pd.crosstab(frame[name], frame.arm), correction=False
        ).pvalue
        for name in ("sex", "stage")
    }
    assert chart.figures == pytest.approx(right, rel=1e-9)


def test_more_groups_get_an_analysis_of_variance_and_a_sparse_table_fishers_test():
    frame = patients(200)
    by_stage = run(summary(["age"], by="stage"), frame)
    right = stats.f_oneway(*(rows.age for _, rows in frame.groupby("stage"))).pvalue
    assert by_stage.figures == pytest.approx({"anova_p:age": right})
    assert page_table(by_stage)[0][0].startswith("stage: 1")
    frame["rare"] = "no"
    frame.loc[frame.groupby("arm").head(4).index[:7], "rare"] = "yes"
    right = stats.fisher_exact(pd.crosstab(frame.rare, frame.arm)).pvalue
    assert run(summary(["rare"]), frame).figures == pytest.approx({"fisher_p:rare": right})
    assert run(summary(["rare"], tests=False), frame).figures == {}


@pytest.mark.parametrize(
    ("values", "keys", "statistic"),
    [
        ([1, 2, 3, 4, 5], {}, "count"),
        ([1, 2, 3, 4, 5, 6], {}, "mean"),  # of which each site has only two
        ([0.5, 1.5], {}, "mean"),
        ([True, False], {}, "count"),
        (["01", "02", "03", "04", "05", "06"], {}, "count"),
        ([1, 2, 3], {"kind": "number"}, "mean"),
        ([1, 2, 3, 4, 5, 6], {"kind": "labels"}, "count"),
        ([1, 2, 3, 4, 5, 6], {"edges": [0, 3, 9]}, "count"),
    ],
)
def test_up_to_five_whole_numbers_are_codes_unless_the_spec_says_otherwise(values, keys, statistic):
    frame = pd.DataFrame({"it": values * 12})
    chart = run(summary([{"column": "it", **keys}], by=None), frame)
    assert {key[3] for key in figures(chart)} & {"mean", "count"} == {statistic}
    assert page_table(chart)[0] == [f"Overall  N = {len(frame)}"]


def test_levels_keep_their_stated_order_names_and_titles():
    sex = {"column": "sex", "labels": {"m": "Men", "f": "<Women>"}}
    arms = {"column": "arm", "categories": ["treated", "placebo"]}
    spec = summary([sex], by=arms) | {"columns": {"sex": {"title": "gender"}}}
    frame = patients(120)
    frame.loc[:19, "arm"] = "withdrawn"
    head, lines = page_table(run(spec, frame))
    assert list(lines) == [("gender", "Men"), ("gender", "<Women>")]
    assert [each.split()[0] for each in head] == ["treated", "placebo", "Overall"]
    assert head[-1].endswith("N = 100")


def test_a_row_with_no_group_costs_no_figure():
    frame = patients(120)
    frame.loc[0, "arm"] = None
    assert compare(run(summary(["age", "sex"]), frame), frame, "arm") == []


def test_with_no_min_count_nothing_is_kept_back():
    frame = patients(60).assign(rare=["yes"] + ["no"] * 59)
    frame.loc[1, "weight"] = np.nan
    chart = run(summary(["weight", "rare"], min_count=0), frame)
    assert compare(chart, frame, "arm") == []
    assert sorted(
        value for key, value in figures(chart).items() if key[1::2] == ("yes", "count")
    ) == [0, 1, 1]


def test_a_summary_goes_through_flower_into_its_files_and_back(tmp_path):
    frame = patients(150)
    spec = summary(["age", "sex"], title="Baseline", where=[["stage", "<", 4]])
    spec["charts"] = {"sexes": {"type": "bar", "x": "sex"}, **spec["charts"]}
    result = fedvis_app.run(spec, dealt(frame), out=tmp_path)
    assert compare(result["table1"].chart, frame[frame.stage < 4], "arm") == []
    names = {path.name for path in tmp_path.iterdir()}
    assert names == {"index.html", "report.json", "sexes.csv", "table1.csv", "private"}
    report = json.loads((tmp_path / "report.json").read_text())
    assert list(report["charts"]) == ["sexes", "table1"]
    assert 0 < report["charts"]["table1"]["welch_t_p:age"] < 1
    again = Result.load(tmp_path)["table1"]
    assert (again.csv, again.html) == (result["table1"].csv, result["table1"].html)
    for page in (tmp_path / "index.html", tmp_path / "private" / "index.html"):
        assert again.html in page.read_text(encoding="utf-8")
    assert "Mean (SD)" in " ".join(again.figure.data[0].text)
    assert list(again.table) == ["column", "level", "group", "statistic", "value"]


def test_a_spec_travels_as_it_was_written():
    written = summary(["age", {"column": "sex", "title": "Gender"}])
    spec = load_spec(written)
    assert list(json.loads(spec.to_text())["charts"]) == list(spec.asked) == ["table1"]
    assert Spec.from_text(spec.to_text()) == spec
    assert all(name.startswith("table1 (") for name in spec.charts)


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        (summary(["age"], x="sex"), "charts.table1: unknown key 'x'"),
        (summary(["age", "age"]), "twice"),
        (summary(["arm"]), "gives the groups"),
        (summary(["age"], by={"column": "age", "kind": "number"}), "give it `edges`"),
        (summary([{"column": "age", "kind": "number", "edges": [0, 1]}]), "Keep those of one"),
        (summary(["age"]) | {"privacy": {"epsilon": 1}}, "table1: a summary needs exact sums"),
        (summary(["age"]) | {"person": "age"}, "table1 .*names people"),
        ({"charts": {"table1": {"type": "sumary"}}}, "Did you mean 'summary'"),
    ],
)
def test_a_wrong_spec_is_explained(spec, message):
    with pytest.raises(SpecError, match=message):
        check_spec(load_spec(spec))


def test_a_filter_that_no_row_meets_is_explained():
    with pytest.raises(LimitError, match=r"table1: too few rows .* Widen `where`"):
        run(summary(["age", "sex"], where=[["stage", ">", 9]]), patients(30))


@pytest.mark.parametrize(
    ("file", "site", "by", "columns"),
    [
        ("indomethacin_trial", "site", "rx", ["age", "gender", "risk", "sod", "pep", "outcome"]),
        ("pregnancy_trial", "Clinic", "Group", ["Age", "BMI", "Birthweight", "Clinic"]),
        ("lung_survival", "inst", "sex", ["age", "wt.loss", "status"]),
        ("cgd_visits", "center", "treat", ["age", "sex", "hos.cat"]),
    ],
)
def test_the_obvious_table_of_a_real_study_has_no_hole(real_data, file, site, by, columns):
    frame = pd.read_parquet(real_data / f"{file}.parquet")
    spec = summary(columns, by) | ({"person": "id"} if file == "cgd_visits" else {})
    outcome = PlainFederation(remembers=False).run(spec, [rows for _, rows in frame.groupby(site)])
    assert compare(outcome.charts["table1"], frame, by) == []
    assert len(outcome.charts["table1"].figures) == len(columns) * (file != "cgd_visits")


def test_the_example_in_the_docs_runs():
    text = (CHECKOUT / "docs" / "clinical.md").read_text(encoding="utf-8")
    spec = tomllib.loads(re.search(r"```toml\n(.*?)```", text, re.DOTALL)[1])
    assert len(page_table(run(spec, patients(200)))[1]) > 6


def test_a_mean_that_is_withheld_costs_no_other_figure():
    frame, sites = patients(90), PlainFederation()
    frame["dose"] = np.where(frame.arm == "placebo", 0, frame.weight)
    spec = summary(["dose", "sex"])
    holes = compare(sites.run(spec, dealt(frame)).charts["table1"], frame, "arm")
    assert ("dose", "", "placebo", "sd") in holes
    assert {key[0] for key in holes} == {"dose"}
    later = sites.run(summary(["stage"]), dealt(frame)).charts["table1"]
    assert compare(later, frame, "arm") == []


def test_figures_of_two_runs_are_each_shown_with_their_date():
    frame, sites = patients(212), PlainFederation()
    frame.loc[201:, "arm"], frame.loc[200, "arm"] = "treated", "placebo"
    first, second = (
        page_table(sites.run(summary(["stage"]), dealt(rows)).charts["table1"])[1]
        for rows in (frame[:200], frame)
    )
    counts = pd.crosstab(frame.stage, frame.arm, margins=True)
    for (_, level), cells in second.items():
        for now, then, true in zip(
            cells, first["stage", level], counts.loc[int(level)], strict=True
        ):
            assert now.split()[0] == (then.split()[0] if "†" in now else str(true))
    assert {"†" in cell for cells in second.values() for cell in cells} == {True, False}
