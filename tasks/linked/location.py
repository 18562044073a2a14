"""The region that a row's point lies in, as an attribute of the model.

Its values are the regions in their axis's order, and then one for a row in none of them.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints
from tasks.binning import SiteRows
from tasks.binning.columns import axis_columns
from tasks.grid import sql
from tasks.grid.axis import Axis
from tasks.grid.layout import lay_out_axis
from tasks.reading import Column
from tasks.spec import Spec


@dataclass(frozen=True)
class Location:
    """Two are equal if they place the same columns in the same shapes."""

    column: Column  # of longitudes
    latitude: Column
    borders: tuple[bytes, ...] = field(repr=False)  # as WKB
    axis: Axis = field(compare=False)
    stated_by: tuple[str, str] = field(compare=False)  # a chart and its channel

    is_ordered = False

    @classmethod
    def of(cls, spec: Spec, name: str, channel: str) -> Self:
        lon, lat = axis_columns(spec, spec.charts[name], channel)
        axis = lay_out_axis(spec, name, channel)
        assert axis.shapes is not None
        return cls(lon, lat, tuple(shape.wkb for shape in axis.shapes), axis, (name, channel))

    def __len__(self) -> int:
        return self.inside + 1

    @property
    def inside(self) -> int:
        return len(self.axis)

    @property
    def positions(self) -> Ints:
        """By value."""
        return np.append(np.arange(self.inside), -1)

    def select(self, rows: SiteRows) -> list[str]:
        return [self.axis.place(sql.point(rows.name(self.column), rows.name(self.latitude)))]

    def read(self, answers: Sequence[NDArray[Any]]) -> Ints:
        positions = self.axis.positions(answers[0])
        return np.where(positions < 0, self.inside, positions)

    def points(self, values: Ints, random: np.random.Generator) -> Floats:
        """For each value a point that is spread evenly within its region, or NaN: (2, values)."""
        import shapely

        points = np.full((len(values), 2), np.nan)
        for at, shape in enumerate(shapely.from_wkb(self.borders)):
            triangles = shapely.get_parts(shapely.constrained_delaunay_triangles(shape))
            corners = shapely.get_coordinates(triangles).reshape(-1, 4, 2)[:, :3]
            areas, count = shapely.area(triangles), int((values == at).sum())
            picked = corners[random.choice(len(areas), count, p=areas / areas.sum())]
            points[values == at] = (random.dirichlet([1] * 3, count)[..., None] * picked).sum(1)
        return points.T
