"""Hexagons that tile a part of the map. Each holds the points that are nearest to its centre.

row 1      o   o   o         A centre is at (column + row % 2 / 2) * wide, row * high, counted
row 0    o   o   o           from longitude and latitude 0. So two runs over one town get the
                             same hexagons, whatever part of it each covers.
"""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints, Shapes
from tasks.errors import LimitError
from tasks.grid import sql
from tasks.grid.axes.area_labels import Areas, naming
from tasks.grid.axes.labels import Labels
from tasks.grid.axis import Axis
from tasks.grid.findings import Window
from tasks.spec import ChartSpec
from tasks.spec.axis_spec import MAX_BINS

_METRES_PER_DEGREE = 111_200
# In half columns and thirds of a row, so that neighbours compute the same floats.
_CORNERS = np.array([(0, 2), (-1, 1), (-1, -1), (0, -2), (1, -1), (1, 1)])


@dataclass(frozen=True, eq=False)
class Hexagons(Areas):
    """A label is a centre in WKT, which map programs read: POINT (-73.98 40.75)."""

    steps: tuple[float, float] = (1, 1)  # wide and high, in degrees
    first: tuple[int, int] = field(default=(0, 0), compare=False)  # column and row
    counts: tuple[int, int] = field(default=(0, 0), compare=False)
    beyond: float = field(default=0, compare=False)  # of the rows, if it was found under noise

    how_to_state = "Give it within = [WEST, SOUTH, EAST, NORTH]."
    found_from = "a fine histogram of {}, from which the part of the map is found"

    @classmethod
    def is_stated(cls, chart: ChartSpec, channel: str) -> bool:
        return bool(chart.axes[channel].within)

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: Window | None) -> Self:
        stated = chart.axes[channel]
        window = stated.within or found
        assert window and stated.hexagons
        west, south, east, north = window
        if max(-west, east) > 361 or max(-south, north) > 91:
            raise LimitError(f"{' and '.join(stated.columns)} are not degrees. Use others.")
        apart = stated.hexagons / _METRES_PER_DEGREE
        squeeze = max(0.1, math.cos(math.radians(round((south + north) / 2))))
        wide, high = (float(f"{step:.3g}") for step in (apart / squeeze, apart * math.sqrt(0.75)))
        columns = range(math.floor(west / wide), math.floor(east / wide + 0.5) + 1)
        rows = range(math.floor(south / high), math.ceil(north / high) + 1)
        if len(columns) * len(rows) > MAX_BINS:
            raise LimitError(
                f"that part of the map takes over {MAX_BINS:,} hexagons of {stated.hexagons:g} m. "
                "Make them wider, or `within` smaller."
            )
        labels = tuple(
            f"POINT ({(column + row % 2 / 2) * wide:.12g} {row * high:.12g})"
            for row in rows
            for column in columns
        )
        return cls(
            **naming(chart, channel, "hexagon", f"hexagon of {stated.hexagons:,g} m"),
            labels=labels,
            steps=(wide, high),
            first=(columns[0], rows[0]),
            counts=(len(columns), len(rows)),
        )

    def place(self, column: str) -> str:
        """The nearer of two centres: the nearest in an even row, and in an odd one."""
        x, y = (f"({column}.{c} / {sql.number(s)})" for c, s in zip("xy", self.steps, strict=True))
        (left, bottom), (columns, rows) = self.first, self.counts
        even = f"floor({x} + 0.5)", f"(2 * floor({y} / 2 + 0.5))"
        odd = f"floor({x})", f"(2 * floor({y} / 2) + 1)"
        # Beyond the slanting border, where half a column counts for a third of a row.
        is_odd = f"2 * abs({x} - {even[0]}) + 3 * abs({y} - {even[1]}) > 2"
        across, up = (f"if({is_odd}, {a}, {b})" for a, b in zip(odd, even, strict=True))
        inside = (
            f"{across} BETWEEN {left} AND {left + columns - 1} "
            f"AND {up} BETWEEN {bottom} AND {bottom + rows - 1}"
        )
        index = f"({up} - ({bottom})) * {columns} + {across} - ({left})"
        return sql.placed(f"{x} + {y}", {inside: index})

    def positions(self, placed: NDArray[Any]) -> Ints:
        return Axis.positions(self, placed)

    @cached_property
    def _centres(self) -> Floats:
        return np.array([label[7:-1].split() for label in self.labels], float).reshape(-1, 2)

    @cached_property
    def shapes(self) -> Shapes:
        import shapely

        unit = np.array(self.steps) / (2, 3)
        return np.asarray(
            shapely.polygons((np.rint(self._centres / unit)[:, None] + _CORNERS) * unit)
        )

    @property
    def unfolded(self) -> list[Axis]:
        """Its rows and its columns."""
        return [Labels("", "", tuple(map(str, range(n))), ordered=True) for n in self.counts[::-1]]

    def _names(self) -> list[str]:
        decimals = max(0, 1 - math.floor(math.log10(min(self.steps))))
        return [f"{x:.{decimals}f}°, {y:.{decimals}f}°".replace("-", "−") for x, y in self._centres]

    def heading(self, position: int) -> str:
        return self.names[position]

    def published(self, shown: Ints, rows: Floats) -> Ints:
        """The others have no name to list."""
        return shown[np.argsort(-rows[shown], kind="stable")]
