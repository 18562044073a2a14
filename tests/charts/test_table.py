import csv
import io
from dataclasses import replace

import numpy as np
import pytest

from tasks.grid.axes import Bins, Periods
from tasks.grid.cell_grid import Grid, grid_from_json, grid_to_json
from tasks.page import chart_csv, full_csv, full_table
from tests.charts.made_up import chart_of, labels


def test_a_row_has_each_axis_in_channel_order_and_the_value_last():
    axes = {
        "x": Bins("age", "Age", (-np.inf, 0.5, 40.0, 50.0)),
        "color": labels("f", "m", column="sex"),
        "frame": Periods("time", "Time", "month", 531, 1),
    }
    assert chart_csv(chart_of("bar", axes, [0, 3, 4], [12, -0.25, 3e9], value={"sum": "fee"})) == (
        "age,sex,time,sum_fee\n"
        "-inf,f,2014-04-01,12\n"
        "0.5,m,2014-04-01,-0.25\n"
        "40,f,2014-04-01,3000000000\n"
    )


def test_the_full_table_has_the_pages_titles_and_both_edges_of_each_bin():
    axes = {
        "x": Bins("age", "age in years", (-np.inf, -5.0, 40.0, 50.0)),
        "frame": Periods("time", "Month", "month", 531, 1),
    }
    chart = chart_of("bar", axes, range(3), [1, 2.5, 3], value={"mean": "v"}, value_title="=Fee")
    chart = replace(chart, counts=np.array([7.0, 8, 9]))
    assert full_csv(chart).splitlines() == [
        'Age in years,"Age in years, from","Age in years, to",Month,"Month, from","Month, to",'
        "'=Fee,Rows",
        "under −5,,-5,Apr 2014,2014-04-01,2014-05-01,1,7",
        "−5 to under 40,-5,40,Apr 2014,2014-04-01,2014-05-01,2.5,8",
        "40 to 50,40,50,Apr 2014,2014-04-01,2014-05-01,3,9",
    ]
    assert full_table(chart)["Age in years, from"].tolist() == [-np.inf, -5, 40]


def test_no_two_bins_claim_one_value_even_in_a_slice_that_was_saved():
    ages = Bins("age", "age", (0.0, 40.0, 50.0, 60.0))
    part = grid_from_json(grid_to_json(Grid({"x": ages.take(np.arange(2))}))).axes["x"]
    assert (ages.names[-1], part.names[-1]) == ("50 to 60", "40 to under 50")


def test_a_name_does_not_tell_whether_discovery_opened_an_end():
    found = (Bins("a", "a", (0.0, 5.0, 9.0, *end), discovered=True) for end in ((), (np.inf,)))
    closed, opened = (axis.take(np.arange(2)) for axis in found)
    assert (closed.names, closed.stored) == (opened.names, opened.stored)


def test_the_rows_behind_a_mean_are_the_pooled_ones(examples, rides):
    table = examples["contour"].full_table
    assert table["Rows"].sum() == len(rides)
    assert table["Rows"] @ table["Mean fare (€)"] == pytest.approx(rides.fare.sum())


def test_formulas_stay_text_and_negative_numbers_stay_numbers():
    typed = ["=1+1", "@SUM(A1)", "+A1", "-2+3", "-4.5", 'a,"b"\nc', "x;=1"]
    text = chart_csv(chart_of("bar", {"x": labels(*typed, column="=A1")}, range(7), [3] * 7))
    assert [row[0] for row in csv.reader(io.StringIO(text))] == [
        *("'=A1", "'=1+1", "'@SUM(A1)", "'+A1", "'-2+3"),
        *("-4.5", 'a,"b"\nc', "x;=1"),
    ]
    assert '"x;=1"' in text  # where a spreadsheet splits at semicolons


def test_an_exact_sum_keeps_digits_that_a_float_would_round():
    chart = replace(
        chart_of("bar", {"x": labels("a")}, [0], [1e17]), digits=("100000000000000000.01",)
    )
    assert chart_csv(chart).endswith("a,100000000000000000.01\n")


def test_columns_have_distinct_names_and_an_empty_chart_has_its_header():
    axes = {"x": labels("a", column="count"), "y": labels(column="count")}
    assert chart_csv(chart_of("heatmap", axes, [], [])) == "count,count_2,count_3\n"
