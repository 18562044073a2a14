"""Axes of longitude and latitude."""

import math

import numpy as np

from tasks.charts.arrange import Size
from tasks.charts.rulers import is_continuous, log_ticks, ruler
from tasks.charts.text import number
from tasks.charts.theme import GROUND, INK, Layout
from tasks.grid.edges import round_step
from tasks.publish.chart import Chart
from tasks.spec.column_names import is_latitude, is_longitude

KM_PER_DEGREE = 111.2

_IS_NAMED = {"x": is_longitude, "y": is_latitude}
_DEGREES = {"x": 360, "y": 90}


def is_map(chart: Chart, assume: bool = False) -> bool:
    """Whether x and y are degrees: by the spec's word, or else by their names."""
    for channel, is_named in _IS_NAMED.items():
        axis = chart.grid.axes.get(channel)
        if axis is None or not axis.scale or axis.scale.type != "linear" or not is_continuous(axis):
            return False
        if abs(axis.scale.edges[1:-1]).max() > _DEGREES[channel]:
            return False
        if not (chart.spec.map or assume or is_named(axis.column, axis.title)):
            return False
    return chart.spec.map is not False


def squeeze(latitudes: list[float]) -> float:
    """The length of a degree of longitude, in degrees of latitude."""
    return max(0.1, math.cos(math.radians(sum(latitudes) / 2)))


def map_frame(x: Layout, y: Layout) -> tuple[Layout, Size]:
    """A layout on which a kilometre is as long east as north, with a scale bar."""
    (west, east), (south, north) = x["range"], y["range"]
    ratio = squeeze([south, north])
    degrees = {"ticksuffix": "°", "showline": False, "nticks": 6}
    degrees |= {"constrain": "domain", "tickfont": {"size": 10}, "ticks": "", "tickangle": 0}
    layout: Layout = {
        "xaxis": x | degrees | {"constraintoward": "left", "title": {"text": "Longitude"}},
        "yaxis": y | degrees | {"constraintoward": "top", "title": {"text": "Latitude"}},
        "plot_bgcolor": GROUND,
        "meta": {"map": [west, east, south, north]},
    }
    if max(east, -west) > 180 and east - west < 180:  # across the date line, 181 is -179
        step = float(round_step((east - west) / 6))
        ticks = (np.arange(math.ceil(west / step), east / step) * step).round(9).tolist()
        texts = [f"{number(math.remainder(tick, 360), 9)}°" for tick in ticks]
        layout["xaxis"] |= {"tickvals": ticks, "ticktext": texts}
    layout["yaxis"] |= {"scaleanchor": "x", "scaleratio": 1 / ratio}
    if north - south < 20:  # over more, no one scale holds
        layout["shapes"] = [_scale_bar(west, east, south, north)]
        layout["meta"]["kmPerDegree"] = KM_PER_DEGREE * ratio
    aspect = (north - south) / (east - west) / ratio
    return layout, Size(700, aspect, narrowest=280, side=72, foot=50, spare_ticks=True)


def cell_size(chart: Chart) -> str:
    """Such as "90 m by 110 m"."""
    wide, high = (ruler(chart, channel) for channel in "xy")
    sides = wide.widths[0] * squeeze(high.layout["range"]), high.widths[0]
    return " by ".join(_distance(float(f"{side * KM_PER_DEGREE:.2g}")) for side in sides)


def _distance(km: float) -> str:
    return f"{number(km)} km" if km >= 1 else f"{number(km * 1000)} m"


def _scale_bar(west: float, east: float, south: float, north: float) -> Layout:
    per_degree = KM_PER_DEGREE * squeeze([south, north])
    longest = (east - west) * per_degree / 5
    length = log_ticks(longest / 20, longest, 5)[-1]
    left, level = west + (east - west) * 0.03, south + (north - south) * 0.04
    return {
        "name": "scale bar",  # which maps.js moves as the reader zooms
        "type": "line",
        "x0": left,
        "x1": left + length / per_degree,
        "y0": level,
        "y1": level,
        "line": {"color": INK, "width": 2},
        "label": {
            "text": _distance(length),
            "font": {"size": 11, "color": INK, "shadow": "auto"},
            "yanchor": "bottom",
        },
    }
