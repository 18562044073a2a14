"""The polygon around each of millions of points, with an exact test for only a few of them.

A raster over the polygons says, for each of its squares, which polygon holds all of it:

    1 1 1 . 2 2        1, 2   a polygon, counted from 1
    1 1 . . 2 2        0      none
    . . . . . .        .      a border passes through
    0 0 0 0 0 0

The raster is a text in the SQL, so the database settles most rows. A row in a square with a border
is grouped by its own coordinates, and GEOS then places those.

A point on a border belongs to the polygon just north-east of it, as a value on an edge belongs to
the bin above. So all sets of polygons that share a border agree on it. If there is none, as on the
outer border, it belongs to the first that touches it.
"""

import math
import threading

import numpy as np
import shapely

from tasks.arrays import Floats, Ints, Shapes
from tasks.grid import sql
from tasks.grid.axis import MISSING, OUTSIDE

_SIDE = 1024  # squares, at most
_BORDER_PART = 0.04  # of the squares, about: simple borders need no finer raster
_MOST_BORDER_SQUARES = 250_000  # about; longer borders get a coarser raster
_NUDGE = 2.0**-30, 2.0**-36  # degrees east and north: a tenth of a millimetre


class PolygonIndex:
    def __init__(self, shapes: Shapes) -> None:
        self._shapes = shapely.from_wkb(shapely.to_wkb(shapes))  # its own, since it prepares them
        self._bounds = shapely.bounds(shapes)
        self._testing = threading.Lock()  # a prepared shape serves one thread
        shapely.prepare(self._shapes)
        low, high = shapely.total_bounds(shapes).reshape(2, 2)
        borders = shapely.transform(shapely.boundary(shapes), lambda at: (at - low) / (high - low))
        length = shapely.length(borders).sum()
        side = math.ceil(min(_SIDE, length / _BORDER_PART, _MOST_BORDER_SQUARES / length))
        # With a square to spare all round, which rounding may reach.
        self._side, self._scale = side + 2, side / (high - low)
        self._corner = low - 1 / self._scale
        self._digits = len(str(len(shapes) + 1))
        raster = self._raster(shapely.transform(borders, lambda at: at * side + 1))
        powers = 10 ** np.arange(self._digits)[::-1]
        texts = (np.arange(10**self._digits)[:, None] // powers % 10 + ord("0")).astype("u1")
        self._text = texts[raster].tobytes().decode()

    def place(self, point: str) -> str:
        """SQL for the text "POSITION nan", or "X Y" near a border."""
        x, y = f"{point}.x", f"{point}.y"
        across, up = (
            f"floor(({value} - {sql.number(corner)}) * {sql.number(scale)})"
            for value, corner, scale in zip((x, y), self._corner, self._scale, strict=True)
        )
        last, digits = self._side - 1, self._digits
        square = f"({up}::INTEGER * {self._side} + {across}::INTEGER)"
        found = f"substr('{self._text}', {square} * {digits} + 1, {digits})"
        return (
            f"CASE WHEN {across} BETWEEN 0 AND {last} AND {up} BETWEEN 0 AND {last} "
            f"THEN coalesce(nullif({found}, '{'9' * digits}') || ' nan', {x} || ' ' || {y}) "
            f"WHEN {x} IS NULL OR {y} IS NULL THEN '-1 nan' ELSE '0 nan' END"
        )

    def positions(self, placed: list[str]) -> Ints:
        x, y = np.array(" ".join(placed).split(), float).reshape(-1, 2).T
        found = np.select([x > 0, x == 0], [x - 1, OUTSIDE], MISSING).astype(np.int64)
        near = ~np.isnan(y)
        found[near] = self.around(x[near], y[near])
        return found

    def around(self, x: Floats, y: Floats) -> Ints:
        """By point, its polygon or OUTSIDE."""
        found, order = np.full(len(x), OUTSIDE), np.argsort(x)
        starts = np.searchsorted(x, self._bounds[:, 0], sorter=order)
        ends = np.searchsorted(x, self._bounds[:, 2], "right", sorter=order)
        rising = y[order]
        with self._testing:
            for index, shape in enumerate(self._shapes):
                band, (south, north) = slice(starts[index], ends[index]), self._bounds[index, 1::2]
                at = order[band][(rising[band] >= south) & (rising[band] <= north)]
                at = at[shapely.intersects_xy(shape, x[at], y[at])]
                tied = at[found[at] >= 0]
                if len(tied):
                    nudged = x[tied] + _NUDGE[0], y[tied] + _NUDGE[1]
                    kept = shapely.intersects_xy(self._shapes[found[tied]], *nudged)
                    found[tied[~kept & shapely.intersects_xy(shape, *nudged)]] = index
                found[at[found[at] < 0]] = index
        return found

    def _raster(self, borders: Shapes) -> Ints:
        """Flat, by row. `borders` are measured in squares."""
        points = shapely.get_coordinates(shapely.segmentize(borders, 0.25))
        crossed = np.zeros((self._side, self._side), bool)
        # Every point of a border is within an eighth of a square of one of those.
        for corner in ((-1, -1), (-1, 1), (1, -1), (1, 1)):
            crossed[*(points + 0.13 * np.array(corner)).astype(int).T[::-1]] = True
        # Between two borders, all the squares of a row lie in one polygon.
        starts = np.flatnonzero(~crossed & np.diff(crossed, prepend=True))
        centres = (np.array(np.divmod(starts, self._side)[::-1]).T + 0.5) / self._scale
        of_run = np.maximum(self.around(*(centres + self._corner).T) + 1, 0)
        lengths = np.diff([0, *starts, crossed.size])
        raster = np.append(0, of_run).repeat(lengths)
        raster[crossed.ravel()] = 10**self._digits - 1
        return raster
