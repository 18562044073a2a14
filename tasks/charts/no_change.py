"""The axis of a difference or a ratio, with a line where nothing has changed."""

from dataclasses import replace

import numpy as np

from tasks.arrays import Floats
from tasks.charts.rulers import value_axis
from tasks.charts.theme import Layout
from tasks.publish.chart import Chart


def contrast_axis(chart: Chart, reach: Floats | None = None) -> Layout:
    """Ratios that range widely are on a log scale, where a halving is as long as a doubling."""
    spec = chart.spec
    assert spec.compare
    level = spec.compare.no_change
    reach = np.append(chart.values if reach is None else reach, level)
    ends = np.concatenate([reach, *(end for end in (chart.low, chart.high) if end is not None)])
    is_wide = np.nanmax(ends) > 2 * np.nanmin(ends)  # or a log scale would have no round ticks
    is_log = spec.scale == "log" if spec.scale else is_wide
    if spec.compare.is_ratio and is_log and chart.values.min() > 0:
        limits = spec.limits or (np.nanmin(ends[ends > 0]) / 1.1, np.nanmax(ends) * 1.1)
        chart = replace(chart, spec=spec.model_copy(update={"scale": "log", "limits": limits}))
    else:  # and room on both sides of the line
        reach = np.append(reach, level + np.array([-0.05, 0.05]) * np.ptp(reach))
    axis = value_axis(chart, reach, from_zero=False) | {"no change": level}
    return axis | {"tickprefix": "×" * (spec.compare.is_ratio and axis["type"] == "linear")}
