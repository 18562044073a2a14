import csv
import io
from dataclasses import replace

import numpy as np

from tasks.grid.axes import Bins, Periods
from tasks.page import chart_csv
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
