"""Time in steps of minutes: one after another, and of the day."""

import numpy as np
import pandas as pd
import pytest

import fedvis_app
from fedvis_app.site.policy import Allow
from tasks.errors import SpecError
from tasks.spec import load_spec
from tests.places.shapes import dealt
from tests.plain import PlainFederation, shown

ONE_DAY = ["2024-04-01", "2024-04-01"]


def line(**axis):
    return {"type": "line", "x": {"column": "t", **axis}}


def page(charts, times):
    outcome = PlainFederation(False).run({"charts": charts}, dealt(pd.DataFrame({"t": times})))
    return {name: shown(chart) for name, chart in outcome.charts.items()}


@pytest.mark.parametrize(("step", "minutes"), [("minute", 1), ("15 minutes", 15)])
@pytest.mark.parametrize("start", ["2024-04-01", "1969-12-31"])
def test_steps_equal_pandas(step, minutes, start):
    seconds = np.random.default_rng(0).integers(0, 2 * 86_400, 6000)
    rows = pd.DataFrame({"t": pd.Timestamp(start) + pd.to_timedelta(seconds, "s")})
    charts = {"steps": line(unit=step), "day": line(part=step)}
    charts["daily"] = line(part=step) | {"per": "day"}
    spec = {"charts": {name: chart | {"min-count": 0} for name, chart in charts.items()}}
    result, starts = fedvis_app.run(spec, dealt(rows)), rows.t.dt.floor(f"{minutes}min").dt
    assert shown(result["steps"].chart) == dict(starts.strftime("%Y-%m-%dT%H:%M").value_counts())
    of_day = starts.strftime("%H:%M").value_counts()
    assert shown(result["day"].chart) == dict(of_day)
    assert shown(result["daily"].chart) == dict(of_day / 2)
    assert result["day"].figure.layout.xaxis.dtick == 240 // minutes
    assert np.nansum(np.array(result["day"].figure.data[-1].y, float)) == len(rows)


def test_times_with_no_date():
    assert page({"it": line(part="30 minutes")}, ["07:29:59", "07:30"] * 3) == {
        "it": {"07:00": 3, "07:30": 3}
    }


def test_a_step_in_which_the_rows_stop_is_partial():
    rows = pd.DataFrame({"t": pd.date_range("2024-04-01", "2024-04-01 03:05", freq="2s")})
    spec = {"charts": {"it": line(unit="15 minutes", range=ONE_DAY)}}
    axis = PlainFederation().run(spec, dealt(rows)).charts["it"].grid.axes["x"]
    assert [axis.names[at] for at in axis.marks] == ["Mon 1 Apr 2024, 03:00 (partial)"]


def test_a_step_must_divide_an_hour():
    with pytest.raises(SpecError, match="'15 minutes', '20 minutes'"):
        load_spec({"charts": {"it": line(unit="7 minutes")}})


@pytest.mark.parametrize(
    "hours", [line(part="hour"), line(unit="hour", range=ONE_DAY), line(part="20 minutes")]
)
def test_other_steps_give_no_hidden_quarter_away(hours):
    """One person came at 07:17: the hour less its other quarters, or 20 minutes less 15."""
    counts = {"07:05": 30, "07:17": 1, "07:35": 40, "07:50": 50, "09:05": 9, "09:20": 1}
    times = pd.to_datetime([f"2024-04-01 {at}" for at, n in counts.items() for _ in range(n)])
    quarters, others = page({"quarters": line(part="15 minutes"), "b": hours}, times).values()
    subtracted = (
        ["07:00"] if hours["x"].get("part") == "20 minutes" else ["07:00", "07:30", "07:45"]
    )
    assert "07:15" not in quarters and quarters
    assert not (
        quarters.keys() >= set(subtracted) and others.keys() & {"7", "07:00", "2024-04-01T07:00"}
    )


@pytest.mark.parametrize(
    ("finest", "chart", "refusal"),
    [
        ("15 minutes", line(unit="30 minutes"), ""),
        ("15 minutes", line(part="hour"), ""),
        ("15 minutes", line(part="15 minutes") | {"where": [["t", "<", "2024-04-01T07:45"]]}, ""),
        ("15 minutes", line(part="20 minutes"), "not made of whole steps of 15 minutes"),
        ("15 minutes", line(unit="day") | {"where": [["t", "<", "2024-04-01T07:40"]]}, "splits"),
        ("hour", line(unit="30 minutes"), "not made of whole hours"),
        ("day", line(part="minute"), "not made of whole days"),
    ],
)
def test_finest(finest, chart, refusal):
    allow = Allow(axes=("t",), filters=("t",), person=False, finest={"t": finest})
    found = " ".join(allow.violations(load_spec({"charts": {"it": chart}})))
    assert refusal in found and bool(found) == bool(refusal)
