"""A box publishes no row's value, no extreme and no group's size."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tasks.grid.axes import Bins
from tests.charts.made_up import bins, chart_of, published
from tests.pooled import cells, chart, deal


def summary(values, kind="box", axis=None, **keys):
    axis = axis or bins(0, 1000, 1000)
    occupied, counts = np.unique(
        np.searchsorted(axis.edges, values, "right") - 1, return_counts=True
    )
    return published(chart_of(kind, {"y": axis}, occupied, counts, **keys))


def percentiles(*args, **keys):
    found = summary(*args, **keys)
    levels = found.grid.axes["y"].labels
    return {int(levels[cell]): value for cell, value in zip(found.cells, found.values, strict=True)}


@pytest.mark.parametrize("fewest", [3, 10])
def test_a_group_gets_only_percentiles_with_min_count_rows_between_them(fewest):
    def levels(rows):
        return list(percentiles(range(rows), min_count=fewest))

    assert levels(2 * fewest - 1) == []
    assert levels(2 * fewest) == levels(4 * fewest - 1) == [50]
    assert levels(4 * fewest) == levels(20 * fewest - 1) == [25, 50, 75]
    assert levels(20 * fewest) == [5, 25, 50, 75, 95]


def test_a_median_is_not_the_middle_rows_value():
    assert percentiles([1, 2, 100, 130, 400, 900, 950]) == {50: 210}


@pytest.mark.parametrize("rows", [6, 12, 60, 300])
def test_the_extremes_leave_no_trace(rows):
    middle = list(range(300, 300 + rows - 2))
    assert percentiles([0, *middle, 999], "violin") == percentiles([250, *middle, 700], "violin")


def test_groups_of_different_sizes_can_publish_the_same():
    assert percentiles([100, 200, 300] * 21) == percentiles([100, 200, 300] * 90)


@given(st.lists(st.floats(0, 999), min_size=60, max_size=400))
def test_each_percentile_lies_among_the_rows_next_to_its_rank(values):
    ordered = np.sort(values)
    for level, value in percentiles(values, "violin").items():
        rank = level * len(values) // 100
        assert ordered[rank - 2] - 1.5 <= value <= ordered[rank + 2] + 0.5


def test_rows_in_an_endless_bin_count_but_give_no_value():
    axis = Bins("v", "v", (-np.inf, *range(81), np.inf))
    assert percentiles(range(100), axis=axis) == pytest.approx(
        {5: 4, 25: 24, 50: 49, 75: 74}, abs=1
    )
    notes = " ".join(summary(range(100), axis=axis).method.notes)
    assert "resolution of 1," in notes and "beyond the range" in notes


def test_percentiles_are_of_the_pooled_rows_and_not_an_average_of_the_sites():
    sites = [pd.DataFrame({"v": [value] * rows}) for value, rows in [(1, 400), (50, 30), (90, 30)]]
    y = {"column": "v", "range": [0, 100], "width": 1}
    assert cells(chart(sites, type="box", y=y))["50"] == 1


def test_a_box_is_drawn_from_noised_counts_too():
    rows = pd.DataFrame({"v": np.random.default_rng(0).normal(50, 10, 30_000)})
    y = {"column": "v", "range": [0, 100], "width": 1}
    found = cells(chart(deal(rows), {"privacy": {"epsilon": 1}}, type="box", y=y))
    assert [found[level] for level in ("25", "50", "75")] == pytest.approx([43, 50, 57], abs=2)
