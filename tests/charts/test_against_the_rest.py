"""A site against the rest, checked on the other sites' own rows."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from typer.testing import CliRunner

import fedvis_app
from fedvis_app.cli import app
from fedvis_app.results.output import load_run, write_output
from fedvis_app.site.interface import Traffic
from tasks.errors import SpecError
from tasks.page import private_page
from tasks.page.rest import compare
from tests.charts.made_up import chart_of, contents, labels, outcome_of

WARD = {"column": "ward", "categories": list("abc")}
CHARTS = {
    "count": {},
    "mix": {"color": {"column": "ill", "categories": [0, 1]}, "normalize": "x"},
    "total": {"value": {"sum": "fee"}},
    "mean": {"value": {"mean": "fee"}},
    "spread": {"value": {"sd": "fee"}},
    "rate": {"value": {"share": [["ill", "==", 1]]}},
}
WARDS = {"x": labels(*"abc", ordered=True)}


@pytest.fixture(scope="module")
def sites():
    random = np.random.default_rng(1)

    def rows(count, wards, ill):
        columns = {"ward": random.choice(list("abc"), count, p=wards)}
        return pd.DataFrame(
            columns | {"fee": random.integers(1, 90, count), "ill": random.binomial(1, ill, count)}
        )

    usual = [0.2, 0.3, 0.5]
    return {
        "small": rows(120, usual[::-1], 0.6),
        "b": rows(3000, usual, 0.3),
        "c": rows(2900, usual, 0.3),
    }


@pytest.fixture(scope="module")
def result(sites):
    charts = {name: {"type": "bar", "x": WARD} | keys for name, keys in CHARTS.items()}
    return fedvis_app.run({"charts": charts}, sites)


@pytest.fixture(params=["own", "rest"])
def side(request, sites):
    rows = sites["small"] if request.param == "own" else pd.concat([sites["b"], sites["c"]])
    return request.param, rows.groupby("ward")


def wilson(hits, counts):
    tests = map(stats.binomtest, hits, counts)
    return np.array([test.proportion_ci(method="wilson") for test in tests])


def interval(table, name):
    return np.c_[table[f"{name}_low"], table[f"{name}_high"]]


def test_counts_and_sums_give_each_sides_shape(result, side):
    name, wards = side
    for chart, expected in (("count", wards.size()), ("total", wards.fee.sum())):
        table = result.compare(chart, "small").table
        assert table[name].tolist() == expected.tolist()
        assert table[f"{name}_shape"] == pytest.approx(expected / expected.sum())
        part = expected.to_numpy() / result[chart].table["value"]
        assert table["share"] == pytest.approx(part if name == "own" else 1 - part)
    counts = wards.size()
    bounds = wilson(counts, [counts.sum()] * 3)
    assert interval(result.compare("count", "small").table, name) == pytest.approx(bounds)


def test_rates_and_normalised_counts_have_wilsons_intervals(result, side):
    name, wards = side
    bounds = wilson(wards.ill.sum(), wards.size())
    rates, mix = (result.compare(chart, "small").table for chart in ("rate", "mix"))
    assert rates[name] == pytest.approx(wards.ill.mean())
    assert mix[f"{name}_shape"][1::2] == pytest.approx(wards.ill.mean())
    assert interval(rates, name) == pytest.approx(bounds)
    assert interval(mix, name)[1::2] == pytest.approx(bounds)


def test_means_have_students_intervals_if_the_page_has_their_spread(result, side):
    name, wards = side
    table = result.compare("mean", "small").table
    assert table[name] == pytest.approx(wards.fee.mean())
    assert table[f"{name}_rows"].tolist() == wards.size().tolist()
    bounds = [stats.ttest_1samp(fees, 0).confidence_interval() for _, fees in wards.fee]
    assert interval(table, name) == pytest.approx(np.array(bounds))


def test_the_figures_are_the_private_pages_and_say_that_they_are_private(result, sites):
    compared = result.compare("count", "small")
    own, rest = compared.figure.data
    assert (own.name, rest.name) == ("small", "The other sites")
    assert own.y == pytest.approx(sites["small"].ward.value_counts(normalize=True).sort_index())
    assert compared.share_figure.data[0].y == pytest.approx(compared.table["share"])
    assert "Do not share it" in compared.figure.layout.annotations[-1].text
    spread = result.compare("spread", "small")
    assert "rest" not in spread.table and spread.figure.data[1].name == "All sites pooled"


@pytest.mark.parametrize(("site", "remedy"), [(None, "site='b'"), ("smal", "Did you mean 'small'")])
def test_a_rehearsal_must_name_one_of_its_sites(result, site, remedy):
    with pytest.raises(SpecError, match=remedy):
        result.compare("count", site)


def test_under_noise_the_rests_interval_is_wider_by_the_noise(sites):
    spec = {"privacy": {"epsilon": 0.2}, "charts": {"it": {"type": "bar", "x": WARD}}}
    result = fedvis_app.run(spec, sites)
    table, chart = result.compare("it", "small").table, result["it"].chart
    assert table["rest"] == pytest.approx(chart.values - table["own"])
    counts = table["rest"].round().astype(int)
    sampling = wilson(counts, [counts.sum()] * 3)
    noise = (chart.high - chart.low) / counts.sum()
    assert (np.ptp(interval(table, "rest"), axis=1) > np.ptp(sampling, axis=1) + 0.9 * noise).all()


def with_thin_rest(**keys):
    """In the second cell the others have 77 rows, but they are those of one person."""
    pooled, own = (chart_of("bar", WARDS, range(3), v, **keys) for v in ([50, 97, 9], [10, 20, 9]))
    if keys:
        pooled, own = (replace(chart, counts=chart.values) for chart in (pooled, own))
    outcome = outcome_of(pooled, {"Us": own})
    outcome.views[0].thin_rest["it"] = [1]
    return outcome


@pytest.mark.parametrize("keys", [{}, {"value": {"mean": "v"}}, {"value": {"sum": "v"}}])
def test_nothing_is_said_of_a_thin_rest_and_a_rest_of_no_one_is_compared(keys):
    outcome = with_thin_rest(**keys)
    table = compare(outcome, "it", outcome.views[0]).table
    assert (table["x"].tolist(), table["share"].tolist()) == (["a", "c"], [0.2, 1])
    against, share, *_ = contents(private_page(outcome))
    assert "b" not in against["figure"]["data"][1]["x"] + share["figure"]["data"][0]["x"]


def test_a_thin_rest_counts_in_no_total_but_the_sites_own_rows_there_do():
    outcome = with_thin_rest()
    table = compare(outcome, "it", outcome.views[0]).table
    assert table["rest_shape"].tolist() == [1, 0]
    assert table["own_shape"].tolist() == [10 / 39, 9 / 39]


def test_a_run_saved_with_no_list_of_thin_rests_goes_by_its_rows():
    pooled, own = (chart_of("bar", WARDS, range(3), v) for v in ([13, 12, 11], [10, 10, 10]))
    outcome = outcome_of(pooled, {"Us": own})
    assert compare(outcome, "it", outcome.views[0]).table["x"].tolist() == ["a"]


def test_a_slice_keeps_its_thin_rests(tmp_path):
    write_output(tmp_path / "run", with_thin_rest(), Traffic(1, 1))
    options = [str(tmp_path / "run"), "--out", str(tmp_path / "part"), "--slice", "x=b..c"]
    CliRunner().invoke(app, ["render", *options], catch_exceptions=False)
    outcome, _ = load_run(tmp_path / "part")
    assert compare(outcome, "it", outcome.views[0]).table["x"].tolist() == ["c"]
