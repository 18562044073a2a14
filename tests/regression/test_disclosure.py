"""Each leak that a fit could be, and the guard against it."""

from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from tasks.errors import LimitError
from tasks.privacy.suppression import complementary
from tasks.regression import real_sums
from tasks.regression.real_sums import from_triangle
from tasks.sums.wide import from_residues
from tests.plain import PlainFederation, shown
from tests.regression.cohort import FITS, ILL, caption, cohort, forest, run, table

OPEN = {"min-count": 0}
BUT_ONE = [["id", "!=", 7]]


def refused(frame, chart, said, federation=None, **spec):
    """And before anything but counts and votes was pooled."""
    too_late = AssertionError("a sum of values was pooled")
    no_values = patch.object(real_sums, "to_residues", side_effect=too_late)
    with no_values, pytest.raises(LimitError, match=said):
        run(frame, federation, spec=spec, fit=chart)


def is_withheld(chart):
    return not len(chart.cells) and "Withheld" in caption(chart)


def with_values(frame, rows, **values):
    frame = frame.copy()
    frame.loc[rows, list(values)] = list(values.values())
    return frame


@pytest.mark.parametrize("family", FITS)
def test_a_level_of_two_is_refused(family):
    frame = with_values(cohort(), [0, 1], ward="south")
    refused(frame, forest(family, "ward", "age"), "a level of 'ward' has fewer than 3")


