"""Subtracts one run from another, as a reader or a member would."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tasks import pipeline
from tasks.errors import Refusal
from tasks.privacy import hide
from tasks.publish import exact_charts
from tests.plain import PlainFederation, shown
from tests.pooled import deal

ARM = {"column": "arm", "categories": ["a", "b"]}
AGE = {"column": "age", "edges": [20, 30, 40, 50]}
WEIGHT = {"sum": "weight"}


def mothers(rows=120, seed=0):
    """Synthetic. All are under 44."""
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "id": [f"{seed}-{at}" for at in range(rows)],
            "arm": np.resize(["a", "b"], rows),
            "age": random.integers(20, 44, rows),
            "weight": random.integers(2500, 4000, rows),
        }
    )


def with_rows(sites, at, *rows):
    """Each row is an arm, an age and a weight."""
    new = pd.DataFrame(rows, columns=["arm", "age", "weight"])
    new["id"] = [f"new-{at}-{len(sites[at]) + index}" for index in range(len(rows))]
    return [pd.concat([site, new]) if index == at else site for index, site in enumerate(sites)]


def one(sites, federation, spec=(), **keys):
    charts = {"it": {"type": "bar", "x": ARM, "value": WEIGHT, **keys}}
    return federation.run({**dict(spec), "charts": charts}, sites).charts["it"]


def totals(sites, under=99):
    rows = pd.concat(sites)
    return rows[rows.age < under].groupby("arm").weight.sum().to_dict()


def held(chart):
    dates = np.full(len(chart.cells), np.nan) if chart.dates is None else chart.dates
    return {key for key, date in zip(shown(chart), dates, strict=True) if not np.isnan(date)}


@pytest.fixture
def sites():
    return deal(mothers())


@pytest.fixture
def federation():
    return PlainFederation()


@pytest.mark.parametrize("ages", [(44, 45), (45, 44)])
@pytest.mark.parametrize("value", [WEIGHT, {"mean": "weight"}, "count"])
def test_a_nested_filter_gives_no_one_away(sites, federation, ages, value):
    sites = with_rows(sites, 0, ("a", 44, 3333))
    first, second = (one(sites, federation, value=value, where=[["age", "<", n]]) for n in ages)
    assert (set(shown(first)), set(shown(second))) == ({"a", "b"}, {"b"})


@pytest.mark.parametrize(("others", "arms"), [(1, {"b"}), (21, {"a", "b"})])
def test_people_who_have_left_a_filter_since_are_no_part_of_the_difference(
    sites, federation, others, arms
):
    """Twelve have turned 44, and both runs count them. Only the others were 44 before."""
    for at in range(others):
        sites = with_rows(sites, at % 3, ("a", 44, 3333))
    before, after = sites, sites
    for at in range(3):
        before = with_rows(before, at, *[("a", 43, 3000 + n) for n in range(4)])
        after = with_rows(after, at, *[("a", 44, 3000 + n) for n in range(4)])
    one(before, federation, where=[["age", "<", 44]])
    assert set(shown(one(after, federation, where=[["age", "<", 45]]))) == arms


def test_a_rehearsal_remembers_nothing(sites):
    sites, rehearsal = with_rows(sites, 0, ("a", 44, 3333)), PlainFederation(remembers=False)
    for age in (44, 45):
        assert shown(one(sites, rehearsal, where=[["age", "<", age]])) == totals(sites, age)


def test_a_filter_that_differs_by_enough_people_is_answered(sites, federation):
    for age in (30, 35, 40):
        assert shown(one(sites, federation, where=[["age", "<", age]])) == totals(sites, age)


def test_a_member_cannot_take_its_own_rows_out_of_the_difference(sites, federation):
    sites = with_rows(with_rows(sites, 0, *[("a", 44, 3000)] * 5), 1, ("a", 44, 3333))
    one(sites, federation, where=[["age", "<", 44]])
    assert set(shown(one(sites, federation, where=[["age", "<", 45]]))) == {"b"}


def test_a_difference_that_is_nearly_all_one_persons_is_withheld(sites, federation):
    for at, weight in enumerate((9000, 10, 10)):
        sites = with_rows(sites, at, ("a", 44, weight), ("a", 44, 10))
    one(sites, federation, where=[["age", "<", 44]])
    assert set(shown(one(sites, federation, where=[["age", "<", 45]]))) == {"b"}


def test_other_bounds_do_not_give_the_one_value_beyond_them(sites, federation):
    sites = with_rows(sites, 0, ("a", 30, 4777))
    one(sites, federation)
    assert set(shown(one(sites, federation, value=WEIGHT | {"bounds": [0, 4000]}))) == {"b"}


def test_a_shifted_threshold_of_a_share_gives_no_one_away(sites, federation):
    sites = with_rows(sites, 0, ("a", 44, 3000), *[(arm, 50, 3000) for arm in "ab" * 3])
    one(sites, federation, value={"share": [["age", ">=", 44]]})
    assert set(shown(one(sites, federation, value={"share": [["age", ">=", 45]]}))) == {"b"}


def test_no_sum_of_shifted_bins_leaves_a_sliver(federation):
    """The first sliver is large, so no single cell is near an earlier one. Their sum is."""
    ages = np.repeat([25, 30, 35, 40, 45], [30, 12, 30, 1, 30])
    sites = deal(mothers(len(ages)).assign(age=ages))
    one(sites, federation, x=AGE)
    second = shown(one(sites, federation, x={**AGE, "edges": [20, 31, 41, 50]}))
    assert "41" not in second
    assert len(second) == 1


def test_a_later_total_does_not_give_an_earlier_hidden_cell(sites, federation):
    sites = with_rows(sites, 0, ("a", 55, 3333))
    ages = {**AGE, "edges": [20, 35, 50, 60]}
    assert len(shown(one(sites, federation, x=ages, value="count"))) == 2
    for age in range(30, 47):  # so that it is no longer among the recent charts
        one(sites, federation, x=ages, value={"mean": "weight"}, where=[["age", "==", age]])
    assert len(shown(one(sites, federation, value="count"))) == 1


def test_a_count_does_not_cost_a_later_mean_its_cells(sites, federation):
    sites = with_rows(sites, 0, ("a", 30, None))
    one(sites, federation, value="count")
    assert shown(one(sites, federation)) == totals(sites)


def test_a_figure_stands_until_enough_people_have_changed(sites, federation):
    first = one(sites, federation)
    assert not held(first)
    for at in (0, 1, 2):
        sites = with_rows(sites, at, ("a", 30, 3333))
        later = one(sites, federation)
        # Both are marked, or the mark would tell the new patient's arm.
        assert (shown(later), held(later)) == (shown(first), {"a", "b"})
    sites = with_rows(with_rows(sites, 0, ("a", 30, 3001)), 1, ("a", 30, 3002))
    later = one(sites, federation)
    assert (shown(later), held(later)) == (totals(sites), {"b"})


@pytest.mark.parametrize(
    ("joined", "stands"), [((), False), ((0,), True), ((0, 0, 0, 1), True), ((0, 1, 2) * 2, False)]
)
def test_people_who_move_between_cells_do_not_cover_one_who_has_come(
    sites, federation, joined, stands
):
    """Each cell changes by enough people, but the total of arm a only by those who have joined."""
    by_age = {"x": AGE, "color": ARM}
    first = shown(one(sites, federation, **by_age))
    sites = [each.assign(age=each.age + 4) for each in sites]
    for at in joined:
        sites = with_rows(sites, at, ("a", 35, 3333 + len(sites[at])))
    for at in (0, 1, 2) * 3:
        sites = with_rows(sites, at, ("b", 35, 3000 + len(sites[at])))
    later = shown(one(sites, federation, **by_age))
    assert (later["30", "a"] == first["30", "a"]) == stands
    assert later["30", "b"] != first["30", "b"]


def test_a_count_moves_on_with_the_third_person(sites, federation):
    counts = []
    for _ in range(5):
        counts.append(shown(one(sites, federation, value="count"))["a"])
        sites = with_rows(sites, 0, ("a", 30, 3333))
    assert counts == [60, 60, 60, 63, 63]


def test_corrected_values_count_as_changes(sites, federation):
    first = shown(one(sites, federation))
    for corrected, stands in ((1, True), (2, False)):
        sites = [site.copy() for site in sites]
        for site in sites[:2] if stands else sites:
            site.loc[site.index[site.arm == "a"][corrected], "weight"] += 7
        assert shown(one(sites, federation)) == (first if stands else totals(sites))


def test_one_persons_many_visits_are_one_change(sites, federation):
    first = shown(one(sites, federation, {"person": "id"}))
    sites[0] = pd.concat([sites[0], *[sites[0][:1].assign(weight=3000 + at) for at in range(8)]])
    assert shown(one(sites, federation, {"person": "id"})) == first
    sites = [pd.concat([site, site[site.arm == "a"][-2:]]) for site in sites]
    assert shown(one(sites, federation, {"person": "id"})) == totals(sites)


def test_data_that_is_changed_back_is_compared_with_the_first_run(sites, federation):
    first = shown(one(sites, federation))
    one(deal(mothers(200, seed=1)), federation)
    assert shown(one(with_rows(sites, 0, ("a", 30, 3333)), federation)) == first


def test_a_month_of_other_rows_is_fresh_even_if_its_counts_are_alike(federation):
    for month in range(3):
        rows = mothers(seed=month).assign(age=np.random.default_rng(month).uniform(20, 50, 120))
        chart = one(
            deal(rows[: 120 - month]), federation, x={**AGE, "edges": [20, 50]}, value="count"
        )
        assert (shown(chart), held(chart)) == ({"20": 120 - month}, set())


def test_a_cell_is_matched_when_its_axis_has_grown(sites, federation):
    first = shown(one(sites, federation, x="arm"))
    for at in (0, 1, 2):
        sites = with_rows(sites, at, *[("c", 30, 3000)] * 30)
    later = one(with_rows(sites, 0, ("a", 30, 3333)), federation, x="arm")
    assert (shown(later), held(later)) == (first | {"c": 270_000}, {"a", "b"})


def test_a_fresh_total_does_not_give_away_the_change_in_a_held_cell(sites, federation):
    charts = {
        "arms": {"type": "bar", "x": ARM, "value": WEIGHT},
        "ages": {"type": "bar", "x": ARM, "color": AGE, "value": WEIGHT},
    }

    def left_over(outcome):
        by_age = shown(outcome.charts["ages"])
        return shown(outcome.charts["arms"])["a"] - sum(v for k, v in by_age.items() if "a" in k)

    assert left_over(federation.run({"charts": charts}, sites)) == 0
    for at in (0, 1, 2):
        sites = with_rows(sites, at, ("a", 25, 3000), ("a", 25, 3100))
    sites = with_rows(sites, 0, ("a", 35, 3333))
    assert left_over(federation.run({"charts": charts}, sites)) != 3333


@pytest.mark.parametrize("lost", [False, True])
def test_a_site_that_joins_or_has_lost_its_records_agrees_with_the_others(sites, federation, lost):
    first = shown(one(sites, federation))
    if lost:
        del federation.memories["site0"]
    sites = [*sites, mothers(1, seed=1)]
    later = one(sites, federation)
    assert (shown(later), held(later)) == (first, {"a", "b"})
    assert "a" not in shown(one(sites, federation, where=[["age", "<", 45]]))


def test_a_site_that_joins_with_enough_people_gets_fresh_figures(sites, federation):
    one(sites, federation)
    sites = [*sites, mothers(40, seed=1)]
    assert shown(one(sites, federation)) == totals(sites)


def test_the_rows_of_a_site_that_has_left_are_not_given_away(sites, federation):
    first = shown(one([*sites, mothers(1, seed=1)], federation))
    assert shown(one(sites, federation)) == first
    assert "a" not in shown(one(sites, federation, where=[["age", "<", 45]]))


def test_a_column_that_has_gone_stops_no_run_and_opens_no_gap(sites, federation):
    sites = with_rows(sites, 0, ("a", 44, 3333))
    one(sites, federation, where=[["age", "<", 44]])
    assert "a" not in shown(one([site.drop(columns="age") for site in sites], federation))


def test_a_box_keeps_its_percentiles(sites, federation):
    box = {"type": "box", "y": {"column": "weight", "range": [2000, 5000]}, "value": "count"}
    first = shown(one(sites, federation, **box))
    later = one(with_rows(sites, 0, ("a", 30, 4900), ("a", 30, 4900)), federation, **box)
    assert (shown(later), held(later)) == (first, set(first))


def test_a_pie_keeps_its_remainder_until_enough_have_changed(sites, federation):
    for at, age in enumerate((55, 65, 75)):
        sites = with_rows(
            with_rows(sites, at, ("a", age, 3000)), at - 1 + 3 * (at == 0), ("a", age, 3100)
        )
    pie = {"type": "pie", "x": {**AGE, "edges": [20, 35, 50, 60, 70, 80]}}
    first = one(sites, federation, **pie)
    assert first.wholes[0].values.tolist() == [sum(totals(sites).values())]
    for at in (0, 1, 2):
        sites = with_rows(sites, at, ("a", 25, 3000), ("a", 25, 3100))
    later = one(with_rows(sites, 0, ("a", 55, 3333)), federation, **pie)
    before, after = (each.wholes[0].values.sum() - each.values.sum() for each in (first, later))
    assert after - before != 3333


def test_a_record_holds_no_hidden_cell(sites, federation):
    sites = with_rows(sites, 0, ("a", 55, 3333))
    one(sites, federation, x={**AGE, "edges": [20, 50, 60]})
    (record,) = federation.memories["site1"].records()
    assert record.tabulation().pooled.count.tolist() == [120]


def test_a_record_does_not_rank_labels_by_their_hidden_rows(federation):
    rows = pd.DataFrame({"ward": ["a"] * 6 + ["b"] * 30 + ["c"] * 12})
    federation.run({"charts": {"it": {"type": "bar", "x": "ward"}}}, deal(rows))
    (record,) = federation.memories["site0"].records()
    assert record.tabulation().grid.axes["x"].labels == ("a", "b", "c")


def test_sites_that_would_hide_different_cells_publish_nothing(sites, federation, monkeypatch):
    versions, searches = itertools.count(), itertools.count()
    monkeypatch.setattr(pipeline, "library_versions", lambda: bytes([next(versions)]))
    assert shown(one(sites, PlainFederation())) == totals(sites)

    def hide_more_at_one_site(*arguments):
        (found,) = hide(*arguments)
        return [replace(found, keep=found.keep & [True, next(searches) > 0])]

    monkeypatch.setattr(exact_charts, "hide", hide_more_at_one_site)
    with pytest.raises(Refusal, match="would hide different cells"):
        one(sites, federation)
    assert not any(memory.records() for memory in federation.memories.values())
