"""Differences, ratios, and rolling and cumulative lines."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.proportion import confint_proportions_2indep
from statsmodels.stats.rates import confint_poisson_2indep

import fedvis_app
from tasks.errors import SpecError
from tasks.page import chart_csv, full_table, plotly_figure, private_page
from tests.plain import PlainFederation, shown
from tests.pooled import deal

RANDOM = np.random.default_rng(4)
ROWS = pd.DataFrame(
    {
        "arm": RANDOM.choice(["drug", "placebo"], 2000),
        "ill": RANDOM.random(2000) < 0.2,
        "stay": RANDOM.gamma(4, 2, 2000).round(1),
        "day": np.datetime64("2024-01-01") + RANDOM.integers(0, 24, 2000),  # from a Monday
        "who": np.arange(2000),
    }
)
DRUG, PLACEBO = (ROWS[ROWS.arm == arm] for arm in ("drug", "placebo"))
ILL, WEEKS = {"share": [["ill", "==", True]]}, {"column": "day", "unit": "week"}
THIN = ROWS.drop(ROWS.index[ROWS.day == "2024-01-10"][2:])


def run(frame=ROWS, spec=None, federation=None, **chart):
    spec = {**(spec or {}), "charts": {"it": {"type": "line", "x": "day"} | chart}}
    outcome = (federation or PlainFederation()).run(spec, deal(frame))
    private_page(outcome)
    return outcome.charts["it"]


def by_day(series):
    return {f"{day:%Y-%m-%d}": value for day, value in series.dropna().items()}


def test_treatment_against_placebo_through_the_encrypted_sum(tmp_path):
    ill, rows = (DRUG.ill.sum(), len(DRUG), PLACEBO.ill.sum(), len(PLACEBO)), [len(DRUG), 1]
    rows += [len(PLACEBO), 1]
    welch = stats.ttest_ind(DRUG.stay, PLACEBO.stay, equal_var=False)
    means = DRUG.stay.mean(), PLACEBO.stay.mean()
    relative = np.array([stats.sem(arm.stay) / arm.stay.mean() for arm in (DRUG, PLACEBO)]) ** 2
    freedom = relative.sum() ** 2 / (relative**2 / [len(DRUG) - 1, len(PLACEBO) - 1]).sum()
    logs = stats.t.interval(0.95, freedom, np.log(np.divide(*means)), relative.sum() ** 0.5)
    expected = {
        "ill-difference": confint_proportions_2indep(*ill, method="newcomb"),
        "ill-ratio": confint_proportions_2indep(*ill, method="log", compare="ratio"),
        "rows-difference": confint_poisson_2indep(*rows, method="wald", compare="diff"),
        "rows-ratio": confint_poisson_2indep(*rows, method="wald-log", compare="ratio"),
        "stay-difference": welch.confidence_interval(),
        "stay-ratio": np.exp(logs),
    }
    values = {"ill": ILL, "rows": "count", "stay": {"mean": "stay"}}
    sides = {"ill": (DRUG.ill.mean(), PLACEBO.ill.mean()), "rows": rows[::2], "stay": means}
    charts = {
        f"{name}-{by}": {"type": "bar", "x": "arm", "value": value}
        | {"compare": {"against": "Placebo", "by": by}}
        for name, value in values.items()
        for by in ("difference", "ratio")
    }
    fedvis_app.run({"person": "who", "charts": charts}, deal(ROWS), out=tmp_path)
    result = fedvis_app.Result.load(tmp_path)
    for name, ends in expected.items():
        chart, (value, by) = result[name].chart, name.split("-")
        point = (np.divide if by == "ratio" else np.subtract)(*sides[value])
        assert shown(chart) == pytest.approx({"drug": point})
        assert [*chart.low, *chart.high] == pytest.approx(list(ends), rel=1e-6)
        (line,) = result[name].figure.layout.shapes
        assert line.y0 == line.y1 == (by == "ratio")
    assert result["ill-ratio"].csv.startswith("arm,share_ratio\n")


def test_a_partial_week_is_no_fall():
    weeks = ROWS.groupby(ROWS.day.dt.to_period("W").dt.start_time).size()
    chart = run(x=WEEKS, compare="previous")
    assert shown(chart) == by_day(weeks[:3].diff())
    assert chart.grid.axes["x"].names[-1].endswith("(partial)")
    assert "not compared" in plotly_figure(chart).data[-1].text
    daily = run(x=WEEKS, compare="previous", per="day")
    assert shown(daily) == pytest.approx(by_day((weeks / [7, 7, 7, 3]).diff()))


def test_a_hidden_day_is_in_no_figure():
    days = THIN.groupby("day").size().mask(lambda rows: rows < 3)
    assert shown(run(THIN, compare="previous")) == by_day(days.diff())
    assert shown(run(THIN, rolling=3)) == pytest.approx(by_day(days.rolling(3).mean()))
    total = run(THIN, cumulative=True)
    assert shown(total) == by_day(days.cumsum())
    assert full_table(total)["Periods left out"].tolist() == [0] * 9 + [1] * 14
    assert chart_csv(total).startswith("day,count_cumulative_of_shown\n")
    true, short, _ = plotly_figure(total).data
    assert (len(true.y), len(short.y), short.line.dash) == (9, 14, "dot")
    assert all("left out" in text for text in short.hovertext)


def test_with_nothing_hidden_an_empty_day_is_a_zero():
    frame, keys = ROWS[ROWS.day != "2024-01-10"], {"min-count": 0, "color": "arm"}
    days = pd.crosstab(frame.day, frame.arm).asfreq("D", fill_value=0)
    for expected, key in (
        (days.diff(), {"compare": "previous"}),
        (
            days / days.shift().replace(0, np.nan),
            {"compare": {"against": "previous", "by": "ratio"}},
        ),
        (days.rolling(7).mean(), {"rolling": 7}),
        (days.cumsum(), {"cumulative": True}),
    ):
        cells = {(day, arm): value for arm in days for day, value in by_day(expected[arm]).items()}
        assert shown(run(frame, **keys, **key)) == pytest.approx(cells)


def test_a_rolling_mean_is_of_all_the_rows_in_its_window():
    days = ROWS.groupby("day").stay.agg(["sum", "size"]).rolling(5).sum()
    chart = run(value={"mean": "stay"}, rolling=5)
    assert shown(chart) == pytest.approx(by_day(days["sum"] / days["size"]))


@pytest.mark.parametrize("by", ["difference", "ratio"])
def test_two_weeks_on_a_grid_get_colours_that_meet_at_no_change(by):
    weeks = WEEKS | {"range": ["2024-01-01", "2024-01-14"]}
    compare = {"against": "previous", "by": by}
    chart = run(type="heatmap", x="arm", y="ill", facet=weeks, compare=compare)
    colours = plotly_figure(chart).layout.coloraxis
    assert len(chart.cells) == 4 and len(chart.grid.axes["facet"]) == 1
    assert colours.cmin == pytest.approx(-colours.cmax) and colours.colorscale[3][1] == "#e6e6e6"


def test_repeated_rows_give_a_count_no_interval_and_a_mean_a_wide_one():
    keys = {"type": "bar", "x": "arm", "compare": "placebo", "spec": {"person": "who"}}
    repeated = ROWS.loc[ROWS.index.repeat(12)]
    repeated = repeated.assign(who=repeated.who * 3 + np.arange(len(repeated)) % 3)
    assert run(repeated, **keys).low is None
    chart = run(repeated, value={"mean": "stay"}, **keys)
    error = np.hypot(stats.sem(DRUG.stay), stats.sem(PLACEBO.stay)) / 3**0.5  # each is three people
    assert chart.high - chart.values == pytest.approx(1.96 * error, rel=0.01)


def test_a_figure_from_a_kept_one_has_its_date():
    federation, more = PlainFederation(), ROWS.assign(who=-1)[ROWS.day > "2024-01-02"]
    run(federation=federation, compare="previous")
    chart = run(pd.concat([ROWS, more]), federation=federation, compare="previous")
    assert np.isfinite(chart.dates).tolist() == [True] * 2 + [False] * 21


def test_an_unknown_label_is_named():
    chart = run(type="bar", x="arm", compare="plasebo")
    assert not len(chart.cells) and "plasebo" in chart.method.notes[-1]


@pytest.mark.parametrize("linked", [False, True])
def test_under_noise(linked, tmp_path):
    arms = {"type": "bar", "x": {"column": "arm", "categories": ["drug", "placebo"]}}
    days = {"type": "line", "x": {"column": "day", "range": ["2024-01-01", "2024-01-24"]}}
    charts = {"it": arms | {"compare": "placebo"}, "sum": days | {"cumulative": True}, "n": arms}
    spec = {"privacy": {"epsilon": 6}, "linked": linked, "charts": charts}
    result = fedvis_app.run(spec, deal(ROWS), out=tmp_path)
    chart = result["it"].chart
    assert chart.values == pytest.approx([len(DRUG) - len(PLACEBO)], abs=15)
    assert chart.method.interval == "noise" and chart.low < chart.high
    assert result["sum"].chart.values[-1] == pytest.approx(2000, abs=50)
    if linked:
        again = fedvis_app.run({"charts": {"it": charts["it"]}}, model=result.model)
        assert again["it"].chart.values == pytest.approx(chart.values, abs=30)


@pytest.mark.parametrize(
    ("chart", "remedy"),
    [
        ({"type": "pie", "compare": "placebo"}, "Use a bar"),
        ({"compare": "previous"}, 'unit = "week"'),
        ({"compare": {"against": "placebo", "along": "color"}}, "Add one"),
        ({"x": {"column": "arm", "categories": ["placebo"]}, "compare": "plasebo"}, "placebo"),
        ({"rolling": 3}, 'type = "line"'),
        ({"type": "line", "x": "day", "value": ILL, "cumulative": True}, "a count or a sum"),
        ({"compare": "placebo", "normalize": True}, "Keep one"),
    ],
)
def test_refusals_give_the_remedy(chart, remedy):
    with pytest.raises(SpecError, match=remedy):
        fedvis_app.run({"charts": {"it": {"type": "bar", "x": "arm"} | chart}}, deal(ROWS))