def test_a_level_is_counted_in_complete_rows_and_in_people():
    frame = with_values(cohort(), [0, 1, 2, 3, 4, 5], ward="south")
    chart, said = forest("linear", "ward", "age"), "a level of 'ward' has fewer than 3"
    refused(with_values(frame, [2, 3, 4, 5], age=np.nan), chart, said)
    refused(
        with_values(frame, [0, 1, 3, 4, 5], id=0).assign(site=frame.id // 100),
        chart,
        said,
        person="id",
    )


@pytest.mark.parametrize(("usual", "odd"), [(0, 1), (0, 0.5), (1.5, 7.25)])
def test_a_number_that_singles_out_two_people_is_refused(usual, odd):
    frame = with_values(cohort().assign(flag=float(usual)), [0, 1], flag=odd)
    mean = frame.grams[:2].mean() - frame.grams[2:].mean()
    chart = forest("linear", "flag")
    assert run(frame, fit=chart | OPEN)["fit"].values * (odd - usual) == pytest.approx([mean])
    refused(frame, chart, "'flag'.* has fewer than 3")


@pytest.mark.parametrize("family", ["logistic", "poisson", "cox"])
def test_two_events_are_refused_in_all_or_in_a_level(family):
    frame, none = cohort(), {"ill": "no", "visits": 0, "died": 0}
    two = with_values(frame, frame.index[frame.arm == "drug"][:2], ill="yes", visits=1, died=1)
    two.loc[frame.index[frame.arm == "drug"][0], "visits"] = 2
    others = frame.index.difference(frame.index[frame.arm == "drug"][:2])
    refused(with_values(two, others, **none), forest(family, "age"), "an outcome has fewer")
    in_arm = with_values(two, others[frame.arm[others] == "drug"], **none)
    refused(in_arm, forest(family, "arm", "age"), "an outcome within a level of 'arm'")


def test_a_linear_outcome_of_two_values_is_held_to_the_same():
    frame = cohort()
    frame = with_values(frame, frame.index[frame.arm == "drug"][2:], died=1)
    frame = with_values(frame, frame.index[frame.arm == "drug"][:2], died=0)
    refused(frame, forest("linear", "arm", outcome="died"), "an outcome within a level of 'arm'")


def test_degrees_of_freedom_and_parameters_have_exact_bounds():
    frame = cohort().join(
        pd.DataFrame(np.random.default_rng(1).normal(size=(300, 6))).add_prefix("x")
    )
    one, six = forest("linear", "age"), forest("linear", *(f"x{at}" for at in range(6)))
    refused(frame[:11], one, "under 10 degrees of freedom")
    refused(frame[:20], six, "7 parameters are more than a third")
    assert len(run(frame[:12], fit=one)["fit"].cells) == 1
    assert len(run(frame[:21], fit=six)["fit"].cells) == 6


def test_one_persons_share_of_a_level_is_refused_where_a_reader_gets_its_total():
    frame = with_values(
        cohort().assign(grams=lambda f: f.grams * 10), range(6), ward="south", grams=1
    )
    frame = with_values(frame, [0], grams=900)
    with pytest.raises(LimitError, match="over 90%"):
        run(frame, fit=forest("linear", "ward"))


@pytest.mark.parametrize(
    "chart", [forest("linear", "age"), {"type": "correlation", "columns": ["age", "grams"]}]
)
def test_a_figure_that_is_nearly_all_one_persons_is_refused(chart):
    with pytest.raises(LimitError, match="over 90%"):
        run(with_values(cohort(), [3], age=9999), fit=chart)


# What members decrypt


def test_a_member_could_read_an_age_from_the_hessians_crossing():
    frame = cohort()
    crossing = (frame.arm == "drug") & (frame.sex == 2)
    her = frame.index[crossing & (frame.site != 0)][0]
    frame = frame[~crossing | (frame.site == 0) | (frame.index == her)]
    federation, terms = (
        PlainFederation(remembers=False),
        ("arm", {"column": "sex", "reference": 1}, "age"),
    )
    run(frame, federation, fit=forest("logistic", *terms, **OPEN))

    # A member has the coefficients too, and the standard units from the first sum.
    x = np.column_stack([np.ones(len(frame)), frame.arm == "drug", frame.sex == 2, frame.age])
    fit = sm.Logit(np.array(frame.ill == "yes", float), x).fit(disp=0)
    start = next(each for each in federation.sums if len(each) == 17 * 15)
    moments = from_triangle(from_residues(start, 17) / 2**256).astype(float)
    means = moments[0, 1:4] / moments[0, 0]
    spreads = np.sqrt(np.diag(moments)[1:4] / moments[0, 0] - means**2)
    back = np.block([[1, means], [np.zeros((3, 1)), np.diag(spreads)]])
    hessian = from_triangle(from_residues(federation.sums[-1], 17)[5:] / 2**256).astype(float)
    weights = fit.predict() * (1 - fit.predict())
    rest = (back.T @ hessian @ back)[1, 2] - weights[
        crossing[frame.index] & (frame.site == 0)
    ].sum()
    log_odds = np.array([-1, 1]) * 2 * np.arctanh(np.sqrt(1 - 4 * rest))
    ages = (log_odds - fit.params[:3].sum()) / fit.params[3]
    assert np.abs(ages - frame.age[her]).min() < 0.01

    refused(frame, forest("logistic", *terms), "a member could .* a crossing of the levels")
    repeated = frame.assign(id=frame.id % 150)
    refused(repeated, forest("linear", *terms), "a member could .* a crossing", person="id")
    # Without a sandwich, least squares has only a count there.
    assert len(run(frame, fit=forest("linear", *terms))["fit"].cells) == 3


@pytest.mark.parametrize("family", FITS)
def test_a_level_that_a_member_nearly_fills_is_refused(family):
    frame = with_values(cohort(), [*range(0, 90, 3), 1], ward="south")
    refused(frame, forest(family, "ward", "age"), "a member could .* a level of 'ward'")


def test_a_member_must_be_left_with_enough_people_and_events():
    frame = cohort()
    few = frame.assign(site=np.where(frame.id < 5, 1 + frame.id % 2, 0))
    refused(few, forest("linear", "age", "year"), "too few people for 3 parameters")
    frame = with_values(with_values(frame, frame.site > 0, died=0), [1], died=1)
    refused(frame, forest("cox", "age"), "a member could .* an outcome has")


# Two figures on a page


def test_two_fits_that_differ_by_one_person_give_their_value():
    frame = cohort()
    whole, less = forest("linear", "arm"), forest("linear", "arm", where=BUT_ONE)
    charts = run(frame, a=whole | OPEN, b=less | OPEN)
    arm = frame[frame.arm == frame.arm[7]].grams
    moved = (charts["a"].values - charts["b"].values)[0] * (1 if frame.arm[7] == "drug" else -1)
    assert arm.mean() + (len(arm) - 1) * moved == pytest.approx(frame.grams[7])
    assert any(map(is_withheld, run(frame, a=whole, b=less).values()))


@pytest.mark.parametrize("family", FITS)
@pytest.mark.parametrize("first", [[], [["id", "!=", 8]]])
def test_of_two_such_fits_one_is_withheld_on_a_page_or_in_two_runs(family, first):
    frame = cohort()
    one, other = (forest(family, "arm", "age", where=where) for where in (first, BUT_ONE))
    assert any(map(is_withheld, run(frame, a=one, b=other).values()))
    federation = PlainFederation()
    assert len(run(frame, federation, a=one)["a"].cells) == 2
    assert is_withheld(run(frame, federation, b=other)["b"])


def test_also_if_they_have_other_terms_and_neither_filter_includes_the_other():
    one, other = forest("cox", "age", where=BUT_ONE), forest("cox", "year", where=[["id", "!=", 8]])
    frame, federation = cohort(), PlainFederation()
    assert any(map(is_withheld, run(frame, a=one, b=other).values()))
    run(frame, federation, a=one)
    assert is_withheld(run(frame, federation, b=other)["b"])


def test_a_fit_whose_counts_an_earlier_chart_would_expose_is_withheld():
    frame, federation = cohort(), PlainFederation()
    run(frame, federation, cases={"type": "bar", "x": "arm", "where": ILL})
    one = frame.id[frame.ill == "yes"].iloc[0]
    fit = forest("logistic", "arm", where=[["id", "!=", int(one)]])
    assert is_withheld(run(frame, federation, fit=fit)["fit"])


def test_so_is_one_that_differs_by_a_missing_value_where_sums_would_cancel():
    frame = with_values(cohort(), [7], year=np.nan)
    fits = {
        f"{family}{len(terms)}": forest(family, *terms)
        for family in ("linear", "logistic", "cox")
        for terms in (["age"], ["age", "year"])
    }
    charts = run(frame, **fits)
    assert [name for name, chart in charts.items() if is_withheld(chart)] == ["linear2"]
    assert "n = 298 to 300" in caption(charts["cox2"])


def test_a_formula_does_not_disguise_the_same_model():
    columns = {"disguise": {"formula": "age + 0 / (id - 7)"}}
    fits = {"a": forest("logistic", "age"), "b": forest("logistic", "disguise")}
    assert is_withheld(run(cohort(), spec={"columns": columns}, **fits)["b"])


@pytest.mark.parametrize("left_out", [[0, 3, 6, 9, 1], "one of an arm"])
def test_a_difference_is_also_counted_for_members_and_by_level(left_out):
    frame, terms = cohort(), ["age"]
    if left_out == "one of an arm":
        terms = ["arm", "age"]
        left_out = [*frame.id[frame.arm == "drug"][:1], *frame.id[frame.arm != "drug"][:20]]
    frame = with_values(frame, left_out, year=np.nan)
    charts = run(frame, a=forest("linear", *terms), b=forest("linear", *terms, "year"))
    assert len(charts["a"].cells) and is_withheld(charts["b"])


def test_subgroups_and_nested_models_go_together():
    frame = with_values(cohort(), range(60), year=np.nan)
    fits = {"all": forest("linear", "arm", "age"), "more": forest("linear", "arm", "age", "year")}
    fits |= {f"sex{at}": forest("linear", "arm", "age", where=[["sex", "==", at]]) for at in (1, 2)}
    fits["means"] = {"type": "bar", "x": "arm", "value": {"mean": "grams"}}
    assert all(len(chart.cells) for chart in run(frame, **fits).values())


MEANS = {"type": "bar", "x": "ward", "value": {"mean": "grams"}}


@pytest.mark.parametrize("later", [False, True])
def test_a_fit_gives_way_to_a_chart_whose_cells_add_up_to_nearly_its_rows(later):
    frame, federation = cohort(), PlainFederation()
    frame = with_values(frame, frame.index[frame.ward == "east"][:1], year=np.nan)
    fit = forest("linear", "year", where=[["ward", "!=", "west"]])
    if later:
        run(frame, federation, means=MEANS)
    charts = run(frame, federation, fit=fit, **({} if later else {"means": MEANS}))
    assert is_withheld(charts["fit"])


@pytest.mark.parametrize("fit", [forest("linear", "ward"), forest("linear", "ward", "age")])
def test_a_later_chart_gives_way_to_a_fit(fit):
    frame, federation = cohort(), PlainFederation()
    run(frame, federation, fit=fit)
    means = run(frame, federation, means=MEANS | {"where": BUT_ONE})["means"]
    assert frame.ward[7] not in shown(means)


def test_an_unadjusted_fit_does_not_give_back_a_hidden_cell():
    """Its ratio, interval, n and events make its table, and so the margin of the other chart."""
    frame = cohort()
    ill = frame.index[(frame.ill == "yes") & (frame.arm == "drug")]
    frame = with_values(with_values(frame, ill, sex=1), ill[:2], sex=2)
    cases = {"type": "bar", "x": "arm", "color": "sex", "where": ILL}
    assert ("drug", "1") in shown(run(frame, cases=cases)["cases"])
    charts = run(frame, cases=cases, fit=forest("logistic", "arm"))
    assert is_withheld(charts["fit"]) or ("drug", "1") not in shown(charts["cases"])


def test_nor_a_mean_that_is_hidden_for_a_difference_of_mostly_one_person():
    frame = cohort()
    east = frame.index[frame.ward == "east"][:9]
    frame = with_values(with_values(frame, east, grams=1, sex=3), east[:1], grams=900)
    where = [["sex", "<", 3]]
    charts = run(
        frame, a=MEANS, b=MEANS | {"where": where}, fit=forest("linear", "ward", where=where)
    )
    assert "east" not in shown(charts["b"])
    assert "a hidden cell of 'b'" in caption(charts["fit"])
    assert is_withheld(charts["fit"])


def test_a_correlation_of_two_indicators_does_not_give_a_small_cell():
    frame = cohort()
    frame = with_values(frame, frame.index[(frame.sex == 2) & (frame.died == 0)][2:], died=1)
    refused(frame, {"type": "correlation", "columns": ["sex", "died", "age"]}, "a crossing")


def test_the_caption_does_not_count_two_censored_rows():
    frame = with_values(cohort().assign(died=1), [0, 1], died=0)
    assert "events" not in caption(run(frame, fit=forest("cox", "age"))["fit"])


# Two runs


def grown(frame, rows, **values):
    return pd.concat([frame, cohort(rows, seed=5).assign(**values)], ignore_index=True)


@pytest.mark.parametrize("family", FITS)
@pytest.mark.parametrize(
    "change",
    [
        lambda frame: frame,
        lambda frame: grown(frame, 1),
        lambda frame: with_values(frame, [4], age=33.3),
        lambda frame: grown(grown(frame, 60, age=np.nan), 1),  # one complete row among many
        lambda frame: with_values(frame, [0, 3, 6, 9, 1], age=33.3),  # one beside a member's
    ],
)
def test_a_fit_stands_with_its_date_until_enough_have_changed(family, change):
    frame, federation, chart = cohort(), PlainFederation(), forest(family, "arm", "age")
    first = run(frame, federation, fit=chart)["fit"]
    second = run(change(frame), federation, fit=chart)["fit"]
    assert table(second).equals(table(first))
    assert first.dates is None and np.isfinite(second.dates).all()


@pytest.mark.parametrize(
    "change",
    [lambda frame: grown(frame, 60), lambda frame: frame.assign(grams=frame.grams + frame.age)],
)
def test_then_it_is_fitted_again_even_if_no_count_has_changed(change):
    frame, federation, chart = cohort(), PlainFederation(), forest("linear", "arm", "age")
    run(frame, federation, fit=chart)
    second = run(change(frame), federation, fit=chart)["fit"]
    assert second.dates is None
    assert second.values == pytest.approx(run(change(frame), fit=chart)["fit"].values)


def test_another_model_may_follow_but_not_expose_a_correction():
    frame, federation = cohort(), PlainFederation()
    run(frame, federation, fit=forest("linear", "arm", "age"))
    assert len(run(frame, federation, fit=forest("linear", "arm", "year"))["fit"].cells) == 2
    corrected = with_values(frame, [4], grams=3000)
    assert is_withheld(run(corrected, federation, fit=forest("linear", "age", "arm"))["fit"])


def test_nor_one_since_an_earlier_chart():
    frame, federation = cohort(), PlainFederation()
    run(frame, federation, means=MEANS)
    corrected = with_values(frame, [4], grams=3000)
    assert is_withheld(run(corrected, federation, fit=forest("linear", "ward"))["fit"])


def test_a_withheld_line_leaves_its_scatter():
    scatter = {"type": "scatter", "x": "age", "y": "grams", "trend": True}
    frame = with_values(cohort(), [7], year=np.nan)
    charts = run(frame, fit=forest("linear", "age", "year"), dots=scatter)
    assert len(charts["dots"].cells) and not charts["dots"].figures
    assert "No line is drawn" in caption(charts["dots"])


MEAN_BY_WARD = {"type": "bar", "x": "ward", "value": {"mean": "grams"}}


def with_two_southerners_elsewhere():
    return with_values(cohort(90), [0, 3, 6, 9, 12, 15, 1, 2], ward="south", died=1)


def test_a_fit_that_fails_leaves_a_record_of_the_sums_beside_it():
    frame, federation = with_two_southerners_elsewhere(), PlainFederation()
    with pytest.raises(LimitError, match="a member could subtract"):
        run(frame, federation, fit=forest("cox", "ward", "age"), means=MEAN_BY_WARD)
    records = federation.memories["site0"].records()
    assert "means" in [name for each in records for name in each.spec.charts]


def test_no_fit_is_started_while_its_counts_wait():
    frame, federation = cohort(91), PlainFederation()
    run(frame[:90], federation, rows={"type": "number"})
    refused(frame, forest("logistic", "age"), "keep an earlier run's figures", federation)


def test_a_fit_is_compared_with_the_cells_that_a_chart_has_in_the_end():
    """Without its own rows, a member has two people in the south, so that sum is not pooled."""
    frame = with_two_southerners_elsewhere()
    with patch.object(real_sums, "to_residues", side_effect=AssertionError("a sum was pooled")):
        assert is_withheld(run(frame, fit=forest("linear", "age"), means=MEAN_BY_WARD)["fit"])


def test_a_fit_under_way_keeps_its_count_on_the_page(monkeypatch):
    """Here hiding takes every cell that it may."""
    frame = with_values(cohort(90), [0], ward="south")
    monkeypatch.setattr(
        complementary,
        "publishable_cells",
        lambda _, page, __: [each.was_published for each in page],
    )
    page = {"means": MEAN_BY_WARD, "wards": {"type": "bar", "x": "ward"}}
    assert len(run(frame, fit=forest("logistic", "age"), **page)["fit"].cells)
    with patch.object(real_sums, "to_residues", side_effect=AssertionError("a sum was pooled")):
        assert is_withheld(run(frame, fit=forest("poisson", "arm"), **page)["fit"])


def test_the_sums_of_an_unadjusted_odds_ratio_follow_from_its_counts():
    frame, pooled = cohort(90), []
    for site in (frame.site, frame.id // 30):
        federation = PlainFederation(remembers=False)
        run(frame.assign(site=site), federation, fit=forest("logistic", "arm", "sex"))
        first = next(each for each in federation.sums if len(each) == 17 * 10)
        pooled.append((from_residues(first, 17) / 2**256).astype(float))
    assert pooled[0] == pytest.approx(pooled[1])
