"""Percentiles, ratios of sums and numbers of people."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from fedvis_app.site.disclosure import who_learns_what
from fedvis_app.site.interface import Terms
from tasks.errors import SpecError
from tasks.spec import load_spec
from tests.plain import PlainFederation, shown
from tests.pooled import cells, deal

RANDOM = np.random.default_rng(3)
RIDES = pd.DataFrame(
    {
        "fare": RANDOM.gamma(4, 3, 3000).round(2),
        "tip": np.where(RANDOM.random(3000) < 0.1, np.nan, RANDOM.gamma(2, 1, 3000).round(2)),
        "kind": RANDOM.choice(["bus", "cab"], 3000),
        "zone": RANDOM.choice([*"NSW"], 3000),
        "lon": RANDOM.uniform(13.3, 13.5, 3000),
        "lat": RANDOM.uniform(52.4, 52.5, 3000),
        "rider": RANDOM.integers(0, 700, 3000) * 3 + np.arange(3000) % 3,  # each at one site
    }
)
FARES = {"column": "fare", "range": [0, 60], "width": 0.05}
RATIO = {"ratio": ["tip", "fare"]}


def run(frame, federation=None, spec=None, **charts):
    spec = {**(spec or {}), "charts": charts}
    sites = [frame[frame.rider % 3 == site] for site in range(3)]
    return (federation or PlainFederation()).run(spec, sites).charts


def bar(value, **keys):
    return {"type": "bar", "x": "kind", "value": value} | keys


def ratios(frame):
    sums = frame.dropna().groupby("kind")[["tip", "fare"]].sum()
    return (sums.tip / sums.fare).to_dict()


def test_each_equals_the_pooled_one_through_the_encrypted_sum(tmp_path):
    grid = {"type": "heatmap", "y": "zone"}
    charts = {
        "median": bar({"median": FARES}, **grid),
        "high": bar({"percentile": 75, "of": "fare"}),
        "ratio": bar(RATIO),
        "people": bar("people"),
    }
    fedvis_app.run({"person": "rider", "charts": charts}, deal(RIDES), out=tmp_path)
    result = fedvis_app.Result.load(tmp_path)
    by_kind = RIDES.groupby("kind")
    medians = RIDES.groupby(["kind", "zone"]).fare.median().to_dict()
    assert cells(result["median"]) == pytest.approx(medians, abs=0.15)
    assert cells(result["high"]) == pytest.approx(by_kind.fare.quantile(0.75).to_dict(), abs=0.15)
    assert cells(result["ratio"]) == pytest.approx(ratios(RIDES), rel=1e-12)
    assert cells(result["people"]) == by_kind.rider.nunique().to_dict()
    headers = [result[name].csv.split("\n")[0] for name in charts]
    assert headers == ["kind,zone,median_fare", "kind,p75_fare", "kind,tip_per_fare", "kind,people"]
    own = {name: result.compare(name, "site-1").table for name in ("ratio", "people")}
    mine = deal(RIDES)[0]
    assert sorted(own["ratio"]["own"]) == pytest.approx(sorted(ratios(mine).values()))
    assert sorted(own["people"]["own"]) == sorted(mine.groupby("kind").rider.nunique())


@pytest.mark.parametrize("level", [5, 25, 50])
def test_a_percentile_is_the_boxs(level):
    box = {"type": "box", "x": "kind", "y": FARES}
    found = run(RIDES, box=box, it=bar({"percentile": level, "of": FARES}))
    of_box = {kind: value for (kind, at), value in shown(found["box"]).items() if at == str(level)}
    assert shown(found["it"]) == of_box and len(of_box) == 2
    assert found["it"].counts is None
    assert "resolution of 0.05" in " ".join(found["it"].method.notes)


@pytest.mark.parametrize(("level", "fewest"), [(50, 6), (75, 12), (90, 60), (99, 300)])
def test_a_percentile_needs_the_boxs_rows(level, fewest):
    chart = {"value": {"percentile": level, "of": FARES}}
    found = [len(run(RIDES[:rows], it=chart)["it"].cells) for rows in (fewest - 1, fewest)]
    assert found == [0, 1]


def test_a_map_of_medians_finds_cells_that_can_be_shown():
    chart = run(RIDES, it={"type": "heatmap", "x": "lon", "y": "lat", "value": {"median": "fare"}})
    assert len(chart["it"].cells) > 0.7 * chart["it"].grid.size > 20


def test_a_median_is_kept_and_is_not_taken_for_another_percentile():
    federation, chart = PlainFederation(), {"value": {"median": FARES}}
    before = run(RIDES[:21], federation, it=chart)["it"]
    after = run(RIDES[:22], federation, it=chart)["it"]
    assert after.values == before.values and np.isfinite(after.dates).all()
    assert run(RIDES[:22], it=chart)["it"].values != before.values
    upper = run(RIDES[:21], federation, it={"value": {"percentile": 75, "of": FARES}})["it"]
    assert upper.values > before.values


@pytest.mark.parametrize("column", ["tip", "fare"])
def test_either_sum_may_be_dominated(column):
    frame = RIDES.dropna().reset_index(drop=True)
    frame.loc[frame.zone.eq("N").idxmax(), column] = 1e7
    zones = shown(run(frame, it=bar(RATIO, x="zone"))["it"])
    assert zones and "N" not in zones


@pytest.mark.parametrize("column", ["tip", "fare"])
@pytest.mark.parametrize("runs", [1, 2])
def test_either_sum_is_protected_against_a_sum_with_one_row_more(column, runs):
    frame = RIDES.dropna().reset_index(drop=True)
    frame.loc[0, "tip" if column == "fare" else "fare"] = np.nan
    charts, federation, found = {"sum": {"value": {"sum": column}}}, PlainFederation(), {}
    charts["ratio"] = {"value": RATIO}
    for page in [charts] if runs == 1 else [dict([each]) for each in charts.items()]:
        found |= run(frame, federation, **page)
    assert len(found["sum"].cells) + len(found["ratio"].cells) == 1


def test_a_ratio_is_kept_with_its_date():
    federation, frame = PlainFederation(), RIDES.dropna()
    run(frame[:-1], federation, it=bar(RATIO))
    chart = run(frame, federation, it=bar(RATIO))["it"]
    assert shown(chart) == pytest.approx(ratios(frame[:-1])) and np.isfinite(chart.dates).all()


def test_a_ratio_leaves_out_codes_for_missing_and_a_zero_denominator():
    frame = RIDES.assign(tip=RIDES.tip.fillna(-9), fare=RIDES.fare * (RIDES.kind == "bus"))
    chart = run(frame, it=bar(RATIO | {"missing": [-9, "none"]}))["it"]
    assert shown(chart) == pytest.approx({"bus": ratios(RIDES)["bus"]})


def test_two_numbers_of_people_do_not_differ_by_one():
    zones = RIDES.groupby("rider").zone.transform(lambda each: (each == "N").all())
    frame = RIDES[~zones | (RIDES.rider == RIDES.rider[zones].iloc[0])]
    charts = {"all": {"value": "people"}, "most": {"value": "people"}}
    charts["most"]["where"] = [["zone", "!=", "N"]]
    found = run(frame, spec={"person": "rider"}, **charts)
    assert len(found["all"].cells) + len(found["most"].cells) == 1


def test_two_counts_do_not_differ_by_one_persons_rows():
    frame = RIDES.assign(kind=np.where(RIDES.rider == RIDES.rider.mode()[0], "tram", RIDES.kind))
    charts = {"all": {"value": "count"}, "most": {"value": "count"}}
    charts["most"]["where"] = [["kind", "!=", "tram"]]
    found = run(frame, spec={"person": "rider"}, **charts)
    assert len(found["all"].cells) + len(found["most"].cells) == 1


@pytest.mark.parametrize("linked", [False, True])
def test_a_median_under_noise(linked, tmp_path):
    kinds = {"column": "kind", "categories": ["bus", "cab"]}
    charts = {"it": bar({"median": FARES | {"width": 1}}, x=kinds), "rows": bar("count", x=kinds)}
    spec = {"privacy": {"epsilon": 4}, "linked": linked, "charts": charts}
    result = fedvis_app.run(spec, deal(RIDES), out=tmp_path)
    assert cells(result["it"]) == pytest.approx(
        RIDES.groupby("kind").fare.median().to_dict(), abs=2
    )


@pytest.mark.parametrize(
    ("chart", "spec", "remedy"),
    [
        (bar("people"), {}, "Add person"),
        (bar("people"), {"person": "rider", "privacy": {"epsilon": 1}}, "max-rows = 1"),
        (bar(RATIO), {"privacy": {"epsilon": 1}}, "Chart the two sums"),
        (bar({"ratio": ["rider", "fare"]}), {"person": "rider"}, "names people"),
        (bar({"ratio": "tip"}), {}, "NUMERATOR"),
        (bar({"percentile": 90}), {}, "of = "),
        (bar({"median": "fare"}, type="pie"), {}, "Use count or sum"),
        (bar({"median": "fare"}, type="box", y="tip"), {}, "Use count"),
        (bar({"median": "fare"}, model="field"), {}, 'model = "table"'),
        (bar({"median": {"column": "fare", "top": 3}}), {}, "numeric bins"),
    ],
)
def test_refusals_give_the_remedy(chart, spec, remedy):
    with pytest.raises(SpecError, match=remedy):
        fedvis_app.run({**spec, "charts": {"it": chart}}, deal(RIDES))


@pytest.mark.parametrize(
    ("chart", "words"),
    [
        (bar({"mean": "fare"}), "sum of squared deviations of fare"),
        (bar({"percentile": 90, "of": "fare"}), "90th percentile of fare, to a bin's width, of 60"),
        (bar(RATIO), "both tip and fare, and the two sums by kind"),
        (bar("people"), "number of rows and of people"),
        (bar("count", compare="bus"), "difference against bus"),
        ({"type": "line", "x": "day", "rolling": 7}, "rolling averages of 7"),
    ],
)
def test_check_explains_each(chart, words):
    spec = load_spec({"person": "rider", "charts": {"it": chart}})
    assert words in "\n".join(who_learns_what(spec, 3, Terms()))
