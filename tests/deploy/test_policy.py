"""No spec gets around a site's rules."""

from datetime import date, datetime

import pytest

from fedvis_app.site.policy import Allow, Policy, PrivacyRules
from fedvis_app.site.settings import SiteSettings
from tasks.errors import Refusal, SpecError
from tasks.spec import load_spec

APRIL = [date(2026, 4, 1), date(2026, 4, 30)]


def bar(**keys):
    return {"type": "bar", "x": "sex", **keys}


def ages(**axis):
    return bar(x={"column": "age", **axis})


def times(**axis):
    return {"type": "line", "x": {"column": "time", **axis}}


def spec_of(*charts, **keys):
    return load_spec({"charts": {f"c{i}": chart for i, chart in enumerate(charts)}, **keys})


def violations(spec, **finest):
    columns = ("sex", "age", "time")
    allow = Allow(axes=columns, values=columns, filters=columns, person=False, finest=finest)
    return " ".join(allow.violations(spec))


def test_no_column_is_allowed_until_it_is_listed():
    assert list(Allow(person=False).violations(spec_of(bar()))) == [
        "rule axes: column 'sex' is not allowed as axis."
    ]


@pytest.mark.parametrize(
    ("rule", "spec"),
    [
        ("axes", spec_of(bar(color="name"))),
        ("axes", spec_of(bar(facet="name"))),
        ("axes", spec_of(bar(), bar(x="name"))),
        ("values", spec_of(bar(value={"sum": "name"}))),
        ("values", spec_of(bar(value={"share": [["name", "==", "a"]]}))),
        ("filters", spec_of(bar(where=[["name", "==", "a"]]))),
    ],
)
def test_a_column_is_allowed_only_in_the_roles_that_list_it(rule, spec):
    everywhere = dict.fromkeys(("axes", "values", "filters"), ("sex", "name")) | {"person": False}
    assert not list(Allow(**everywhere).violations(spec))
    (violation,) = Allow(**everywhere | {rule: ("sex",)}).violations(spec)
    assert violation.startswith(f"rule {rule}: column 'name'")


def test_a_data_set_must_say_who_is_behind_a_row():
    (violation,) = Allow(axes=("sex",)).violations(spec_of(bar()))
    assert 'add person = "COLUMN", or person = false' in violation


def test_the_column_that_names_people_is_no_axis_even_if_it_is_listed():
    (violation,) = Allow(axes=("sex",), person="sex").violations(spec_of(bar()))
    assert "names people" in violation


def test_only_the_named_column_can_be_the_person():
    chart = bar(x={"column": "sex", "categories": ["f", "m"]})
    spec = spec_of(chart, privacy={"epsilon": 1, "person": "visit"})
    assert "rule person" in next(Allow(axes=("sex",), person="patient").violations(spec))
    assert not list(Allow(axes=("sex",), person="visit").violations(spec))


@pytest.mark.parametrize(
    "charts",
    [
        [ages(edges=[0, 40, 45, float("inf")])],
        [ages(range=[0, 100], width=10), ages(range=[20, 60], width=5, open="both")],
        [ages(range=[0, 100], bins=20) | {"color": "sex"}],
        [bar(where=[["age", ">=", 40], ["age", "<", 45]])],
        [bar(value={"mean": "age", "bounds": [0, 100]})],
    ],
)
def test_cuts_on_the_sites_marks_are_allowed(charts):
    assert violations(spec_of(*charts), age=5) == ""


@pytest.mark.parametrize(
    ("remedy", "charts"),
    [
        ("multiples of 5", [ages(range=[0, 100], width=1)]),
        ("multiples of 5", [ages(range=[0, 100], bins=100)]),
        ("multiples of 5", [ages(range=[0, 20])]),  # the chart type's own number of bins
        ("multiples of 5", [ages(range=[0, 41], width=10)]),  # a short last bin
        ("multiples of 5", [ages(edges=[0, 40, 41, 100])]),
        ("multiples of 5", [ages(edges=[1, 11, 21])]),  # less a run from 0, one year wide
        ("multiples of 5", [ages(range=[5, 500], bins=40, log=True)]),
        ("multiples of 5", [bar(where=[["age", ">=", 41]])]),
        ("multiples of 5", [bar(value={"share": [["age", "<", 41]]})]),
        ("multiples of 5", [bar(value={"sum": "age", "bounds": [40, 41]})]),
        ("state a range", [ages(width=10)]),
        ("state a range", [{"type": "histogram", "x": "age"}]),
        ("as a number", [bar(x="age")]),
        ("as a number", [bar(where=[["age", "==", "41"]])]),
        ('not "=="', [bar(where=[["age", "==", 40]])]),
        ('not "<="', [bar(where=[["age", ">=", 40], ["age", "<=", 40]])]),
        ('not "in"', [bar(where=[["age", "in", [40, 45]]])]),
        ("single values", [ages(edges=[40, 45], missing=[42, 43, 44, 45])]),
        ("last bin holds 40", [ages(edges=[35, 40]) | {"where": [["age", ">=", 40]]}]),
        ("last bin holds 40", [ages(edges=[35, 40]), ages(edges=[35, 40, 45])]),
    ],
)
def test_no_way_of_cutting_finer_is_allowed(remedy, charts):
    assert remedy in violations(spec_of(*charts), age=5)
    assert violations(spec_of(*charts)) == ""


