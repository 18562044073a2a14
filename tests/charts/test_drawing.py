"""What every type shares: gaps, panels, frames, colours and scales."""

import subprocess
import sys

import numpy as np
import pytest

from tasks.charts.text import columns, wrapped
from tasks.errors import SpecError
from tasks.grid.axes import Bins, Periods
from tasks.page import plotly_figure
from tests.charts.made_up import bins, chart_of, labels

DAYS = Periods("day", "day", "day", 0, 6)


def draw(*args, **keys):
    chart = chart_of(*args, **keys)
    return chart.spec.task.draw(chart)


def notes(figure):
    return " ".join(figure["layout"]["meta"]["notes"])


def test_a_line_breaks_at_a_gap_and_a_lone_cell_gets_a_dot():
    line, _ = draw("line", {"x": bins(0, 100, 100)}, [0, 1, 3, 5, 6], [4, 5, 6, 7, 8])["data"]
    assert line["y"] == [4, 5, None, 6, None, 7, 8]
    assert [size > 0 for size in line["marker"]["size"]] == [0, 0, 0, 1, 0, 0, 0]


def test_a_stacked_area_does_not_fill_a_gap_and_steps_where_a_colour_stops():
    axes = {"x": labels(*"pqr", ordered=True), "color": labels("a", "b")}
    _, lower, fill, upper, *_ = draw("area", axes, [0, 1, 3, 4, 5], [10, 3, 5, 30, 5])["data"]
    assert (lower["x"], lower["y"]) == ([0, 0.5, None, 1.5, 2], [10, 10, None, 30, 30])
    assert upper["x"] == [0, 0.5, 0.5, 1, 1.5, 1.5, 2]
    assert upper["y"] == [13, 14, 4, 5, 5, 35, 35]
    assert fill["y"][7:] == [30, 30, 0, 0, 0, 10, 10]


def test_a_radar_with_a_gap_is_neither_closed_nor_filled():
    outline, _ = draw("radar", {"x": labels(*"abc", ordered=True)}, [0, 2], [5, 6])["data"]
    assert np.isnan(outline["r"][1]) and outline["fill"] == "none"


def test_panels_and_frames_hold_their_own_cells_on_one_scale():
    axes = {"x": labels("a", "b"), "facet": labels("p", "q"), "frame": labels("early", "late")}
    figure = draw("bar", axes, range(8), [3, 4, 5, 6, 7, 8, 9, 1000])
    drawn = {f["name"]: [bar["y"].tolist() for bar in f["data"]] for f in figure["frames"]}
    assert drawn == {"early": [[3, 7], [5, 9]], "late": [[4, 8], [6, 1000]]}
    layout = figure["layout"]
    assert [title["text"] for title in layout["annotations"]] == ["<b>p</b>", "<b>q</b>"]
    assert layout["yaxis"]["range"] == layout["yaxis2"]["range"]
    assert layout["yaxis"]["range"][1] > 1000


def test_a_figure_with_frames_has_a_slider_outside_the_page_too():
    axes = {"x": labels("a"), "frame": labels("early", "late")}
    slider = plotly_figure(chart_of("bar", axes, [0, 1], [3, 4])).layout.sliders[0]
    assert [step.label for step in slider.steps] == ["early", "late"]


def test_too_many_colours_are_summed_where_they_add_up():
    axes = {"x": labels("a"), "color": labels(*range(100, 130))}
    *_, rest = bars = draw("bar", axes, range(30), range(40, 10, -1))["data"]
    assert (len(bars), rest["name"], rest["y"].tolist()) == (10, "21 others", [sum(range(11, 32))])


def test_means_are_never_summed_or_stacked():
    axes = {"x": labels("a"), "color": labels(*range(100, 130))}
    figure = draw("bar", axes, range(30), [5] * 30, value={"mean": "v"}, stack=True)
    assert [bar["y"].tolist() for bar in figure["data"]] == [[5]] * 10
    assert figure["layout"]["barmode"] == "overlay"
    assert "10 of 30" in notes(figure) and "not stacked" in notes(figure)


def test_too_many_panels_are_cut_with_a_note():
    figure = draw("pie", {"x": labels("a"), "facet": labels(*range(500))}, range(500), [3] * 500)
    assert len(figure["data"]) == 24
    assert "24 of 500" in notes(figure)


