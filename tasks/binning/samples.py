"""Places sample values with the SQL that places a site's rows, so that the two cannot disagree.

Suppression asks which cell a value would fall in, and `per = "day"` which cell a day would.
"""

import json
import math
from collections.abc import Iterable, Sequence
from contextlib import closing
from datetime import date, datetime
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Ints
from tasks.binning.filters import condition_sql
from tasks.grid import sql
from tasks.grid.axis import Axis
from tasks.reading.database import Connection
from tasks.reading.numbers import cast_sql
from tasks.spec import Condition
from tasks.spec.conditions import ColumnKind

Times = NDArray[np.datetime64]
Test = tuple[ColumnKind, Axis | Condition]  # and how it reads the column

_TIMES = """SELECT make_timestamp(unnest(from_json($values, '["BIGINT"]'))) AS time_"""
_TEXTS = f"""SELECT *, nullif({cast_sql("text")}, 'nan') AS number_ FROM (
    SELECT unnest(from_json($values, '["VARCHAR"]')) AS label_,
    CASE label_ WHEN 'true' THEN '1' WHEN 'false' THEN '0' ELSE label_ END AS text)"""
_MINUTE, _WEEK, _YEAR = np.timedelta64(1, "m"), np.timedelta64(7, "D"), np.timedelta64(366, "D")


def place_samples(samples: Times | list[str], tests: Sequence[Test]) -> Ints:
    """By test and sample: its position on an axis, 0 if it meets a condition, else why neither."""
    texts = samples if isinstance(samples, list) else None
    values = texts or np.asarray(samples, "M8[us]").astype(np.int64).tolist()
    expressions = [
        test.place(f"{kind}_")
        if isinstance(test, Axis)
        else sql.placed(f"{kind}_", {condition_sql(test, f"{kind}_", lambda: texts or ()): "0"})
        for kind, test in tests
    ]
    names = {expression: f"e{at}" for at, expression in enumerate(dict.fromkeys(expressions))}
    selected = ", ".join(f"{expression} AS {name}" for expression, name in names.items())
    with closing(Connection()) as connection:
        query = f"SELECT {selected} FROM ({_TEXTS if texts else _TIMES})"
        placed = connection.arrays(query, {"values": json.dumps(values)})
    return np.array(
        [
            test.positions(answer) if isinstance(test, Axis) else np.asarray(answer, np.int64)
            for (_, test), expression in zip(tests, expressions, strict=True)
            for answer in [placed[names[expression]]]
        ]
    )


def turning_times(tests: Sequence[Axis | Condition]) -> Times:
    """Sorted: every instant at which the outcome of a test may change, recurring ones aside."""
    moments: list[Any] = []
    for test in tests:
        moments += test.landmarks() if isinstance(test, Axis) else test.operands
    instants = np.array([each for each in moments if isinstance(each, datetime)], "M8[us]")
    days = np.array([each for each in moments if type(each) is date], "M8[D]")
    return np.unique(np.concatenate([instants, instants + 1, days, days + 1]))


def finest_step(steps: Iterable[str | None]) -> str:
    """The longest numpy unit that divides a day and each of these `repeat_step`s."""
    lengths = (int(np.array(1, f"m8[{step}]") // _MINUTE) for step in steps if step)
    minutes = math.gcd(24 * 60, *lengths)
    return {24 * 60: "D", 60: "h"}.get(minutes, f"{minutes}m")


def with_recurring(times: Times, step: str) -> Times:
    """And every step of the year after each time, and of the year before the first."""
    spans = pairwise([times[0] - _YEAR, *times, times[-1] + _YEAR])
    unit: Any = np.array(1, f"m8[{step}]")[()]
    # From the start of its hour or day, or a span that starts late in one would miss the next.
    runs = [
        np.arange(low.astype(f"M8[{step}]"), min(high, low + _YEAR), unit) for low, high in spans
    ]
    if step.endswith("m"):  # a week of each month has every weekday, at a quarter of the cost
        runs = [run[run - np.maximum(run.astype("M8[M]"), run[:1]) < _WEEK] for run in runs]
    return np.unique(np.concatenate([times, *runs]))