def test_missing_values_for_the_whole_spec_cut_finer_too():
    spec = spec_of(ages(edges=[40, 45]), columns={"age": {"missing": [41]}})
    assert "single values" in violations(spec, age=5)


def test_decimal_marks_are_not_lost_to_rounding():
    assert violations(spec_of(ages(range=[110.14, 110.52], bins=380)), age=0.001) == ""


@pytest.mark.parametrize(
    ("finest", "chart", "allowed"),
    [
        ("day", times(unit="day"), True),
        ("day", times(unit="week", range=APRIL), True),
        ("day", bar(x={"column": "time", "part": "weekday"}), True),
        ("day", bar(where=[["time", "==", APRIL[0]]]), True),
        ("day", times(unit="hour", range=APRIL), False),
        ("day", bar(x={"column": "time", "part": "hour"}), False),
        ("day", bar(where=[["time", ">=", datetime(2026, 4, 1, 7)]]), False),
        ("day", bar(where=[["time", "<=", datetime(2026, 4, 1)]]), False),
        ("day", bar(x="time"), False),
        ("week", times(unit="month", range=APRIL), False),
        ("month", times(unit="month", range=APRIL), True),
        ("month", times(unit="month"), False),
        ("month", times(unit="month", range=[APRIL[0], date(2026, 4, 2)]), False),
        ("month", times(unit="week", range=APRIL), False),
        ("month", bar(where=[["time", "!=", APRIL[0]]]), False),
    ],
)
def test_time_is_cut_only_into_whole_units(finest, chart, allowed):
    assert (violations(spec_of(chart), time=finest) == "") == allowed


def test_a_time_zone_cannot_shift_the_finest_bins():
    spec = spec_of(times(unit="day"), timezone="Europe/Berlin")
    assert "rule timezone" in violations(spec, time="day")


def test_a_misspelt_finest_column_is_an_error_and_not_a_gap():
    with pytest.raises(SpecError, match="Did you mean 'age'"):
        Allow.parse({"axes": ["age"], "finest": {"agee": 5}}, "site.toml")


def test_the_paper_model_is_off_by_default():
    assert "rule models" in next(Policy().violations(spec_of(bar(model="paper")), 3))
    assert not list(Policy().violations(spec_of(bar(model="field")), 3))


def test_two_sites_need_both_the_sites_consent_and_noise():
    exact, noised = spec_of(bar()), spec_of(bar(), privacy={"epsilon": 1})
    assert "needs 3 sites" in next(Policy().violations(noised, 2))
    assert "Add [privacy]" in next(Policy(min_sites=2).violations(exact, 2))
    assert not list(Policy(min_sites=2).violations(noised, 2))


@pytest.mark.parametrize("key", ["required", "epsilon_per_run", "epsilon_total", "require_person"])
def test_leaving_privacy_out_is_no_way_around_its_rules(key):
    assert not list(PrivacyRules().violations(spec_of(bar()), 3, None))
    rules = PrivacyRules(**{key: 1})
    assert "rule privacy" in next(rules.violations(spec_of(bar()), 3, None))


@pytest.mark.parametrize(
    ("rule", "rules", "left"),
    [
        ("epsilon-per-run", {"epsilon_per_run": 0.5}, None),
        ("epsilon-total", {"epsilon_total": 5}, 0.9),
        ("require-person", {"require_person": True}, None),
        ("coalition", {"coalition": 3}, None),
    ],
)
def test_each_privacy_rule_names_itself(rule, rules, left):
    spec = spec_of(bar(), privacy={"epsilon": 1})
    (violation,) = PrivacyRules(**rules).violations(spec, 3, left)
    assert violation.startswith(f"rule {rule}:")


def test_a_spec_can_name_a_data_set_but_never_a_path():
    settings = SiteSettings.parse({"datasets": {"a": {"path": "a.csv"}, "b": {"path": "b"}}}, "")
    assert settings.dataset_name(spec_of(bar(), dataset="b")) == "b"
    with pytest.raises(Refusal, match="no data set"):
        settings.dataset_name(spec_of(bar(), dataset="a.csv"))
    with pytest.raises(Refusal, match="several"):
        settings.dataset_name(spec_of(bar()))