def test_a_negative_sum_is_no_slice_of_a_pie():
    figure = draw("pie", {"x": labels(*"abc")}, range(3), [30, -5, 10], value={"sum": "v"})
    assert figure["data"][0]["text"] == ["75.0%", "25.0%"]
    assert "zero or less (1)" in notes(figure)


def test_signed_values_get_colours_that_meet_at_zero_even_on_a_log_scale():
    axes = {"x": bins(0, 2, 2, "lon"), "y": bins(0, 2, 2, "lat")}
    figure = draw("heatmap", axes, range(4), [-5, 0, 5, 800], value={"sum": "v"})
    shades, scale = figure["data"][0]["z"].T.ravel(), figure["layout"]["coloraxis"]
    assert shades[0] == -shades[2] and shades[1] == 0 and shades[3] < 10 * shades[2]
    assert scale["cmin"] == -scale["cmax"]


@pytest.mark.parametrize(
    ("x", "y", "keys", "is_map"),
    [
        ("pickupLongitude", "pickup_lat", {}, True),
        ("经度", "纬度", {}, True),
        ("along", "platelets", {}, False),
        ("a", "b", {"map": True}, True),
        ("lon", "lat", {"map": False}, False),
    ],
)
def test_only_longitude_and_latitude_make_a_map(x, y, keys, is_map):
    figure = draw("heatmap", {"x": bins(0, 9, 9, x), "y": bins(0, 9, 9, y)}, [0], [100], **keys)
    assert ("scaleanchor" in figure["layout"]["yaxis"]) == is_map
    assert np.nanmax(figure["data"][0]["z"]) == (2 if is_map else 100)


def test_a_huge_sparse_grid_is_drawn_in_blocks_that_keep_the_largest():
    axes = {"x": bins(0, 1, 65_536), "y": bins(0, 1, 65_536)}
    (trace,) = draw("heatmap", axes, [0, 1, 2**32 - 1], [9, 4, 7])["data"]
    subtitle = plotly_figure(chart_of("heatmap", axes, [0], [9])).layout.title.subtitle.text
    assert subtitle.startswith("Largest of each 94 by 94 cells.")
    assert trace["z"].size <= 700**2
    assert trace["z"][~np.isnan(trace["z"])].tolist() == [9, 7]


def test_uneven_bins_are_named_and_not_drawn_to_scale():
    ages = Bins("age", "age", (0, 40, 50, 60, np.inf))
    (bars,) = draw("histogram", {"x": ages}, range(4), [3, 4, 5, 6])["data"]
    assert [name.replace("<br>", " ") for name in bars["x"]] == ages.names
    assert ages.names == ["0 to under 40", "40 to under 50", "50 to under 60", "60 and over"]


def test_a_year_long_calendar_keeps_days_on_their_weekdays():
    year = Periods("day", "day", "day", 16_436, 400)  # from Thursday 1 January 2015
    days = draw("calendar", {"x": year}, [0, 4, 365], [3, 4, 5])["data"][1]["z"]
    assert (days[3, 0], days[0, 1], days[9 + 4, 0], np.isfinite(days).sum()) == (3, 4, 5, 3)


def test_a_word_is_not_broken():
    assert wrapped("Asymptomatic pain", 11, 3) == "Asymptomatic<br>pain"
    assert wrapped("Non-anginal", 8, 3) == "Non-<br>anginal"


def test_long_labels_are_wrapped_and_stay_distinct():
    assert [columns(line) for line in wrapped("北京市海淀区中关村大街一号院").split("<br>")] == [
        22,
        6,
    ]
    (bars,) = draw("bar", {"x": labels("x" * 90 + "1", "x" * 90 + "2")}, [0, 1], [4, 3])["data"]
    assert len(set(bars["y"])) == 2 and max(map(len, bars["y"])) < 60


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"palette": "virdis"}, "Did you mean 'viridis'"),
        ({"palette": ["url(elsewhere)"]}, "list up to 32 colours"),
        ({"limits": [5, 1]}, "the lower one first"),
        ({"limits": [0, 1], "scale": "log"}, "above zero"),
    ],
)
def test_a_wrong_look_is_refused_with_its_remedy(keys, message):
    with pytest.raises(SpecError, match=message):
        chart_of("bar", {"x": labels("a")}, [], [], **keys)


def test_writing_a_page_does_not_import_plotly():
    code = (
        "import sys; from tasks.page import public_page; from tests.charts.made_up import *\n"
        "public_page('', [awkward(kind, 0)[0] for kind in TYPES])\n"
        "assert 'plotly' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
