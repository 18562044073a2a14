"""Each mean's interval is the pooled one, and is left out where it would give a value away."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats

import fedvis_app
from tasks.page import full_table
from tasks.statistics.intervals import student
from tests.plain import PlainFederation
from tests.pooled import deal

RANDOM = np.random.default_rng(2)
ROWS = pd.DataFrame(
    {"stay": RANDOM.gamma(9, 2, 240).round(1), "ward": np.repeat([*"ABC"], [120, 78, 42])}
)
WARDS = {"type": "bar", "x": {"column": "ward", "categories": [*"ABC"]}, "value": {"mean": "stay"}}
IN_ALL = {"value": {"mean": "stay"}}
SAME_IN_C = ROWS.assign(stay=ROWS.stay.where(ROWS.ward != "C", 7.3))


def run(frame, federation=None, spec=None, **charts):
    spec = {**(spec or {}), "charts": charts or {"wards": WARDS}}
    return (federation or PlainFederation()).run(spec, deal(frame)).charts


def expected(frame):
    wards = [stay for _, stay in frame.groupby("ward").stay]
    return np.array([stats.ttest_1samp(each, 0).confidence_interval() for each in wards]).T


def squares(chart):
    """What a reader gets from each interval: the sum of the cell's squared values."""
    rows = chart.counts
    error = (chart.high - chart.values) / stats.t.ppf(0.975, rows - 1)
    return error**2 * rows * (rows - 1) + rows * chart.values**2


def test_t_is_that_of_scipy():
    freedom = np.concatenate([np.arange(1, 60), np.geomspace(1, 1e10, 300)])
    assert student(freedom) == pytest.approx(stats.t.ppf(0.975, freedom), rel=3e-7)


def test_pool_site_and_rest_through_the_encrypted_sum():
    sites = deal(ROWS)
    result = fedvis_app.run({"charts": {"wards": WARDS}}, sites)
    table, mine = result["wards"].full_table, result.compare("wards", "site-1").table
    for found, frame in (
        ([table["95% interval, from"], table["95% interval, to"]], ROWS),
        ([mine["own_low"], mine["own_high"]], sites[0]),
        ([mine["rest_low"], mine["rest_high"]], pd.concat(sites[1:])),
    ):
        assert np.array(found) == pytest.approx(expected(frame), rel=1e-7)
    assert result["wards"].csv.startswith("ward,mean_stay\n")
    bars = result["wards"].figure.data[0]
    assert bars.error_y.array == pytest.approx(np.diff(expected(ROWS), axis=0)[0] / 2)


@pytest.mark.parametrize(("scale", "shift"), [(1, 1e9), (1e-12, 0), (1e12, 0), (-1, 18)])
def test_at_any_size(scale, shift):
    frame = ROWS.assign(stay=ROWS.stay * scale + shift)
    chart = run(frame)["wards"]
    width = np.diff(expected(frame), axis=0)[0]
    assert chart.high - chart.low == pytest.approx(width, rel=1e-6, abs=0)


def test_a_persons_rows_go_together():
    visits = ROWS.assign(who=np.arange(len(ROWS)))
    visits = visits.loc[visits.index.repeat(RANDOM.integers(1, 9, len(ROWS)))]
    visits["stay"] += RANDOM.normal(0, 1, len(visits)).round(1)
    spec = {"person": "who", "charts": {"wards": WARDS}}
    outcome = PlainFederation().run(spec, [visits[visits.who % 3 == at] for at in range(3)])
    own = outcome.views[0].charts["wards"]
    for chart, frame in ((outcome.charts["wards"], visits), (own, visits[visits.who % 3 == 0])):
        for at, (_, ward) in enumerate(frame.groupby("ward")):
            model = sm.OLS(ward.stay.to_numpy(), np.ones(len(ward)))
            fit = model.fit(cov_type="cluster", cov_kwds={"groups": ward.who}, use_t=True)
            assert [chart.low[at], chart.high[at]] == pytest.approx(fit.conf_int()[0], rel=1e-7)


@pytest.mark.parametrize("spec", [{}, {"person": "who"}])
@pytest.mark.parametrize("last", [7.3, 200])
def test_equal_values_or_one_far_value_keep_their_mean_and_lose_the_interval(spec, last):
    frame = SAME_IN_C.assign(who=ROWS.index, stay=[*SAME_IN_C.stay[:-1], last])
    federation = PlainFederation()
    chart = run(frame, federation, spec)["wards"]
    assert chart.values == pytest.approx(frame.groupby("ward").stay.mean().to_numpy())
    assert np.isnan(chart.low).tolist() == [False, False, True]
    (record,) = federation.memories["site0"].records()
    assert set(record.stored.features) <= {"count", "people", "total", "standard error"}
    assert record.tabulation().pooled.features["standard error"][2] == 0


@pytest.mark.parametrize("order", [[("all", "wards")], ["all", "wards"], ["wards", "all"]])
def test_other_intervals_do_not_give_a_withheld_one_back(order):
    federation, charts, found = PlainFederation(), {"all": IN_ALL, "wards": WARDS}, {}
    for page in order:
        found |= run(SAME_IN_C, federation, **{n: charts[n] for n in charts if n in page})
    assert len(found["wards"].values) == 3 and len(found["all"].values) == 1
    left = squares(found["all"])[0] - np.nansum(squares(found["wards"]))
    assert left != pytest.approx(42 * 7.3**2, rel=1e-3)
    assert np.isfinite(found["wards"].low[0])


def test_a_figure_that_is_kept_keeps_its_interval():
    federation = PlainFederation()
    run(ROWS[:-1], federation)
    chart = run(ROWS, federation)["wards"]
    assert np.array([chart.low, chart.high]) == pytest.approx(expected(ROWS[:-1]))


def test_a_kept_sum_gets_no_interval_from_todays_rows():
    federation = PlainFederation()
    first = ROWS[:9].assign(stay=ROWS.stay[:9:3])  # only the first site has values
    run(first, federation, it={"value": {"sum": "stay"}})
    dominated = ROWS[:9].assign(stay=[*ROWS.stay[:8], 1e6])  # its spread would give the million
    chart = run(dominated, federation, it=IN_ALL)["it"]
    assert chart.values == pytest.approx([first.stay.mean()]) and np.isnan(chart.low).all()


def test_groups_of_two_pool_no_squares():
    assert run(ROWS, wards=WARDS | {"min-count": 2})["wards"].low is None


def test_a_grid_of_bins_has_them_only_on_request():
    side = {"column": "stay", "range": [0, 60], "bins": 2}
    grid = {"type": "heatmap", "x": side, "y": side}
    for value, has in (({"mean": "stay"}, False), ({"mean": "stay", "interval": True}, True)):
        table = full_table(run(ROWS, it=grid | {"value": value})["it"])
        assert ("95% interval, from" in table) == has
