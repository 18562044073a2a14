"""Regions from a file of shapes. A row names its region by a code, or lies in it."""

import threading
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from tasks.arrays import Floats, Ints, Shapes
from tasks.grid.axes.area_labels import Areas, naming
from tasks.grid.axis import MISSING, OUTSIDE
from tasks.spec import ChartSpec
from tasks.spec.region_set import unpack
from tasks.spec.spelling import code_key

if TYPE_CHECKING:
    from tasks.grid.point_in_polygon import PolygonIndex

_indexing = threading.Lock()  # so that the sites of a rehearsal build one index between them


@dataclass(frozen=True, eq=False)
class CodedRegions(Areas):
    packed: str = field(default="", repr=False)  # see `RegionSet`

    @classmethod
    def is_stated(cls, chart: ChartSpec, channel: str) -> bool:
        return True

    @classmethod
    def lay_out(cls, chart: ChartSpec, channel: str, title: str, found: None) -> Self:
        stated = chart.axes[channel]
        assert stated.regions and stated.name
        regions = unpack(stated.regions.content)
        return cls(
            **naming(chart, channel, stated.name, "region"),
            labels=tuple(regions.names),
            packed=stated.regions.content,
        )

    def _position(self, spelling: str) -> int:
        key = code_key(spelling)
        return unpack(self.packed).codes.get(key, OUTSIDE) if key else MISSING

    def landmarks(self) -> list[str]:
        return list(unpack(self.packed).codes)

    @cached_property
    def shapes(self) -> Shapes:
        return unpack(self.packed).shapes[self._in_file]

    def _sizes(self, of: str) -> Floats:
        return super()._sizes(of) if of == "area" else unpack(self.packed).numbers[self._in_file]

    @property
    def _in_file(self) -> list[int]:
        """By position. A page lists them in another order."""
        index = {name: at for at, name in enumerate(unpack(self.packed).names)}
        return [index[label] for label in self.labels]


class Regions(CodedRegions):
    def place(self, column: str) -> str:
        return self._index.place(column)

    def positions(self, placed: NDArray[Any]) -> Ints:
        return self._index.positions(np.asarray(placed).tolist())

    @property
    def _index(self) -> "PolygonIndex":
        with _indexing:
            return _index_of(self.packed)


@lru_cache(maxsize=16)
def _index_of(packed: str) -> "PolygonIndex":
    from tasks.grid.point_in_polygon import PolygonIndex

    return PolygonIndex(unpack(packed).shapes)
