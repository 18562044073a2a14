"""The shapes of an axis of regions or hexagons, as a map draws them."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from tasks.arrays import Floats
from tasks.charts.arrange import Size
from tasks.charts.maps import map_frame, squeeze
from tasks.charts.theme import Layout, Trace
from tasks.grid.axis import Axis

_STEPS = 4000  # across the whole map: finer detail is dropped
_GAP = np.full((1, 2), np.nan)


@lru_cache(maxsize=8)
def outlines(axis: Axis) -> list[Floats]:
    """By position, the points of its rings with NaN after each. Holes run the other way round."""
    import shapely

    step = np.ptp(shapely.total_bounds(axis.shapes).reshape(2, 2), axis=0).max() / _STEPS
    simple = shapely.orient_polygons(shapely.simplify(axis.shapes, step / 2))
    parts, owner = shapely.get_parts(simple, return_index=True)
    rings, part = shapely.get_rings(parts, return_index=True)
    ends = np.cumsum(shapely.get_num_coordinates(rings))
    points = np.insert(shapely.get_coordinates(rings), ends, _GAP, axis=0)
    ends = (ends + np.arange(len(ends)) + 1)[np.flatnonzero(np.diff(owner[part]))]
    return np.split(points.round(int(2 - np.log10(step))), ends)


@lru_cache(maxsize=8)
def middles(axis: Axis) -> Floats:
    """By position, a point well inside it."""
    import shapely

    centroids = shapely.centroid(axis.shapes)
    inside = shapely.contains(axis.shapes, centroids)
    points = np.where(inside, centroids, shapely.point_on_surface(axis.shapes))
    return np.asarray(shapely.get_coordinates(points).round(7))


def filled(axis: Axis, positions: Iterable[int], colour: str, line: Layout) -> Trace:
    rings = outlines(axis)
    x, y = np.concatenate([_GAP[:0], *(rings[at] for at in positions)]).T
    trace = {"type": "scatter", "mode": "lines", "x": x, "y": y, "hoverinfo": "skip"}
    return trace | {
        "fill": "toself",
        "fillcolor": colour,
        "fillpattern": {"shape": ""},
        "line": line,
    }


def frame_around(axis: Axis) -> tuple[Layout, Size]:
    points = np.concatenate(outlines(axis))
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    ratio = squeeze([low[1], high[1]])
    margin = 0.03 * max((high - low) * (ratio, 1)) / np.array([ratio, 1])
    x, y = (
        {"range": span, "showgrid": False, "type": "linear"}
        for span in np.array([low - margin, high + margin]).T.tolist()
    )
    return map_frame(x, y)
