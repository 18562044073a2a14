"""What regions and hexagons share: they are labels, each of which has a shape on the map."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tasks.arrays import Floats, Ints, Shapes
from tasks.grid.axes.labels import Labels
from tasks.spec import ChartSpec

_ECCENTRICITY, _POLAR_KM = 0.0818191908426, 6356.752314245  # of WGS 84


@dataclass(frozen=True, eq=False)
class Areas(Labels):
    per: tuple[float, str] | None = None  # values are divided by so many of "area" or a property

    @property
    def shapes(self) -> Shapes:
        raise NotImplementedError

    @cached_property
    def divisors(self) -> Floats | None:
        return self.per and np.nan_to_num(self._sizes(self.per[1]) / self.per[0])

    def _sizes(self, of: str) -> Floats:
        return square_km(self.shapes)

    def published(self, shown: Ints, rows: Floats) -> Ints:
        """Those with the most rows on the page come first."""
        return np.argsort(-rows, kind="stable")


def naming(chart: ChartSpec, channel: str, column: str, noun: str) -> dict[str, Any]:
    """The fields that follow from the spec. A flow's ends are told apart by their columns."""
    stated, end = chart.axes[channel], ""
    if sum(each.is_of_areas for each in chart.axes.values()) > 1:
        end = stated.column.rpartition("_")[0] if stated.lat else stated.column
    return {
        "column": f"{end}_{column}" if end else column,
        "title": stated.title or f"{end.replace('_', ' ')} {noun}".strip(),
        "per": stated.divisor,
    }


def square_km(shapes: Shapes) -> Floats:
    """On the ellipsoid, by an equal-area projection. Rounded, since processors differ."""
    import shapely

    def projected(points: Floats) -> Floats:
        lon, lat = np.radians(points).T
        sine = _ECCENTRICITY * np.sin(lat)
        up = (sine / (1 - sine**2) + np.arctanh(sine)) / (2 * _ECCENTRICITY)
        return np.stack([lon * _POLAR_KM, up * _POLAR_KM], axis=1)

    flat = shapely.transform(shapely.segmentize(shapes, 0.5), projected)
    return np.array([float(f"{area:.7g}") for area in shapely.area(flat)])
