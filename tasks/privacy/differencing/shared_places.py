"""Which regions or hexagons of one tabulation may share rows with the positions of another.

The other's positions may be areas too, or bins of the longitude or the latitude, which are strips:

    districts    a | b        a meets c, and b meets c and d. So does a meet d, if only at a
    wards      c    | d       corner: a row may lie just there.

Pairs that hold no row do no harm, since the people on each are counted. A pair that is missed
would. Only exact predicates decide, so all sites find the same.
"""

from functools import lru_cache
from itertools import product

import numpy as np

from tasks.arrays import Ints, Shapes, distinct_columns
from tasks.binning.columns import axis_columns, condition_column
from tasks.grid.axis import Axis
from tasks.privacy.tabulation import Tabulation

_FAR = 1000.0  # degrees
_SLIVER = 1 / 97  # of the smaller area; no round number, which shapes might hit exactly


def is_of_points(table: Tabulation, channel: str) -> bool:
    return bool(table.chart.axes[channel].lat)


def filtered_places(table: Tabulation, partner: Tabulation) -> list[str]:
    """Its channels of points which a condition cuts that only one of the two has."""
    if not (of_points := [c for c in table.channels if is_of_points(table, c)]):
        return []
    tests = set(table.chart.where) ^ set(partner.chart.where)
    cut = {condition_column(each.spec, test).name for test in tests for each in (table, partner)}
    return [c for c in of_points if cut & set(_columns(table, c))]


def matching_places(
    one: Tabulation, other: Tabulation, *, slivers: bool
) -> dict[tuple[str, str], Ints]:
    """As `Pair.matches`, but a channel may have several partners, unless one is just like it."""
    found = {}
    for channel, its in product(one.channels, other.channels):
        if is_of_points(one, channel) or is_of_points(other, its):
            columns = _columns(one, channel), _columns(other, its)
            if set(columns[0]) & set(columns[1]):
                axes = one.grid.axes[channel], other.grid.axes[its]
                found[channel, its] = _positions(*axes, *columns, slivers)
    for channel, its in list(found):
        if (channel, its) in found and np.array_equal(*found[channel, its]):
            found = {k: v for k, v in found.items() if (k[0] == channel) == (k[1] == its)}
    return found


def _columns(table: Tabulation, channel: str) -> tuple[str, ...]:
    return tuple(column.name for column in axis_columns(table.spec, table.chart, channel))


@lru_cache(maxsize=64)
def _positions(
    one: Axis, other: Axis, columns: tuple[str, ...], its: tuple[str, ...], slivers: bool
) -> Ints:
    """As `Overlaps.positions`."""
    import shapely

    is_whole = len(columns) == len(its) == len({*columns, *its})
    if not is_whole:
        shared = next(column for column in columns if column in its)
        pairs = _along(_reach(one, columns, shared), _reach(other, its, shared))
        return _with_ground(pairs, np.arange(len(one)), np.arange(len(other)))
    left, right = one.shapes, other.shapes
    assert left is not None and right is not None
    if columns != its:
        right = shapely.transform(right, lambda points: points[:, ::-1])
    twin = _twins(left, right)
    odd, odd_right = np.flatnonzero(twin < 0), np.setdiff1d(np.arange(len(right)), twin)
    # Two areas that both axes have treat a row alike, so only the others need a look.
    at, found = shapely.STRtree(right).query(left[odd], "intersects")
    at_right, found_left = shapely.STRtree(left).query(right[odd_right], "intersects")
    pairs = distinct_columns(
        np.array([[*odd[at], *found_left], [*found, *odd_right[at_right]]], np.int64)
    )
    if not slivers:
        both = left[pairs[0]], right[pairs[1]]
        smaller = np.minimum(*map(shapely.area, both))
        pairs = pairs[:, shapely.area(shapely.intersection(*both)) > _SLIVER * smaller]
    twins = np.array([np.arange(len(left)), twin])[:, twin >= 0]
    return _with_ground(np.append(twins, pairs, axis=1), odd, odd_right)


def _twins(left: Shapes, right: Shapes) -> Ints:
    """For each on the left, the same shape on the right, or -1. Their order settles overlaps."""
    import shapely

    index = {shape: at for at, shape in enumerate(shapely.to_wkb(right))}
    twin = np.array([index.get(shape, -1) for shape in shapely.to_wkb(left)])
    return np.where(twin == np.maximum.accumulate(twin), twin, -1)


def _reach(axis: Axis, columns: tuple[str, ...], column: str) -> Shapes:
    """By position, a line over the values of one column that it may hold."""
    import shapely

    if len(columns) > 1:
        low, high = shapely.bounds(axis.shapes)[:, columns.index(column) :: 2].T
    elif axis.scale and axis.scale.type != "date":
        edges = np.clip(axis.scale.edges, -_FAR, _FAR)
        low, high = edges[:-1], edges[1:]
        turned = (low < -180) | (high > 180)  # across the date line
        low, high = np.where(turned, -_FAR, low), np.where(turned, _FAR, high)
    else:
        low, high = np.full((len(axis), 2), (-_FAR, _FAR)).T
    return np.asarray(shapely.box(low, 0, high, 1))


def _along(left: Shapes, right: Shapes) -> Ints:
    import shapely

    return np.asarray(shapely.STRtree(right).query(left))


def _with_ground(pairs: Ints, left: Ints, right: Ints) -> Ints:
    """These positions may also hold points beyond the other axis."""
    beyond = [[*left, *[-1] * len(right)], [*[-1] * len(left), *right]]
    return distinct_columns(np.append(pairs, np.array(beyond, np.int64), axis=1))
