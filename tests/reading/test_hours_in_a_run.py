"""Only a chart of hours takes times with no date."""

import pytest

import fedvis_app
from tasks.errors import DataError

HOURS = {"type": "bar", "x": {"column": "x", "part": "hour"}}


def test_times_of_day_are_charted_by_hour_and_by_nothing_else(column):
    sites = [column("08:05:00", "17:40:00", "24:10:00")] * 3
    table = fedvis_app.run({"charts": {"h": HOURS}}, sites)["h"].table
    counts = {str(hour): n for hour, n in zip(table["x"], table["value"], strict=True) if n}
    assert counts == {"0": 3, "8": 3, "17": 3}
    for other in (
        HOURS | {"x": {"column": "x", "part": "weekday"}},
        HOURS | {"x": {"column": "x", "unit": "hour"}},
        HOURS | {"per": "day"},
        HOURS | {"where": [["x", "<", "2020-01-01"]]},
    ):
        with pytest.raises(DataError, match="with no date"):
            fedvis_app.run({"charts": {"h": HOURS, "other": other}}, sites)
